"""The required permissions that the installer does not have."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from chartlint.analysis.rbac.pod_permissions import decision_on
from chartlint.analysis.rbac.required_permissions import RequiredPermission
from chartlint.analysis.rbac.role_grants import RoleGrant
from chartlint.deployers.interface import Behavior, life_order
from chartlint.model.access import Access, AccessDecision, UnknownReason
from chartlint.model.cluster import Cluster
from chartlint.model.release import Operation, Release
from chartlint.model.unknown import UNKNOWN

Ask = Callable[[Access], AccessDecision]
BY_AGGREGATION = "unless role aggregation adds the permission from outside these files"


@dataclass(frozen=True)
class MissingPermission:
    need: RequiredPermission
    decision: AccessDecision
    condition: str  # when the operation fails, if not always
    on_every_helm: Operation | None = None  # the later operation that fails in its place with another Helm


def asking(user: str, release: Release, cluster: Cluster) -> Ask:
    return cache(lambda access: decision_on(user, access, release, cluster))


def is_cluster_admin(ask: Ask) -> bool:
    return ask(Access("*", "*", "*")).allowed


def is_lacking(decision: AccessDecision) -> bool:
    """Whether the denial is certain enough to report."""
    return not decision.allowed and decision.condition in (None, UnknownReason.AGGREGATION)


def missing_permissions(needs: dict[Behavior, list[RequiredPermission]], ask: Ask) -> list[MissingPermission]:
    """A failure is certain only if it happens with each Helm that may deploy."""
    denied = [
        (behavior, MissingPermission(need, ask(need.access), _condition(need, ask)))
        for behavior in needs
        for need in needs[behavior]
        if not need.is_optional and not ask(need.access).allowed
    ]
    # The first operation that certainly fails for each verb, and with no verb, for the resource as a whole.
    first_steps: dict[tuple[Behavior, Access], Operation] = {}
    for behavior, missing in denied:
        if not missing.condition:
            for verb in (missing.need.access.verb, ""):
                first_steps.setdefault((behavior, replace(missing.need.access, name="", verb=verb)), missing.need.step)

    def compared(own: Behavior, missing: MissingPermission) -> MissingPermission:
        """Two versions of Helm may need different verbs on one resource, or the same verb in different operations."""
        access = replace(missing.need.access, name="")
        steps = [first_steps.get((helm, access)) or first_steps.get((helm, replace(access, verb=""))) for helm in needs]
        if None in steps:
            return replace(missing, condition=f"with {own.label}")
        last = max(filter(None, steps), key=life_order)
        return replace(missing, on_every_helm=last) if life_order(last) > life_order(missing.need.step) else missing

    return [missing if missing.condition else compared(behavior, missing) for behavior, missing in denied]


def unheld(grant: RoleGrant, ask: Ask) -> dict[Access, AccessDecision]:
    """The permissions that the installer lacks to write a role or binding. If no others would help, its exemption."""
    exemption = ask(grant.exemption)
    if exemption.allowed:
        return {}
    if grant.is_early:
        return {grant.exemption: exemption}
    if grant.permissions is None:
        return {grant.exemption: replace(exemption, condition=exemption.condition or UnknownReason.UNREADABLE)}
    denied = (access for access in grant.permissions if not ask(access).allowed)
    return {access: replace(ask(access), condition=exemption.condition or ask(access).condition) for access in denied}


def _condition(need: RequiredPermission, ask: Ask) -> str:
    if ask(need.access).condition is UnknownReason.AGGREGATION:
        return BY_AGGREGATION
    # Without the CRD, the failure is certain only if no other plural or scope would be allowed either.
    any_plural = replace(need.access, resource=UNKNOWN)
    if need.is_guess and not ask(any_plural).is_rejection:
        return "if that is the plural in its CRD"
    if need.is_guess and not any_plural.namespace and not ask(replace(any_plural, namespace=UNKNOWN)).is_rejection:
        return "if its CRD is cluster-scoped, as its name suggests"
    return need.condition
