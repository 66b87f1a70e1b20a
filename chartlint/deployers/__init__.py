"""What the program that deploys a release does with it. Each deployer is one file, and `deployer_of` chooses it."""

from weakref import WeakKeyDictionary

from chartlint.deployers.flux_helmrelease import FluxHelmRelease
from chartlint.deployers.flux_v1 import FluxV1
from chartlint.deployers.helm_cli import HelmCli
from chartlint.deployers.interface import Behavior, Deployer, Flags, agreed
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.memo import once_a_release
from chartlint.model.release import Operation, Release


@once_a_release
def deployer_of(release: Release) -> Deployer:
    if not release.helm_release:
        return HelmCli(release.namespace)
    helm_release = HelmRelease(release.helm_release)
    return FluxV1(helm_release) if helm_release.is_legacy else FluxHelmRelease(helm_release)


def behaviors_of(release: Release, cluster: Cluster, flags: Flags | None = None) -> list[Behavior]:
    """One, or one for each major version of Helm if nothing tells which of them deploys."""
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
    return agreed(behavior.takes_ownership.get(operation, False) for behavior in behaviors_of(release, cluster))


def may_upgrade_server_side(release: Release, cluster: Cluster) -> bool:
    return any(behavior.may_upgrade_server_side for behavior in behaviors_of(release, cluster))


@once_a_release
def _behaviors(_release: Release) -> WeakKeyDictionary[Cluster, dict[Flags, list[Behavior]]]:
    return WeakKeyDictionary()
