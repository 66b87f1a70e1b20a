"""The objects that a change takes out of a release that is applied without Helm, and what their deletion destroys."""

from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.analysis.flux.order import unseen_heir
from chartlint.analysis.matching import Identity, identity, manifest_of, title
from chartlint.analysis.resource_policy import loss_with
from chartlint.deployers import applier_in, deployer_of, deployers_in, is_pruned
from chartlint.deployers.interface import Deployer
from chartlint.kube.apis import BUILT_IN_NAMESPACES
from chartlint.kube.objects import paths_matching
from chartlint.kube.workloads import TEMPLATE_KINDS, workloads_in
from chartlint.model.cluster import ANY_KIND, Answer, Cluster, Scope
from chartlint.model.data import as_text, dig, dotted, leaves, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, title_of
from chartlint.model.unknown import is_unknown, unknowns_in

_PVC = "PersistentVolumeClaim"
_CLAIM_KEYS = ("existingClaim", "claimName", "existingClaimName")
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


@dataclass(frozen=True)
class Pruned:
    old: Resource
    conditions: tuple[str, ...]  # for the deletion itself
    heir: Resource | None  # the same object, where another deployer applies it
    heir_deployer: Deployer | None


def pruned_from(release: Release, cluster: Cluster) -> Iterator[Pruned]:
    """The cluster is asked what remains, because a run on a few files has only a part of the release."""
    is_synced = release.rendered and release.declaration and deployer_of(release).syncs_charts
    old = release.previous() if release.is_complete or release.is_removed or is_synced else None
    if not old or deployer_of(old).runs_helm:
        return
    for key, resource in manifest_of(old, cluster).items():
        if key in manifest_of(release, cluster):
            continue
        copies = heirs_of(key, old, cluster)
        owners = (deployer.declaration for deployer in copies.values())
        if any(not owner or title_of(owner) == title(old) for owner in owners) or _may_remain(key, release):
            continue
        if (answer := is_pruned(resource, cluster, old.declaration)) is not Answer.NO:
            conditions: tuple[str, ...] = () if answer is Answer.YES else ("once it is pruned",)
            if not conditions and (by_hand := unless_emptied(release)):
                conditions += (by_hand,)
            if not copies and (sibling := unrendered_beside(old, cluster)):
                conditions += (sibling,)
            if not copies and (unseen := unseen_heir(cluster)):
                conditions += (f"unless {title_of(unseen)} takes it over first",)
            yield Pruned(resource, conditions, *next(iter(copies.items()), (None, None)))


def unless_emptied(release: Release) -> str:
    """The condition of a deletion, if the change leaves no object and the deployer refuses that by itself."""
    is_refused = not (release.resources or deployer_of(release).prunes_everything)
    return "once someone syncs it by hand, since no object is left" if is_refused else ""


def heirs_of(key: Identity, old: Release, cluster: Cluster) -> dict[Resource, Deployer]:
    """The copies of an object that are applied without Helm, each with its deployer."""
    heirs = {copy: applier_in(cluster, copy) for copy in copies_of(key, cluster)}
    if old.declaration and deployer_of(old).syncs_charts:  # this renders every release
        for copy in cluster.list(key.kind, key.name, Scope.RENDERED):
            owner = cluster.release_of(copy)
            if (
                owner
                and not copy.hook_events
                and deployer_of(owner).syncs_charts
                and identity(copy, owner, cluster) == key
            ):
                heirs[copy] = deployer_of(owner)
    return heirs


def unrendered_beside(old: Release, cluster: Cluster) -> str:
    """The condition of a deletion, if the same declaration has a chart whose objects are unknown."""
    others = cluster.releases() if old.declaration and deployer_of(old).syncs_charts else ()
    is_unknown_chart = any(not other.rendered and title(other) == title(old) for other in others)
    return f"unless a chart of {title(old)} that did not render has it" if is_unknown_chart else ""


def copies_of(key: Identity, cluster: Cluster) -> list[Resource]:
    """The plain objects with that identity."""
    namesakes = (other for other in cluster.list(key.kind, key.name) if other.group == key.group)
    return [other for other in namesakes if not key.namespace or other.namespace == key.namespace]


def loss_in(cluster: Cluster, resource: Resource) -> str:
    """As `loss_with`, but for what the cluster's other objects protect."""
    if resource.kind == "Namespace" and resource.name in BUILT_IN_NAMESPACES:
        return ""  # the API server does not delete it
    if resource.kind == _PVC:
        size = as_text(dig(resource.body, "spec", "resources", "requests", "storage"))
        loss = f"its {size} of data" if size else loss_with(resource)
        return "" if _is_retained(resource, cluster.before() or cluster) else loss
    return loss_with(resource)


def user_of(resource: Resource, cluster: Cluster) -> Field | None:
    """A place in the cluster that still needs the PVC, Namespace or CRD."""
    if resource.kind == _PVC:
        return next(_mounts(resource, cluster), None)
    if resource.kind == "Namespace" and resource.name not in BUILT_IN_NAMESPACES:
        inside = (other for other in cluster.list(ANY_KIND) if other.namespace == resource.name)
        installed = (deployer.declaration for deployer in deployers_in(cluster) if resource.name in deployer.targets)
        return next((Field(other) for others in (inside, installed) for other in others if other), None)
    group, kind = text_at(resource.body, "spec", "group"), text_at(resource.body, "spec", "names", "kind")
    of_kind = cluster.list(kind, scope=Scope.ALL) if kind else ()
    return next((Field(other) for other in of_kind if other.group == group), None)


def _may_remain(key: Identity, release: Release) -> bool:
    """A name that only the cluster knows may be that of the old object."""
    same_kind = (resource for resource in release.resources if resource.kind == key.kind)
    return bool(unknowns_in(list(key))) or any(unknowns_in([other.name, other.namespace]) for other in same_kind)


def _is_retained(pvc: Resource, cluster: Cluster) -> bool:
    """Whether its volume outlives it. One that is created by hand does, unless it says otherwise."""
    volume, storage_class = (dig(pvc.body, "spec", key) for key in ("volumeName", "storageClassName"))
    claimed = (pv for pv in cluster.list("PersistentVolume") if dig(pv.body, "spec", "claimRef", "name") == pvc.name)
    if volumes := [*cluster.list("PersistentVolume", as_text(volume)), *claimed]:
        return dig(volumes[0].body, "spec", "persistentVolumeReclaimPolicy") in (None, "Retain")
    if volume or storage_class == "" or is_unknown(storage_class):
        return not is_unknown(storage_class)
    return any(
        other.body.get("reclaimPolicy") == "Retain"
        for other in cluster.list("StorageClass", scope=Scope.GIVEN)
        if other.name == storage_class or (storage_class is None and other.annotations.get(_DEFAULT_CLASS) == "true")
    )


def _mounts(pvc: Resource, cluster: Cluster) -> Iterator[Field]:
    for scope in (Scope.PLAIN, Scope.RENDERED):
        for workload in workloads_in(other for kind in TEMPLATE_KINDS for other in cluster.list(kind, scope=scope)):
            resource = workload.resource
            owner = cluster.release_of(resource) if scope is Scope.RENDERED else None
            pattern = ".".join(map(str, (*workload.template, "spec.volumes.*.persistentVolumeClaim.claimName")))
            if (owner.namespace_of(resource) if owner else resource.namespace) == pvc.namespace:
                paths = paths_matching(resource.body, pattern)
                yield from (Field(resource, path) for path in paths if dig(resource.body, *path) == pvc.name)
    # Of a chart that is not rendered, only the values show it.
    for release in cluster.releases():
        if not release.rendered and release.declaration and release.namespace == pvc.namespace:
            named = (path for path, value in leaves(release.declaration.body) if value == pvc.name)
            yield from (Field(release.declaration, path) for path in named if dotted(path).endswith(_CLAIM_KEYS))
