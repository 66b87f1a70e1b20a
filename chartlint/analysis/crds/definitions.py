"""CustomResourceDefinitions, and the releases that install them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chartlint.deployers import creates_crds, deployer_of, upgrades_crds
from chartlint.flux.versions import is_flux_group
from chartlint.kube.serving import is_third_party
from chartlint.model.cluster import Answer, Cluster, Scope, once_a_cluster
from chartlint.model.data import KeyPath, dig, has, list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass, title_of
from chartlint.model.unknown import is_unknown

CRD = "CustomResourceDefinition"


@dataclass(frozen=True, eq=False)
class Definition:
    resource: Resource
    release: Release | None = None  # None for a plain object

    @property
    def group(self) -> str:
        return text_at(self.resource.body, "spec", "group")

    @property
    def kind(self) -> str:
        return text_at(self.resource.body, "spec", "names", "kind")

    @property
    def is_in_crds_directory(self) -> bool:
        return self.resource.role is ResourceClass.CRD

    @cached_property
    def versions(self) -> dict[str, KeyPath]:
        """The path of each version. A v1beta1 CRD may have the single `version` instead of a list."""
        listed = list_at(self.resource.body, "spec", "versions")
        if not listed and (single := text_at(self.resource.body, "spec", "version")):
            return {single: ("spec", "version")}
        names = ((text_at(version, "name"), ("spec", "versions", index)) for index, version in enumerate(listed))
        return {name: path for name, path in names if name}

    @property
    def served(self) -> list[str]:
        return [name for name, path in self.versions.items() if dig(self.resource.body, *path, "served") is not False]

    @property
    def stored(self) -> str:
        marked = (name for name, path in self.versions.items() if dig(self.resource.body, *path, "storage") is True)
        return next(marked, text_at(self.resource.body, "spec", "version"))

    def defines(self, resource: Resource) -> bool:
        return (resource.group, resource.kind) == (self.group, self.kind)

    def serves(self, resource: Resource) -> bool:
        return self.defines(resource) and version_of(resource) in self.served

    def schema(self, version: str) -> dict[str, Any]:
        """Empty unless the schema is structural and prunes fields. Only apiextensions.k8s.io/v1 guarantees that."""
        body = self.resource.body
        if version_of(self.resource) != "v1" or dig(body, "spec", "preserveUnknownFields") is True:
            return {}
        return map_at(body, *self.versions[version], "schema", "openAPIV3Schema")

    def at(self, version: str = "") -> Field:
        """The field that declares the version. If there is none, the list of versions."""
        paths = [(*self.versions[version], "name"), self.versions[version]] if version in self.versions else []
        written = (path for path in (*paths, ("spec", "versions")) if has(self.resource.body, path))
        return Field(self.resource, next(written, ("kind",)))

    @property
    def declaration(self) -> Resource | None:
        """The object that declares the release which installs this CRD, such as a HelmRelease."""
        return deployer_of(self.release).declaration if self.release else None

    @property
    def provider(self) -> str:
        return title_of(self.declaration) if self.declaration else ""

    def __str__(self) -> str:
        return f"CRD {self.resource.name}"


def definitions_in(resources: Iterable[Resource], release: Release | None = None) -> Iterator[Definition]:
    """Skips incomplete CRDs, such as kustomize patches."""
    for resource in resources:
        if resource.kind == CRD and resource.group == "apiextensions.k8s.io":
            definition = Definition(resource, release)
            if definition.group and definition.kind and definition.versions:
                yield definition


def installed_by(release: Release, cluster: Cluster) -> list[Definition]:
    """CRDs that the install skips come from elsewhere, so they count only if an upgrade replaces them."""
    definitions = list(definitions_in(release.resources, release))
    skips = (
        definitions
        and creates_crds(release, cluster, Operation.INSTALL) is Answer.NO
        and upgrades_crds(release, cluster) is not Answer.YES
    )
    return [definition for definition in definitions if not (skips and definition.is_in_crds_directory)]


def in_the_cluster(definition: Definition, cluster: Cluster) -> Definition | None:
    """The copy that the cluster has now, if that is known."""
    current = cluster.current(CRD, "", definition.resource.name).resource
    return next(definitions_in([current] if current else []), None)


def is_custom(resource: Resource) -> bool:
    """Flux's own objects do not count, because chartlint has their schemas."""
    api_version = resource.api_version
    return is_third_party(api_version) and not is_unknown(api_version) and not is_flux_group(resource.group)


def version_of(resource: Resource) -> str:
    return resource.api_version.rpartition("/")[2]


def no_matches(resource: Resource) -> str:
    return f'no matches for kind "{resource.kind}" in version "{resource.api_version}"'


@dataclass
class Definitions:
    """The CRDs that a release can use. Those of other releases are read last, because that renders every release."""

    release: Release
    cluster: Cluster

    @cached_property
    def own(self) -> list[Definition]:
        return installed_by(self.release, self.cluster)

    @cached_property
    def other_releases(self) -> list[Release]:
        return list(filter(self._is_other, self.cluster.releases()))

    def has_crd_for(self, resource: Resource) -> bool:
        return is_custom(resource) and bool(self.own_of(resource) or self.others_of(resource.group, resource.kind))

    def own_of(self, resource: Resource) -> list[Definition]:
        return [definition for definition in self.own if definition.defines(resource)]

    def others_of(self, group: str, kind: str) -> list[Definition]:
        return list(filter(self._is_foreign, _by_kind(self.cluster).get((group, kind), ())))

    def others_serving(self, resource: Resource) -> list[Definition]:
        return [other for other in self.others_of(resource.group, resource.kind) if other.serves(resource)]

    def _is_foreign(self, definition: Definition) -> bool:
        if definition.release:
            return self._is_other(definition.release)
        crd = definition.resource
        if crd in self.cluster.list(CRD, crd.name, Scope.EXISTING):  # it may be an earlier copy of the release's own
            return all(own.resource.name != crd.name for own in self.own)
        return crd not in self.release.resources

    def _is_other(self, release: Release) -> bool:
        """One declaration may have several sources."""
        one, other = ((deployer_of(side).declaration, side.label, side.name) for side in (release, self.release))
        return one != other and (one[0] is not other[0] or deployer_of(release).syncs_charts)


@once_a_cluster
def _by_kind(cluster: Cluster) -> dict[tuple[str, str], list[Definition]]:
    installed = (crd for release in cluster.releases() for crd in installed_by(release, cluster))
    index: dict[tuple[str, str], list[Definition]] = {}
    for definition in (*definitions_in(cluster.list(CRD, scope=Scope.GIVEN)), *installed):
        index.setdefault((definition.group, definition.kind), []).append(definition)
    return index


def by_name(release: Release) -> dict[str, Definition]:
    return {definition.resource.name: definition for definition in definitions_in(release.resources, release)}
