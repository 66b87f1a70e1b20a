"""Roles and bindings that confer more than their installer holds."""

from collections.abc import Iterator

from chartlint.analysis.rbac.installer import Installer, installer_of
from chartlint.analysis.rbac.missing_permissions import BY_AGGREGATION, Ask, asking, is_almighty, is_lacking, unheld
from chartlint.analysis.rbac.role_grants import RoleGrant, role_grants_of
from chartlint.analysis.rbac.wording import doing, key_of_permissions, rule_to_add, some
from chartlint.deployers import behaviors_of
from chartlint.kube.rbac.bindings import Key
from chartlint.kube.rbac.rules import GROUP
from chartlint.model.access import Access, AccessDecision, UnknownReason
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.unchecked import Unchecked

_MOST_FINDINGS = 3
Rejected = tuple[RoleGrant, dict[Access, AccessDecision], str]  # with the rights in the way, and a condition


@rule("rbac/escalation", traits=Trait.FIXED_OUTSIDE_CHART | Trait.INSTALLER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    installer = installer_of(release, cluster) if release.rendered else None
    if not isinstance(installer, Installer) or is_almighty(ask := asking(installer.user, release, cluster)):
        return
    behaviors = behaviors_of(release, cluster)
    rejected: dict[Key, Rejected] = {}
    for alike in zip(*(role_grants_of(release, cluster, behavior) for behavior in behaviors), strict=True):
        blockers = [unheld(each, ask) for each in alike]
        grant, permissions = alike[0], blockers[0]
        lacking = {right: decision for right, decision in permissions.items() if is_lacking(decision)}
        if not _may_be_written(grant, ask):
            continue
        if lacking:
            # Only server-side apply can use an `escalate` that is limited to names.
            condition = grant.condition or ("" if all(blockers) else "with Helm 3")
            rejected.setdefault(grant.role, (grant, lacking, condition))
        elif any(
            decision.condition in (UnknownReason.UNREADABLE, UnknownReason.VERSION) for decision in permissions.values()
        ):
            reason = f"whether {installer} holds the rights of {grant.role.kind} {grant.role.name} is unknown"
            yield Unchecked(release.label, reason, "check it together with the manifests of the roles")
    in_order = sorted(rejected.values(), key=lambda each: bool(_condition(each)))
    for index, each in enumerate(in_order[:_MOST_FINDINGS], 1):
        rest = [str(other.resource) for other, _, _ in in_order[index:]] if index == _MOST_FINDINGS else []
        yield _problem(installer, each, rest)


def _may_be_written(grant: RoleGrant, ask: Ask) -> bool:
    """If not, the API server never gets as far as its content, and rbac/installer-rights says so."""
    resource = grant.resource
    access = Access("create", GROUP, f"{resource.kind.lower()}s", grant.exemption.namespace, resource.name)
    return ask(access).allowed


def _condition(rejected: Rejected) -> str:
    _, permissions, condition = rejected
    return condition or ("" if any(decision.is_rejection for decision in permissions.values()) else BY_AGGREGATION)


def _problem(installer: Installer, rejected: Rejected, alike: list[str]) -> Problem:
    grant, lacking, _ = rejected
    permissions = [right for right, decision in lacking.items() if decision.is_rejection] or list(lacking)
    resource, role, condition = grant.resource, grant.role, _condition(rejected)
    locations = grant.permissions or {}
    if grant.is_early:
        at, label = Field(resource, ("roleRef", "name")), "not there yet"
        why = f"{role.kind} {role.name} does not exist at that moment, and only one who may bind it can do without"
        outcome, advice = f'"{role.name}" not found', "make the role a hook of the same events, with a lower weight"
    else:
        permissions.sort(key=lambda right: locations[right].path)
        at, label = locations[permissions[0]], "nobody may grant more than they hold"
        outcome = "is attempting to grant RBAC permissions not currently held"
        why = f"it does not itself hold {doing(permissions, ' on ')} {permissions[0].scope}"
        advice = f"{rule_to_add(lacking)}; or let it {grant.exemption.verb} {grant.exemption.resource}"
        if at.path == ("aggregationRule",):
            why, advice = "an aggregationRule can confer anything", rule_to_add([grant.exemption])
            outcome = "must have cluster-admin privileges to use the aggregationRule"
        elif any("*" in (right.verb, right.group, right.resource) for right in permissions):
            label, advice = "only a wildcard covers a wildcard", f"spell the wildcard out, or {advice}"
    nearest = lacking[permissions[0]].nearest
    return Problem(
        Level.WARNING if condition else Level.ERROR,
        f"{installer} is refused {resource} at the {grant.step}{f' {condition}' if condition else ''}: {why}"
        + (f" (likewise {some(alike)})" if alike else ""),
        at,
        label=label,
        related=((nearest, "what the installer holds"),) if nearest else (),
        outcome=outcome,
        help=advice,
        key=f"{installer.user} {resource} {key_of_permissions(permissions)}",
        operation=grant.step,
    )
