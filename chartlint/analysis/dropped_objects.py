"""The policy on an object that a change takes out of the manifest."""

from chartlint.analysis import resource_policy
from chartlint.analysis.change import Change
from chartlint.model.resource import Resource


def is_kept_too_late(change: Change, old: Resource) -> bool:
    if resource_policy.is_kept(old):
        return False
    if heir := change.counterpart(old, change.new) or change.successor(old):
        return heir.annotations.get(resource_policy.ANNOTATION) == "keep" and not heir.hook_events
    then, now = (resource_policy.ANNOTATION in side.template(old.origin.file) for side in (change.old, change.new))
    neighbours = [resource for resource in change.new.resources if resource.origin.file == old.origin.file]
    return now and not then and not any(map(resource_policy.is_kept, neighbours))
