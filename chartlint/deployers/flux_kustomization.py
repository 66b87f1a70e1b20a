"""Flux's kustomize-controller, which applies plain manifests as a Kustomization configures it."""

from chartlint.deployers.interface import Deployer
from chartlint.kube import apis, schemas
from chartlint.kube.decoding import DecodeError
from chartlint.model.data import map_at
from chartlint.model.resource import Resource
from chartlint.model.target import Target

_SHARING_MARKS = ("kustomize.toolkit.fluxcd.io/ssa", "kustomize.toolkit.fluxcd.io/prune")
_TYPES_OF_FLUX_2_0 = 26  # the Go types of Kubernetes 1.26 or later. Each Flux minor adds at least one to this
_APPLIED_AS_WRITTEN = ("APIService", "ClusterRole", "CustomResourceDefinition", "Role")


class ManifestDeployer(Deployer):
    """Applies plain manifests. It is kustomize-controller, or may be if the Kustomization is in another repository."""

    runs_helm = False

    def may_drop_field(self, resource: Resource, field: DecodeError, target: Target) -> bool:
        """Flux copies most built-in objects through its own Go types, which keep only the fields of their minor."""
        if field.path[0] == "status":
            return True
        if resource.kind in _APPLIED_AS_WRITTEN or not apis.find(resource.api_version, resource.kind):
            return False
        newest = apis.newest_minor()
        oldest = min(_TYPES_OF_FLUX_2_0 + target.flux.minor, newest) if target.flux else newest
        is_known = all(field.path[-1] in schemas.fields(field.type, minor) for minor in (oldest, newest))
        return not (is_known and field.value)


class FluxKustomization(ManifestDeployer):
    name = "Flux"
    always_server_side = True

    def __init__(self, kustomization: Resource) -> None:
        adds_annotations = map_at(kustomization.body, "spec", "commonMetadata", "annotations")
        self.rewrites_metadata = ("labels", "annotations") if adds_annotations else ("labels",)

    def may_be_partial(self, resource: Resource) -> bool:
        marks = resource.annotations | map_at(resource.body, "metadata", "labels")
        return any(map(marks.get, _SHARING_MARKS))
