"""What each Flux release contains. A minor is an int: 8 for 2.8. An unknown newer one counts as the newest known."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from chartlint.kube.objects import split_image
from chartlint.model.catalog import read_facts
from chartlint.model.resource import group_of
from chartlint.model.semver import Version, parse_version


@dataclass(frozen=True)
class FluxApi:
    """One version of a kind. All of Flux's kinds are namespaced."""

    api_version: str
    kind: str
    plural: str
    introduced: int
    removed: int | None  # the first minor without it
    stored: tuple[int, ...]  # the minors that write the kind to etcd in this version

    def is_served(self, minor: int) -> bool:
        return self.introduced <= minor and (self.removed is None or minor < self.removed)


def newest_minor() -> int:
    return len(_facts()["releases"]) - 1


@cache
def apis() -> tuple[FluxApi, ...]:
    """The APIs of every minor. The versions of a kind go from old to new."""
    return tuple(FluxApi(**row | {"stored": tuple(row["stored"])}) for row in _facts()["apis"])


@cache
def is_flux_group(group: str) -> bool:
    """Flux 2's own groups: not those of Flux v1, of the Flux Operator or of other add-ons."""
    return any(group_of(api.api_version) == group for api in apis())


@cache
def served(minor: int) -> frozenset[tuple[str, str]]:
    """Each apiVersion and kind, with the optional controllers installed."""
    return frozenset((api.api_version, api.kind) for api in apis() if api.is_served(minor))


def find(api_version: str, kind: str) -> FluxApi | None:
    return next((api for api in apis() if (api.api_version, api.kind) == (api_version, kind)), None)


def stored(kind: str, minor: int) -> FluxApi | None:
    """The version in which that Flux stores the kind, which is also the newest that it serves."""
    return next((api for api in apis() if api.kind == kind and min(minor, newest_minor()) in api.stored), None)


@cache
def helm_inside(flux: Version) -> Version:
    """The Helm library in helm-controller. Flux's own fork counts as the release that it patches."""
    pairs = [(_parse(since), _parse(helm)) for row in _facts()["releases"] for since, helm in row["helm"].items()]
    helm = next((helm for since, helm in reversed(pairs) if since.numbers <= flux.numbers), pairs[0][1])
    return Version(*helm.numbers)


def kubernetes_range(minor: int) -> tuple[int, int]:
    """The oldest Kubernetes minor that `flux check` accepts, and the newest that this Flux was tested on."""
    row = _facts()["releases"][min(minor, newest_minor())]
    return row["kubernetes_minimum"], row["kubernetes_tested"]


def controller_version(name: str, minor: int) -> Version | None:
    """The controller's version in the first release of that minor."""
    tag = _facts()["releases"][minor]["controllers"].get(name) if minor <= newest_minor() else None
    return _parse(tag) if tag else None


def controller_in(image: str) -> tuple[str, Version] | None:
    """The name and version of the Flux controller in an image, whichever registry mirrors it."""
    repository, name, tag = split_image(image)
    version = parse_version(tag) if "flux" in repository and controller_version(name, newest_minor()) else None
    return (name, version) if version else None


def flux_of_controller(image: str) -> Version | None:
    """The first release of the Flux minor that a controller's image belongs to."""
    if controller := controller_in(image):
        name, version = controller
        for minor in range(newest_minor() + 1):
            if (own := controller_version(name, minor)) and own.numbers[:2] == version.numbers[:2]:
                return Version(2, minor)
    return None


def flux_of_chart(version: Version) -> Version | None:
    """The first release of the Flux minor in a version of the community chart `flux2`: chart 2.13 holds Flux 2.3."""
    charts = [(_parse(chart), _parse(flux)) for chart, flux in _facts()["charts"].items()]
    if version.numbers[:2] > charts[-1][0].numbers[:2]:
        return None
    return next((flux for chart, flux in reversed(charts) if chart.numbers <= version.numbers), None)


@cache
def _facts() -> Any:
    return read_facts("flux-versions.json")


def _parse(text: str) -> Version:
    return parse_version(text) or Version(0)
