"""What a hook finds in the cluster when it runs: the objects that it needs, and its own earlier copy."""

from collections.abc import Callable
from dataclasses import replace

from chartlint.analysis.applying import is_server_side
from chartlint.analysis.change import delete_policies
from chartlint.analysis.hooks import event_name, events_of, is_there, moments_of, rejection_level
from chartlint.analysis.matching import identity, with_identity
from chartlint.analysis.rbac.pod_permissions import is_awaited
from chartlint.analysis.resource_policy import loss_with
from chartlint.analysis.templates import time_in_name
from chartlint.deployers import behaviors_of, deployer_of
from chartlint.deployers.interface import Deployer, Flags, life_order, operation_of
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.release import Operation, Release, RenderOverrides
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem

EventCheck = Callable[[Workload, str, Release, Cluster], Problem | None]


_AT_FIRST = "does not exist yet at the first sync"
_WITH_HEALTH = ("Deployment", "StatefulSet", "DaemonSet", "Job")


def awaited_workloads(release: Release) -> list[Workload]:
    """The hooks whose Pod is waited for, and the workloads that must be healthy before a later wave is applied."""
    in_waves = any(resource.wave is not None for resource in release.resources)

    def holds_back(resource: Resource) -> bool:
        is_idle = dig(resource.body, "spec", "replicas") == 0 or dig(resource.body, "spec", "suspend") is True
        is_applied = not (resource.hook_events or deployer_of(release).skips(resource))
        return in_waves and is_applied and resource.kind in _WITH_HEALTH and not is_idle

    workloads = workloads_of(release)
    return [workload for workload in workloads if is_awaited(workload, release) or holds_back(workload.resource)]


def running_at(event: str, resource: Resource) -> str:
    """Names the workload at the start of a message."""
    if resource.hook_events:
        return f"the {event_name(resource, event)} hook {resource}"
    return f"{resource} in wave {resource.wave or 0}"


def never_ends(event: str, release: Release) -> str:
    if not deployer_of(release).syncs_charts:
        return f"the {operation_of(event)} times out"
    return {Operation.INSTALL: "the first sync", Operation.UPGRADE: "the sync"}.get(
        operation_of(event), "the deletion"
    ) + " hangs"


def at_worst_event(hook: Workload, check: EventCheck, release: Release, cluster: Cluster) -> Problem | None:
    """Runs `check` at each of the hook's events, and gives the most certain problem, with the first operation."""
    run = {event for behavior in behaviors_of(release, cluster, Flags(test=True)) for event in behavior.events}
    found = {}
    for event in (event for event in moments_of(hook.resource) if event in run):
        if (problem := check(hook, event, release, cluster)) and _recurs(hook, event, check, release, cluster):
            found[event] = problem
    if not found:
        return None
    worst = min(found.values(), key=lambda problem: not problem.is_certain)
    return replace(worst, operation=min(map(operation_of, found), key=life_order))


def exists_at(event: str, needed: Resource, hook: Resource, release: Release, cluster: Cluster) -> bool:
    """A pre-upgrade hook finds the ordinary objects of the revision before."""
    previous = release.previous() if event == "pre-upgrade" and needed.role is ResourceClass.ORDINARY else None
    if previous and previous.rendered and not with_identity(identity(needed, release, cluster), previous, cluster):
        return False
    if event == "post-delete" and needed.role is ResourceClass.ORDINARY:
        return deployer_of(release).survives_removal(needed)
    return is_there(needed, hook, event)


def level_at(event: str, hook: Workload, release: Release) -> Level:
    return rejection_level(replace(hook.resource, hook_events=(event,)), release)


def explain_absence(absent: Resource, hook: Resource, event: str, release: Release) -> tuple[str, str, str]:
    """The state of the absent object, what the deployer does with it, and the fix."""
    if (deployer := deployer_of(release)).syncs_charts:
        return _absence_in_sync(absent, hook, event, deployer)
    as_hook = f"a {event} hook of lower weight"
    noun = "account" if absent.kind == "ServiceAccount" else absent.kind
    own = f"give the hook {'an' if noun.upper().startswith(tuple('AEIO')) else 'a'} {noun} that is {as_hook}"
    if event in absent.hook_events:
        advice = f"give the {absent.kind} a helm.sh/hook-weight below {hook.hook_weight}"
        return "does not exist yet", "Helm creates it as a later hook", advice
    if absent.role is ResourceClass.HOOK:
        return "does not exist", f"it is not a {event} hook, and no earlier hook leaves it", f"make it {as_hook} too"
    if event == "post-delete":
        return "is already deleted", "Helm deletes it first", f"{own}, or run it pre-delete"
    advice = f"{own}, or run it {event.replace('pre', 'post')}"
    return "does not exist yet", f"Helm creates it only after the {event} hooks", advice


def _absence_in_sync(absent: Resource, user: Resource, event: str, deployer: Deployer) -> tuple[str, str, str]:
    phase = event_name(user, event)
    if event in moments_of(absent):
        advice = f"give the {absent.kind} the {deployer.order_annotation} {user.wave or 0}, or a lower one"
        return _AT_FIRST, f"it is in the later wave {absent.wave or 0}", advice
    if not user.hook_events:
        return _AT_FIRST, "it is a hook of a later phase", f"make the {absent.kind} an ordinary object"
    if absent.hook_events:
        advice = f"make the {absent.kind} a {phase} hook too"
        return "does not exist", f"it is not a {phase} hook, and no earlier hook leaves it", advice
    if event.endswith("delete"):
        return "is already deleted", f"{deployer.name} deletes it first", f"run the {user.kind} before the deletion"
    advice = f"run the {user.kind} in the same phase as the {absent.kind}, in an earlier wave than what it prepares"
    if not loss_with(absent):  # a hook is deleted at every sync
        advice += f"; or make the {absent.kind} a {phase} hook too"
    return _AT_FIRST, f"{deployer.name} creates it only after the {phase} hooks", advice


def hooks_not_deleted_first(release: Release, cluster: Cluster) -> list[Resource]:
    """The upgrade hooks that Helm cannot create while a copy from an earlier run exists."""
    return [
        resource
        for resource in (release.resources if deployer_of(release).runs_helm else ())
        if {"pre-upgrade", "post-upgrade"}.intersection(events_of(resource, release)) and resource.name
        if "before-hook-creation" not in delete_policies(resource) and time_in_name(release, resource) is not Answer.YES
        if is_server_side(resource, release, cluster) is not Answer.YES
    ]


def _recurs(hook: Workload, event: str, check: EventCheck, release: Release, cluster: Cluster) -> bool:
    """An upgrade renders the chart again, and the templates may then choose other objects or events."""
    if not event.endswith("upgrade") or not (later := release.variant(RenderOverrides(revision=2))):
        return True
    later = replace(later, label=release.label, previous=release.previous)
    same_file = (other for other in workloads_of(later) if other.resource.origin.file == hook.resource.origin.file)
    return any(event in other.resource.hook_events and check(other, event, later, cluster) for other in same_file)
