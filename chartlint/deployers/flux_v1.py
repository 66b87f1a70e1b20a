"""The Helm Operator of Flux v1. It never had Helm 4, so it never uses server-side apply."""

from chartlint.deployers.flux_helmrelease import HelmReleaseDeployer
from chartlint.deployers.interface import Behavior, Flags, Waiter, hook_events, possible_helms
from chartlint.flux.references import LEGACY_GROUPS
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dig, text_at
from chartlint.model.release import Operation
from chartlint.model.resource import Resource


class FluxV1(HelmReleaseDeployer):
    groups = LEGACY_GROUPS
    skip_crds_advice = "set skipCRDs"

    def __init__(self, declaration: Resource) -> None:
        super().__init__(declaration)
        self.is_forced = self._spec.get("forceUpgrade") is True
        self.recreates_objects = self.is_forced and text_at(self._spec, "helmVersion") != "v3"  # as Helm 2 does

    def skips_validation(self, operation: Operation) -> bool:
        return bool(self._spec.get("disableOpenAPIValidation"))

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        spec = self._spec
        optional = (Operation.ROLLBACK, Operation.TEST)
        behavior = Behavior(
            helm=min(possible_helms(cluster.target.helm)),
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
