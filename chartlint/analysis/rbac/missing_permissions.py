"""The needs that the installer cannot meet."""

from collections.abc import Callable, Iterable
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
BY_AGGREGATION = "unless something outside these files adds it to the role by aggregation"


@dataclass(frozen=True)
class MissingPermission:
    need: RequiredPermission
    decision: AccessDecision
    condition: str  # under which it fails, if not always
    on_every_helm: Operation | None = None  # the step by which it has failed, if on some Helm that is a later one


def asking(user: str, release: Release, cluster: Cluster) -> Ask:
    return cache(lambda access: decision_on(user, access, release, cluster))


def is_almighty(ask: Ask) -> bool:
    return ask(Access("*", "*", "*")).allowed


def is_lacking(decision: AccessDecision) -> bool:
    """Whether there is enough against it for a finding."""
    return not decision.allowed and decision.condition in (None, UnknownReason.AGGREGATION)


def missing_permissions(needs: dict[Behavior, list[RequiredPermission]], ask: Ask) -> list[MissingPermission]:
    """A gap is certain only if it is so with each Helm that may deploy."""
    found = {
        behavior: [_gap(need, ask) for need in its if not need.is_optional and not ask(need.access).allowed]
        for behavior, its in needs.items()
    }
    first_steps = {behavior: _first_steps(gaps) for behavior, gaps in found.items()}
    return [
        gap if gap.condition else _among_helms(gap, behavior, first_steps)
        for behavior, gaps in found.items()
        for gap in gaps
    ]


def unheld(grant: RoleGrant, ask: Ask) -> dict[Access, AccessDecision]:
    """The rights that keep the installer from writing a role or binding. Where none would do, its exemption."""
    exemption = ask(grant.exemption)
    if exemption.allowed:
        return {}
    if grant.is_early:
        return {grant.exemption: exemption}
    if grant.permissions is None:
        return {grant.exemption: replace(exemption, condition=exemption.condition or UnknownReason.UNREADABLE)}
    decisions: Iterable[tuple[Access, AccessDecision]] = ((right, ask(right)) for right in grant.permissions)
    return {
        right: replace(decision, condition=exemption.condition or decision.condition)
        for right, decision in decisions
        if not decision.allowed
    }


def _gap(need: RequiredPermission, ask: Ask) -> MissingPermission:
    decision = ask(need.access)
    if decision.condition is UnknownReason.AGGREGATION:
        return MissingPermission(need, decision, BY_AGGREGATION)
    # Without the CRD, it is certain only if no other spelling or scope would be allowed either.
    if need.is_guess and not ask(replace(need.access, resource=UNKNOWN)).is_rejection:
        return MissingPermission(need, decision, "if that is how its CRD spells the resource")
    if (
        need.is_guess
        and not need.access.namespace
        and not ask(replace(need.access, resource=UNKNOWN, namespace=UNKNOWN)).is_rejection
    ):
        return MissingPermission(need, decision, "if its CRD makes it cluster-scoped, as its name suggests")
    return MissingPermission(need, decision, need.condition)


def _first_steps(gaps: list[MissingPermission]) -> dict[Access, Operation]:
    """The first that is sure to fail for want of each right, and of any right on each resource."""
    sure = [gap.need for gap in reversed(gaps) if not gap.condition]
    return {replace(need.access, name="", verb=verb): need.step for need in sure for verb in (need.access.verb, "")}


def _among_helms(
    gap: MissingPermission, own: Behavior, first_steps: dict[Behavior, dict[Access, Operation]]
) -> MissingPermission:
    """They may want different verbs on one resource, or the same verb at different steps."""
    right, target = replace(gap.need.access, name=""), replace(gap.need.access, name="", verb="")
    steps = [its.get(right) or its.get(target) for its in first_steps.values()]
    failing = [step for step in steps if step]
    if len(failing) < len(steps):
        return replace(gap, condition=f"with {own.label}")
    last = max(failing, key=life_order)
    return replace(gap, on_every_helm=last) if life_order(last) > life_order(gap.need.step) else gap
