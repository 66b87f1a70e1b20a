"""Flux's own manifests: controllers that disagree with them, and upgrades that the cluster refuses."""

from collections.abc import Iterable
from dataclasses import dataclass

from chartlint.flux import versions
from chartlint.model.data import dig, text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.semver import parse_version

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
