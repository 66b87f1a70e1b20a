"""A hook reads a Secret, ConfigMap or PVC that its release creates only later, or has already deleted."""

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
from chartlint.analysis.hooks import is_there, moments_of
from chartlint.analysis.references.providers import in_other_releases, may_be_written, nearby, own_providers
from chartlint.kube.references import ObjectReference, references_of
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.cluster import Cluster
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import APPLY, Resource
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, rule, with_condition


@rule("reference/too-late", modes=FILES_AND_CLUSTER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for hook in awaited_workloads(release):
        # Any other workload starts once the object exists.
        if problem := at_worst_event(hook, _at_event, release, cluster):
            yield problem


def _at_event(hook: Workload, event: str, release: Release, cluster: Cluster) -> Problem | None:
    for reference in references_of(hook.resource, hook.namespace, cluster.facts):
        own = own_providers(reference.kind, release, cluster).of(reference) if reference.stops_pod else []
        if not any(provider.is_certain for provider in own):
            continue
        if any(exists_at(event, provider.resource, hook.resource, release, cluster) for provider in own):
            continue
        if nearby(reference, release, cluster) == own and not in_other_releases(reference, release, cluster):
            problem = _problem(hook, event, reference, own[0].resource, release)
            if may_be_written(reference, ("create",), release, cluster, _hooks_before(hook, event, release)):
                return with_condition(problem, "unless an earlier hook creates it")
            return with_condition(problem, _condition(event, reference, own[0].resource, release, cluster))
    return None


def _hooks_before(hook: Workload, event: str, release: Release) -> list[Workload]:
    others = (other for other in workloads_of(release) if other != hook and event in moments_of(other.resource))
    return [other for other in others if is_there(other.resource, hook.resource, event)]


def _problem(hook: Workload, event: str, reference: ObjectReference, late: Resource, release: Release) -> Problem:
    state, when, advice = explain_absence(late, hook.resource, event, release)
    return Problem(
        level_at(event, hook, release),
        f"{running_at(event, hook.resource)} needs {reference}, which {state}",
        reference.at,
        label=f"the Pod cannot start, so {never_ends(event, release)}",
        related=((Field(late), when),),
        outcome=f'{reference.kind.lower()} "{reference.name}" not found',
        help=advice,
        key=f"{hook.resource} {reference} {event}",
    )


def _condition(event: str, reference: ObjectReference, late: Resource, release: Release, cluster: Cluster) -> str:
    """A chart that looks the object up creates it only if it is missing. A controller may adopt or leave one."""
    if late.kind != reference.kind and event not in ("pre-install", APPLY):
        return "unless it is there from before"
    previous = release.previous() if event == "pre-upgrade" else None
    was_needed = previous and any(
        (other.kind, other.name) == (reference.kind, reference.name)
        for workload in workloads_of(previous)
        for other in references_of(workload.resource, workload.namespace, cluster.facts)
    )
    is_looked_up = any(lookup.name == reference.name for lookup in release.lookups)
    return "unless it was created beforehand" if was_needed or is_looked_up else ""
