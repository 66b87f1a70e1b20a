"""Failures that depend on the version of Kubernetes, and the way from an unserved API to a served one."""

from collections.abc import Callable
from difflib import get_close_matches

from chartlint.analysis.crds.definitions import no_matches
from chartlint.kube import apis
from chartlint.kube.apis import Availability
from chartlint.kube.validation.objects import is_valid_as
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, map_at
from chartlint.model.finding import Level
from chartlint.model.fix import Fix, Set
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, with_condition
from chartlint.model.target import Target

# Managed clusters support a minor for about two years, in which six more come out.
_OLDER_MINORS_IN_USE = 6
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
# Their stable versions require more fields, or have other defaults.
_NEVER = {
    "CertificateSigningRequest",
    "CustomResourceDefinition",
    "Event",
    "Ingress",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
}
# What has to be spelt out, since the versions differ on its absence.
_NEEDS = {
    "DaemonSet": ("selector", "updateStrategy"),
    "Deployment": ("selector",),
    "ReplicaSet": ("selector",),
    "StatefulSet": ("selector", "updateStrategy"),
}


def allowing_for_older(problem: Problem, target: Target, fails_on: Callable[[int], bool]) -> Problem:
    """With no --kube-version the target is a guess. An error must then hold on each older minor still in use."""
    older = range(target.minor - _OLDER_MINORS_IN_USE, target.minor) if target.assumed else ()
    if all(map(fails_on, older)):
        return problem
    return with_condition(problem, "if the cluster is that new: set --kube-version")


def problem_of(resource: Resource, cluster: Cluster, level: Level, message: str, label: str) -> Problem:
    misspelt = _kind_meant(resource)
    return Problem(
        level,
        message,
        Field(resource, ("kind",) if misspelt else ("apiVersion",)),
        label,
        outcome=no_matches(resource),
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


def bump(resource: Resource, minor: int) -> Fix | None:
    """Only away from an API that goes, to one that the target serves and that outlasts it."""
    old = apis.find(resource.api_version, resource.kind)
    if not (old and old.removed and old.introduced <= minor):
        return None
    if not (new := apis.replacement(old.api_version, old.kind, max(minor, old.removed))):
        return None
    api_version = new.api_version
    if new.availability(minor) is not Availability.SERVED:
        return None
    if not is_valid_as(resource.body, api_version, minor) or not _means_the_same(resource):
        return None
    return Fix(
        f"move {resource} to {api_version}", Field(resource, ("apiVersion",)), (Set(("apiVersion",), api_version),)
    )


def _means_the_same(resource: Resource) -> bool:
    if resource.kind == "PodDisruptionBudget":
        # An empty selector takes no Pod in policy/v1beta1, and every Pod in policy/v1.
        return any(map_at(resource.body, "spec", "selector").values())
    if resource.api_version == "autoscaling/v2beta1":
        return False  # its metrics have another shape, and a template may hold some that are switched off
    return resource.kind not in _NEVER and all(dig(resource.body, "spec", key) for key in _NEEDS.get(resource.kind, ()))
