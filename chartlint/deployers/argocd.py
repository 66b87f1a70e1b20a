"""Argo CD, as an Application configures it. It treats a chart's output and plain manifests alike."""

from collections.abc import Callable

from chartlint.argocd import sync
from chartlint.argocd.application import FINALIZER, GROUP, IN_CLUSTER, Application
from chartlint.deployers.interface import APPLYING, RESOURCE_POLICY, Behavior, DeclaredDeployer, Flags, Waiter, agreed
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import as_text, dig, list_at, map_at, text_at
from chartlint.model.release import Operation
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.unknown import unknowns_in

_EVENTS = frozenset(event for phase, events in sync.PHASES.items() if phase != "SyncFail" for event in events)
# How Helm's own errors start, and what a sync shows in their place. It has no time limit.
_ERRORS = {
    "no matches for kind": "The Kubernetes API could not find … for requested resource …",
    "failed to create patch": "does not contain declared merge key",
    "context deadline exceeded": "",
}


class ArgoCd(DeclaredDeployer):
    name = "Argo CD"
    groups = (GROUP,)
    kind = "Application"
    runs_helm = False
    renders_as_template = True
    forces_conflicts = True
    prunes_first = True
    owns_by_declaration = True
    removal = "deleting the Application"
    order_annotation = sync.WAVE
    target_key = ("spec", "destination", "namespace")
    create_namespace_advice = "add CreateNamespace=true to syncPolicy.syncOptions"
    keep_annotation = f"{sync.OPTIONS}: Prune=false"
    recreate_advice = f"or annotate it with `{sync.OPTIONS}: Force=true,Replace=true`, so that Argo CD recreates it"
    server_side_advice = f"annotate it with `{sync.OPTIONS}: ServerSideApply=true`, or give the Application that option"
    ignore_advice = "list the field under ignoreDifferences, with the sync option RespectIgnoreDifferences=true"

    def __init__(self, declaration: Resource) -> None:
        super().__init__(declaration)
        application = Application(declaration)
        policy = map_at(application.spec, "syncPolicy")
        self._options = list(map(as_text, list_at(policy, "syncOptions")))
        self._ignored = list_at(application.spec, "ignoreDifferences")
        self.storage_namespace = ""
        self.targets = (application.namespace,)
        self.namespaces = self.targets if "CreateNamespace=true" in self._options else ()
        if application.destination == IN_CLUSTER:
            self.namespaces += (declaration.namespace,)
        finalizers = list_at(declaration.body, "metadata", "finalizers")
        self.deletes_when_deleted = any(as_text(name).partition("/")[0] == FINALIZER for name in finalizers)
        self.rejects_shared_objects = "FailOnSharedResource=true" in self._options
        self.prunes_everything = dig(policy, "automated", "allowEmpty") is True or len(application.source_paths) > 1
        self._prunes_by_itself = dig(policy, "automated", "prune") is True and dig(policy, "automated", "enabled") in (
            None,
            True,
        )

    @property
    def spare_annotation(self) -> str:
        return f"{self.keep_annotation},Delete=false"

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        server_side = "ServerSideApply=true" in self._options
        behavior = Behavior(
            helm=None,
            events=_EVENTS,
            server_side=server_side,
            may_upgrade_server_side=server_side,
            waiter=Waiter.POLLER,
            waits=Operation.INSTALL,
            creates_crds=dict.fromkeys(APPLYING, Answer.YES),
            upgrades_crds=Answer.YES,
            takes_ownership=dict.fromkeys(Operation, Answer.YES),
        )
        return [behavior]

    def read(self, resource: Resource) -> Resource | None:
        return sync.as_synced(resource)

    def error_for(self, outcome: str) -> str:
        return next((own for of_helm, own in _ERRORS.items() if outcome.startswith(of_helm)), outcome)

    def is_server_side(self, resource: Resource) -> Answer:
        if self.replaces(resource) or "ServerSideApply=false" in sync.listed(resource, sync.OPTIONS):
            return Answer.NO
        if self._has("ServerSideApply=true", resource):
            return Answer.YES
        return Answer.UNKNOWN if unknowns_in(self._options) else Answer.NO

    def replaces(self, resource: Resource) -> bool:
        return self._has("Replace=true", resource)

    def validates(self, resource: Resource) -> bool:
        """It never asks the server for strict validation, so this counts only where the client validates."""
        return not self._has("Validate=false", resource)

    def skips(self, resource: Resource) -> bool:
        return sync.is_skipped(resource)

    def recreates(self, resource: Resource) -> bool:
        """Only the annotation counts: among an Application's sync options, `Force=true` is never read."""
        return "Force=true" in sync.listed(resource, sync.OPTIONS) and self.is_server_side(resource) is not Answer.YES

    def may_be_partial(self, resource: Resource) -> bool:
        return self.is_server_side(resource) is not Answer.NO and not self.validates(resource)

    def may_ignore_fields(self, resource: Resource) -> bool:
        """Without the sync option, `ignoreDifferences` only hides a difference, and a sync still overwrites it."""
        return "RespectIgnoreDifferences=true" in self._options and any(
            text_at(entry, "group") in ("*", resource.group)
            and text_at(entry, "kind") in ("*", resource.kind)
            and text_at(entry, "name") in ("", resource.name)
            for entry in self._ignored
        )

    def keeps(self, resource: Resource) -> bool:
        return resource.role is ResourceClass.HOOK or self._option("Prune", resource) == "false"

    def pruning_condition(self, resource: Resource) -> str:
        if self._option("Prune", resource) == "confirm":
            return "once someone confirms the pruning"
        return "" if self._prunes_by_itself else "once a sync prunes it"

    def survives_removal(self, resource: Resource) -> bool:
        is_kept = "keep" in sync.listed(resource, RESOURCE_POLICY)
        is_spared = resource.role is ResourceClass.HOOK or resource.kind == "CustomResourceDefinition"
        return is_kept or is_spared or self._option("Delete", resource) == "false"

    def prunes(self, resource: Resource, now: Resource | None, is_deleted: Callable[[], Answer]) -> Answer:
        if now:
            # The new revision may be synced before the Application's parent has updated its spec.
            return agreed(deployer._prunes(resource) for deployer in (self, ArgoCd(now)))
        if not self.deletes_when_deleted or self.survives_removal(resource):
            return Answer.NO
        answer = is_deleted()
        return Answer.UNKNOWN if answer is Answer.YES and self._option("Delete", resource) == "confirm" else answer

    def _prunes(self, resource: Resource) -> Answer:
        if self.keeps(resource):
            return Answer.NO
        return Answer.UNKNOWN if self.pruning_condition(resource) else Answer.YES

    def _has(self, option: str, resource: Resource) -> bool:
        return option in (*sync.listed(resource, sync.OPTIONS), *self._options)

    def _option(self, name: str, resource: Resource) -> str:
        """The object's own value beats the Application's."""
        options = (option.partition("=") for option in (*sync.listed(resource, sync.OPTIONS), *self._options))
        return next((value for key, _, value in options if key == name), "")
