"""How much it matters, and when, that the cluster refuses an object."""

from typing import Any

from chartlint.flux.references import is_helm_release
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.unknown import unknowns_in


def rejection_level(resource: Resource, release: Release | None = None) -> Level:
    """A test hook fails only for those who run `helm test`, or have Flux run it."""
    is_test = set(events_of(resource, release)) == {"test"}
    return Level.WARNING if is_test and not _must_pass(resource, _flux_spec(release)) else Level.ERROR


def cannot_be_created(resource: Resource) -> str:
    if resource.role is not ResourceClass.HOOK:
        return f"{resource} cannot be installed"
    event = next((hook_event for hook_event in resource.hook_events if hook_event != "test"), "test")
    return f"{resource}, a {event} hook, cannot be created"


def described(resource: Resource) -> str:
    """Says so if it is only a test, which is the condition of its failure."""
    return f"the test hook {resource}" if set(resource.hook_events) == {"test"} else str(resource)


def events_of(hook: Resource, release: Release | None) -> list[str]:
    """Those at which it runs."""
    actions = {event: event.partition("-")[2].replace("delete", "uninstall") for event in hook.hook_events}
    return [event for event, action in actions.items() if dig(_flux_spec(release), action, "disableHooks") is not True]


def _flux_spec(release: Release | None) -> dict[str, Any]:
    resource = release and release.helm_release
    return map_at(resource.body, "spec") if resource and is_helm_release(resource) else {}


def _must_pass(test: Resource, spec: dict[str, Any]) -> bool:
    """Whether Flux runs this test, and fails the release with it."""
    settings, filters = map_at(spec, "test"), list_at(spec, "test", "filters")
    is_ignored = settings.get("ignoreFailures") or any(
        dig(spec, action, "remediation", "ignoreTestFailures") for action in ("install", "upgrade")
    )
    if settings.get("enable") is not True or is_ignored or unknowns_in(settings.get("filters")):
        return False
    excluded = [text_at(each, "name") for each in filters if dig(each, "exclude")]
    included = [text_at(each, "name") for each in filters if not dig(each, "exclude")]
    return test.name not in excluded and (not included or test.name in included)
