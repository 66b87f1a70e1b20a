"""What a ResourceQuota requires of a Pod, and what objects count against it."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from chartlint.kube import apis
from chartlint.kube.objects import amount_of, term_holds
from chartlint.kube.policy.limit_ranges import ContainerResources, total
from chartlint.kube.validation.field import FieldNode
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import unknowns_in

Usage = dict[str, Decimal]  # by the keys of a quota's `spec.hard`

_COMPUTE = ("cpu", "memory")
_WITH_SHORT_NAME = (*_COMPUTE, "ephemeral-storage")
_COUNTED_BY_PLURAL = ("configmaps", "persistentvolumeclaims", "pods", "replicationcontrollers", "secrets", "services")


def has_scopes(quota: Resource) -> bool:
    return bool(_scopes(quota))


def covers(quota: Resource, pod: FieldNode, containers: Sequence[ContainerResources]) -> bool:
    """Whether the Pod is certain to be in all the quota's scopes."""
    has_deadline = "activeDeadlineSeconds" in pod["spec"]
    has_resources = any(
        amount.value for container in containers for (_, name), amount in container.amounts.items() if name in _COMPUTE
    )
    holds = {"Terminating": has_deadline, "NotTerminating": not has_deadline}
    holds |= {"BestEffort": not has_resources, "NotBestEffort": has_resources}
    priority = pod["spec"]["priorityClassName"].value  # without one, the cluster may give the Pod its default

    def is_in(term: Any) -> bool:
        if (scope := text_at(term, "scopeName")) == "PriorityClass":
            return bool(priority) and term_holds(text_at(term, "operator"), priority, list_at(term, "values"))
        return holds.get(scope, False)

    return all(is_in(term) and not unknowns_in([term]) for term in _scopes(quota))


def unspecified(quota: Resource, container: ContainerResources) -> list[str]:
    """The keys of the quota that the container must give, and does not."""
    required = {f"{side}.{name}": (side, name) for side in ("limits", "requests") for name in _COMPUTE}
    required |= {name: ("requests", name) for name in _COMPUTE}
    hard = map_at(quota.body, "spec", "hard")
    return sorted(key for key, amount in required.items() if key in hard and amount not in container.amounts)


def usage_of_pod(containers: Sequence[ContainerResources]) -> Usage:
    usage = {"pods": Decimal(1), "count/pods": Decimal(1)}
    for side, name in {key for container in containers for key in container.amounts}:
        if side == "requests" or name in _WITH_SHORT_NAME:  # a quota on the limits of any other resource has no effect
            usage[f"{side}.{name}"] = total(containers, side, name)
    return usage | {name: usage[f"requests.{name}"] for name in _WITH_SHORT_NAME if f"requests.{name}" in usage}


def needs_an_extra_pod(workload: dict[str, Any], replicas: int) -> bool:
    """Whether an update stops no old Pod before it starts a new one. By default that holds for up to three replicas."""
    strategy = map_at(workload, "spec", "strategy")
    if workload.get("kind") != "Deployment" or strategy.get("type") not in (None, "RollingUpdate") or not replicas:
        return False
    limits = {"maxUnavailable": "25%", "maxSurge": "25%"} | map_at(strategy, "rollingUpdate")
    percent = re.fullmatch(r"([0-9]{1,3})%", str(limits["maxUnavailable"]))
    unavailable = int(percent[1]) * replicas // 100 if percent else limits["maxUnavailable"]
    return unavailable == 0 and limits["maxSurge"] not in (0, "0%")


def usage_of_object(body: dict[str, Any]) -> Usage:
    """Of an object other than a Pod. It is empty for a custom kind."""
    api = apis.find(text_at(body, "apiVersion"), text_at(body, "kind"))
    if not (api and api.namespaced) or api.kind == "Pod":
        return {}
    group = api.api_version.rpartition("/")[0]
    counts = Counter([f"count/{api.plural}.{group}".removesuffix(".")])
    counts.update([api.plural] if api.plural in _COUNTED_BY_PLURAL else [])
    usage: Usage = {}
    if api.kind == "Service":
        kind = text_at(body, "spec", "type")
        allocates = kind == "LoadBalancer" and dig(body, "spec", "allocateLoadBalancerNodePorts") in (None, True)
        counts["services.loadbalancers"] = int(kind == "LoadBalancer")
        counts["services.nodeports"] = len(list_at(body, "spec", "ports")) if allocates or kind == "NodePort" else 0
    elif api.kind == "PersistentVolumeClaim":
        size = amount_of(dig(body, "spec", "resources", "requests", "storage")) or Decimal(0)
        usage["requests.storage"] = size
        if storage_class := text_at(body, "spec", "storageClassName"):
            prefix = f"{storage_class}.storageclass.storage.k8s.io"
            usage |= {f"{prefix}/requests.storage": size, f"{prefix}/persistentvolumeclaims": Decimal(1)}
    return usage | {key: Decimal(count) for key, count in counts.items()}


def _scopes(quota: Resource) -> list[Any]:
    named = [{"scopeName": scope, "operator": "Exists"} for scope in list_at(quota.body, "spec", "scopes")]
    return [*named, *list_at(quota.body, "spec", "scopeSelector", "matchExpressions")]
