"""A change takes a kept object out of the manifest, so the first rollback across it fails."""

from collections.abc import Iterator

from chartlint.analysis import resource_policy
from chartlint.analysis.change import Change, on_change
from chartlint.analysis.change_conditions import condition_about
from chartlint.analysis.dropped_objects import cause_of_dropping
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Requirement
from chartlint.model.rule import Problem, Trait, rule, with_condition


@rule("keep/dropped-object", needs={Requirement.PREVIOUS}, traits=Trait.FIXED_OUTSIDE_CHART | Trait.HELM_MINOR)
@on_change
def check(change: Change) -> Iterator[Problem]:
    target = change.cluster.target
    if not resource_policy.trips_on_rollback(target.helm):
        return
    flux = resource_policy.under_flux(change.new, "its second try aims at the broken revision")
    for old in change.dropped(resource_policy.is_kept):
        at, label = cause_of_dropping(change, old)
        safe = "take the annotation off in one release, and drop the object in the next"
        if resource_policy.loss_with(old):
            safe = "if this upgrade has to be rolled back, name the revision and run `helm rollback` twice"
            safe += "; to accept that, suppress this finding"
        problem = Problem(
            resource_policy.rollback_level(change.new, target),
            f"the kept {old} leaves the manifest but stays in the cluster, "
            f"so the first rollback across this change fails on {resource_policy.affected(target)}{flux}",
            at,
            label,
            related=((Field(old, resource_policy.POLICY), "it was deployed as kept"),),
            outcome=resource_policy.rollback_error(old, target.helm),
            operation=Operation.ROLLBACK,
            help=safe,
        )
        yield with_condition(problem, condition_about(change, old))
