"""Argo CD, as an Application configures it. It treats a chart's output and plain manifests alike."""

from typing import Any

from chartlint.argocd import sync
from chartlint.argocd.application import FINALIZER, GROUP, Application
from chartlint.deployers.interface import Behavior, DeclaredDeployer, Flags, Waiter
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import as_text, list_at, map_at
from chartlint.model.release import Operation
from chartlint.model.resource import Resource
from chartlint.model.unknown import unknowns_in

_EVENTS = frozenset(event for phase, events in sync.PHASES.items() if phase != "SyncFail" for event in events)


class ArgoCd(DeclaredDeployer):
    name = "Argo CD"
    groups = (GROUP,)
    kind = "Application"
    runs_helm = False
    renders_as_template = True
    forces_conflicts = True
    keep_annotation = f"{sync.OPTIONS}: Prune=false"
    recreate_advice = f"or annotate it with `{sync.OPTIONS}: Force=true,Replace=true`, so that Argo CD recreates it"

    def __init__(self, declaration: Resource) -> None:
        super().__init__(declaration)
        application = Application(declaration)
        self._policy: dict[str, Any] = map_at(application.spec, "syncPolicy")
        self._options = list(map(as_text, list_at(self._policy, "syncOptions")))
        self.storage_namespace = ""
        self.targets = (application.namespace,)
        self.namespaces = self.targets if "CreateNamespace=true" in self._options else ()
        finalizers = list_at(declaration.body, "metadata", "finalizers")
        self.deletes_when_deleted = any(as_text(name).partition("/")[0] == FINALIZER for name in finalizers)

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        server_side = "ServerSideApply=true" in self._options
        behavior = Behavior(
            helm=None,
            events=_EVENTS,
            server_side=server_side,
            may_upgrade_server_side=server_side,
            waiter=Waiter.POLLER,
            waits=Operation.INSTALL,
            creates_crds=dict.fromkeys((Operation.INSTALL, Operation.UPGRADE), Answer.YES),
            upgrades_crds=Answer.YES,
            takes_ownership=dict.fromkeys(Operation, Answer.YES),
        )
        return [behavior]

    def read(self, resource: Resource) -> Resource | None:
        return sync.as_synced(resource)

    def is_server_side(self, resource: Resource) -> Answer:
        if "ServerSideApply=false" in sync.listed(resource, sync.OPTIONS):
            return Answer.NO
        return (
            Answer.NO
            if self._has("Replace=true", resource) is Answer.YES
            else self._has("ServerSideApply=true", resource)
        )

    def skips(self, resource: Resource) -> bool:
        return sync.is_skipped(resource)

    def updates(self, resource: Resource) -> bool:
        return not sync.is_skipped(resource)

    def recreates(self, resource: Resource) -> bool:
        """Only the annotation counts: among an Application's sync options, `Force=true` is never read."""
        return "Force=true" in sync.listed(resource, sync.OPTIONS) and self.is_server_side(resource) is not Answer.YES

    def _has(self, option: str, resource: Resource) -> Answer:
        """Whether the object or the Application sets a sync option."""
        if option in (*sync.listed(resource, sync.OPTIONS), *self._options):
            return Answer.YES
        return Answer.UNKNOWN if unknowns_in(self._options) else Answer.NO
