"""A workload sets `replicas` and has an autoscaler, so an upgrade has a conflict, or resets the replicas."""

from collections.abc import Iterator

from chartlint.deployers import deployer_of, may_upgrade_server_side
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, rule

_REPLICAS = ("spec", "replicas")


@rule("upgrade/replicas-conflict")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    deployer = deployer_of(release)
    may_conflict = release.rendered and not deployer.forces_conflicts and may_upgrade_server_side(release, cluster)
    if not (may_conflict or deployer.syncs_charts):
        return
    result = "an upgrade fails if Helm 4 installed the release" if may_conflict else "each sync resets the replicas"
    advice = "leave out `replicas` while the autoscaler is enabled" + (
        "" if may_conflict else f", or {deployer.ignore_advice}"
    )
    for scaler in release.resources:
        if scaler.kind != "HorizontalPodAutoscaler":
            continue
        target = dig(scaler.body, "spec", "scaleTargetRef")
        for resource in release.resources:
            is_target = (resource.kind, resource.name) == (dig(target, "kind"), dig(target, "name"))
            is_applied = resource.role is ResourceClass.ORDINARY and deployer.updates(resource)
            if is_target and is_applied and _can_scale(scaler, resource) and not deployer.may_ignore_fields(resource):
                yield Problem(
                    Level.WARNING,
                    f"{resource} sets replicas and has an autoscaler, so after the autoscaler has scaled it, {result}",
                    Field(resource, _REPLICAS),
                    f"{deployer.program} and the autoscaler both own this",
                    related=((Field(scaler), "changes the replicas"),),
                    outcome="Apply failed with 1 conflict" if may_conflict else "",
                    help=advice,
                )


def _can_scale(scaler: Resource, target: Resource) -> bool:
    """An autoscaler does not scale a workload that has zero replicas."""
    replicas = dig(target.body, *_REPLICAS)
    bounds = (dig(scaler.body, "spec", "minReplicas") or 1, dig(scaler.body, "spec", "maxReplicas"))
    return bool(replicas) and any(bound != replicas for bound in bounds)
