"""The objects that a cluster is known to have, beyond those in the files."""

from chartlint.analysis.matching import identity, with_identity
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import text_at
from chartlint.model.memo import once_a_release
from chartlint.model.release import Release
from chartlint.model.resource import Resource


def is_owned_by(resource: Resource, release: Release) -> bool:
    """Whether it has the label and the annotations with which Helm adopts an object."""
    manager = text_at(resource.body, "metadata", "labels", "app.kubernetes.io/managed-by")
    return manager == "Helm" and resource.owning_release == (release.namespace, release.name)


def existing_beside(release: Release, kind: str, cluster: Cluster, name: str | None = None) -> list[Resource]:
    """Leaves out the objects that the release replaces or removes."""
    names = _names_in(release)
    return [
        resource
        for resource in cluster.list(kind, name, Scope.EXISTING)
        if resource.owning_release != (release.namespace, release.name)
        if resource.name not in names or not with_identity(identity(resource, release, cluster), release, cluster)
    ]


@once_a_release
def _names_in(release: Release) -> set[str]:
    return {resource.name for resource in release.resources}
