"""Which objects reach the API server, how they are applied, and how the server decodes them."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from chartlint.analysis.hooks import events_of
from chartlint.deployers import applier_of, behaviors_of
from chartlint.deployers.interface import agreed
from chartlint.flux.versions import is_flux_group
from chartlint.kube.decoding import Decoded, decode
from chartlint.kube.serving import is_third_party
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, has
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.unknown import has_placeholder, is_unknown

# Several rules read each object.
_DECODED: WeakKeyDictionary[Resource, Decoded] = WeakKeyDictionary()
LABELS, ANNOTATIONS = ("metadata", "labels"), ("metadata", "annotations")


def applied(release: Release, cluster: Cluster) -> Iterator[Resource]:
    """A HelmRelease can switch off the chart's crds/ and its hooks, and a Kustomization can skip an object."""
    for resource in release.resources:
        if resource.role is ResourceClass.CRD:
            is_applied = any(behavior.first_to_send_crds for behavior in behaviors_of(release, cluster))
        else:
            is_applied = resource.role is ResourceClass.ORDINARY or bool(events_of(resource, release))
        if is_applied and not applier_of(resource, release, cluster).skips(resource):
            yield resource


def readings(release: Release, cluster: Cluster) -> Iterator[tuple[Resource, Decoded]]:
    """Each applied object, as the API server decodes it."""
    for resource in applied(release, cluster):
        if not _may_be_for_another_program(resource, release, cluster):
            yield resource, decoded(resource, release, cluster)


def _may_be_for_another_program(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """Backstage, k3d and many other tools have files that look like objects, with metadata of their own."""
    return (
        is_third_party(resource.api_version)
        and not is_flux_group(resource.group)
        and not is_final(resource, release, cluster)
        and cluster.serves(resource.api_version, resource.kind) is not Answer.YES
    )


def is_server_side(resource: Resource, release: Release, cluster: Cluster) -> Answer:
    """Whether a first install uses server-side apply."""
    own = applier_of(resource, release, cluster).is_server_side(resource)
    return own or agreed(behavior.server_side for behavior in behaviors_of(release, cluster))


def is_final(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """Whether it is applied as it is. A loose file may be a patch, or have variables still to fill in."""
    return applier_of(resource, release, cluster).is_final


def decoded(resource: Resource, release: Release, cluster: Cluster) -> Decoded:
    minor, is_open = cluster.target.minor, is_unknown if is_final(resource, release, cluster) else _may_be_filled_in
    known = _DECODED.get(resource)
    if not known or (known.minor, known.is_open) != (minor, is_open):
        body = {key: value for key, value in resource.body.items() if key != "sops" or release.rendered}
        known = _DECODED[resource] = decode(body, minor, is_open)
    return known


def nearest(resource: Resource, path: KeyPath) -> Field:
    """The field or, if it is missing, its nearest parent."""
    is_missing = not has(resource.body, path)
    while path and not has(resource.body, path):
        path = path[:-1]
    return Field(resource, path, is_missing) if path else Field(resource)


def _may_be_filled_in(value: Any) -> bool:
    return isinstance(value, str) and (is_unknown(value) or has_placeholder(value))
