"""How one Flux object names another."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from chartlint.model.data import KeyPath, list_at, text_at
from chartlint.model.resource import Resource, qualified
from chartlint.model.unknown import is_unknown

HELM_GROUP = "helm.toolkit.fluxcd.io"
KUSTOMIZE_GROUP = "kustomize.toolkit.fluxcd.io"
SOURCE_GROUP = "source.toolkit.fluxcd.io"
LEGACY_GROUPS = ("helm.fluxcd.io", "flux.weave.works")
BOOTSTRAP_NAME = "flux-system"  # of the root Kustomization, of its source and of their namespace, by default

# The kinds that deploy or fetch something, as the `flux` command names them.
COMMAND_NAMES = {
    "HelmRelease": "hr",
    "Kustomization": "kustomization",
    "GitRepository": "source git",
    "OCIRepository": "source oci",
    "HelmRepository": "source helm",
    "HelmChart": "source chart",
    "Bucket": "source bucket",
}


@dataclass(frozen=True)
class Reference:
    kind: str
    namespace: str
    name: str
    path: KeyPath = field(default=(), compare=False)  # of the map that holds it

    @property
    def is_known(self) -> bool:
        return bool(self.kind and self.name) and not any(map(is_unknown, (self.kind, self.namespace, self.name)))

    def names(self, resource: Resource) -> bool:
        """An object with no namespace gets one from whoever applies it, so it may be in any."""
        in_place = not resource.namespace or not self.namespace or resource.namespace == self.namespace
        is_namesake = resource.kind == "HelmChart" and resource.group == "helm.cattle.io"  # of k3s
        return in_place and not is_namesake and (resource.kind, resource.name) == (self.kind, self.name)

    def __str__(self) -> str:
        return f"{self.kind} {qualified(self.namespace, self.name)}"


def reference_at(resource: Resource, *path: str | int, kind: str = "") -> Reference:
    namespace = text_at(resource.body, *path, "namespace") or resource.namespace
    return Reference(
        kind or text_at(resource.body, *path, "kind"), namespace, text_at(resource.body, *path, "name"), path
    )


def references_in(resource: Resource, *path: str, kind: str = "") -> Iterator[Reference]:
    for index in range(len(list_at(resource.body, *path))):
        yield reference_at(resource, *path, index, kind=kind)


def dependencies_of(resource: Resource) -> list[Reference]:
    """A HelmRelease can depend only on HelmReleases, and a Kustomization only on Kustomizations."""
    return list(references_in(resource, "spec", "dependsOn", kind=resource.kind))


def depends_on(resource: Resource, other: Resource) -> bool:
    return any(dependency.names(other) for dependency in dependencies_of(resource))


def is_helm_release(resource: Resource) -> bool:
    return (resource.group, resource.kind) == (HELM_GROUP, "HelmRelease")


def is_legacy_release(resource: Resource) -> bool:
    return resource.group in LEGACY_GROUPS and resource.kind == "HelmRelease"


def is_kustomization(resource: Resource) -> bool:
    return (resource.group, resource.kind) == (KUSTOMIZE_GROUP, "Kustomization")
