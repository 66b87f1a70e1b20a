"""An immutable field that holds a version, so that the chart installs and its next version is rejected."""

import re
from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.change import GIVE_UPGRADE_VALUES, allowing_for_hidden_values, as_upgrade_of
from chartlint.analysis.change_conditions import condition_by_a_hook, condition_by_force
from chartlint.analysis.generated_secrets import is_random, templates_behind
from chartlint.analysis.matching import Identity, manifest_of
from chartlint.analysis.templates import is_named_by_revision, is_named_by_time
from chartlint.analysis.version_inputs import VersionInput, all_at_once, may_hold_a_version, version_inputs
from chartlint.kube import immutable
from chartlint.kube.immutable import ImmutableFieldError
from chartlint.model.cluster import Cluster
from chartlint.model.data import as_text, dig, dotted, leaves, list_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field, Value
from chartlint.model.release import Release, RenderOverrides, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule, with_condition
from chartlint.model.unchecked import Unchecked, UncheckedKind

_WORKLOADS = {"Deployment", "DaemonSet", "ReplicaSet", "StatefulSet"}
_FIXED_PODS = {("batch", "Job"), ("", "Pod")}
_REMEDIES = {
    "selector": "select on labels that never change, such as the name and the instance",
    "volumeClaimTemplates": "give the claim template only labels and annotations that never change",
    "template": "make the Job a hook, or put {{ .Release.Revision }} in its name",
}


@rule("upgrade/moving-field", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    suspects = {key: other for key, other in manifest_of(release, cluster).items() if _may_move(other, release)}
    if not suspects:
        return
    live = as_upgrade_of(release).live
    # The first revision stands in for a chart that fails to upgrade with these values.
    revisions = (2,) if any(is_named_by_revision(release, suspect) for suspect in suspects.values()) else (2, 1)

    def rejected(*override_sets: RenderOverrides) -> dict[Identity, list[ImmutableFieldError]] | None:
        """Each is rendered as an upgrade: a name may hold the revision, and a template may reuse what is live."""
        upgrades = (
            replace(override_set, revision=number, live=live) for number in revisions for override_set in override_sets
        )
        if not (variant := next(filter(None, map(release.variant, upgrades)), None)):
            return None
        later = manifest_of(variant, cluster)
        found = {
            key: list(immutable.rejections(suspects[key], later[key], cluster.target.minor))
            for key in suspects
            if key in later
        }
        return {key: rejections for key, rejections in found.items() if rejections}

    inputs = [
        version_input for version_input in version_inputs(release) if version_input.override_sets[0].revision == 1
    ]
    # One variant with everything changed clears nearly every chart.
    if (moving := rejected(all_at_once(inputs))) is not None:
        suspects = {key: suspects[key] for key in moving}
    for version_input in (VersionInput("every upgrade", None, (RenderOverrides(),), at_every_upgrade=True), *inputs):
        if isinstance(version_input.at, Value):
            # A Job that runs some tool's image is rejected only if someone updates that tool.
            suspects = {key: other for key, other in suspects.items() if other.kind in _WORKLOADS}
        if not suspects:
            return
        if (moving := rejected(*version_input.override_sets)) is None:
            yield Unchecked(
                release.label,
                "it does not render as an upgrade, so what moves in its immutable fields is unknown",
                GIVE_UPGRADE_VALUES,
                kind=UncheckedKind.NEEDS_VALUES,
            )
            return
        for key, rejections in moving.items():
            resource = suspects.pop(key)
            if _is_rejected_now(key, release, cluster):
                continue
            for rejection in rejections:
                condition = condition_by_force(rejection, release) or condition_by_a_hook(
                    release, resource, key.namespace, cluster
                )
                yield allowing_for_hidden_values(
                    with_condition(_problem(resource, rejection, version_input), condition), release
                )


def _may_move(resource: Resource, release: Release) -> bool:
    if resource.kind in _WORKLOADS or "roleRef" in resource.body:
        spec = resource.body.get("spec")
        pvcs = [dig(pvc, "metadata") for pvc in list_at(spec, "volumeClaimTemplates")]
        fixed = [dig(spec, "selector"), dig(spec, "serviceName"), pvcs, dig(resource.body, "roleRef", "name")]
        texts = [as_text(leaf) for _, leaf in leaves(fixed)]
        may_move = may_hold_a_version(" ".join(texts), release) or _may_be_random(texts, resource, release)
    else:
        may_move = (resource.group, resource.kind) in _FIXED_PODS or resource.body.get("immutable") is True
    return may_move and not is_named_by_time(release, resource)


def _may_be_random(texts: list[str], resource: Resource, release: Release) -> bool:
    """A random word may have no digit. Only a word that is not in the template or its inputs can be random."""
    known = f"{release.name} {release.metadata} {release.values} {release.template(resource.origin.file)}".lower()
    if all(word in known for word in re.findall("[a-z]+", " ".join(texts).lower())):
        return False
    return any(is_random(action) for template in templates_behind(release, resource) for action in template.actions)


def _is_rejected_now(key: Identity, release: Release, cluster: Cluster) -> bool:
    """If so, another rule reports an error for this change, with more detail."""
    previous = release.previous()
    old = manifest_of(previous, cluster).get(key) if previous else None
    return bool(old and any(immutable.rejections(old, manifest_of(release, cluster)[key], cluster.target.minor)))


def _problem(resource: Resource, rejection: ImmutableFieldError, version_input: VersionInput) -> Problem:
    which = "the first upgrade" if version_input.at_every_upgrade else "the first upgrade that changes it"
    unless = rejection.unless and f" unless {rejection.unless}"
    return Problem(
        Level.ERROR if version_input.at_every_upgrade and not rejection.unless else Level.WARNING,
        f"{dotted(rejection.field)} of {resource} changes with {version_input.name}, so {which} is refused{unless}",
        Field(resource, rejection.difference.path),
        f"changes with {version_input.name}",
        related=((version_input.at, "it follows this"),) if version_input.at else (),
        outcome=rejection.error,
        help=_REMEDIES.get(str(rejection.field[-1]), "keep it fixed, or let the object's name change with it"),
        key=f"{resource.kind} {dotted(rejection.field)}",
    )
