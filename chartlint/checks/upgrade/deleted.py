"""Upgrades that succeed, and delete what was meant to stay."""

from collections.abc import Iterator

from chartlint.checks.change import Change, delete_policies, on_change
from chartlint.checks.keep.doubts import doubt_about
from chartlint.checks.keep.dropped import is_kept_too_late
from chartlint.checks.keep.leaving import cause_of_dropping
from chartlint.checks.keep.policy import ANNOTATION, is_kept, loss_with
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, Role
from chartlint.model.rule import Problem, doubted
from chartlint.model.semver import Version


@on_change
def data(change: Change) -> Iterator[Problem]:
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
        yield doubted(problem, doubt_about(change, old))


@on_change
def turned_hook(change: Change) -> Iterator[Problem]:
    def is_lost(old: Resource) -> bool:
        hook = change.twin(old, change.new)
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


@on_change
def new_api_version(change: Change) -> Iterator[Problem]:
    helm = change.cluster.target.helm
    # No Flux holds one of these Helms.
    if change.new.helm_release or (helm and not Version(4) <= helm <= Version(4, 1)):
        return
    is_certain = helm is not None and helm < Version(4, 1)  # 4.1 may stand for any of its patches
    for _, old, new in change.patched():
        if old.api_version != new.api_version and not is_kept(old):
            which = f"Helm {helm} deletes" if is_certain else "Helm 4.0.0 to 4.1.0 delete"
            yield Problem(
                Level.ERROR if is_certain else Level.WARNING,
                f"{new} moves from {old.api_version} to {new.api_version}, and {which} it in that upgrade",
                Field(new, ("apiVersion",)),
                "taken for another object, so the old one is pruned",
                related=((Field(old, ("apiVersion",)), "as it was deployed"),),
                help="deploy with Helm 3, or 4.1.1 or later, and say so with --helm-version",
            )


def _reason(change: Change, old: Resource) -> str:
    if twin := change.twin(old, change.new):
        return "it moves to crds/, which Helm takes for a removal" if twin.role is Role.CRD else "it becomes a hook"
    if successor := change.successor(old):
        return "it changes its namespace" if successor.name == old.name else f"it is renamed to {successor.name}"
    return "it is no longer rendered"
