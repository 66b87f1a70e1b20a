"""Hooks that run at a moment when their ServiceAccount, or its rights, are not there."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.hooks import is_there, rejection_level
from chartlint.analysis.rbac.kubectl import Command, commands_in
from chartlint.analysis.rbac.pod_permissions import decision_on, is_awaited
from chartlint.analysis.rbac.wording import any_rejection, rejection
from chartlint.deployers import behaviors_of
from chartlint.deployers.interface import Flags, life_order, operation_of
from chartlint.kube.rbac.bindings import Key, key_of
from chartlint.kube.rbac.index import other_releases_index, own_rbac_index
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.access import UnknownReason
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, RenderOverrides
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, rule, with_condition


@rule("rbac/hook-account")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for hook in workloads_of(release):
        # Any other workload gets its Pods once the account is there.
        if not is_awaited(hook, release):
            continue
        run = {event for behavior in behaviors_of(release, cluster, Flags(test=True)) for event in behavior.events}
        problems = {
            event: _at_event(hook, event, release, cluster) for event in hook.resource.hook_events if event in run
        }
        found = {
            event: problem for event, problem in problems.items() if problem and _recurs(hook, event, release, cluster)
        }
        if found:
            worst = min(found.values(), key=lambda problem: not problem.is_certain)
            yield replace(worst, operation=min(map(operation_of, found), key=life_order))


def _recurs(hook: Workload, event: str, release: Release, cluster: Cluster) -> bool:
    """An upgrade runs the hooks of its own render, in which templates may have chosen other objects or events."""
    if not event.endswith("upgrade") or not (later := release.variant(RenderOverrides(revision=2))):
        return True
    later = replace(later, label=release.label, previous=release.previous)
    counterparts = (
        workload for workload in workloads_of(later) if workload.resource.origin.file == hook.resource.origin.file
    )
    return any(
        event in counterpart.resource.hook_events and _at_event(counterpart, event, later, cluster)
        for counterpart in counterparts
    )


def _at_event(hook: Workload, event: str, release: Release, cluster: Cluster) -> Problem | None:
    def absent(key: Key) -> Resource | None:
        # An object that the release does not make may be there already. One that it makes is taken to be
        # there only if other files make it too.
        made = own_rbac_index(release).find(key)
        is_present = any(
            is_there(resource, hook.resource, event) and not _is_new(key, resource, event, release) for resource in made
        )
        if not made or is_present or cluster.find(*key).exists is Answer.YES:
            return None
        return None if other_releases_index(cluster, release).find(key) else made[0]

    if hook.account.name != "default" and (account := absent(hook.account)):
        return _without_account(hook, event, account, release)
    bindings = (
        binding for binding in own_rbac_index(release).bindings_for(hook.user) if binding.singles_out(hook.user)
    )
    missing = [absent(key_of(binding.resource, binding.namespace)) or absent(binding.role) for binding in bindings]
    if missing and missing[0] and all(missing) and _needs_permissions(hook, release, cluster):
        return _without_permissions(hook, event, missing[0], release, cluster)
    return None


def _is_new(key: Key, resource: Resource, event: str, release: Release) -> bool:
    """A pre-upgrade hook finds the ordinary objects of the revision before."""
    previous = release.previous() if event == "pre-upgrade" and resource.role is ResourceClass.ORDINARY else None
    return previous is not None and previous.rendered and not own_rbac_index(previous).find(key)


def _needs_permissions(hook: Workload, release: Release, cluster: Cluster) -> bool:
    """It runs kubectl, or the bindings can be meant for nothing else."""
    sharers = [workload for workload in workloads_of(release) if workload.account == hook.account]
    return any(_commands(hook, cluster)) or (hook.account.name != "default" and sharers == [hook])


def _commands(hook: Workload, cluster: Cluster) -> Iterator[Command]:
    for container in hook.containers():
        yield from commands_in(container, hook.namespace, cluster.target.minor)


def _level_at(event: str, hook: Workload, release: Release) -> Level:
    return rejection_level(replace(hook.resource, hook_events=(event,)), release)


def _when(absent: Resource, hook: Resource, event: str) -> tuple[str, str, str]:
    """Its state, what Helm does with it, and the cure."""
    as_hook = f"a {event} hook of lower weight"
    its_own = "an account" if absent.kind == "ServiceAccount" else f"a {absent.kind}"
    if event in absent.hook_events:
        cure = f"give the {absent.kind} a helm.sh/hook-weight below {hook.hook_weight}"
        return "does not exist yet", "Helm creates it as a later hook", cure
    if absent.role is ResourceClass.HOOK:
        return "is not there", f"it is no {event} hook, and no earlier event leaves it", f"make it {as_hook} too"
    if event == "post-delete":
        return (
            "is already gone",
            "Helm deletes it first",
            f"give the hook {its_own} that is {as_hook}, or run it pre-delete",
        )
    cure = f"give the hook {its_own} that is {as_hook}, or run it {event.replace('pre', 'post')}"
    return "does not exist yet", f"Helm creates it only after the {event} hooks", cure


def _without_account(hook: Workload, event: str, account: Resource, release: Release) -> Problem:
    state, when, cure = _when(account, hook.resource, event)
    # A chart that looks the account up makes it only where it is missing.
    may_exist = any(lookup.plural == "serviceaccounts" and lookup.name == account.name for lookup in release.lookups)
    return Problem(
        Level.WARNING if may_exist else _level_at(event, hook, release),
        f"the {event} hook {hook.resource} runs as {account}, which {state}"
        + (" unless it was made beforehand" if may_exist else ""),
        hook.account_field,
        label=f"no Pod can be created, so the {operation_of(event)} times out"
        if hook.resource.kind == "Job"
        else "the Pod is refused",
        related=((Field(account), when),),
        outcome=f"error looking up service account {hook.namespace}/{account.name}",
        help=cure,
        key=f"{account.kind} {event}",
    )


def _without_permissions(hook: Workload, event: str, absent: Resource, release: Release, cluster: Cluster) -> Problem:
    state, when, cure = _when(absent, hook.resource, event)
    decisions = {
        access: decision_on(hook.user, access, release, cluster)
        for command in _commands(hook, cluster)
        for access in command.certain_requests
    }
    denied = [
        access
        for access, decision in decisions.items()
        if not decision.allowed and decision.condition is not UnknownReason.UNREADABLE
    ]
    is_certain = denied and own_rbac_index(release).find(hook.account)
    problem = Problem(
        _level_at(event, hook, release),
        f"the {event} hook {hook.resource} runs without the rights of its account: {absent} {state}",
        hook.account_field,
        label="any request that it makes is refused",
        related=((Field(absent), when),),
        outcome=rejection(hook.user, denied[0]) if denied else any_rejection(hook.user),
        help=cure,
        key=f"{absent.kind} {event}",
    )
    return with_condition(problem, "" if is_certain else "it fails if it needs them")
