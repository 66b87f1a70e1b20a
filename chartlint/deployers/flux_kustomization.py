"""Flux's kustomize-controller, which applies plain manifests as a Kustomization configures it."""

from collections.abc import Callable
from typing import Any

from chartlint.deployers.flux_accounts import accounts_of
from chartlint.deployers.interface import Account, Behavior, DeclaredDeployer, Deployer, Flags, Waiter, agreed
from chartlint.flux.helm_release import kube_config_of
from chartlint.flux.references import KUSTOMIZE_GROUP
from chartlint.kube import apis, schemas
from chartlint.kube.decoding import DecodeError
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import as_text, list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Operation
from chartlint.model.resource import Resource
from chartlint.model.target import Target
from chartlint.model.unknown import is_unknown

_TYPES_OF_FLUX_2_0 = 26  # the Go types of Kubernetes 1.26 or later. Each Flux minor adds at least one to this
_APPLIED_AS_WRITTEN = ("APIService", "ClusterRole", "CustomResourceDefinition", "Role")


class ManifestDeployer(Deployer):
    """Applies plain manifests. It is kustomize-controller, or may be if the Kustomization is in another repository."""

    installs_charts = False
    runs_helm = False

    def keeps(self, resource: Resource) -> bool:
        return is_skipped(resource) or _is_marked(resource, "prune", "disabled")

    def prunes(self, resource: Resource, now: Resource | None, is_deleted: Callable[[], Answer]) -> Answer:
        return Answer.NO if self.keeps(resource) else Answer.UNKNOWN

    def may_drop_field(self, resource: Resource, field: DecodeError, target: Target) -> bool:
        """Flux copies most built-in objects through its own Go types, which keep only the fields of their minor."""
        if field.path[0] == "status":
            return True
        if resource.kind in _APPLIED_AS_WRITTEN or not apis.find(resource.api_version, resource.kind):
            return False
        newest = apis.newest_minor()
        oldest = min(_TYPES_OF_FLUX_2_0 + target.flux.minor, newest) if target.flux else newest
        is_known = all(field.path[-1] in schemas.fields(field.type, minor) for minor in (oldest, newest))
        return not (is_known and field.value)


class FluxKustomization(ManifestDeployer, DeclaredDeployer):
    name = "Flux"
    groups = (KUSTOMIZE_GROUP,)
    kind = "Kustomization"
    forces_conflicts = True
    keep_annotation = f"{KUSTOMIZE_GROUP}/prune: disabled"
    recreate_advice = f"or annotate it with `{KUSTOMIZE_GROUP}/force: enabled`, so that Flux recreates it"

    def __init__(self, declaration: Resource) -> None:
        super().__init__(declaration)
        self._spec = map_at(declaration.body, "spec")
        adds_annotations = map_at(self._spec, "commonMetadata", "annotations")
        self.rewrites_metadata = ("labels", "annotations") if adds_annotations else ("labels",)
        self.is_suspended = self._spec.get("suspend") is True
        self.deletes_when_deleted = _prunes(self._spec, text_at(self._spec, "deletionPolicy")) is not Answer.NO

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        waits, checks = self._spec.get("wait") is True, range(len(list_at(self._spec, "healthChecks")))
        behavior = Behavior(
            helm=None,
            events=frozenset(),
            server_side=True,
            may_upgrade_server_side=True,
            waiter=Waiter.POLLER,
            waits=Operation.INSTALL if waits else None,
            takes_ownership=dict.fromkeys(Operation, Answer.YES),
            prunes=self.deletes_when_deleted or self._spec.get("prune") is True,
            awaited=()
            if waits
            else tuple(Field(self.declaration, ("spec", "healthChecks", index)) for index in checks),
        )
        return [behavior]

    def accounts(self, cluster: Cluster) -> list[Account]:
        return accounts_of(self.declaration, cluster)

    def is_server_side(self, resource: Resource) -> Answer:
        return Answer.YES

    def skips(self, resource: Resource) -> bool:
        return is_skipped(resource)

    def updates(self, resource: Resource) -> bool:
        return not is_skipped(resource) and not _is_marked(resource, "ssa", "ifnotpresent")

    def prunes(self, resource: Resource, now: Resource | None, is_deleted: Callable[[], Answer]) -> Answer:
        if self.keeps(resource):
            return Answer.NO
        if now and kube_config_of(now) != kube_config_of(self.declaration):
            return Answer.NO  # it goes to another cluster now, and never looks at this one again
        if now:
            # The new revision may be applied before the Kustomization's parent has updated its spec.
            return agreed(map(_prunes, (self._spec, map_at(now.body, "spec"))))
        # The Kustomization is removed too, so its finalizer decides, once its parent prunes it.
        answers = (_prunes(self._spec, text_at(self._spec, "deletionPolicy")), is_deleted())
        return Answer.NO if Answer.NO in answers else agreed(answers)

    def recreates(self, resource: Resource) -> bool:
        return self._spec.get("force") not in (None, False) or _is_marked(resource, "force", "enabled")

    def may_be_partial(self, resource: Resource) -> bool:
        return bool(_marks(resource, "ssa") or _marks(resource, "prune"))

    def may_ignore_fields(self, resource: Resource) -> bool:
        targets = (map_at(rule, "target") for rule in list_at(self._spec, "ignore"))
        return any(target.get("kind", resource.kind) == resource.kind for target in targets)


def is_skipped(resource: Resource) -> bool:
    return _is_marked(resource, "reconcile", "disabled") or _is_marked(resource, "ssa", "ignore")


def _prunes(spec: dict[str, Any], deletion_policy: str = "") -> Answer:
    if spec.get("suspend") is True or deletion_policy == "Orphan":
        return Answer.NO
    if deletion_policy in ("", "MirrorPrune"):
        return agreed([spec["prune"]]) if isinstance(spec.get("prune"), bool) else Answer.UNKNOWN
    return Answer.UNKNOWN if is_unknown(deletion_policy) else Answer.YES


def _is_marked(resource: Resource, name: str, value: str) -> bool:
    return value in _marks(resource, name)


def _marks(resource: Resource, name: str) -> set[str]:
    """Flux reads these from a label or an annotation, in any letter case."""
    key = f"{KUSTOMIZE_GROUP}/{name}"
    if key not in resource.annotations and key not in resource.labels:
        return set()
    return {as_text(place.get(key)).lower() for place in (resource.annotations, resource.labels)} - {""}
