"""How much it matters, and when, that the cluster refuses an object."""

from chartlint.deployers import deployer_of
from chartlint.deployers.interface import hook_events
from chartlint.model.finding import Level
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass


def rejection_level(resource: Resource, release: Release | None = None) -> Level:
    """A test hook fails only for those who run `helm test`, or have Flux run it."""
    is_test = set(events_of(resource, release)) == {"test"}
    return Level.WARNING if is_test and not (release and deployer_of(release).requires_test(resource)) else Level.ERROR


def cannot_be_created(resource: Resource) -> str:
    if resource.role is not ResourceClass.HOOK:
        return f"{resource} cannot be installed"
    event = next((hook_event for hook_event in resource.hook_events if hook_event != "test"), "test")
    return f"{resource}, a {event} hook, cannot be created"


def described(resource: Resource) -> str:
    """Says so if it is only a test, which is the condition of its failure."""
    return f"the test hook {resource}" if set(resource.hook_events) == {"test"} else str(resource)


def events_of(hook: Resource, release: Release | None) -> list[str]:
    """The events at which the hook runs. A deployer may be set to skip the hooks of an operation."""
    if not (release and hook.hook_events):
        return list(hook.hook_events)
    skipped = hook_events(filter(deployer_of(release).skips_hooks, Operation))
    return [event for event in hook.hook_events if event not in skipped]
