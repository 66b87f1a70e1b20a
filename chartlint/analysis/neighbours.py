"""What the releases of a cluster render, indexed once, so that a run's time grows with their number and no faster."""

from collections import defaultdict
from collections.abc import Sequence

from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.release import Release
from chartlint.model.resource import Resource

Rendered = tuple[Release, Resource]


def rendered_of_kind(cluster: Cluster, kind: str) -> Sequence[Rendered]:
    return _index(cluster).get(("kind", kind), ())


def rendered_named(cluster: Cluster, name: str) -> Sequence[Rendered]:
    return _index(cluster).get(("name", name), ())


@once_a_cluster
def _index(cluster: Cluster) -> dict[tuple[str, str], list[Rendered]]:
    index = defaultdict(list)
    for release in cluster.releases():
        for resource in release.resources:
            index["kind", resource.kind].append((release, resource))
            index["name", resource.name].append((release, resource))
    return index
