"""An immutable field that holds a version, so that the chart installs and its next version is refused."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.change import GIVE_UPGRADE_VALUES, allowing_for_hidden_values, as_upgrade_of
from chartlint.analysis.change_conditions import doubt_by_a_hook, doubt_by_force
from chartlint.analysis.matching import Identity, manifest_of
from chartlint.analysis.templates import is_named_by_revision, is_named_by_time
from chartlint.analysis.version_inputs import Mover, all_at_once, may_hold_a_version, movers
from chartlint.kube import immutable
from chartlint.kube.immutable import Refusal
from chartlint.model.cluster import Cluster
from chartlint.model.data import as_text, dig, dotted, leaves, list_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field, Value
from chartlint.model.release import Evidence, Release, Variation
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, doubted, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind

_WORKLOADS = {"Deployment", "DaemonSet", "ReplicaSet", "StatefulSet"}
_FIXED_PODS = {("batch", "Job"), ("", "Pod")}
_REMEDIES = {
    "selector": "select on labels that never change, such as the name and the instance",
    "volumeClaimTemplates": "give the claim template only labels and annotations that never change",
    "template": "make the Job a hook, or put {{ .Release.Revision }} in its name",
}


@rule("upgrade/moving-field", needs={Evidence.CHART, Evidence.VARIANTS})
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    suspects = {key: each for key, each in manifest_of(release, cluster).items() if _may_move(each, release)}
    if not suspects:
        return
    live = as_upgrade_of(release).live
    # The first revision stands in for a chart that refuses to upgrade with these values.
    revisions = (2,) if any(is_named_by_revision(release, each) for each in suspects.values()) else (2, 1)

    def refused(*variations: Variation) -> dict[Identity, list[Refusal]] | None:
        """Each is rendered as an upgrade: a name may hold the revision, and a template may reuse what is live."""
        upgrades = (replace(each, revision=number, live=live) for number in revisions for each in variations)
        if not (variant := next(filter(None, map(release.variant, upgrades)), None)):
            return None
        later = manifest_of(variant, cluster)
        found = {
            key: list(immutable.refusals(suspects[key], later[key], cluster.target.minor))
            for key in suspects
            if key in later
        }
        return {key: refusals for key, refusals in found.items() if refusals}

    inputs = [mover for mover in movers(release) if mover.variations[0].revision == 1]
    # One variant with everything changed clears nearly every chart.
    if (moving := refused(all_at_once(inputs))) is not None:
        suspects = {key: suspects[key] for key in moving}
    for mover in (Mover("every upgrade", None, (Variation(),), at_every_upgrade=True), *inputs):
        if isinstance(mover.at, Value):
            # A Job that runs some tool's image is refused only if someone moves that tool on.
            suspects = {key: each for key, each in suspects.items() if each.kind in _WORKLOADS}
        if not suspects:
            return
        if (moving := refused(*mover.variations)) is None:
            yield Unchecked(
                release.label,
                "it does not render as an upgrade, so what moves in its immutable fields is unknown",
                GIVE_UPGRADE_VALUES,
                kind=UncheckedKind.NEEDS_VALUES,
            )
            return
        for key, refusals in moving.items():
            resource = suspects.pop(key)
            for refusal in () if _is_refused_now(key, release, cluster) else refusals:
                doubt = doubt_by_force(refusal, release) or doubt_by_a_hook(release, resource, key.namespace, cluster)
                yield allowing_for_hidden_values(doubted(_problem(resource, refusal, mover), doubt), release)


def _may_move(resource: Resource, release: Release) -> bool:
    if resource.kind in _WORKLOADS or "roleRef" in resource.body:
        spec = resource.body.get("spec")
        claims = [dig(each, "metadata") for each in list_at(spec, "volumeClaimTemplates")]
        fixed = [dig(spec, "selector"), dig(spec, "serviceName"), claims, dig(resource.body, "roleRef", "name")]
        may_move = may_hold_a_version(" ".join(as_text(leaf) for _, leaf in leaves(fixed)), release)
    else:
        may_move = (resource.group, resource.kind) in _FIXED_PODS or resource.body.get("immutable") is True
    return may_move and not is_named_by_time(release, resource)


def _is_refused_now(key: Identity, release: Release, cluster: Cluster) -> bool:
    """The change at hand then has an error for it, which says more."""
    previous = release.previous()
    old = manifest_of(previous, cluster).get(key) if previous else None
    return bool(old and any(immutable.refusals(old, manifest_of(release, cluster)[key], cluster.target.minor)))


def _problem(resource: Resource, refusal: Refusal, mover: Mover) -> Problem:
    which = "the first upgrade" if mover.at_every_upgrade else "the first upgrade that changes it"
    unless = refusal.unless and f" unless {refusal.unless}"
    return Problem(
        Level.ERROR if mover.at_every_upgrade and not refusal.unless else Level.WARNING,
        f"{dotted(refusal.field)} of {resource} changes with {mover.name}, so {which} is refused{unless}",
        Field(resource, refusal.difference.path),
        f"changes with {mover.name}",
        related=((mover.at, "it follows this"),) if mover.at else (),
        outcome=refusal.error,
        help=_REMEDIES.get(str(refusal.field[-1]), "keep it fixed, or let the object's name change with it"),
        gist=f"{resource.kind} {dotted(refusal.field)}",
    )
