"""How an object reaches the API server, and what the server reads in it."""

from typing import Any
from weakref import WeakKeyDictionary

from chartlint.deployers import behaviors_of, deployer_of
from chartlint.deployers.flux_helmrelease import FluxHelmRelease
from chartlint.deployers.interface import agreed
from chartlint.kube.decoding import Decoded, decode
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, has, map_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import has_placeholder, is_unknown

_SHARING_MARKS = ("kustomize.toolkit.fluxcd.io/ssa", "kustomize.toolkit.fluxcd.io/prune")
# Several rules read each object.
_DECODED: WeakKeyDictionary[Resource, Decoded] = WeakKeyDictionary()


def is_server_side(resource: Resource, release: Release, cluster: Cluster) -> Answer:
    """Whether a first install uses server-side apply. Flux always does for plain objects."""
    if not release.rendered:
        return Answer.YES if is_final(resource, release, cluster) else Answer.UNKNOWN
    return agreed(behavior.server_side for behavior in behaviors_of(release, cluster))


def is_through_kustomize(release: Release) -> bool:
    return release.rendered and deployer_of(release).uses_kustomize


def is_plain(release: Release) -> bool:
    """Whether it is a set of plain objects, and no Helm release."""
    return not (release.name or release.rendered or release.helm_release)


def is_by_flux(release: Release) -> bool:
    """Flux v1 does not count."""
    return isinstance(deployer_of(release), FluxHelmRelease)


def is_final(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """Whether it is applied as it is. A loose file may be a patch, or have variables still to fill in."""
    return release.rendered or cluster.kustomization_of(resource) is not None


def may_be_partial(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """With these marks, Flux is often made to apply a few fields over an object that something else has made."""
    marks = resource.annotations | map_at(resource.body, "metadata", "labels")
    return not is_final(resource, release, cluster) or (not release.rendered and any(map(marks.get, _SHARING_MARKS)))


def decoded(resource: Resource, release: Release, cluster: Cluster) -> Decoded:
    minor, is_open = cluster.target.minor, is_unknown if is_final(resource, release, cluster) else _may_be_filled_in
    known = _DECODED.get(resource)
    if not known or (known.minor, known.is_open) != (minor, is_open):
        body = {key: value for key, value in resource.body.items() if key != "sops" or release.rendered}
        known = _DECODED[resource] = decode(body, minor, is_open)
    return known


def nearest(resource: Resource, path: KeyPath) -> Field:
    """The field or, if it is missing, what should hold it."""
    while path and not has(resource.body, path):
        path = path[:-1]
    return Field(resource, path) if path else Field(resource)


def _may_be_filled_in(value: Any) -> bool:
    return isinstance(value, str) and (is_unknown(value) or has_placeholder(value))
