"""What the program that deploys a release does with it. Each deployer is one file, and `deployer_of` chooses it."""

from collections.abc import Callable
from functools import lru_cache
from weakref import WeakKeyDictionary

from chartlint.deployers.argocd import ArgoCd
from chartlint.deployers.flux_helmrelease import FluxHelmRelease
from chartlint.deployers.flux_kustomization import FluxKustomization
from chartlint.deployers.flux_v1 import FluxV1
from chartlint.deployers.helm_cli import HelmCli
from chartlint.deployers.helmfile import Helmfile
from chartlint.deployers.interface import Behavior, DeclaredDeployer, Deployer, Flags, agreed
from chartlint.deployers.k3s import K3s
from chartlint.deployers.kubectl import Kubectl
from chartlint.deployers.kustomize_helm import KustomizeHelm
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.memo import once_a_release
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, title_of

# The first class that accepts an object deploys the release that the object declares.
_DECLARED: tuple[type[DeclaredDeployer], ...] = (
    FluxV1,
    FluxHelmRelease,
    FluxKustomization,
    ArgoCd,
    Helmfile,
    K3s,
    KustomizeHelm,
)
# The tools that a user can name for a chart that nothing declares. Each gets the release's namespace.
NAMED: dict[str, Callable[[str], Deployer]] = {
    "helm": HelmCli,
    "flux": FluxHelmRelease.with_defaults,
    "argocd": ArgoCd.with_defaults,
}


@once_a_release
def deployer_of(release: Release) -> Deployer:
    """In a set of plain manifests, each object may have its own deployer. Use `applier_of` for those."""
    if release.declaration and (deployer := declared_by(release.declaration)):
        return deployer
    if release.deployer:
        return NAMED[release.deployer](release.namespace)
    return HelmCli(release.namespace) if release.name or release.rendered else Kubectl()


def applier_of(resource: Resource, release: Release, cluster: Cluster) -> Deployer:
    """The deployer of one of the release's objects."""
    return deployer_of(release) if release.rendered else applier_in(cluster, resource)


def applier_in(cluster: Cluster, resource: Resource) -> Deployer:
    """The deployer of one of the cluster's plain objects."""
    declaration = cluster.declaration_of(resource)
    return (declaration and declared_by(declaration)) or Kubectl()


def deployers_in(cluster: Cluster) -> list[Deployer]:
    """One for each declaration that can install a chart in the cluster. This renders none of them."""
    kinds = dict.fromkeys(deployer.kind for deployer in _DECLARED if deployer.runs_helm)
    declarations = [resource for kind in kinds for resource in cluster.list(kind)]
    declarations += (resource for resource in cluster.declarations() if resource.kind not in kinds)
    return [deployer for deployer in map(declared_by, declarations) if deployer and deployer.installs_charts]


def is_pruned(resource: Resource, cluster: Cluster, declaration: Resource | None = None) -> Answer:
    """Whether an object of the base revision is deleted when it is no longer applied.

    It is a plain object, or one that the `declaration` has applied without Helm.
    """
    return _is_pruned(resource, declaration or (cluster.before() or cluster).declaration_of(resource), cluster, set())


def is_uninstalled(old: Release, cluster: Cluster) -> Answer:
    """For a Helm release of the base revision that the change removes."""
    declaration = old.declaration
    return deployer_of(old).uninstalls(
        cluster, lambda: is_pruned(declaration, cluster) if declaration else Answer.UNKNOWN
    )


def _is_pruned(resource: Resource, then: Resource | None, cluster: Cluster, seen: set[Resource]) -> Answer:
    if not then or then in seen or not (deployer := declared_by(then)):
        return Kubectl().prunes(resource, None, lambda: Answer.UNKNOWN)
    candidates = (*cluster.list(then.kind, then.name), *cluster.declarations())
    now = next((other for other in candidates if title_of(other) == title_of(then)), None)
    parent = (cluster.before() or cluster).declaration_of(then)
    return deployer.prunes(resource, now, lambda: _is_pruned(then, parent, cluster, seen | {then}))


def behaviors_of(release: Release, cluster: Cluster, flags: Flags | None = None) -> list[Behavior]:
    """One, or one for each major Helm version if the version is unknown. Loose manifests have none."""
    known, flags = _behaviors(release).setdefault(cluster, {}), flags or Flags()
    if flags not in known:
        known[flags] = deployer_of(release).behaviors(cluster, flags)
    return known[flags]


def creates_crds(release: Release, cluster: Cluster, operation: Operation) -> Answer:
    """Whether the operation creates the CRDs in `crds/` that the cluster lacks."""
    return agreed(behavior.creates_crds.get(operation, False) for behavior in behaviors_of(release, cluster))


def upgrades_crds(release: Release, cluster: Cluster) -> Answer:
    return agreed(behavior.upgrades_crds for behavior in behaviors_of(release, cluster))


def takes_ownership(release: Release, cluster: Cluster, operation: Operation) -> Answer:
    if deployer_of(release).syncs_charts:  # only Helm checks the owner of an object
        return Answer.YES
    return agreed(behavior.takes_ownership.get(operation, False) for behavior in behaviors_of(release, cluster))


def may_upgrade_server_side(release: Release, cluster: Cluster) -> bool:
    return any(behavior.may_upgrade_server_side for behavior in behaviors_of(release, cluster))


@lru_cache(maxsize=64)  # every rule asks this of every object
def declared_by(resource: Resource) -> Deployer | None:
    return next((deployer(resource) for deployer in _DECLARED if deployer.accepts(resource)), None)


@once_a_release
def _behaviors(_release: Release) -> WeakKeyDictionary[Cluster, dict[Flags, list[Behavior]]]:
    return WeakKeyDictionary()
