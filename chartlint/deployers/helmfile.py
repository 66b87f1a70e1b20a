"""helmfile. It runs `helm upgrade --install`, with options from the release and from `helmDefaults`."""

from collections.abc import Callable
from dataclasses import replace

from chartlint.deployers.helm_runner import HelmRunner
from chartlint.deployers.interface import APPLYING, Behavior, Deployer, Flags, Remediation
from chartlint.model.cluster import Answer, Cluster, Scope
from chartlint.model.data import KeyPath, as_text, list_at
from chartlint.model.release import Operation
from chartlint.model.resource import Resource

API_VERSION = "helmfile/v1"  # the loader's own: a helmfile has none


class Helmfile(HelmRunner):
    name = "helmfile"
    groups = ("helmfile",)
    kind = "helmfile release"
    deletes_when_deleted = False
    reuse_setting = "reuseValues"
    skip_crds_advice = "set skipCRDs in helmDefaults"

    def __init__(self, declaration: Resource) -> None:
        creates_namespace = declaration.body["spec"].get("createNamespace") is not False
        super().__init__(declaration, declaration.namespace, creates_namespace=creates_namespace)
        self.is_forced = self._is_on("force")
        self.forces_conflicts = self._is_on("forceConflicts")
        self._rolls_back = self._is_on("atomic") or self._is_on("rollbackOnFailure")
        self.remediation = Remediation(Operation.ROLLBACK, retries=False) if self._rolls_back else None
        self.timeout = timeout if isinstance(timeout := self._spec.get("timeout"), int) else 0

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        waits = flags.wait or self._is_on("wait") or self._rolls_back
        return list(map(self._configured, super().behaviors(cluster, replace(flags, wait=waits))))

    def skips_validation(self, operation: Operation) -> bool:
        return self._is_on("disableOpenAPIValidation")

    def uninstalls(self, cluster: Cluster, is_deleted: Callable[[], Answer]) -> Answer:
        """Only `installed: false` does. A release that leaves the file keeps running."""
        disabled = cluster.list(self.kind, self.declaration.name, Scope.UNLISTED)
        return Answer.YES if any(other.namespace == self.declaration.namespace for other in disabled) else Answer.NO

    def reuses_value(self, path: KeyPath) -> bool:
        return self._is_on("reuseValues")

    def depends_on(self, other: Deployer) -> bool:
        """An entry of `needs` is `[[CONTEXT/]NAMESPACE/]NAME`."""
        own, theirs = self.declaration, other.declaration
        needed = ([own.namespace, *as_text(entry).split("/")][-2:] for entry in list_at(self._spec, "needs"))
        return theirs is not None and [theirs.namespace, theirs.name] in needed

    def _configured(self, behavior: Behavior) -> Behavior:
        is_client_side = as_text(self._spec.get("serverSide")) == "false"
        replaces_objects = self.is_forced and (is_client_side or not behavior.server_side)
        return replace(
            behavior,
            server_side=behavior.server_side and not is_client_side,
            may_upgrade_server_side=behavior.may_upgrade_server_side and not is_client_side,
            creates_crds={} if self._is_on("skipCRDs") else behavior.creates_crds,
            takes_ownership=dict.fromkeys(APPLYING, Answer.YES) if self._is_on("takeOwnership") else {},
            replaces_objects=replaces_objects,
            patches_objects=not replaces_objects,
            reads_history_first=True,
        )

    def _is_on(self, key: str) -> bool:
        return self._spec.get(key) is True
