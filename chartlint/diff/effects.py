"""What the deployer does with an object that is added, changed or removed, and why."""

from chartlint.analysis.change import Change
from chartlint.analysis.matching import identity, title
from chartlint.analysis.pruning import heirs_of
from chartlint.analysis.resource_policy import loss_with, survives_uninstall
from chartlint.deployers import creates_crds, deployer_of, is_pruned, is_uninstalled, upgrades_crds
from chartlint.deployers.interface import Deployer, Retarget
from chartlint.kube import apis, immutable
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dotted
from chartlint.model.diff import Effect
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass, title_of

Outcome = tuple[Effect, str]
APPLIED: Outcome = (Effect.APPLIED, "")
_BY_POLICY: Outcome = (Effect.KEPT, "helm.sh/resource-policy")
_IN_CRDS: Outcome = (Effect.KEPT, "Helm never deletes what is in crds/")


def of_upgrade(old: Resource | None, new: Resource | None, change: Change, retarget: Retarget | None) -> Outcome:
    resource = new or old
    assert resource
    if resource.role is ResourceClass.HOOK:
        return Effect.HOOK, ""
    if resource.role is ResourceClass.CRD:
        if not new:
            return _IN_CRDS
        release, cluster = change.new, change.cluster
        first = Operation.INSTALL if retarget else Operation.UPGRADE
        is_applied = upgrades_crds(release, cluster) if old else creates_crds(release, cluster, first)
        return (Effect.NOT_APPLIED, "an upgrade skips crds/") if is_applied is Answer.NO else APPLIED
    if retarget and old:
        if not retarget.uninstalls_first:
            return APPLIED if new else (Effect.KEPT, "the old release keeps running")
        if survives_uninstall(old):
            return APPLIED if new else _BY_POLICY
        return _destroys(Effect.RECREATED if new else Effect.DELETED, old)
    if old and new:
        return of_update(old, new, deployer_of(change.new), change.cluster)
    if old:
        return _of_dropped(old, change)
    return APPLIED


def _of_dropped(old: Resource, change: Change) -> Outcome:
    deployer, cluster = deployer_of(change.new), change.cluster
    if deployer.runs_helm:
        return _BY_POLICY if deployer.keeps(old) else _destroys(Effect.DELETED, old)
    if change.old.declaration:
        return _of_synced(old, change.old, cluster)
    if deployer.keeps(old):
        return Effect.KEPT, "not pruned"
    return Effect.MAY_BE_DELETED, deployer.pruning_condition(old)


def _of_synced(old: Resource, release: Release, cluster: Cluster) -> Outcome:
    """For an object of a chart that is applied without Helm, and that the chart no longer has."""
    heirs = heirs_of(identity(old, release, cluster), release, cluster).values()
    owners = {title_of(heir.declaration) for heir in heirs if heir.declaration}
    if title(release) in owners:
        return Effect.KEPT, "another of its sources has it"
    if owners and not (loss_with(old) and is_pruned(old, cluster, release.declaration) is not Answer.NO):
        return Effect.KEPT, f"{min(owners)} takes it over"
    if owners:
        return Effect.MAY_BE_DELETED, f"with {loss_with(old)}, if it is pruned before {min(owners)} has it"
    return of_pruning(old, cluster, release.declaration)


def of_install(new: Resource) -> Outcome:
    return (Effect.HOOK, "") if new.role is ResourceClass.HOOK else APPLIED


def of_uninstall(old: Resource, release: Release, cluster: Cluster | None) -> Outcome:
    """`cluster` is None if the change removes the whole cluster."""
    if old.role is not ResourceClass.ORDINARY:
        return (Effect.HOOK, "") if old.role is ResourceClass.HOOK else _IN_CRDS
    if deployer_of(release).syncs_charts and release.declaration and cluster:
        return _of_synced(old, release, cluster)
    if survives_uninstall(old):
        return _BY_POLICY
    if not (release.declaration and cluster):
        return Effect.MAY_BE_DELETED, "if the release is uninstalled"
    answer = is_uninstalled(release, cluster)
    if answer is Answer.NO:
        return Effect.KEPT, "the release is suspended" if deployer_of(release).is_suspended else "not uninstalled"
    return _destroys(Effect.DELETED, old) if answer is Answer.YES else (Effect.MAY_BE_DELETED, "if it is pruned")


def of_update(old: Resource, new: Resource, deployer: Deployer, cluster: Cluster) -> Outcome:
    if new.role is ResourceClass.HOOK:
        return Effect.HOOK, ""
    if old.body == new.body:
        return APPLIED
    if not deployer.updates(new):
        return Effect.NOT_APPLIED, f"{deployer.name} is set to ignore it, or some of its fields"
    rejections = immutable.rejections(old, new, cluster.target.minor) if apis.is_builtin_group(new.group) else ()
    if not (rejection := next((rejection for rejection in rejections if not rejection.unless), None)):
        return APPLIED
    if deployer.recreates(new):
        return _destroys(Effect.RECREATED, old)
    return Effect.REJECTED, f"{dotted(rejection.field)} cannot change"


def of_pruning(old: Resource, cluster: Cluster | None, declaration: Resource | None = None) -> Outcome:
    """For an object that was applied without Helm, and that nothing applies any more."""
    if old.role is ResourceClass.HOOK:
        return Effect.HOOK, ""
    answer = is_pruned(old, cluster, declaration) if cluster else Answer.UNKNOWN
    if answer is Answer.UNKNOWN:
        return Effect.MAY_BE_DELETED, "if it is pruned"
    return _destroys(Effect.DELETED, old) if answer is Answer.YES else (Effect.KEPT, "not pruned")


def of_move(old: Resource, previous_owner: str, cluster: Cluster) -> Outcome:
    """The two owners reconcile in any order. That matters only if applying again does not restore it."""
    if (loss := loss_with(old)) and is_pruned(old, cluster) is not Answer.NO:
        return Effect.MAY_BE_DELETED, f"with {loss}, if {previous_owner} prunes it before it has moved"
    return Effect.MOVED, f"from {previous_owner}"


def _destroys(effect: Effect, old: Resource) -> Outcome:
    return effect, f"with {loss}" if (loss := loss_with(old)) else ""
