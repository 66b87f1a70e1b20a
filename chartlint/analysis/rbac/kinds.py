"""From the kind of an object to the resource that requests name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.kube.crds import CustomApi, custom_apis, plural_of
from chartlint.model.cluster import Cluster, Scope, once_a_cluster
from chartlint.model.release import Release
from chartlint.model.resource import Resource, group_of

_CRD = "CustomResourceDefinition"


@dataclass(frozen=True)
class Endpoint:
    group: str
    plural: str
    namespaced: bool
    is_guess: bool = False


class Kinds:
    def __init__(self, release: Release, cluster: Cluster) -> None:
        self._release, self._cluster = release, cluster

    def of(self, resource: Resource) -> Endpoint:
        for api in self._candidates(resource.kind):
            if (group_of(api.api_version), api.kind) == (resource.group, resource.kind):
                return Endpoint(resource.group, api.plural, api.namespaced)
        namespaced = bool(resource.namespace) or not re.match("Cluster[A-Z]", resource.kind)
        return Endpoint(resource.group, plural_of(resource.kind), namespaced, is_guess=True)

    def _candidates(self, kind: str) -> Iterator[apis.BuiltinApi | CustomApi]:
        """The cheapest first: the last of them renders the other releases."""
        yield from apis.of_kind(kind)
        yield from (CustomApi(api.api_version, kind, api.plural) for api in versions.apis() if api.kind == kind)
        yield from self._own.get(kind, ())
        yield from _of_plain_crds(self._cluster).get(kind, ())
        yield from _of_rendered_crds(self._cluster).get(kind, ())

    @cached_property
    def _own(self) -> dict[str, list[CustomApi]]:
        return _by_kind(self._release.resources)


@once_a_cluster
def _of_plain_crds(cluster: Cluster) -> dict[str, list[CustomApi]]:
    return _by_kind(cluster.list(_CRD))


@once_a_cluster
def _of_rendered_crds(cluster: Cluster) -> dict[str, list[CustomApi]]:
    return _by_kind(cluster.list(_CRD, scope=Scope.RENDERED))


def _by_kind(resources: Iterable[Resource]) -> dict[str, list[CustomApi]]:
    found: dict[str, list[CustomApi]] = {}
    for api in sorted(custom_apis(resources)):
        found.setdefault(api.kind, []).append(api)
    return found
