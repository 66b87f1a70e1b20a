"""Objects that a release renders while they belong to another, or to none."""

from collections.abc import Iterator

from chartlint.analysis.matching import Identity, manifest_of
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown

NOT_OURS = "exists and cannot be imported into the current release: invalid ownership metadata"
NAME = ("metadata", "name")


def others_with(
    objects: dict[Identity, Resource], release: Release, cluster: Cluster
) -> Iterator[tuple[Release, dict[Identity, Resource]]]:
    """The other releases of the cluster that render some of these objects, each with its own copies."""
    known = [key for key in objects if not is_unknown(key.name) and not is_unknown(key.namespace)]
    if not (known and release.helm_release):
        return
    own = HelmRelease(release.helm_release)
    for other in {id(each): each for key in known for each in _holders(cluster).get(key, ())}.values():
        if not other.helm_release:
            continue
        spec = HelmRelease(other.helm_release)
        is_same = str(spec) == str(own) or (spec.storage_namespace, other.name) == (own.storage_namespace, release.name)
        shared = {key: resource for key, resource in manifest_of(other, cluster).items() if key in objects}
        if shared and not is_same and spec.kube_config == own.kube_config:
            yield other, shared


@once_a_cluster
def _holders(cluster: Cluster) -> dict[Identity, list[Release]]:
    holders: dict[Identity, list[Release]] = {}
    for release in cluster.releases():
        for key in manifest_of(release, cluster):
            holders.setdefault(key, []).append(release)
    return holders


def title(release: Release) -> str:
    return str(HelmRelease(release.helm_release)) if release.helm_release else release.label


def some(objects: dict[Identity, Resource]) -> str:
    first, *rest = objects.values()
    return f"{first} (and {len(rest)} more)" if rest else str(first)
