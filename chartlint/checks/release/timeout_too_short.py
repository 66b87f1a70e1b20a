"""A release whose workload cannot be ready before Flux gives up on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from chartlint.analysis.change import allowing_for_hidden_values
from chartlint.flux.durations import as_duration
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import dependencies_of, references_in
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, dig, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass, title_of
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait, rule, with_condition
from chartlint.model.unknown import is_unknown
from chartlint.model.wording import some

_JOBS = ("Job", "CronJob")
_MOST_NAMED = 3
_SECONDS = attrgetter("seconds")


@dataclass(frozen=True)
class _StartTime:
    workload: Resource
    seconds: int
    path: KeyPath
    min_ready: int = 0  # the part of `seconds` that comes from minReadySeconds


@rule("release/timeout-too-short", modes=FILES_AND_CLUSTER, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if not release.helm_release:
        return
    spec = HelmRelease(release.helm_release)
    waits = [(*spec.timeout(action), action) for action in (Operation.INSTALL, Operation.UPGRADE) if spec.waits(action)]
    limits = [(seconds, path, action) for seconds, path, action in waits if seconds]
    workloads = [workload for workload in workloads_of(release) if _is_waited_for(workload.resource)]
    if not (limits and workloads):
        return
    limit, path, action = min(limits, key=lambda wait: wait[0])
    certain = max((start for workload in workloads for start in _delays(workload)), key=_SECONDS, default=None)
    allowed = max((start for workload in workloads for start in _budgets(workload)), key=_SECONDS, default=None)
    start = next((time for time in (certain, allowed) if time and time.seconds >= limit), None)
    if not start:
        return

    dependents = _dependents(release.helm_release, cluster)
    stalls = spec.retries(action) == 0
    takes = "cannot be ready for" if start is certain else "has a startup probe that allows up to"
    message = f"{spec} has {'an' if path else 'the default'} {action} timeout of {as_duration(limit)} ({limit:g}s), "
    message += f"and {start.workload} {takes} {as_duration(start.seconds)} ({start.seconds}s)"
    message += "; with no retries it stays failed after the pods come up" if stalls else ""
    message += f", and blocks {some(dependents, _MOST_NAMED)}" if dependents else ""
    problem = Problem(
        Level.ERROR if start is certain or (stalls and dependents) else Level.NOTE,
        message,
        Field(release.helm_release, path or ("spec",)),
        related=((Field(start.workload, start.path), "the slow start"),),
        outcome="exceeded maximum retries: cannot remediate failed release",
        help=f"raise the timeout to {as_duration((start.seconds // 60 + 5) * 60)}; a retry has the same timeout",
    )
    condition = _condition(start, limit, action) if start is certain else "if it takes that long"
    yield allowing_for_hidden_values(with_condition(problem, condition), release)


def _condition(start: _StartTime, limit: float, action: Operation) -> str:
    """Helm 3 waits only for Pods to be ready. It ignores minReadySeconds, and the Pods that may be unavailable."""
    spec = start.workload.body.get("spec")
    if action is Operation.UPGRADE:
        return "if the upgrade restarts its Pods"
    if start.seconds - start.min_ready < limit:
        return "if the wait counts minReadySeconds, which Helm 3's does not"
    rolling = map_at(spec, "strategy", "rollingUpdate") | map_at(spec, "updateStrategy", "rollingUpdate")
    may_skip_pods = any(rolling.get(key) not in (None, 0, "0%") for key in ("maxUnavailable", "partition"))
    if may_skip_pods or start.workload.kind == "DaemonSet" or is_unknown(dig(spec, "replicas")):
        return "if Helm waits for those Pods"
    return ""


def _is_waited_for(resource: Resource) -> bool:
    spec = resource.body.get("spec")
    is_left_alone = dig(spec, "updateStrategy", "type") == "OnDelete" or dig(spec, "paused") is True
    is_lasting = resource.kind not in _JOBS and resource.role is ResourceClass.ORDINARY
    return is_lasting and dig(spec, "replicas") != 0 and not is_left_alone


def _delays(pods: Workload) -> Iterator[_StartTime]:
    """The least time until all its pods are ready. Both probes count their delay from the container's start."""
    workload = pods.resource
    min_ready = _number(workload, "spec", "minReadySeconds")
    is_ordered = workload.kind == "StatefulSet" and dig(workload.body, "spec", "podManagementPolicy") != "Parallel"
    in_sequence = (_number(workload, "spec", "replicas") or 1) if is_ordered else 1
    for container in pods.containers():
        for probe in ("startupProbe", "readinessProbe"):
            path = (*container.path, probe, "initialDelaySeconds")
            delay = _number(workload, *path)
            at = path if delay else ("spec", "minReadySeconds")
            yield _StartTime(workload, (delay + min_ready) * in_sequence, at, min_ready * in_sequence)


def _budgets(pods: Workload) -> Iterator[_StartTime]:
    """The time that each startup probe allows. This is only an upper bound, and charts often set it high."""
    workload = pods.resource
    for container in pods.containers():
        probe = (*container.path, "startupProbe")
        tries, period = _number(workload, *probe, "failureThreshold"), _number(workload, *probe, "periodSeconds") or 10
        budget = _number(workload, *probe, "initialDelaySeconds") + tries * period
        yield _StartTime(workload, budget - period if tries else 0, (*probe, "failureThreshold"))


def _dependents(resource: Resource, cluster: Cluster) -> list[str]:
    """The objects that depend on the HelmRelease, or on a Kustomization that waits for it."""
    awaited = [resource]
    while (applier := cluster.declaration_of(awaited[-1])) and applier not in awaited:
        is_checked = any(reference.names(awaited[-1]) for reference in references_in(applier, "spec", "healthChecks"))
        if not is_checked and dig(applier.body, "spec", "wait") is not True:
            break
        awaited.append(applier)
    others = (other for kind in {target.kind for target in awaited} for other in cluster.list(kind))
    links = ((other, dependency) for other in others for dependency in dependencies_of(other))
    return sorted({title_of(other) for other, dependency in links if any(map(dependency.names, awaited))})


def _number(resource: Resource, *path: str | int) -> int:
    value = dig(resource.body, *path)
    return value if isinstance(value, int) and value > 0 else 0
