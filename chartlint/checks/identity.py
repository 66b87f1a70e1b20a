"""How Helm tells the objects of a release apart."""

from typing import NamedTuple

from chartlint.kube import apis
from chartlint.kube.crds import custom_apis
from chartlint.model.cluster import Cluster
from chartlint.model.release import Release
from chartlint.model.resource import Resource, Role, group_of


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
    ordinary = (each for each in release.resources if each.role is Role.ORDINARY and each.name)
    return {identity(each, release, cluster): each for each in ordinary}


def _is_namespaced(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """A kind whose definition is not at hand is taken to be, which makes no two objects the same."""
    if apis.is_builtin_group(resource.group):
        return all(api.namespaced for api in apis.of_kind(resource.kind))
    known = custom_apis((*release.resources, *cluster.objects("CustomResourceDefinition")))
    return all(
        api.namespaced for api in known if (group_of(api.api_version), api.kind) == (resource.group, resource.kind)
    )
