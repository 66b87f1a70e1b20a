"""How Helm tells the objects of a release apart."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from chartlint.kube import apis
from chartlint.kube.crds import custom_apis
from chartlint.model.cluster import Cluster
from chartlint.model.memo import once_a_release
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass, group_of


class Identity(NamedTuple):
    group: str
    kind: str
    namespace: str  # empty for an object that has none
    name: str


def identity(resource: Resource, release: Release, cluster: Cluster) -> Identity:
    namespace = release.namespace_of(resource) if _is_namespaced(resource, release, cluster) else ""
    return Identity(resource.group, resource.kind, namespace, resource.name)


def manifest_of(release: Release, cluster: Cluster) -> dict[Identity, Resource]:
    """The objects that an upgrade patches and prunes: no hooks, and nothing from `crds/`."""
    known = _manifests(release)
    if cluster not in known:
        ordinary = (
            resource for resource in release.resources if resource.role is ResourceClass.ORDINARY and resource.name
        )
        known[cluster] = {identity(resource, release, cluster): resource for resource in ordinary}
    return known[cluster]


@once_a_release
def _manifests(_release: Release) -> WeakKeyDictionary[Cluster, dict[Identity, Resource]]:
    return WeakKeyDictionary()


@once_a_release
def crds_of(release: Release) -> list[Resource]:
    return [resource for resource in release.resources if resource.kind == "CustomResourceDefinition"]


def _is_namespaced(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """A kind whose definition is not at hand is taken to be, which makes no two objects the same."""
    if apis.is_builtin_group(resource.group):
        return all(api.namespaced for api in apis.of_kind(resource.kind))
    known = custom_apis((*crds_of(release), *cluster.list("CustomResourceDefinition")))
    return all(
        api.namespaced for api in known if (group_of(api.api_version), api.kind) == (resource.group, resource.kind)
    )
