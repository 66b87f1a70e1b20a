"""The policy on an object that a change takes out of the manifest."""

from collections.abc import Iterator

from chartlint.checks.change import Change, on_change
from chartlint.checks.keep import policy
from chartlint.checks.keep.doubts import doubt_about
from chartlint.checks.keep.leaving import cause_of_dropping
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, doubted


@on_change
def breaks_rollback(change: Change) -> Iterator[Problem]:
    target = change.cluster.target
    if not policy.trips_on_rollback(target.helm):
        return
    flux = policy.under_flux(change.new, "its second try aims at the broken revision")
    for old in change.dropped(policy.is_kept):
        at, label = cause_of_dropping(change, old)
        safe = "take the annotation off in one release, and drop the object in the next"
        if policy.loss_with(old):
            safe = "if this upgrade has to be rolled back, name the revision and run `helm rollback` twice"
            safe += "; to accept that, suppress this finding"
        problem = Problem(
            policy.rollback_level(change.new, target),
            f"the kept {old} leaves the manifest but stays in the cluster, "
            f"so the first rollback across this change fails on {policy.affected(target)}{flux}",
            at,
            label,
            related=((Field(old, policy.POLICY), "it was deployed as kept"),),
            outcome=policy.rollback_error(old, target.helm),
            help=safe,
        )
        yield doubted(problem, doubt_about(change, old))


@on_change
def added_too_late(change: Change) -> Iterator[Problem]:
    for old in change.dropped(lambda old: is_kept_too_late(change, old)):
        at, label = cause_of_dropping(change, old)
        loss = policy.loss_with(old)
        problem = Problem(
            Level.ERROR if loss else Level.WARNING,
            f"the upgrade deletes {old}{loss and f' with {loss}'}: "
            "the change that adds keep also stops rendering it, so the live object never gets the annotation",
            at,
            label,
            related=((Field(old), "it was deployed without keep"),),
            help="release the annotation first, and stop rendering the object in a later release",
        )
        yield doubted(problem, doubt_about(change, old))


def is_kept_too_late(change: Change, old: Resource) -> bool:
    if policy.is_kept(old):
        return False
    if heir := change.twin(old, change.new) or change.successor(old):
        return heir.annotations.get(policy.ANNOTATION) == "keep" and not heir.hook_events
    then, now = (policy.ANNOTATION in side.template(old.origin.file) for side in (change.old, change.new))
    neighbours = [each for each in change.new.resources if each.origin.file == old.origin.file]
    return now and not then and not any(map(policy.is_kept, neighbours))
