"""Hooks that run while their ServiceAccount, or its role or binding, does not exist."""

from collections.abc import Iterator

from chartlint.analysis.hook_timing import (
    at_worst_event,
    awaited_workloads,
    exists_at,
    explain_absence,
    level_at,
    never_ends,
    running_at,
)
from chartlint.analysis.rbac.kubectl import commands_of
from chartlint.analysis.rbac.pod_permissions import decision_on
from chartlint.analysis.rbac.wording import any_rejection, rejection
from chartlint.kube.rbac.bindings import Key, key_of
from chartlint.kube.rbac.index import other_releases_index, own_rbac_index
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.access import UnknownReason
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule, with_condition


@rule("rbac/hook-account")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for hook in awaited_workloads(release):
        # Any other workload gets its Pods once the account exists.
        if problem := at_worst_event(hook, _at_event, release, cluster):
            yield problem


def _at_event(hook: Workload, event: str, release: Release, cluster: Cluster) -> Problem | None:
    def absent(key: Key) -> Resource | None:
        # An object that the release does not create may exist already. One that it does create counts as
        # existing earlier only if other files create it too.
        own = own_rbac_index(release).find(key)
        is_present = any(exists_at(event, resource, hook.resource, release, cluster) for resource in own)
        if not own or is_present or cluster.find(*key).exists is Answer.YES:
            return None
        return None if other_releases_index(cluster, release).find(key) else own[0]

    if hook.account.name != "default" and (account := absent(hook.account)):
        return _without_account(hook, event, account, release)
    if not hook.resource.hook_events:
        return None  # it may well be healthy without its permissions
    candidates = own_rbac_index(release).bindings_for(hook.user)
    bindings = (binding for binding in candidates if binding.singles_out(hook.user))
    missing = [absent(key_of(binding.resource, binding.namespace)) or absent(binding.role) for binding in bindings]
    if missing and missing[0] and all(missing) and _needs_permissions(hook, release, cluster):
        return _without_permissions(hook, event, missing[0], release, cluster)
    return None


def _needs_permissions(hook: Workload, release: Release, cluster: Cluster) -> bool:
    """Whether the hook runs kubectl, or is the only workload that uses the account."""
    sharers = [workload for workload in workloads_of(release) if workload.account == hook.account]
    return any(commands_of(hook, cluster.target.minor)) or (hook.account.name != "default" and sharers == [hook])


def _without_account(hook: Workload, event: str, account: Resource, release: Release) -> Problem:
    state, when, advice = explain_absence(account, hook.resource, event, release)
    # A chart that looks the account up creates it only if it is missing.
    may_exist = any(lookup.plural == "serviceaccounts" and lookup.name == account.name for lookup in release.lookups)
    timeout = f"no Pod can be created, so {never_ends(event, release)}"
    return Problem(
        level_at(event, hook, release),
        f"{running_at(event, hook.resource)} runs as {account}, which {state}",
        hook.account_field,
        label=timeout if hook.resource.kind != "Pod" else "the Pod is rejected",
        related=((Field(account), when),),
        outcome=f"error looking up service account {hook.namespace}/{account.name}",
        help=advice,
        key=f"{account.kind} {event}",
        conditions=("unless it was created beforehand",) if may_exist else (),
    )


def _without_permissions(hook: Workload, event: str, absent: Resource, release: Release, cluster: Cluster) -> Problem:
    state, when, advice = explain_absence(absent, hook.resource, event, release)
    requests = (access for command in commands_of(hook, cluster.target.minor) for access in command.certain_requests)
    decisions = {access: decision_on(hook.user, access, release, cluster) for access in requests}
    denied = [
        access
        for access, decision in decisions.items()
        if not decision.allowed and decision.condition is not UnknownReason.UNREADABLE
    ]
    is_certain = denied and own_rbac_index(release).find(hook.account)
    problem = Problem(
        level_at(event, hook, release),
        f"{running_at(event, hook.resource)} runs without the permissions of its account: {absent} {state}",
        hook.account_field,
        label="any request that it sends is rejected",
        related=((Field(absent), when),),
        outcome=rejection(hook.user, denied[0]) if denied else any_rejection(hook.user),
        help=advice,
        key=f"{absent.kind} {event}",
    )
    return with_condition(problem, "" if is_certain else "if the hook needs those permissions")
