"""Roles and bindings that grant more permissions than their installer has."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.rbac.installer import Installer, installer_of
from chartlint.analysis.rbac.missing_permissions import BY_AGGREGATION, asking, is_cluster_admin, is_lacking, unheld
from chartlint.analysis.rbac.pod_permissions import UNDECIDED
from chartlint.analysis.rbac.role_grants import RoleGrant, role_grants_of
from chartlint.analysis.rbac.wording import doing, key_of_permissions, rule_to_add
from chartlint.deployers import behaviors_of
from chartlint.kube.rbac.bindings import Key
from chartlint.kube.rbac.rules import GROUP
from chartlint.model.access import Access, AccessDecision
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule, with_condition
from chartlint.model.unchecked import Unchecked
from chartlint.model.wording import some

_MOST_FINDINGS = 3


@rule("rbac/escalation", traits=Trait.FIXED_OUTSIDE_CHART | Trait.INSTALLER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    installer = installer_of(release, cluster) if release.rendered or release.is_complete else None
    if not isinstance(installer, Installer) or is_cluster_admin(ask := asking(installer.user, release, cluster)):
        return
    behaviors = behaviors_of(release, cluster)
    rejected: dict[Key, tuple[RoleGrant, Problem]] = {}
    for on_each_helm in zip(*(role_grants_of(release, cluster, behavior) for behavior in behaviors), strict=True):
        grant, resource = on_each_helm[0], on_each_helm[0].resource
        # The API server checks this permission before the content, and rbac/installer-rights reports it.
        create = Access("create", GROUP, f"{resource.kind.lower()}s", grant.exemption.namespace, resource.name)
        if not ask(create).allowed:
            continue
        denied = unheld(grant, ask)
        if lacking := {access: decision for access, decision in denied.items() if is_lacking(decision)}:
            # Only server-side apply can use an `escalate` that is limited to names.
            condition = grant.condition or ("" if all(unheld(other, ask) for other in on_each_helm) else "with Helm 3")
            rejected.setdefault(grant.role, (grant, _problem(installer, grant, lacking, condition)))
        elif any(decision.condition in UNDECIDED for decision in denied.values()):
            reason = f"it is unknown whether {installer} has the permissions of {grant.role.kind} {grant.role.name}"
            yield Unchecked(release.label, reason, "check it together with the manifests of the roles")
    in_order = sorted(rejected.values(), key=lambda found: not found[1].is_certain)
    problems = [problem for _, problem in in_order[:_MOST_FINDINGS]]
    if others := some(str(grant.resource) for grant, _ in in_order[_MOST_FINDINGS:]):
        problems[-1] = replace(problems[-1], message=f"{problems[-1].message}; the same applies to {others}")
    yield from problems


def _problem(installer: Installer, grant: RoleGrant, lacking: dict[Access, AccessDecision], condition: str) -> Problem:
    certain = [access for access, decision in lacking.items() if decision.is_rejection]
    permissions, resource, role = certain or list(lacking), grant.resource, grant.role
    if grant.is_early:
        at, label = Field(resource, ("roleRef", "name")), "does not exist yet"
        why = f"{role.kind} {role.name} does not exist yet, and to bind a missing role needs the permission `bind`"
        outcome, advice = f'"{role.name}" not found', "make the role a hook of the same events, with a lower weight"
        advice = advice if resource.hook_events or resource.origin.prefix else rule_to_add([grant.exemption])
    else:
        locations = grant.permissions or {}
        permissions.sort(key=lambda access: locations[access].path)
        at, label = locations[permissions[0]], "a user may grant only permissions that they have"
        outcome = "is attempting to grant RBAC permissions not currently held"
        why = f"it does not itself have the permission {doing(permissions, ' on ')} {permissions[0].scope}"
        advice = f"{rule_to_add(lacking)}; or let it {grant.exemption.verb} {grant.exemption.resource}"
        if at.path == ("aggregationRule",):
            why, advice = "an aggregationRule can grant any permission", rule_to_add([grant.exemption])
            outcome = "must have cluster-admin privileges to use the aggregationRule"
        elif any("*" in (access.verb, access.group, access.resource) for access in permissions):
            label, advice = "only a wildcard covers a wildcard", f"replace the wildcard with a list, or {advice}"
    nearest = lacking[permissions[0]].nearest
    problem = Problem(
        Level.ERROR,
        f"{installer} may not apply {resource}, so the {grant.step} fails: {why}",
        at,
        label=label,
        related=((nearest, "the installer's closest permission"),) if nearest else (),
        outcome=outcome,
        help=advice,
        key=f"{installer.user} {resource} {key_of_permissions(permissions)}",
        operation=grant.step,
    )
    return with_condition(problem, condition or ("" if certain else BY_AGGREGATION))
