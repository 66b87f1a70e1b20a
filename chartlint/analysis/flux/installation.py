"""Which version of Flux a cluster runs, and which APIs that adds to those of Kubernetes."""

from collections.abc import Iterable
from dataclasses import dataclass

from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.kube.apis import BuiltinApi
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, group_of
from chartlint.model.semver import Version, parse_version

_VERSION_LABEL = ("metadata", "labels", "app.kubernetes.io/version")
CRD = "CustomResourceDefinition"


@dataclass(frozen=True)
class FluxInstallation:
    minor: int
    at: Field
    kinds: frozenset[str]  # of its CRDs, if it holds any


def installation_in(resources: Iterable[Resource]) -> FluxInstallation | None:
    """`flux install` and the chart flux2 label all that they make with Flux's version."""
    labelled = [
        other for other in resources if dig(other.body, *_VERSION_LABEL[:2], "app.kubernetes.io/part-of") == "flux"
    ]
    crds = [
        other
        for other in labelled
        if other.kind == CRD and versions.is_flux_group(text_at(other.body, "spec", "group"))
    ]
    # A Namespace that a chart's or the Flux Operator's CRDs go to may keep the label of an old bootstrap.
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


def is_removed(api: BuiltinApi | versions.FluxApi, cluster: Cluster) -> bool:
    version = flux_of(cluster) if isinstance(api, versions.FluxApi) else cluster.target.kubernetes
    return bool(version and api.removed and api.removed <= version.minor)


def successor_of(api_version: str, kind: str, cluster: Cluster) -> BuiltinApi | versions.FluxApi | None:
    flux = flux_of(cluster)
    of_flux = versions.stored(kind, flux.minor if flux else versions.newest_minor())
    return of_flux or apis.replacement(api_version, kind, cluster.target.minor)


def server_of(api_version: str, cluster: Cluster) -> str:
    """Names the program whose version decides whether the API is served."""
    if not versions.is_flux_group(group_of(api_version)):
        return str(cluster.target)
    flux = flux_of(cluster)
    return f"Flux 2.{flux.minor}" if flux else "Flux"
