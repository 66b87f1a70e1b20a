"""When in the life of a release its objects exist."""

from chartlint.analysis.change import delete_policies
from chartlint.analysis.resource_policy import survives_uninstall
from chartlint.model.resource import Resource, ResourceClass

APPLY = "apply"  # the moment of the first install at which Helm creates the ordinary objects
_INSTALL = ("pre-install", APPLY, "post-install")


def moments_of(resource: Resource) -> tuple[str, ...]:
    return resource.hook_events or (APPLY,)


def is_there(provider: Resource, user: Resource, moment: str) -> bool:
    """Whether `provider` exists when Helm creates `user`, which is of a kind that Helm sorts later."""
    if provider.role is ResourceClass.CRD:
        return True
    if provider.role is ResourceClass.ORDINARY:
        return moment != "pre-install" and (moment != "post-delete" or survives_uninstall(provider))
    # Hooks run by weight, then by name. Those that succeed are removed only after the whole event.
    if moment in provider.hook_events and (provider.hook_weight, provider.name) <= (user.hook_weight, user.name):
        return True
    return "hook-succeeded" not in delete_policies(provider) and any(
        map(_before(moment).__contains__, provider.hook_events)
    )


def _before(moment: str) -> tuple[str, ...]:
    """The events that have certainly run by then."""
    if moment in _INSTALL:
        return _INSTALL[: _INSTALL.index(moment)]
    own = (moment.replace("post-", "pre-"),) if moment.startswith("post-") else ()
    return (*_INSTALL, *own, *(("pre-upgrade",) if moment.endswith("rollback") else ()))
