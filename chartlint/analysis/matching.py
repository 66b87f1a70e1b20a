"""Finds the same object in two renders of a release, or in two releases of a cluster."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from chartlint.deployers import deployer_of
from chartlint.kube import apis
from chartlint.kube.crds import CustomApi, custom_apis
from chartlint.model.cluster import Cluster, Scope, once_a_cluster
from chartlint.model.memo import once_a_release
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass, group_of, title_of
from chartlint.model.unknown import is_unknown

OWNERSHIP_ERROR = "exists and cannot be imported into the current release: invalid ownership metadata"
NAME = ("metadata", "name")


class Identity(NamedTuple):
    """What Helm identifies an object by."""

    group: str
    kind: str
    namespace: str  # empty for a cluster-scoped object
    name: str


def identity(resource: Resource, release: Release, cluster: Cluster) -> Identity:
    namespace = release.namespace_of(resource) if _is_namespaced(resource, release, cluster) else ""
    return Identity(resource.group, resource.kind, namespace, resource.name)


def with_identity(wanted: Identity, release: Release, cluster: Cluster) -> Resource | None:
    """Unlike `manifest_of`, this also finds hooks and the CRDs in `crds/`."""
    named = (resource for resource in release.resources if resource.name == wanted.name)
    return next((resource for resource in named if identity(resource, release, cluster) == wanted), None)


def in_variant(resource: Resource, variant: Release | None) -> Resource | None:
    """The same object in another render of its release."""
    others = variant.resources if variant else ()
    return next(
        (other for other in others if (str(other), other.namespace) == (str(resource), resource.namespace)), None
    )


def from_same_template(resource: Resource, others: Iterable[Resource]) -> list[Resource]:
    """The objects of the same kind from the same template file."""
    return [other for other in others if (other.origin.file, other.kind) == (resource.origin.file, resource.kind)]


def replacements(old: Resource, before: dict[Identity, Resource], after: dict[Identity, Resource]) -> list[Resource]:
    """The new objects that may be `old` with another name or namespace."""
    return from_same_template(old, (resource for key, resource in after.items() if key not in before))


def is_renamed(resource: Resource, release: Release, variant: Release) -> bool:
    """Whether its template gives it a new name in the variant. An object that is disabled there is not renamed."""
    before, after = (
        {other.name for other in from_same_template(resource, side.resources)} for side in (release, variant)
    )
    return resource.name not in after and bool(after - before)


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
    """A kind with no known CRD counts as namespaced, so that two different objects never match."""
    return all(_scopes(resource, release, cluster))


def possible_scopes(resource: Resource, release: Release, cluster: Cluster) -> list[bool]:
    """Whether it is namespaced: both answers for a kind with no known CRD."""
    return sorted(_scopes(resource, release, cluster)) or [False, True]


def _scopes(resource: Resource, release: Release, cluster: Cluster) -> set[bool]:
    if apis.is_builtin_group(resource.group):
        return {api.namespaced for api in apis.of_kind(resource.kind)}
    known = (api for api in (*_own_apis(release), *_given_apis(cluster)) if api.kind == resource.kind)
    return {api.namespaced for api in known if group_of(api.api_version) == resource.group}


@once_a_release
def _own_apis(release: Release) -> frozenset[CustomApi]:
    return custom_apis(crds_of(release))


@once_a_cluster
def _given_apis(cluster: Cluster) -> frozenset[CustomApi]:
    return custom_apis(cluster.list("CustomResourceDefinition", scope=Scope.GIVEN))


def other_owners(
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
        shares_records = shares_records and own.runs_helm and theirs.runs_helm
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


def listed(objects: dict[Identity, Resource]) -> str:
    first, *rest = objects.values()
    return f"{first} (and {len(rest)} more)" if rest else str(first)
