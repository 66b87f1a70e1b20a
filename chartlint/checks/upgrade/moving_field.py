"""An immutable field contains a version, so the chart installs, but the upgrade to its next version is rejected."""

import re
from dataclasses import replace

from chartlint.analysis.change import allowing_for_hidden_values, as_upgrade_of, upgrade_does_not_render
from chartlint.analysis.change_conditions import condition_by_a_hook, condition_by_force
from chartlint.analysis.generated_secrets import is_random, templates_behind
from chartlint.analysis.matching import Identity, manifest_of
from chartlint.analysis.templates import condition_about_name, revision_in_name, time_in_name
from chartlint.analysis.version_inputs import EVERY_RENDER, VersionInput, all_at_once, may_be_versioned, version_inputs
from chartlint.deployers import deployer_of
from chartlint.kube import immutable
from chartlint.kube.immutable import ImmutableFieldError
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import as_text, dig, dotted, leaves, list_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field, Value
from chartlint.model.release import Release, RenderOverrides, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, RuleResults, rule, with_condition

_WORKLOADS = {"Deployment", "DaemonSet", "ReplicaSet", "StatefulSet"}
_FIXED_PODS = {("batch", "Job"), ("", "Pod")}
_REMEDIES = {
    "selector": "select on labels that never change, such as the name and the instance",
    "volumeClaimTemplates": "give the PVC template only labels and annotations that never change",
    "template": "make the Job a hook, or put {{ .Release.Revision }} in its name",
}


@rule("upgrade/moving-field", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> RuleResults:
    suspects = {key: other for key, other in manifest_of(release, cluster).items() if _may_move(other, release)}
    if not suspects:
        return
    live = as_upgrade_of(release).live
    # If the chart does not upgrade with these values, revision 1 is used. That hides a name with the revision in it.
    has_revision = any(revision_in_name(release, suspect) is not Answer.NO for suspect in suspects.values())
    revisions = (2,) if has_revision else (2, 1)

    def rejected(*override_sets: RenderOverrides) -> dict[Identity, list[ImmutableFieldError]] | None:
        """None if no variant renders. Each is an upgrade, because a template may reuse a live object's fields."""
        upgrades = (
            replace(overrides, revision=number, live=live) for number in revisions for overrides in override_sets
        )
        if not (variant := next(filter(None, map(release.variant, upgrades)), None)):
            return None
        later, minor = manifest_of(variant, cluster), cluster.target.minor
        found = {key: list(immutable.rejections(suspects[key], later[key], minor)) for key in suspects if key in later}
        return {key: rejections for key, rejections in found.items() if rejections}

    inputs = [cause for cause in version_inputs(release) if not cause.at_every_upgrade]
    if (moving := rejected(all_at_once(inputs))) is not None:
        suspects = {key: suspects[key] for key in moving}
    for cause in (EVERY_RENDER, *inputs):
        if isinstance(cause.at, Value):
            # A Job that runs some tool's image is rejected only if someone updates that tool.
            suspects = {key: other for key, other in suspects.items() if other.kind in _WORKLOADS}
        if not suspects:
            return
        if (moving := rejected(*cause.override_sets)) is None:
            yield upgrade_does_not_render(release, "whether its immutable fields change")
            return
        for key, rejections in moving.items():
            resource = suspects.pop(key)
            if _is_rejected_now(key, release, cluster):
                continue
            by_hook = condition_by_a_hook(release, resource, key.namespace, cluster)
            for rejection in rejections:
                problem = _problem(resource, rejection, cause)
                if resource.kind == "Job" and deployer_of(release).renders_as_template:
                    problem = replace(problem, help="make the Job a hook")  # the revision is always 1
                condition = condition_by_force(rejection, release) or by_hook or condition_about_name(release, resource)
                yield allowing_for_hidden_values(with_condition(problem, condition), release)


def _may_move(resource: Resource, release: Release) -> bool:
    if resource.kind in _WORKLOADS or "roleRef" in resource.body:
        spec = resource.body.get("spec")
        pvcs = [dig(pvc, "metadata") for pvc in list_at(spec, "volumeClaimTemplates")]
        fixed = [dig(spec, "selector"), dig(spec, "serviceName"), pvcs, dig(resource.body, "roleRef", "name")]
        texts = [as_text(leaf) for _, leaf in leaves(fixed)]
        may_move = may_be_versioned(" ".join(texts), release) or _may_be_random(texts, resource, release)
    else:
        may_move = (resource.group, resource.kind) in _FIXED_PODS or resource.body.get("immutable") is True
    return (
        may_move and not deployer_of(release).recreates(resource) and time_in_name(release, resource) is not Answer.YES
    )


def _may_be_random(texts: list[str], resource: Resource, release: Release) -> bool:
    """A random word may have no digit. Only a word that is not in the template or its inputs can be random."""
    known = f"{release.name} {release.metadata} {release.values} {release.template(resource.origin.file)}".lower()
    if all(word in known for word in re.findall("[a-z]+", " ".join(texts).lower())):
        return False
    return any(is_random(action) for template in templates_behind(release, resource) for action in template.actions)


def _is_rejected_now(key: Identity, release: Release, cluster: Cluster) -> bool:
    """If so, upgrade/immutable-field reports this change, with more detail."""
    previous = release.previous()
    old = manifest_of(previous, cluster).get(key) if previous else None
    return bool(old and any(immutable.rejections(old, manifest_of(release, cluster)[key], cluster.target.minor)))


def _problem(resource: Resource, rejection: ImmutableFieldError, cause: VersionInput) -> Problem:
    upgrade = "the first upgrade" if cause.at_every_upgrade else "the first upgrade that changes it"
    return Problem(
        Level.ERROR if cause.at_every_upgrade else Level.WARNING,
        f"{dotted(rejection.field)} of {resource} changes with {cause.name}, so {upgrade} is rejected",
        Field(resource, rejection.difference.path),
        f"changes with {cause.name}",
        related=((cause.at, "it depends on this"),) if cause.at else (),
        outcome=rejection.error,
        help=_REMEDIES.get(str(rejection.field[-1]), "keep it fixed, or let the object's name change with it"),
        key=f"{resource.kind} {dotted(rejection.field)}",
        conditions=(f"unless {rejection.unless}",) if rejection.unless else (),
    )
