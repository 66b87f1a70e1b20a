"""Which of a release's objects reach the API server. It cannot refuse the others."""

from collections.abc import Iterator

from chartlint.analysis.applying import decoded, is_final
from chartlint.analysis.hooks import events_of
from chartlint.deployers import behaviors_of
from chartlint.flux.versions import is_flux_group
from chartlint.kube.decoding import Decoded
from chartlint.kube.serving import is_third_party
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass


def applied(release: Release, cluster: Cluster) -> Iterator[Resource]:
    """A HelmRelease can switch off the chart's crds/ and its hooks."""
    for resource in release.resources:
        if resource.role is ResourceClass.CRD:
            is_applied = any(behavior.first_to_send_crds for behavior in behaviors_of(release, cluster))
        else:
            is_applied = resource.role is ResourceClass.ORDINARY or bool(events_of(resource, release))
        if is_applied:
            yield resource


def readings(release: Release, cluster: Cluster) -> Iterator[tuple[Resource, Decoded]]:
    """Each applied object, with what the server reads in it."""
    for resource in applied(release, cluster):
        if not _may_be_for_another_program(resource, release, cluster):
            yield resource, decoded(resource, release, cluster)


def _may_be_for_another_program(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """Backstage, k3d and many more keep files in the shape of an object, with metadata of their own."""
    return (
        is_third_party(resource.api_version)
        and not is_flux_group(resource.group)
        and not is_final(resource, release, cluster)
        and cluster.serves(resource.api_version, resource.kind) is not Answer.YES
    )
