"""The upgrade succeeds and deletes a PVC, a CRD or a Namespace."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, change_rule
from chartlint.analysis.dropped_objects import is_kept_too_late, problem_about_dropped
from chartlint.analysis.resource_policy import ANNOTATION, is_kept, loss_with
from chartlint.model.finding import Level
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, Trait


@change_rule("upgrade/data-deleted", traits=Trait.FIXED_OUTSIDE_CHART | Trait.DELETION)
def check(change: Change) -> Iterator[Problem]:
    for old in change.dropped(lambda old: loss_with(old) and not is_kept(old) and not is_kept_too_late(change, old)):
        message = f"the upgrade deletes {old} with {loss_with(old)}, because {_reason(change, old)}"
        advice = f"first deploy `{ANNOTATION}: keep` on it, and make this change in a later release"
        yield problem_about_dropped(change, old, Level.ERROR, message, advice)


def _reason(change: Change, old: Resource) -> str:
    if counterpart := change.counterpart(old):
        is_crd = counterpart.role is ResourceClass.CRD
        return "it moves to crds/, which Helm treats as a removal" if is_crd else "it becomes a hook"
    if successor := change.successor(old):
        return "it changes its namespace" if successor.name == old.name else f"it is renamed to {successor.name}"
    return "it is no longer rendered"
