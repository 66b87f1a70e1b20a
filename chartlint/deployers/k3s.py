"""The helm-controller of k3s and RKE2. For each HelmChart it runs a Job with `helm install` or `helm upgrade`."""

from chartlint.deployers.features import helm_has
from chartlint.deployers.helm_runner import HelmRunner
from chartlint.deployers.interface import APPLYING, Behavior, Flags, Remediation, Waiter, hook_events, possible_helms
from chartlint.flux.durations import seconds_in
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import as_text, dig, text_at
from chartlint.model.release import Operation
from chartlint.model.resource import Resource
from chartlint.model.semver import Version

GROUP = "helm.cattle.io"


class K3s(HelmRunner):
    name = "k3s"
    groups = (GROUP,)
    kind = "HelmChart"
    target_key = ("spec", "targetNamespace")
    create_namespace_advice = "set createNamespace"
    embeds_helm = True
    migrates_stored_apis = True
    skip_crds_advice = "disable the CRD in one of the charts"

    def __init__(self, declaration: Resource) -> None:
        namespace = text_at(declaration.body, "spec", "targetNamespace") or declaration.namespace
        creates_namespace = dig(declaration.body, "spec", "createNamespace") is True
        super().__init__(declaration, namespace, creates_namespace=creates_namespace)
        self.namespaces += (declaration.namespace,)
        self.forces_conflicts = self._spec.get("forceConflicts") is True
        self.timeout = seconds_in(self._spec.get("timeout")) or 0
        reinstalls = text_at(self._spec, "failurePolicy") in ("", "reinstall")
        operation = Operation.UNINSTALL if reinstalls else None
        self.remediation = Remediation(operation, retries=reinstalls, advice="set failurePolicy: abort")

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        """The Helm of a cluster with Flux is Flux's, which says nothing about the Job's."""
        return list(map(self._behavior, possible_helms(None if cluster.target.flux else cluster.target.helm)))

    def _behavior(self, helm: Version) -> Behavior:
        server_side = helm_has("server-side-apply", helm) and as_text(self._spec.get("serverSide")) != "false"
        return Behavior(
            helm=helm,
            events=hook_events((*APPLYING, Operation.UNINSTALL)),
            server_side=server_side,
            may_upgrade_server_side=server_side,
            waiter=Waiter.WATCHER if helm_has("status-watcher", helm) else Waiter.LEGACY,
            takes_ownership=dict.fromkeys(APPLYING, Answer.YES) if self._spec.get("takeOwnership") is True else {},
            reads_history_first=True,
        )
