"""Pods that lack the resources that a ResourceQuota requires, and releases that exceed one by themselves."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from chartlint.analysis.applying import applied, nearest
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.analysis.pods import PodTemplate, namespace_objects, pod_templates
from chartlint.kube.objects import amount_of
from chartlint.kube.policy import quotas
from chartlint.kube.policy.limit_ranges import ContainerResources, resources_of
from chartlint.kube.validation.field import UnknowableError
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import as_text, map_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import FILES_ONLY, Problem, rule, with_condition

_HARD = ("spec", "hard")
# Their Pods run together. A Job's Pods end, and a DaemonSet may match no node.
_LONG_RUNNING = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")


@dataclass(frozen=True)
class _Consumer:
    resource: Resource
    usage: quotas.Usage
    pod: PodTemplate | None = None

    @property
    def stays(self) -> bool:
        return not self.resource.hook_events and (not self.pod or self.resource.kind in _LONG_RUNNING)


@rule("policy/quota", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if not (cluster.list("ResourceQuota") or any(resource.kind == "ResourceQuota" for resource in release.resources)):
        return
    consumers: dict[Resource, list[_Consumer]] = defaultdict(list)
    for pod in pod_templates(release, cluster):
        with suppress(UnknowableError):
            containers = resources_of(pod.node, pod.in_namespace("LimitRange"))
            usage = {key: amount * pod.replicas for key, amount in quotas.usage_of_pod(containers).items()}
            for quota in pod.in_namespace("ResourceQuota"):
                if quotas.covers(quota, pod.node, containers):
                    yield from _unspecified(pod, containers, quota)
                    consumers[quota].append(_Consumer(pod.resource, usage, pod))
    for resource in applied(release, cluster):
        for quota in namespace_objects("ResourceQuota", resource, release, cluster):
            if not quotas.has_scopes(quota):
                consumers[quota].append(_Consumer(resource, quotas.usage_of_object(resource.body)))
    for quota, users in consumers.items():
        yield from _exceeded(quota, users, release)


def _unspecified(pod: PodTemplate, containers: list[ContainerResources], quota: Resource) -> Iterator[Problem]:
    container = next((container for container in containers if quotas.unspecified(quota, container)), None)
    if not container or _may_get_defaults_from_a_chart(pod):
        return
    keys = quotas.unspecified(quota, container)
    yield pod.unless_mutated(
        Problem(
            pod.level,
            f"{pod.is_rejected}: {quota} requires {', '.join(keys)} of container {container.name}",
            nearest(pod.resource, (*container.path, "resources")),
            related=((Field(quota, (*_HARD, keys[0])), "every container must then give it"),),
            outcome=f"failed quota: {quota.name}: must specify …{keys[0]}",
            help="set them in the container's resources, or give the namespace a LimitRange with defaults",
            key=f"{pod.resource} {quota.name}",
        )
    )


def _may_get_defaults_from_a_chart(pod: PodTemplate) -> bool:
    for limit_range in pod.cluster.list("LimitRange", scope=Scope.RENDERED):
        owner = pod.cluster.release_of(limit_range)
        if owner and owner.label != pod.release.label and owner.namespace_of(limit_range) == pod.workload.namespace:
            return True
    return False


def _exceeded(quota: Resource, consumers: list[_Consumer], release: Release) -> Iterator[Problem]:
    """Hooks and Jobs count one by one. Everything else adds up."""
    together = [consumer for consumer in consumers if consumer.stays]
    for key, written in map_at(quota.body, *_HARD).items():
        if (hard := amount_of(written)) is None:
            continue
        for group in (together, *([consumer] for consumer in consumers if not consumer.stays)):
            using = [consumer for consumer in group if consumer.usage.get(key)]
            if (used := sum((consumer.usage[key] for consumer in using), Decimal(0))) > hard:
                largest = max(using, key=lambda consumer: consumer.usage[key])
                others = f"with {len(using) - 1} more of the same release " if len(using) > 1 else ""
                need = f"{others}it needs {_quantity(used)} of {key}, and {quota} allows {as_text(written)}"
                yield _over(largest, need, Field(quota, (*_HARD, key)), release)


def _over(consumer: _Consumer, need: str, limit: Field, release: Release) -> Problem:
    resource, pod, key = consumer.resource, consumer.pod, limit.path[-1]
    problem = Problem(
        rejection_level(resource, release),
        f"{resource} does not get all its Pods: {need}" if pod else f"{cannot_be_created(resource)}: {need}",
        Field(resource),
        related=((limit, "the quota is set here"),),
        outcome=f"exceeded quota: {limit.resource.name}, requested: …{key}=",
        help="ask for less, or raise the quota",
        key=f"{resource} {limit.resource.name} {key}",
    )
    # A quota removes nothing that is already there, but Pods are replaced sooner or later.
    return pod.unless_mutated(problem) if pod else with_condition(problem, "unless the objects exist already")


def _quantity(amount: Decimal) -> str:
    for suffix in ("Ti", "Gi", "Mi"):
        if (unit := amount_of(f"1{suffix}")) and amount % unit == 0:
            return f"{amount // unit}{suffix}"
    return f"{amount.normalize():f}"
