"""When hooks run, which objects exist by then, and the level of a finding when the cluster rejects one."""

from chartlint.analysis.change import delete_policies
from chartlint.analysis.resource_policy import survives_uninstall
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import hook_events
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import APPLY, Resource, ResourceClass

_INSTALL = ("pre-install", APPLY, "post-install")
HELM_HOOK = ("metadata", "annotations", "helm.sh/hook")


def rejection_level(resource: Resource, release: Release | None = None) -> Level:
    """A test hook fails only if someone runs `helm test`, or the deployer runs it."""
    is_test = set(events_of(resource, release)) == {"test"}
    return Level.WARNING if is_test and not (release and deployer_of(release).requires_test(resource)) else Level.ERROR


def cannot_be_created(resource: Resource) -> str:
    if resource.role is not ResourceClass.HOOK:
        return f"{resource} cannot be installed"
    event = next((hook_event for hook_event in resource.hook_events if hook_event != "test"), "test")
    return f"{resource}, a {event_name(resource, event)} hook, cannot be created"


def event_name(hook: Resource, event: str) -> str:
    """In the words of the hook's deployer."""
    return dict(zip(hook.hook_events, hook.event_names, strict=False)).get(event, event)


def hook_field(hook: Resource) -> Field:
    """The annotation that makes it a hook. A deployer that has its own prefers that to Helm's."""
    own = (key for key in hook.annotations if hook.event_names and key.endswith("/hook") and key != HELM_HOOK[-1])
    return Field(hook, (*HELM_HOOK[:-1], next(own, HELM_HOOK[-1])))


def described(resource: Resource) -> str:
    """Names the object. A test hook is named as one, because it fails only when the tests run."""
    return f"the test hook {resource}" if set(resource.hook_events) == {"test"} else str(resource)


def events_of(hook: Resource, release: Release | None) -> list[str]:
    """The events at which the hook runs. A deployer may be set to skip the hooks of an operation."""
    if not (release and hook.hook_events):
        return list(hook.hook_events)
    skipped = hook_events(filter(deployer_of(release).skips_hooks, Operation))
    return [event for event in hook.hook_events if event not in skipped]


def moments_of(resource: Resource) -> tuple[str, ...]:
    return resource.hook_events or (APPLY,)


def is_there(provider: Resource, user: Resource, moment: str) -> bool:
    """Whether `provider` exists when Helm creates `user`, which is of a kind that Helm sorts later."""
    if provider.role is ResourceClass.CRD:
        return True
    if provider.wave is not None or user.wave is not None:
        if provider.kind == "Namespace":  # it is moved ahead of what is in it
            return True
        if moment in moments_of(provider):
            return moment.endswith("delete") or (provider.wave or 0) <= (user.wave or 0)
        at_first = moment.replace("upgrade", "install")  # every sync has the same phases
        if at_first in _INSTALL and any(event in provider.hook_events for event in _before(at_first)):
            return True  # a hook that succeeds is removed only at the end of the sync
    if provider.role is ResourceClass.ORDINARY:
        return moment != "pre-install" and (moment != "post-delete" or survives_uninstall(provider))
    # Hooks run by weight, then by name. Those that succeed are removed only after the whole event.
    if moment in provider.hook_events and (provider.hook_weight, provider.name) <= (user.hook_weight, user.name):
        return True
    has_run = any(event in provider.hook_events for event in _before(moment))
    return has_run and "hook-succeeded" not in delete_policies(provider)


def _before(moment: str) -> tuple[str, ...]:
    """The events that have certainly run by then."""
    if moment in _INSTALL:
        return _INSTALL[: _INSTALL.index(moment)]
    own = (moment.replace("post-", "pre-"),) if moment.startswith("post-") else ()
    return (*_INSTALL, *own, *(("pre-upgrade",) if moment.endswith("rollback") else ()))
