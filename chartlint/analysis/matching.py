"""How Helm tells objects apart, within a release and between the releases of a cluster."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from chartlint.deployers import deployer_of
from chartlint.flux.references import title_of
from chartlint.kube import apis
from chartlint.kube.crds import custom_apis
from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.memo import once_a_release
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass, group_of
from chartlint.model.unknown import is_unknown

NOT_OURS = "exists and cannot be imported into the current release: invalid ownership metadata"
NAME = ("metadata", "name")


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


def others_with(
    objects: dict[Identity, Resource], release: Release, cluster: Cluster
) -> Iterator[tuple[Release, dict[Identity, Resource]]]:
    """The other releases of the cluster that render some of these objects, each with its own copies."""
    known = [key for key in objects if not is_unknown(key.name) and not is_unknown(key.namespace)]
    own = deployer_of(release)
    if not (known and own.declaration):
        return
    for other in {id(holder): holder for key in known for holder in _holders(cluster).get(key, ())}.values():
        theirs = deployer_of(other)
        shares_records = (theirs.storage_namespace, other.name) == (own.storage_namespace, release.name)
        is_other = theirs.declaration and title(other) != title(release) and not shares_records
        shared = {key: resource for key, resource in manifest_of(other, cluster).items() if key in objects}
        if shared and is_other and theirs.destination == own.destination:
            yield other, shared


@once_a_cluster
def _holders(cluster: Cluster) -> dict[Identity, list[Release]]:
    holders: dict[Identity, list[Release]] = {}
    for release in cluster.releases():
        for key in manifest_of(release, cluster):
            holders.setdefault(key, []).append(release)
    return holders


def title(release: Release) -> str:
    declaration = deployer_of(release).declaration
    return title_of(declaration) if declaration else release.label


def some(objects: dict[Identity, Resource]) -> str:
    first, *rest = objects.values()
    return f"{first} (and {len(rest)} more)" if rest else str(first)
