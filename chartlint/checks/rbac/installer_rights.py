"""Requests of Helm that its user may not make."""

from collections.abc import Callable, Hashable, Iterator

from chartlint.analysis.rbac.installer import Installer, installer_of
from chartlint.analysis.rbac.missing_permissions import (
    MissingPermission,
    asking,
    is_almighty,
    is_lacking,
    missing_permissions,
)
from chartlint.analysis.rbac.required_permissions import required_permissions
from chartlint.analysis.rbac.wording import any_rejection, doing, key_of_permissions, rejection, rule_to_add, some
from chartlint.deployers import behaviors_of
from chartlint.deployers.interface import life_order
from chartlint.model.access import Access, UnknownReason
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartField, Field, Pointer
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.unchecked import Unchecked

_MOST_FINDINGS = 4
_MOST_OBJECTS = 3
# From fine to coarse. The first that keeps the list short is used.
_GROUPINGS: tuple[Callable[[Access], Hashable], ...] = (
    lambda access: (access.namespace, access.target),
    lambda access: access.namespace,
    lambda _access: None,
)
_UNKNOWN = {
    UnknownReason.STRANGER: "its bindings could not be read",
    UnknownReason.UNREADABLE: "it is bound to a role that the files do not hold, or by what only the cluster fills in",
    UnknownReason.VERSION: "it depends on a built-in role that changed around this version of Kubernetes",
}


@rule(
    "rbac/installer-rights",
    traits=Trait.FIXED_OUTSIDE_CHART | Trait.FIXED_BY_OTHER_OBJECTS | Trait.INSTALLER | Trait.REQUESTS,
)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    installer = installer_of(release, cluster)
    if not isinstance(installer, Installer):
        yield from filter(None, [installer])
        return
    ask = asking(installer.user, release, cluster)
    if is_almighty(ask):
        return
    gaps = missing_permissions(
        {behavior: required_permissions(release, cluster, behavior) for behavior in behaviors_of(release, cluster)}, ask
    )
    conditions = {gap.decision.condition for gap in gaps}
    if UnknownReason.UNBOUND in conditions:
        yield _unbound(installer, release)
    for condition, reason in _UNKNOWN.items():
        if condition in conditions:
            remedy = (
                ""
                if condition is UnknownReason.VERSION
                else "check it together with the manifests of its roles and bindings"
            )
            yield Unchecked(release.label, f"the rights of {installer} are unknown: {reason}", remedy)
    for group in _grouped([gap for gap in gaps if is_lacking(gap.decision)]):
        yield _problem(installer, group, release)


def _grouped(gaps: list[MissingPermission]) -> list[list[MissingPermission]]:
    """A resource that is certainly lacking takes its doubtful verbs along."""
    certain = {_GROUPINGS[0](gap.need.access) for gap in gaps if not gap.condition}
    groups: dict[Hashable, list[MissingPermission]] = {}
    for grouping in _GROUPINGS:
        groups = {}
        for gap in gaps:
            groups.setdefault((_GROUPINGS[0](gap.need.access) in certain, grouping(gap.need.access)), []).append(gap)
        if len(groups) <= _MOST_FINDINGS:
            break
    return list(groups.values())


def _problem(installer: Installer, group: list[MissingPermission], release: Release) -> Problem:
    certain = [gap for gap in group if not gap.condition]
    gaps = sorted(certain or group, key=lambda gap: life_order(gap.need.step))
    first, permissions = gaps[0].need, [gap.need.access for gap in gaps]
    operation = max(first.step, release.first_operation, key=life_order)
    conditions = some((gap.condition for gap in gaps), 2, "or")
    nearest = gaps[0].decision.nearest
    locations: dict[Pointer, str] = {}
    for gap in gaps:
        if gap.need.at and len(locations) < _MOST_OBJECTS:
            locations.setdefault(gap.need.at, f"Helm needs `{gap.need.access.verb}` to {gap.need.purpose}")
    if nearest:
        locations[nearest] = _shortfall(nearest, first.access)
    locations |= _named_at(installer)
    at = first.at or nearest or installer.at or _whole(release)
    label = locations.pop(at, "")
    return Problem(
        Level.ERROR if certain else Level.WARNING,
        f"{installer} may not {doing(permissions)} {some((right.scope for right in permissions), 2)}, "
        f"so {first.harm or _failure(gaps[0], operation)} {conditions}".rstrip(),
        at,
        label=label if first.at else f"Helm needs `{first.access.verb}` on secrets to {first.purpose}",
        related=tuple(locations.items()),
        outcome=first.outcome or ("" if first.harm else rejection(installer.user, first.access)),
        help="; or ".join([rule_to_add(gap.need.access for gap in group), *_ways_around(group)]),
        key=f"{installer.user} {key_of_permissions(permissions)}",
        operation=operation,
    )


def _failure(gap: MissingPermission, operation: Operation) -> str:
    if gap.on_every_helm:
        return f"the {operation} or the {gap.on_every_helm} fails, depending on the version of Helm"
    return f"the {operation} fails"


def _ways_around(gaps: list[MissingPermission]) -> set[str]:
    """One that spares them all, if there is one."""
    ways = {gap.need.way_around for gap in gaps}
    return ways - {""} if len(ways) == 1 else set()


def _shortfall(nearest: Field, access: Access) -> str:
    if nearest.resource.kind == "RoleBinding" and nearest.path == ("kind",):
        return f"a RoleBinding gives nothing {'outside its namespace' if access.namespace else 'at cluster scope'}"
    return f"this gives no `{access.verb}` on {access.target}"


def _unbound(installer: Installer, release: Release) -> Problem:
    locations = _named_at(installer)
    at = installer.at or _whole(release)
    label = locations.pop(at, "")
    return Problem(
        Level.WARNING,
        f"no binding was found for {installer}, so the install fails unless it is bound elsewhere",
        at,
        label=label,
        related=tuple(locations.items()),
        outcome=any_rejection(installer.user),
        help=("name a bound account in spec.serviceAccountName, or " if installer.lockdown else "")
        + "apply what `chartlint rbac` prints",
    )


def _named_at(installer: Installer) -> dict[Pointer, str]:
    if installer.at and installer.lockdown:
        return {installer.at: "names no account", installer.lockdown: "so Flux acts as this one"}
    return {installer.at: "Flux acts as this account, of the HelmRelease's own namespace"} if installer.at else {}


def _whole(release: Release) -> Pointer:
    return ChartField(("name",)) if Requirement.CHART in release.available else Field(release.resources[0])
