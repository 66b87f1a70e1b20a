"""Failures that depend on the Kubernetes version, and how to move from an unserved API to a served one."""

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
# Kinds that are rejected if only the apiVersion changes.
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
_NO_AUTOMATIC_FIX = {
    "CertificateSigningRequest",
    "CustomResourceDefinition",
    "Event",
    "Ingress",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
}
# Fields that must be set, because the versions have different defaults for them.
_EXPLICIT_FIELDS = {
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
        help=f"did you mean {misspelt}?" if misspelt else _migration_help(resource, cluster.target.minor),
        key=f"{resource.api_version} {resource.kind}",
        fix=bump(resource, cluster.target.minor),
    )


def _kind_meant(resource: Resource) -> str:
    kinds = {api.kind.lower(): api.kind for api in apis.of_api_version(resource.api_version)}
    near = [] if apis.of_kind(resource.kind) else get_close_matches(resource.kind.lower(), kinds, 1, 0.8)
    return kinds[near[0]] if near else ""


def _migration_help(resource: Resource, minor: int) -> str:
    removed = _removal_minor(resource, minor)
    # The new version must still be served when the old one is removed.
    new = apis.replacement(resource.api_version, resource.kind, max(minor, removed))
    if new and new.availability(minor) is not Availability.SERVED:
        return f"move to {new.api_version} once the cluster runs 1.{new.introduced}"
    if new:
        also = _ALSO_CHANGES.get(resource.kind) if removed else None
        return f"use {new.api_version}" + (f"; {also}" if also else "")
    if resource.kind == "PodSecurityPolicy":
        return "remove it, and label the namespace for Pod Security Admission instead"
    return f'remove it, or guard it with .Capabilities.APIVersions.Has "{resource.api_version}/{resource.kind}"'


def bump(resource: Resource, minor: int) -> Fix | None:
    """Moves from a deprecated API to one that the target serves and that is not removed with it."""
    removed, path = _removal_minor(resource, minor), ("apiVersion",)
    new = apis.replacement(resource.api_version, resource.kind, max(minor, removed))
    if not (removed and new and new.availability(minor) is Availability.SERVED):
        return None
    if not is_valid_as(resource.body, new.api_version, minor) or not _keeps_meaning(resource):
        return None
    return Fix(f"move {resource} to {new.api_version}", Field(resource, path), (Set(path, new.api_version),))


def _removal_minor(resource: Resource, minor: int) -> int:
    """The minor that removes the object's API. 0 if none does, or if the API is newer than `minor`."""
    api = apis.find(resource.api_version, resource.kind)
    return api.removed if api and api.removed and api.introduced <= minor else 0


def _keeps_meaning(resource: Resource) -> bool:
    if resource.kind == "PodDisruptionBudget":
        # An empty selector matches no Pod in policy/v1beta1, and every Pod in policy/v1.
        return any(map_at(resource.body, "spec", "selector").values())
    if resource.api_version == "autoscaling/v2beta1":
        return False  # its metrics have another format, and a template may have some that are switched off
    is_explicit = all(dig(resource.body, "spec", key) for key in _EXPLICIT_FIELDS.get(resource.kind, ()))
    return is_explicit and resource.kind not in _NO_AUTOMATIC_FIX
