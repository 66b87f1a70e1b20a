"""When in the life of a release its objects exist."""

from chartlint.checks.keep.policy import is_kept
from chartlint.model.data import as_text
from chartlint.model.resource import Resource, Role

APPLY = "apply"  # the moment of the first install at which Helm creates the ordinary objects
_INSTALL = ("pre-install", APPLY, "post-install")


def delete_policies(hook: Resource) -> set[str]:
    written = hook.annotations.get("helm.sh/hook-delete-policy")
    return (
        {"before-hook-creation"} if written is None else {each.strip().lower() for each in as_text(written).split(",")}
    )


def moments_of(resource: Resource) -> tuple[str, ...]:
    return resource.hook_events or (APPLY,)


def is_there(provider: Resource, user: Resource, moment: str) -> bool:
    """Whether `provider` exists when Helm creates `user`, which is of a kind that Helm sorts later."""
    if provider.role is Role.CRD:
        return True
    if provider.role is Role.ORDINARY:
        return moment != "pre-install" and (moment != "post-delete" or is_kept(provider))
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
    return (*_INSTALL, moment.replace("post-", "pre-")) if moment.startswith("post-") else _INSTALL
