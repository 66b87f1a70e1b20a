"""The target Kubernetes is outside the range that this Flux supports."""

from collections.abc import Iterator

from chartlint.analysis.flux.installation import flux_of, installation_in
from chartlint.flux import versions
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, rule


@rule("skew/flux-kubernetes", modes=FILES_AND_CLUSTER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    flux, target, installation = flux_of(cluster), cluster.target, installation_in(release.resources)
    minor = flux.minor if flux else installation.minor if installation else None
    instances = (resource for resource in release.resources if resource.kind == "FluxInstance")
    instance_versions = (Field(instance, ("spec", "distribution", "version")) for instance in instances)
    at = installation.at if installation else next(instance_versions, None)
    if not at or minor is None or minor > versions.newest_minor() or target.assumed:
        return
    ranges = list(map(versions.kubernetes_range, range(versions.newest_minor() + 1)))
    supporting = [flux_minor for flux_minor, (oldest, newest) in enumerate(ranges) if oldest <= target.minor <= newest]
    remedy = f"Flux 2.{supporting[-1]} is the newest that supports {target}" if supporting else ""
    oldest, newest = ranges[minor]
    if target.minor < oldest:
        message = f"Flux 2.{minor} needs Kubernetes 1.{oldest} or later, so `flux check` fails on {target}"
        yield Problem(Level.NOTE, message, at, help=remedy)
    elif target.minor > newest:
        message = f"Flux 2.{minor} was tested up to Kubernetes 1.{newest}, not on {target}"
        yield Problem(Level.NOTE, message, at, help=remedy)
