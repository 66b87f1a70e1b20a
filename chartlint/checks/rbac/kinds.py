"""From the kind of an object to the resource that requests name."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from chartlint.checks.neighbours import rendered_of_kind
from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.kube.crds import CustomApi, custom_apis, plural_of
from chartlint.model.cluster import Cluster, once_a_cluster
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
        namespaced = bool(resource.namespace) or not resource.kind.startswith("Cluster")
        return Endpoint(resource.group, plural_of(resource.kind), namespaced, is_guess=True)

    def _candidates(self, kind: str) -> Iterator[apis.BuiltinApi | CustomApi]:
        """The cheapest first: the last of them renders the other releases."""
        yield from apis.of_kind(kind)
        yield from (CustomApi(api.api_version, api.kind, api.plural) for api in versions.apis())
        yield from self._own
        yield from _of_plain_crds(self._cluster)
        yield from _of_rendered_crds(self._cluster)

    @cached_property
    def _own(self) -> list[CustomApi]:
        return sorted(custom_apis(self._release.resources))


@once_a_cluster
def _of_plain_crds(cluster: Cluster) -> list[CustomApi]:
    return sorted(custom_apis(cluster.objects(_CRD)))


@once_a_cluster
def _of_rendered_crds(cluster: Cluster) -> list[CustomApi]:
    return sorted(custom_apis(each for _, each in rendered_of_kind(cluster, _CRD)))
