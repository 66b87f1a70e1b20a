"""The needs that the installer cannot meet."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from chartlint.checks.rbac.conferrals import Conferral
from chartlint.checks.rbac.needs import Need
from chartlint.checks.rbac.procedure import Procedure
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


def asking(user: str, release: Release, cluster: Cluster) -> Ask:
    return cache(lambda access: cluster.allows(user, access, release))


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
    certain = [{_unnamed(gap) for gap in gaps if not gap.condition} for gaps in found.values()]
    return [
        gap
        if gap.condition or all(_unnamed(gap) in each for each in certain)
        else replace(gap, condition=f"with Helm {procedure.helm.major}")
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
    # A guess at the spelling does not matter where no resource of the group would be allowed.
    if need.is_guess and not ask(replace(need.access, resource=UNKNOWN)).is_refusal:
        return Gap(need, ruling, "if that is how its CRD spells the resource")
    return Gap(need, ruling, need.condition)


def _unnamed(gap: Gap) -> Access:
    return replace(gap.need.access, name="")
