"""A workload sets `replicas` and has an autoscaler, so an upgrade under server-side apply meets a conflict."""

from collections.abc import Iterator

from chartlint.analysis.patching import REPLICAS
from chartlint.deployers import may_upgrade_server_side
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, rule


@rule("upgrade/replicas-conflict")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    # Flux forces its way through conflicts.
    if release.helm_release or not release.rendered or not may_upgrade_server_side(release, cluster):
        return
    for scaler in release.resources:
        target = dig(scaler.body, "spec", "scaleTargetRef") if scaler.kind == "HorizontalPodAutoscaler" else None
        for resource in release.resources if target else ():
            is_target = (resource.kind, resource.name) == (dig(target, "kind"), dig(target, "name"))
            # An autoscaler leaves a workload at zero alone.
            if (
                is_target
                and resource.role is ResourceClass.ORDINARY
                and dig(resource.body, *REPLICAS)
                and _can_scale(scaler, resource)
            ):
                yield Problem(
                    Level.WARNING,
                    f"{resource} sets replicas and has an autoscaler, so once that has scaled it, "
                    "an upgrade fails if Helm 4 installed the release",
                    Field(resource, REPLICAS),
                    "Helm and the autoscaler both own this",
                    related=((Field(scaler), "changes the replicas"),),
                    outcome="Apply failed with 1 conflict",
                    help="leave `replicas` out while the autoscaler is on",
                )


def _can_scale(scaler: Resource, target: Resource) -> bool:
    bounds = (dig(scaler.body, "spec", "minReplicas") or 1, dig(scaler.body, "spec", "maxReplicas"))
    return any(bound != dig(target.body, *REPLICAS) for bound in bounds)
