"""The deployer needs a permission that the installer does not have."""

from collections.abc import Callable, Hashable, Iterator

from chartlint.analysis.rbac.installer import Installer, installer_of
from chartlint.analysis.rbac.missing_permissions import (
    MissingPermission,
    asking,
    is_cluster_admin,
    is_lacking,
    missing_permissions,
)
from chartlint.analysis.rbac.required_permissions import required_permissions
from chartlint.analysis.rbac.wording import (
    BOUND_ELSEWHERE,
    any_rejection,
    doing,
    key_of_permissions,
    rejection,
    rule_to_add,
)
from chartlint.deployers import behaviors_of, deployer_of
from chartlint.deployers.interface import life_order
from chartlint.model.access import Access, UnknownReason
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartField, Field, Pointer
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import Problem, Trait, rule, with_condition
from chartlint.model.unchecked import Unchecked
from chartlint.model.wording import some

_MOST_FINDINGS = 4
_MOST_OBJECTS = 3
# Ways to group the missing permissions, from fine to coarse. The first that gives few findings is used.
_GROUPINGS: tuple[Callable[[Access], Hashable], ...] = (
    lambda access: (access.namespace, access.target),
    lambda access: access.namespace,
    lambda _access: None,
)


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
    if is_cluster_admin(ask):
        return
    behaviors = behaviors_of(release, cluster)
    needs = {behavior: required_permissions(release, cluster, behavior) for behavior in behaviors}
    all_missing = missing_permissions(needs, ask)
    reasons = {missing.decision.condition for missing in all_missing}
    if UnknownReason.UNBOUND in reasons:
        yield _unbound(installer, release)
    unknown = f"the permissions of {installer} are unknown"
    remedy = "check it together with the manifests of its roles and bindings"
    if UnknownReason.STRANGER in reasons:
        yield Unchecked(release.label, f"{unknown}: {cluster.source} does not show which roles it has", remedy)
    if UnknownReason.UNREADABLE in reasons:
        why = f"it has a role that is not in {cluster.source}, or a binding that is only filled in at deploy time"
        yield Unchecked(release.label, f"{unknown}: {why}", remedy)
    if UnknownReason.VERSION in reasons:
        yield Unchecked(release.label, f"{unknown}: it has a built-in role that changed around this Kubernetes version")
    for group in _grouped([missing for missing in all_missing if is_lacking(missing.decision)]):
        yield _problem(installer, group, release)


def _grouped(all_missing: list[MissingPermission]) -> list[list[MissingPermission]]:
    """If one verb on a resource is certainly missing, its group also has the verbs that have a condition."""
    certain = {_GROUPINGS[0](missing.need.access) for missing in all_missing if not missing.condition}
    for grouping in _GROUPINGS:
        groups: dict[Hashable, list[MissingPermission]] = {}
        for missing in all_missing:
            access = missing.need.access
            groups.setdefault((_GROUPINGS[0](access) in certain, grouping(access)), []).append(missing)
        if len(groups) <= _MOST_FINDINGS:
            break
    return list(groups.values())


def _problem(installer: Installer, group: list[MissingPermission], release: Release) -> Problem:
    certain = [missing for missing in group if not missing.condition]
    shown = sorted(certain or group, key=lambda missing: life_order(missing.need.step))
    first, permissions = shown[0].need, [missing.need.access for missing in shown]
    operation = max(first.step, release.first_operation, key=life_order)
    program = deployer_of(release).program
    failure = f"the {operation} fails" if program == "Helm" else f"{release.label} fails"
    if (later := shown[0].on_every_helm) and life_order(later) > life_order(operation):
        failure = f"the {operation} or the {later} fails, depending on the version of Helm"
    labels: dict[Pointer, str] = {}
    for need in (missing.need for missing in shown):
        if need.at and len(labels) < _MOST_OBJECTS:
            labels.setdefault(need.at, f"{program} needs `{need.access.verb}` to {need.purpose}")
    if nearest := shown[0].decision.nearest:
        labels[nearest] = _why_not_enough(nearest, first.access)
    labels |= _account_labels(installer)
    at = first.at or nearest or installer.at or _whole(release)
    label = labels.pop(at, "")
    advice = rule_to_add(missing.need.access for missing in group)
    if first.workaround and all(missing.need.workaround == first.workaround for missing in group):
        advice += f"; or {first.workaround}"
    scopes = some((access.scope for access in permissions), 2)
    problem = Problem(
        Level.ERROR,
        f"{installer} has no permission to {doing(permissions)} {scopes}, so {first.harm or failure}",
        at,
        label=label if first.at else f"Helm needs `{first.access.verb}` on secrets to {first.purpose}",
        related=tuple(labels.items()),
        outcome=first.outcome or ("" if first.harm else rejection(installer.user, first.access)),
        help=advice,
        key=f"{installer.user} {key_of_permissions(permissions)}",
        operation=operation,
    )
    return with_condition(problem, some((missing.condition for missing in shown), 2, "or"))


def _why_not_enough(nearest: Field, access: Access) -> str:
    if nearest.resource.kind == "RoleBinding" and nearest.path == ("kind",):
        return f"a RoleBinding grants nothing {'outside its namespace' if access.namespace else 'at cluster scope'}"
    return f"this does not grant `{access.verb}` on {access.target}"


def _unbound(installer: Installer, release: Release) -> Problem:
    labels, at = _account_labels(installer), installer.at or _whole(release)
    alternative = "name an account that has a binding in spec.serviceAccountName, or " if installer.lockdown else ""
    what = "the install" if deployer_of(release).runs_helm else release.label
    return Problem(
        Level.ERROR,
        f"no binding was found for {installer}, so {what} fails",
        at,
        label=labels.pop(at, ""),
        related=tuple(labels.items()),
        outcome=any_rejection(installer.user),
        help=f"{alternative}apply what `chartlint rbac` prints",
        conditions=(BOUND_ELSEWHERE,),
    )


def _account_labels(installer: Installer) -> dict[Pointer, str]:
    if installer.at and installer.lockdown:
        return {installer.at: "names no account", installer.lockdown: "so Flux uses this account"}
    at = installer.at
    return {at: f"Flux uses this account, from the {at.resource.kind}'s own namespace"} if at else {}


def _whole(release: Release) -> Pointer:
    return ChartField(("name",)) if Requirement.CHART in release.available else Field(release.resources[0])
