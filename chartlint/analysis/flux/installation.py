"""Which version of Flux a cluster runs, and which APIs that adds to those of Kubernetes."""

from collections.abc import Iterable
from dataclasses import dataclass

from chartlint.analysis.crds.definitions import CRD
from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.kube.apis import BuiltinApi
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dig, text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, group_of
from chartlint.model.semver import Version, parse_version

_PART_OF_LABEL = ("metadata", "labels", "app.kubernetes.io/part-of")
_VERSION_LABEL = ("metadata", "labels", "app.kubernetes.io/version")

Api = BuiltinApi | versions.FluxApi


@dataclass(frozen=True)
class FluxInstallation:
    minor: int
    at: Field
    kinds: frozenset[str]  # of its CRDs, if it holds any


def installation_in(resources: Iterable[Resource]) -> FluxInstallation | None:
    """`flux install` and the chart flux2 label all their objects with Flux's version."""
    labelled = [resource for resource in resources if dig(resource.body, *_PART_OF_LABEL) == "flux"]
    crds = [crd for crd in labelled if crd.kind == CRD and versions.is_flux_group(text_at(crd.body, "spec", "group"))]
    # CRDs come first: after a move to the chart or the Flux Operator, the Namespace may keep its old label.
    for resource in crds or [other for other in labelled if other.kind == "Namespace"]:
        version = parse_version(text_at(resource.body, *_VERSION_LABEL))
        if version and version.major == 2 and not version.prerelease:
            kinds = frozenset(text_at(crd.body, "spec", "names", "kind") for crd in crds)
            return FluxInstallation(version.minor, Field(resource, _VERSION_LABEL), kinds)
    return None


def flux_of(cluster: Cluster) -> Version | None:
    """The tables start at 2.0, so a 0.x release counts as unknown."""
    flux = cluster.target.flux
    return flux if flux and flux.major == 2 else None


def is_removed(api: Api, cluster: Cluster) -> bool:
    """Whether the cluster's Kubernetes or Flux has removed the API, and nothing else serves it."""
    version = flux_of(cluster) if isinstance(api, versions.FluxApi) else cluster.target.kubernetes
    is_past = bool(version and api.removed and api.removed <= version.minor)
    return is_past and cluster.serves(api.api_version, api.kind) is Answer.NO


def successor_of(api_version: str, kind: str, cluster: Cluster) -> Api | None:
    flux = flux_of(cluster)
    of_flux = versions.stored(kind, flux.minor if flux else versions.newest_minor())
    return of_flux or apis.replacement(api_version, kind, cluster.target.minor)


def server_of(api_version: str, cluster: Cluster) -> str:
    """Names the program whose version decides whether the API is served."""
    if not versions.is_flux_group(group_of(api_version)):
        return str(cluster.target)
    flux = flux_of(cluster)
    return f"Flux 2.{flux.minor}" if flux else "Flux"
