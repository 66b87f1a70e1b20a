"""An ordinary object becomes a hook of the same name, so the upgrade deletes it."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, delete_policies, on_change
from chartlint.analysis.dropped_objects import cause_of_dropping
from chartlint.analysis.resource_policy import ANNOTATION, is_kept, loss_with
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule


@rule("upgrade/turned-hook", needs={Requirement.PREVIOUS})
@on_change
def check(change: Change) -> Iterator[Problem]:
    def is_lost(old: Resource) -> bool:
        hook = change.counterpart(old, change.new)
        # A Job has done its work by then, and a later hook makes the object again.
        is_needed = old.kind not in ("Job", "Pod") and not loss_with(old) and not is_kept(old)
        if not (hook and is_needed and hook.hook_events) or "post-upgrade" in hook.hook_events:
            return False
        is_temporary = "hook-succeeded" in delete_policies(hook)
        return not is_temporary and bool({"pre-install", "post-install", "pre-upgrade"}.intersection(hook.hook_events))

    for old in change.dropped(is_lost):
        at, label = cause_of_dropping(change, old)
        yield Problem(
            Level.WARNING,
            f"{old} becomes a hook, so this upgrade deletes it after its pre-upgrade hooks and leaves it missing",
            at,
            label,
            related=((Field(old), "it was an ordinary object"),),
            help=f"give the hook another name, or first release `{ANNOTATION}: keep` on the ordinary object",
        )
