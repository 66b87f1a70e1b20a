"""Pods that lack the resources that a ResourceQuota requires, and releases that exceed one by themselves."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

from chartlint.analysis.applying import applied, nearest
from chartlint.analysis.hooks import cannot_be_created, events_of, rejection_level
from chartlint.analysis.pods import PodTemplate, pod_templates
from chartlint.analysis.policies import in_force, is_new, namespace_objects
from chartlint.kube.objects import amount_of
from chartlint.kube.policy import quotas
from chartlint.kube.policy.limit_ranges import ContainerResources, quantity_text, resources_of
from chartlint.kube.validation.field import UnknowableError
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import as_text, dig, list_at, map_at
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule, with_condition
from chartlint.model.unknown import is_unknown

_KIND, _HARD = "ResourceQuota", ("spec", "hard")
# Their Pods run together. A Job's Pods end, and a DaemonSet may match no node.
_LONG_RUNNING = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
_BESIDE_THE_RELEASE = {"post-install", "pre-upgrade", "post-upgrade"}


@dataclass(frozen=True)
class _Consumer:
    resource: Resource
    usage: quotas.Usage
    pod: PodTemplate | None = None
    stays: bool = True
    # For one that does not stay: when it needs room beside those that do.
    beside: str = ""
    operation: Operation | None = None


@rule("policy/quota")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if not (any(in_force(_KIND, release, cluster)) or any(own.kind == _KIND for own in release.resources)):
        return
    consumers: dict[Resource, list[_Consumer]] = defaultdict(list)
    objects = [
        _Consumer(resource, quotas.usage_of_object(resource.body), stays=not resource.hook_events)
        for resource in applied(release, cluster)
    ]
    for pod in pod_templates(release, cluster):
        objects += _claims_of(pod)
        with suppress(UnknowableError):
            containers = resources_of(pod.node, pod.in_namespace("LimitRange"))
            for quota in pod.in_namespace(_KIND):
                if quotas.covers(quota, pod.node, containers):
                    yield from _unspecified(pod, containers, quota)
                    consumers[quota] += _pods_of(pod, quotas.usage_of_pod(containers))
    for consumer in objects:
        for quota in namespace_objects(_KIND, consumer.resource, release, cluster):
            if not quotas.has_scopes(quota):
                consumers[quota].append(consumer)
    for quota, users in consumers.items():
        for key, written in map_at(quota.body, *_HARD).items():
            if (hard := amount_of(written)) is not None:
                using = [consumer for consumer in users if consumer.usage.get(key)]
                for group in _groups_over(hard, key, using):
                    yield _over(group, Field(quota, (*_HARD, key)), release, cluster)


def _times(usage: quotas.Usage, count: int) -> quotas.Usage:
    return {key: amount * count for key, amount in usage.items()}


def _claims_of(pod: PodTemplate) -> Iterator[_Consumer]:
    for template in list_at(pod.resource.body, "spec", "volumeClaimTemplates"):
        pvc = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": dig(template, "spec")}
        yield _Consumer(pod.resource, _times(quotas.usage_of_object(pvc), pod.replicas), stays=not pod.may_have_none)


def _pods_of(pod: PodTemplate, usage: quotas.Usage) -> Iterator[_Consumer]:
    resource, events = pod.resource, events_of(pod.resource, pod.release)
    beside = "while the release's other Pods run" if _BESIDE_THE_RELEASE.intersection(events) else ""
    stays = resource.kind in _LONG_RUNNING and not (events or pod.may_have_none)
    yield _Consumer(resource, _times(usage, pod.replicas), pod, stays, beside)
    if quotas.needs_an_extra_pod(resource.body, pod.replicas) and (old := _replaced_by(pod)):
        extra = quotas.usage_of_pod(resources_of(old.node, pod.in_namespace("LimitRange")))
        beside = "in this rolling update, where an old Pod stops only once its replacement is ready"
        yield _Consumer(resource, extra, pod, False, beside, Operation.UPGRADE)


def _replaced_by(pod: PodTemplate) -> PodTemplate | None:
    """The Pods of the previous revision, if the change replaces them."""
    before = pod_templates(pod.release.previous() or Release(""), pod.cluster)
    old = next((old for old in before if str(old.resource) == str(pod.resource)), None)
    return old if old and old.replicas and old.node.value != pod.node.value else None


def _unspecified(pod: PodTemplate, containers: list[ContainerResources], quota: Resource) -> Iterator[Problem]:
    container = next((container for container in containers if quotas.unspecified(quota, container)), None)
    if not container or _may_get_other_defaults(pod):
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


def _may_get_other_defaults(pod: PodTemplate) -> bool:
    """From a LimitRange that is not certain enough to be among those of the namespace."""
    if any(is_unknown(limit_range.namespace) for limit_range in pod.cluster.list("LimitRange")):
        return True
    for limit_range in pod.cluster.list("LimitRange", scope=Scope.RENDERED):
        owner = pod.cluster.release_of(limit_range)
        is_beside = (
            owner and owner.label != pod.release.label and owner.namespace_of(limit_range) == pod.workload.namespace
        )
        if is_beside and limit_range not in pod.in_namespace("LimitRange"):
            return True
    return False


def _groups_over(hard: Decimal, key: str, consumers: list[_Consumer]) -> Iterator[list[_Consumer]]:
    """Those that stay add up. Each of the others counts by itself, or on top of them. The last is the one to blame."""
    together = sorted((consumer for consumer in consumers if consumer.stays), key=lambda consumer: consumer.usage[key])
    room = hard - sum(consumer.usage[key] for consumer in together)
    if room < 0:
        yield together
    for consumer in (consumer for consumer in consumers if not consumer.stays):
        if consumer.usage[key] > hard and not consumer.operation:
            yield [replace(consumer, beside="")]
        elif consumer.beside and 0 <= room < consumer.usage[key]:
            yield [*together, consumer]


def _over(group: list[_Consumer], limit: Field, release: Release, cluster: Cluster) -> Problem:
    quota, key, last = limit.resource, str(limit.path[-1]), group[-1]
    # A quota removes nothing that is already there, but Pods are replaced sooner or later.
    new = [consumer for consumer in group if not consumer.pod and is_new(consumer.resource, release, cluster)]
    resource, others = (new[-1] if new else last).resource, len({consumer.resource for consumer in group}) - 1
    is_for_claims = resource.kind == "StatefulSet" and not last.pod and "statefulsets" not in key
    harm = f"{resource} does not get all its {'Pods' if last.pod else 'PVCs'}"
    used = quantity_text(sum((consumer.usage[key] for consumer in group), Decimal(0)))
    problem = Problem(
        rejection_level(resource, release),
        f"{harm if last.pod or is_for_claims else cannot_be_created(resource)}: "
        + (f"with {others} more of the same release " if others else "")
        + f"it needs {used} of {key}, and {quota} allows {as_text(dig(quota.body, *limit.path))}",
        Field(resource),
        related=((limit, "the quota is set here"),),
        outcome=f"exceeded quota: {quota.name}, requested: …{key}=",
        help="raise the quota, or set maxUnavailable to 1" if last.operation else "ask for less, or raise the quota",
        key=f"{resource} {quota.name} {key}",
        operation=last.operation,
        is_in_pod=is_for_claims,
    )
    if last.pod:
        return last.pod.unless_mutated(with_condition(problem, last.beside))
    return with_condition(problem, "" if new else "unless the objects exist already")
