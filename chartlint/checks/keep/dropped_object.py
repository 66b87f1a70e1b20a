"""A change removes a kept object from the manifest, so the first rollback across it fails."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.change import Change, change_rule
from chartlint.analysis.dropped_objects import problem_about_dropped
from chartlint.analysis.resource_policy import as_rollback_failure, is_kept, loss_with, trips_on_rollback
from chartlint.model.finding import Level
from chartlint.model.release import Operation
from chartlint.model.rule import Problem, Trait

_ROLL_BACK_TWICE = (
    "to undo this upgrade, run `helm rollback` twice with the revision; to accept that, suppress this finding"
)


@change_rule("keep/dropped-object", traits=Trait.FIXED_OUTSIDE_CHART | Trait.HELM_MINOR)
def check(change: Change) -> Iterator[Problem]:
    target = change.cluster.target
    if not trips_on_rollback(target.helm):
        return
    for old in change.dropped(is_kept):
        message = (
            f"the kept {old} leaves the manifest but stays in the cluster, "
            "so the first rollback across this change fails"
        )
        advice = (
            _ROLL_BACK_TWICE if loss_with(old) else "remove the annotation in one release, and the object in the next"
        )
        problem = replace(
            problem_about_dropped(change, old, Level.ERROR, message, advice), operation=Operation.ROLLBACK
        )
        yield as_rollback_failure(problem, old, change.new, target)
