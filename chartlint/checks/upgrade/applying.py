"""What comes of the way that Helm applies an object over the live one."""

from collections.abc import Iterator

from chartlint.checks.applying import may_upgrade_server_side
from chartlint.checks.change import Change, on_change
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, map_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, Role
from chartlint.model.rule import Problem

_REPLICAS = ("spec", "replicas")
_STRATEGY = ("spec", "strategy")
_SCALED = ("Deployment", "StatefulSet")


@on_change
def recreate(change: Change) -> Iterator[Problem]:
    for key, old, new in change.patched() if may_upgrade_server_side(change.new, change.cluster) else ():
        then = map_at(old.body, *_STRATEGY)
        # The server defaulted a `rollingUpdate` block that no manager owns, so no apply takes it away.
        was_defaulted = then.get("type") in (None, "", "RollingUpdate") and not then.get("rollingUpdate")
        if key[:2] == ("apps", "Deployment") and was_defaulted and text_at(new.body, *_STRATEGY, "type") == "Recreate":
            yield Problem(
                Level.WARNING,
                f"{new} switches to the Recreate strategy, which is refused if Helm 4 installed the release",
                Field(new, (*_STRATEGY, "type")),
                "the live object keeps its default rollingUpdate",
                related=((Field(old, _STRATEGY if then else ("kind",)), "it had the default strategy"),),
                outcome="spec.strategy.rollingUpdate: Forbidden",
                help="first release a `rollingUpdate` block with maxSurge and maxUnavailable, then switch",
            )


def replicas_conflict(release: Release, cluster: Cluster) -> Iterator[Problem]:
    # Flux forces its way through conflicts.
    if release.helm_release or not release.rendered or not may_upgrade_server_side(release, cluster):
        return
    for scaler in release.resources:
        target = dig(scaler.body, "spec", "scaleTargetRef") if scaler.kind == "HorizontalPodAutoscaler" else None
        for each in release.resources if target else ():
            is_target = (each.kind, each.name) == (dig(target, "kind"), dig(target, "name"))
            # An autoscaler leaves a workload at zero alone.
            if is_target and each.role is Role.ORDINARY and dig(each.body, *_REPLICAS) and _can_scale(scaler, each):
                yield Problem(
                    Level.WARNING,
                    f"{each} sets replicas and has an autoscaler, so once that has scaled it, "
                    "an upgrade fails if Helm 4 installed the release",
                    Field(each, _REPLICAS),
                    "Helm and the autoscaler both own this",
                    related=((Field(scaler), "changes the replicas"),),
                    outcome="Apply failed with 1 conflict",
                    help="leave `replicas` out while the autoscaler is on",
                )


@on_change
def replicas_dropped(change: Change) -> Iterator[Problem]:
    for _, old, new in change.patched():
        replicas = dig(old.body, *_REPLICAS)
        is_many = new.kind in _SCALED and new.group == "apps" and isinstance(replicas, int) and replicas > 1
        if is_many and dig(new.body, *_REPLICAS) is None:
            yield Problem(
                Level.WARNING,
                f"{new} no longer sets replicas, so the upgrade scales it from {replicas} to 1",
                Field(new, ("spec",)),
                "replicas falls back to 1",
                related=((Field(old, _REPLICAS), "as it was deployed"),),
                help="deploy it at a quiet time: an autoscaler brings the Pods back only after they have gone",
            )


@on_change
def still_headless(change: Change) -> Iterator[Problem]:
    path = ("spec", "clusterIP")
    for key, old, new in change.patched():
        is_plain = key[:2] == ("", "Service") and text_at(new.body, "spec", "type") in ("", "ClusterIP")
        if is_plain and dig(old.body, *path) == "None" and not dig(new.body, *path):
            yield Problem(
                Level.WARNING,
                f"{new} no longer says clusterIP: None, but the live one stays headless and gets no address",
                Field(new, ("spec",)),
                "only a new install gets an address",
                related=((Field(old, path), "as it was deployed"),),
                help="give the Service a new name, or delete it before the upgrade",
            )


def _can_scale(scaler: Resource, target: Resource) -> bool:
    bounds = (dig(scaler.body, "spec", "minReplicas") or 1, dig(scaler.body, "spec", "maxReplicas"))
    return any(bound != dig(target.body, *_REPLICAS) for bound in bounds)
