"""How much it matters, and when, that the cluster refuses an object."""

from chartlint.model.finding import Level
from chartlint.model.resource import Resource, Role


def level_of_refusing(resource: Resource) -> Level:
    """A test hook fails only for those who run `helm test`."""
    return Level.WARNING if set(resource.hook_events) == {"test"} else Level.ERROR


def cannot_be_made(resource: Resource) -> str:
    if resource.role is not Role.HOOK:
        return f"{resource} cannot be installed"
    return f"{resource}, a {resource.hook_events[0]} hook, cannot be created"
