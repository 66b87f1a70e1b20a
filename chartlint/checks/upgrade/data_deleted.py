"""The upgrade succeeds and deletes a claim, a CRD or a Namespace."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, on_change
from chartlint.analysis.change_conditions import condition_about
from chartlint.analysis.dropped_objects import cause_of_dropping, is_kept_too_late
from chartlint.analysis.resource_policy import ANNOTATION, is_kept, loss_with
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, Trait, rule, with_condition


@rule("upgrade/data-deleted", needs={Requirement.PREVIOUS}, traits=Trait.FIXED_OUTSIDE_CHART | Trait.DELETION)
@on_change
def check(change: Change) -> Iterator[Problem]:
    for old in change.dropped(lambda old: loss_with(old) and not is_kept(old) and not is_kept_too_late(change, old)):
        at, label = cause_of_dropping(change, old)
        problem = Problem(
            Level.ERROR,
            f"the upgrade deletes {old} with {loss_with(old)}, because {_reason(change, old)}",
            at,
            label,
            related=((Field(old), "it was deployed without keep"),),
            help=f"first release `{ANNOTATION}: keep` on it, and make this change in a later release",
        )
        yield with_condition(problem, condition_about(change, old))


def _reason(change: Change, old: Resource) -> str:
    if counterpart := change.counterpart(old, change.new):
        is_crd = counterpart.role is ResourceClass.CRD
        return "it moves to crds/, which Helm takes for a removal" if is_crd else "it becomes a hook"
    if successor := change.successor(old):
        return "it changes its namespace" if successor.name == old.name else f"it is renamed to {successor.name}"
    return "it is no longer rendered"
