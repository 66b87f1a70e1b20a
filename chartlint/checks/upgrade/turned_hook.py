"""An ordinary object becomes a hook of the same name, so the upgrade deletes it."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, change_rule, delete_policies
from chartlint.analysis.dropped_objects import problem_about_dropped
from chartlint.analysis.resource_policy import is_kept, loss_with
from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.model.finding import Level
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem


@change_rule("upgrade/turned-hook")
def check(change: Change) -> Iterator[Problem]:
    def is_lost(old: Resource) -> bool:
        hook = change.counterpart(old)
        # A Job has finished by then, and a post-upgrade hook creates the object again.
        is_needed = old.kind not in ("Job", "Pod") and not loss_with(old) and not is_kept(old)
        if not (hook and is_needed and hook.hook_events) or "post-upgrade" in hook.hook_events:
            return False
        is_temporary = "hook-succeeded" in delete_policies(hook)
        return not is_temporary and bool({"pre-install", "post-install", "pre-upgrade"}.intersection(hook.hook_events))

    for old in change.dropped(is_lost):
        message = (
            f"{old} becomes a hook, so this upgrade deletes it after the pre-upgrade hooks and does not recreate it"
        )
        advice = f"give the hook another name, or first deploy `{RESOURCE_POLICY}: keep` on the ordinary object"
        yield problem_about_dropped(change, old, Level.WARNING, message, advice)
