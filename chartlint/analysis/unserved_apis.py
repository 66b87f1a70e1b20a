"""Objects of an API that the target does not serve, or will stop serving."""

from difflib import get_close_matches

from chartlint.analysis.api_migration import bump
from chartlint.kube import apis
from chartlint.kube.apis import Availability
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem

_WORKLOAD = "it requires spec.selector"
_WEBHOOKS = "each webhook requires sideEffects and admissionReviewVersions"
# Where a new apiVersion alone is refused.
_ALSO_CHANGES = {
    "CustomResourceDefinition": "it requires spec.versions, each with a schema",
    "DaemonSet": _WORKLOAD,
    "Deployment": _WORKLOAD,
    "HorizontalPodAutoscaler": "each metric has a `target` there",
    "Ingress": "backends are service.name and service.port there, and each path requires pathType",
    "MutatingWebhookConfiguration": _WEBHOOKS,
    "ReplicaSet": _WORKLOAD,
    "StatefulSet": _WORKLOAD,
    "ValidatingWebhookConfiguration": _WEBHOOKS,
}


def problem_of(resource: Resource, cluster: Cluster, level: Level, message: str, label: str) -> Problem:
    misspelt = _kind_meant(resource)
    return Problem(
        level,
        message,
        Field(resource, ("kind",) if misspelt else ("apiVersion",)),
        label,
        outcome=f'no matches for kind "{resource.kind}" in version "{resource.api_version}"',
        help=f"did you mean {misspelt}?" if misspelt else _way_forward(resource, cluster.target.minor),
        key=f"{resource.api_version} {resource.kind}",
        fix=bump(resource, cluster.target.minor),
    )


def _kind_meant(resource: Resource) -> str:
    kinds = {api.kind.lower(): api.kind for api in apis.of_api_version(resource.api_version)}
    near = [] if apis.of_kind(resource.kind) else get_close_matches(resource.kind.lower(), kinds, 1, 0.8)
    return kinds[near[0]] if near else ""


def _way_forward(resource: Resource, minor: int) -> str:
    old = apis.find(resource.api_version, resource.kind)
    is_going = bool(old and old.removed and old.introduced <= minor)
    # Not to a version that goes as soon as this one does.
    new = apis.replacement(
        resource.api_version, resource.kind, max(minor, old.removed or 0) if old and is_going else minor
    )
    if new and new.availability(minor) is not Availability.SERVED:
        return f"move to {new.api_version} once the cluster runs 1.{new.introduced}"
    if new:
        also = _ALSO_CHANGES.get(resource.kind) if is_going else None
        return f"use {new.api_version}" + (f"; {also}" if also else "")
    if resource.kind == "PodSecurityPolicy":
        return "remove it, and label the namespace for Pod Security Admission instead"
    return f'remove it, or guard it with .Capabilities.APIVersions.Has "{resource.api_version}/{resource.kind}"'
