"""How a sync reads an object: its hook phases, its wave and its sync options."""

import re
from dataclasses import replace

from chartlint.argocd.application import is_application
from chartlint.model.data import as_text
from chartlint.model.resource import APPLY, SYNC_FAIL, Resource, ResourceClass

HOOK = "argocd.argoproj.io/hook"
WAVE = "argocd.argoproj.io/sync-wave"
OPTIONS = "argocd.argoproj.io/sync-options"
TRACKING_ID = "argocd.argoproj.io/tracking-id"
_HELM_HOOK = "helm.sh/hook"

# Each phase as the Helm events that it stands for. A sync does not tell an install from an upgrade.
PHASES = {
    "PreSync": ("pre-install", "pre-upgrade"),
    "Sync": (APPLY,),
    "PostSync": ("post-install", "post-upgrade"),
    "SyncFail": (SYNC_FAIL,),
    "PreDelete": ("pre-delete",),
    "PostDelete": ("post-delete",),
}
_ON_DELETION = ("PreDelete", "PostDelete")
_DELETE_POLICIES = {
    "BeforeHookCreation": "before-hook-creation",
    "HookSucceeded": "hook-succeeded",
    "HookFailed": "hook-failed",
}


def listed(resource: Resource, annotation: str) -> list[str]:
    """Unlike Helm, Argo CD heeds the letter case."""
    return [item.strip() for item in as_text(resource.annotations.get(annotation)).split(",") if item.strip()]


def is_skipped(resource: Resource) -> bool:
    return {name for name in listed(resource, HOOK) if name in (*PHASES, "Skip")} == {"Skip"}


def tracked_by(resource: Resource) -> str:
    """The Application of a live object, as NAME or NAMESPACE_NAME. A copy of another object's mark does not count."""
    application, _, subject = as_text(resource.annotations.get(TRACKING_ID)).partition(":")
    kind, _, qualified = subject.partition(":")
    namespace, _, name = qualified.partition("/")
    is_own = (kind, name) == (f"{resource.group}/{resource.kind}", resource.name)
    return application if is_own and resource.namespace in ("", namespace) else ""


def tracking_names(declaration: Resource) -> tuple[str, ...]:
    """Only an Application outside Argo CD's own namespace has its namespace in the name."""
    return (declaration.name, f"{declaration.namespace}_{declaration.name}") if is_application(declaration) else ()


def as_synced(resource: Resource) -> Resource | None:
    """None for a hook that has no phase, such as a test. What comes from `crds/` is an object like any other."""
    is_hook = HOOK in resource.annotations or resource.annotations.get(_HELM_HOOK, "crd-install") != "crd-install"
    role, phases, wave, policies = ResourceClass.ORDINARY, dict[str, str](), _wave(resource), frozenset[str]()
    if is_hook and not is_skipped(resource):
        if not (phases := {event: phase for phase in _phases(resource) for event in PHASES[phase]}):
            return None
        role, wave, policies = ResourceClass.HOOK, wave or 0, _delete_policies(resource)
    if (role, tuple(phases), wave) == (resource.role, resource.hook_events, resource.wave):
        return resource
    return replace(
        resource,
        role=role,
        hook_events=tuple(phases),
        event_names=tuple(phases.values()),
        wave=wave,
        delete_policies=policies,
        read_from=resource,
    )


def _phases(hook: Resource) -> list[str]:
    """Its own annotation beats Helm's, except that either can ask for a run when the Application is deleted."""
    own = [phase for phase in PHASES if phase in listed(hook, HOOK)]
    of_helm = set(listed(hook, _HELM_HOOK)) - {APPLY, SYNC_FAIL}
    in_sync = [phase for phase in own if phase not in _ON_DELETION]
    return [
        phase
        for phase, events in PHASES.items()
        if phase in own or (of_helm.intersection(events) and (phase in _ON_DELETION or not in_sync))
    ]


def _wave(resource: Resource) -> int | None:
    written = (as_text(resource.annotations.get(key)) for key in (WAVE, "helm.sh/hook-weight"))
    return next((int(text) for text in written if re.fullmatch(r"[-+]?[0-9]{1,18}", text)), None)


def _delete_policies(hook: Resource) -> frozenset[str]:
    own, of_helm = listed(hook, "argocd.argoproj.io/hook-delete-policy"), listed(hook, "helm.sh/hook-delete-policy")
    policies = {policy for name, policy in _DELETE_POLICIES.items() if name in own or policy in of_helm}
    return frozenset(policies or {"before-hook-creation"})
