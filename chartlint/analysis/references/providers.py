"""What gives the cluster the object that a reference names: that object itself, or one that it is created from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import chain

from chartlint.analysis.applying import applied, is_final
from chartlint.analysis.existing import existing_beside
from chartlint.analysis.rbac.pod_permissions import authorizer_after
from chartlint.deployers import deployer_of
from chartlint.flux.variables import entries_of, is_copied, may_gain_entries
from chartlint.kube import apis
from chartlint.kube.creators import as_pattern, creations, creator_kinds
from chartlint.kube.references import ObjectReference, references_of
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster, Scope, once_a_cluster
from chartlint.model.data import dig, leaves, map_at, text_at
from chartlint.model.facts import ExtraFacts
from chartlint.model.memo import once_a_release
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown, unknowns_in

_REFLECTOR = re.compile(r"reflect|replicat|kubed\.")


@dataclass(frozen=True)
class Provider:
    resource: Resource
    namespace: str  # empty if it is unknown
    pattern: str  # a shell pattern for the name
    keys: frozenset[str] | None  # None if it may have any
    is_copied: bool = False  # it may also be in any other namespace
    is_certain: bool = True  # otherwise the object may just as well come from elsewhere

    def may_provide(self, reference: ObjectReference) -> bool:
        is_anywhere = self.is_copied or not (self.namespace and reference.namespace)
        return (is_anywhere or self.namespace == reference.namespace) and fnmatchcase(reference.name, self.pattern)

    def seen_from(self, reference: ObjectReference) -> "Provider":
        """A match by a pattern or across namespaces may be by chance, and then says nothing of the object."""
        is_exact = self.pattern == reference.name and reference.namespace in ("", self.namespace)
        return self if is_exact and self.is_certain else replace(self, keys=None, is_certain=False)


class Providers:
    """The providers of one kind, indexed by name."""

    def __init__(self, providers: Iterable[Provider]) -> None:
        self.all = list(providers)
        self._by_name: dict[str, list[Provider]] = defaultdict(list)
        for provider in self.all:
            self._by_name["*" if "*" in provider.pattern else provider.pattern].append(provider)

    def of(self, reference: ObjectReference) -> list[Provider]:
        candidates = (*self._by_name.get(reference.name, ()), *self._by_name.get("*", ()))
        return [provider.seen_from(reference) for provider in candidates if provider.may_provide(reference)]


def references_in(release: Release, cluster: Cluster) -> Iterator[ObjectReference]:
    """A loose file may be a patch, or get another name or namespace, so it has none."""
    for resource in applied(release, cluster):
        namespace = release.namespace_of(resource) if release.rendered else resource.namespace
        if namespace and is_final(resource, release, cluster):
            yield from references_of(resource, namespace, cluster.facts)


def own_providers(kind: str, release: Release, cluster: Cluster) -> Providers:
    known, extra = _of_release(release), cluster.facts
    if (kind, extra) not in known:
        default = release.namespace if release.rendered else ""
        provided = (_provided(resource, kind, default, extra) for resource in release.resources)
        known[kind, extra] = Providers(chain.from_iterable(provided))
    return known[kind, extra]


def cluster_providers(kind: str, cluster: Cluster, scope: Scope) -> Providers:
    known = _of_cluster(cluster)
    if (kind, scope) not in known:
        resources = (
            resource
            for name in (kind, *creator_kinds(kind, cluster.facts))
            for resource in cluster.list(name, scope=scope)
        )
        provided = (
            _provided(resource, kind, default_namespace(resource, cluster, scope), cluster.facts)
            for resource in resources
        )
        known[kind, scope] = Providers(chain.from_iterable(provided))
    return known[kind, scope]


def nearby(reference: ObjectReference, release: Release, cluster: Cluster) -> list[Provider]:
    """Those in the release and in the plain manifests. This renders nothing."""
    own = own_providers(reference.kind, release, cluster).of(reference)
    if deployer_of(release).destination:
        return own
    return list(dict.fromkeys([*own, *cluster_providers(reference.kind, cluster, Scope.PLAIN).of(reference)]))


def existing(reference: ObjectReference, release: Release, cluster: Cluster) -> list[Provider]:
    """The object that is in the cluster already."""
    namesakes = (
        () if deployer_of(release).destination else existing_beside(release, reference.kind, cluster, reference.name)
    )
    return [
        Provider(resource, resource.namespace, resource.name, _keys(resource))
        for resource in namesakes
        if resource.namespace == reference.namespace
    ]


def in_other_releases(reference: ObjectReference, release: Release, cluster: Cluster) -> list[Provider]:
    """This renders all releases, so ask it last."""
    found = cluster_providers(reference.kind, cluster, Scope.RENDERED).of(reference)
    return [provider for provider in found if (cluster.release_of(provider.resource) or release).label != release.label]


def may_be_written(
    reference: ObjectReference,
    verbs: Iterable[str],
    release: Release,
    cluster: Cluster,
    by: Iterable[Workload] | None = None,
) -> bool:
    """Whether a Pod of the release, or of `by`, may create or change the object, as a certificate hook does."""
    api = next(iter(apis.of_kind(reference.kind)), None)
    if not api:
        return False
    authorizer, group = authorizer_after(release, cluster), api.api_version.rpartition("/")[0]
    accesses = [Access(verb, group, api.plural, reference.namespace, reference.name) for verb in verbs]
    users = {workload.user for workload in (workloads_of(release) if by is None else by)}
    return any(authorizer.allows(user, access).allowed for user in users for access in accesses)


def _provided(resource: Resource, kind: str, default: str, extra: ExtraFacts) -> Iterator[Provider]:
    namespace = resource.namespace or default
    namespace = "" if is_unknown(namespace) else namespace
    if resource.kind == kind and resource.name:
        yield Provider(resource, namespace, as_pattern(resource.name), _keys(resource), is_copied(resource))
    for creation in creations(resource, kind, extra):
        is_anywhere = creation.in_any_namespace or _asks_for_copies(resource)
        yield Provider(resource, namespace, creation.pattern, creation.keys, is_anywhere, creation.is_certain)


def _asks_for_copies(creator: Resource) -> bool:
    """Whether it has a reflector's annotation to pass on to what it creates."""
    return any("annotations" in path and _REFLECTOR.search(str(path[-1])) for path, _ in leaves(creator.body))


def _keys(holder: Resource) -> frozenset[str] | None:
    keys = frozenset([*entries_of(holder), *map_at(holder.body, "binaryData")])
    is_token = text_at(holder.body, "type") == "kubernetes.io/service-account-token"
    is_hidden = unknowns_in(list(keys)) or any(is_unknown(dig(holder.body, key)) for key in ("data", "stringData"))
    return None if is_token or is_hidden or may_gain_entries(holder) else keys


def default_namespace(resource: Resource, cluster: Cluster, scope: Scope) -> str:
    """Where an object of the cluster goes if it names no namespace. It is empty if that is unknown."""
    owner = cluster.release_of(resource) if scope is Scope.RENDERED else None
    return owner.namespace if owner else ""


@once_a_release
def _of_release(_release: Release) -> dict[tuple[str, ExtraFacts], Providers]:
    return {}


@once_a_cluster
def _of_cluster(_cluster: Cluster) -> dict[tuple[str, Scope], Providers]:
    return {}
