"""One change both marks an object as kept and stops rendering it, so the upgrade deletes it."""

from collections.abc import Iterator

from chartlint.analysis import resource_policy
from chartlint.analysis.change import Change, on_change
from chartlint.analysis.change_conditions import condition_about
from chartlint.analysis.dropped_objects import cause_of_dropping, is_kept_too_late
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Requirement
from chartlint.model.rule import Problem, Trait, rule, with_condition


@rule("keep/added-too-late", needs={Requirement.PREVIOUS}, traits=Trait.DELETION)
@on_change
def check(change: Change) -> Iterator[Problem]:
    for old in change.dropped(lambda old: is_kept_too_late(change, old)):
        at, label = cause_of_dropping(change, old)
        loss = resource_policy.loss_with(old)
        problem = Problem(
            Level.ERROR if loss else Level.WARNING,
            f"the upgrade deletes {old}{loss and f' with {loss}'}: "
            "the change that adds keep also stops rendering it, so the live object never gets the annotation",
            at,
            label,
            related=((Field(old), "it was deployed without keep"),),
            help="release the annotation first, and stop rendering the object in a later release",
        )
        yield with_condition(problem, condition_about(change, old))
