"""One change adds `keep` to an object and stops rendering it, so the upgrade deletes it."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, change_rule
from chartlint.analysis.dropped_objects import is_kept_too_late, problem_about_dropped
from chartlint.analysis.resource_policy import loss_with
from chartlint.model.finding import Level
from chartlint.model.rule import Problem, Trait


@change_rule("keep/added-too-late", traits=Trait.DELETION)
def check(change: Change) -> Iterator[Problem]:
    for old in change.dropped(lambda old: is_kept_too_late(change, old)):
        loss = loss_with(old)
        message = (
            f"the upgrade deletes {old}{loss and f' with {loss}'}: "
            "the change that adds keep also stops rendering it, so the live object never gets the annotation"
        )
        advice = "deploy the annotation first, and stop rendering the object in a later release"
        yield problem_about_dropped(change, old, Level.ERROR if loss else Level.WARNING, message, advice)
