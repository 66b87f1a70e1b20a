"""The Helm Operator of Flux v1. It never had Helm 4, so it never uses server-side apply."""

from chartlint.deployers.interface import Behavior, Deployer, Flags, Waiter, hook_events, possible_helms
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dig
from chartlint.model.release import Operation


class FluxV1(Deployer):
    skip_crds_advice = "set skipCRDs"

    def __init__(self, helm_release: HelmRelease) -> None:
        self._helm_release = helm_release
        self.is_forced = helm_release.spec.get("forceUpgrade") is True

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        spec = self._helm_release.spec
        optional = (Operation.ROLLBACK, Operation.TEST)
        behavior = Behavior(
            helm=min(possible_helms(cluster.target.helm)),
            storage_namespace=self._helm_release.storage_namespace,
            events=hook_events(
                operation for operation in Operation if operation not in optional or dig(spec, operation, "enable")
            ),
            server_side=False,
            may_upgrade_server_side=False,
            waiter=Waiter.LEGACY,
            waits=Operation.INSTALL if self._helm_release.waits(Operation.INSTALL) else None,
            creates_crds={} if spec.get("skipCRDs") is True else {Operation.INSTALL: Answer.YES},
            reads_history_first=True,
        )
        return [behavior]
