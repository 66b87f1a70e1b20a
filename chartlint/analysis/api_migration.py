"""When a built-in object means the same under another apiVersion, so that nothing else in it has to change."""

from chartlint.kube import apis
from chartlint.kube.apis import Availability
from chartlint.kube.validation.objects import is_valid_as
from chartlint.model.data import dig, map_at
from chartlint.model.fix import Fix, Set
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource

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
