"""The needs that the installer cannot meet."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from chartlint.analysis.rbac.procedure import Procedure
from chartlint.analysis.rbac.required_permissions import STEPS, Need
from chartlint.analysis.rbac.role_grants import Conferral
from chartlint.analysis.rbac.unexpanded import ruling_on
from chartlint.model.access import Access, Doubt, Ruling
from chartlint.model.cluster import Cluster
from chartlint.model.release import Release
from chartlint.model.unknown import UNKNOWN

Ask = Callable[[Access], Ruling]
BY_AGGREGATION = "unless something outside these files adds it to the role by aggregation"


@dataclass(frozen=True)
class Gap:
    need: Need
    ruling: Ruling
    condition: str  # under which it fails, if not always
    on_every_helm: str = ""  # the step by which it has failed, if on some Helm that is later than the need's


def asking(user: str, release: Release, cluster: Cluster) -> Ask:
    return cache(lambda access: ruling_on(user, access, release, cluster))


def is_almighty(ask: Ask) -> bool:
    return ask(Access("*", "*", "*")).allowed


def is_lacking(ruling: Ruling) -> bool:
    """Whether there is enough against it for a finding."""
    return not ruling.allowed and ruling.doubt in (None, Doubt.AGGREGATION)


def gaps_in(needs: dict[Procedure, list[Need]], ask: Ask) -> list[Gap]:
    """A gap is certain only if it is so with each Helm that may deploy."""
    found = {
        procedure: [_gap(need, ask) for need in its if not need.is_optional and not ask(need.access).allowed]
        for procedure, its in needs.items()
    }
    first_steps = {procedure: _first_steps(gaps) for procedure, gaps in found.items()}
    return [
        gap if gap.condition else _among_helms(gap, procedure, first_steps)
        for procedure, gaps in found.items()
        for gap in gaps
    ]


def unheld(conferral: Conferral, ask: Ask) -> dict[Access, Ruling]:
    """The rights that keep the installer from writing a role or binding. Where none would do, its exemption."""
    exemption = ask(conferral.exemption)
    if exemption.allowed:
        return {}
    if conferral.is_early:
        return {conferral.exemption: exemption}
    if conferral.rights is None:
        return {conferral.exemption: replace(exemption, doubt=exemption.doubt or Doubt.UNREADABLE)}
    rulings: Iterable[tuple[Access, Ruling]] = ((right, ask(right)) for right in conferral.rights)
    return {
        right: replace(ruling, doubt=exemption.doubt or ruling.doubt) for right, ruling in rulings if not ruling.allowed
    }


def _gap(need: Need, ask: Ask) -> Gap:
    ruling = ask(need.access)
    if ruling.doubt is Doubt.AGGREGATION:
        return Gap(need, ruling, BY_AGGREGATION)
    # Without the CRD, it is certain only if no other spelling or scope would be allowed either.
    if need.is_guess and not ask(replace(need.access, resource=UNKNOWN)).is_refusal:
        return Gap(need, ruling, "if that is how its CRD spells the resource")
    if (
        need.is_guess
        and not need.access.namespace
        and not ask(replace(need.access, resource=UNKNOWN, namespace=UNKNOWN)).is_refusal
    ):
        return Gap(need, ruling, "if its CRD makes it cluster-scoped, as its name suggests")
    return Gap(need, ruling, need.condition)


def _first_steps(gaps: list[Gap]) -> dict[Access, str]:
    """The first that is sure to fail for want of each right, and of any right on each resource."""
    sure = [gap.need for gap in reversed(gaps) if not gap.condition]
    return {replace(need.access, name="", verb=verb): need.step for need in sure for verb in (need.access.verb, "")}


def _among_helms(gap: Gap, own: Procedure, first_steps: dict[Procedure, dict[Access, str]]) -> Gap:
    """They may want different verbs on one resource, or the same verb at different steps."""
    right, target = replace(gap.need.access, name=""), replace(gap.need.access, name="", verb="")
    steps = [its.get(right) or its.get(target) for its in first_steps.values()]
    failing = [step for step in steps if step]
    if len(failing) < len(steps):
        return replace(gap, condition=f"with Helm {own.helm.major}")
    last = max(failing, key=STEPS.index)
    return replace(gap, on_every_helm=last) if STEPS.index(last) > STEPS.index(gap.need.step) else gap
