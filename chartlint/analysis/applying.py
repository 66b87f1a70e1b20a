"""How an object reaches the API server, and what the server reads in it."""

from typing import Any
from weakref import WeakKeyDictionary

from chartlint.flux.controllers import feature_gate
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import is_helm_release
from chartlint.kube.decoding import Decoded, decode
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, has, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import has_placeholder, is_unknown

_SHARING_MARKS = ("kustomize.toolkit.fluxcd.io/ssa", "kustomize.toolkit.fluxcd.io/prune")
# Several rules read each object.
_DECODED: WeakKeyDictionary[Resource, Decoded] = WeakKeyDictionary()


def is_server_side(resource: Resource, release: Release, cluster: Cluster) -> Answer:
    """Whether a first install uses server-side apply. Flux always does for plain objects."""
    helm = cluster.target.helm
    if not release.rendered:
        return Answer.YES if is_final(resource, release, cluster) else Answer.UNKNOWN
    if helm is None:
        return Answer.UNKNOWN
    if helm.major < 4:
        return Answer.NO
    return Answer.YES if not release.helm_release or installs_server_side(release.helm_release, cluster) else Answer.NO


def may_upgrade_server_side(release: Release, cluster: Cluster) -> bool:
    """A release keeps the method that installed it, so the files can only rule it out."""
    if release.helm_release:
        spec = HelmRelease(release.helm_release)
        method = text_at(spec.spec, "upgrade", "serverSideApply")
        never_was = method != "enabled" and dig(spec.spec, "install", "serverSideApply") is False
        if spec.is_legacy or method == "disabled" or never_was:
            return False
    return not cluster.target.helm or cluster.target.helm.major >= 4


def is_forced(release: Release) -> bool:
    """Whether Flux has Helm replace objects instead of patching them."""
    spec = release.helm_release and release.helm_release.body.get("spec")
    return dig(spec, "upgrade", "force") is True or dig(spec, "forceUpgrade") is True


def installs_server_side(helm_release: Resource, cluster: Cluster) -> bool:
    """Under a Flux that has Helm 4."""
    chosen = dig(helm_release.body, "spec", "install", "serverSideApply")
    return chosen if isinstance(chosen, bool) else not keeps_helm_3_defaults(cluster)


def keeps_helm_3_defaults(cluster: Cluster) -> bool:
    return feature_gate("HelmRelease", "UseHelm3Defaults", cluster) is True


def is_through_kustomize(release: Release) -> bool:
    """helm-controller adds its labels with kustomize's libraries, even with no post-renderer."""
    return release.rendered and release.helm_release is not None and is_helm_release(release.helm_release)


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
