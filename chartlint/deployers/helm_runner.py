"""What tools have in common that run the `helm` command for a declaration."""

from chartlint.deployers.interface import DeclaredDeployer, Retarget
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, has, map_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import unknowns_in


class HelmRunner(DeclaredDeployer):
    def __init__(self, declaration: Resource, namespace: str, *, creates_namespace: bool) -> None:
        super().__init__(declaration)
        self._spec = map_at(declaration.body, "spec")
        self.chart_version = self._field("version")
        self.storage_namespace = namespace
        self.targets = (namespace,)
        self.namespaces = (namespace,) if creates_namespace else ()

    def retarget(self, old: Release, new: Release, cluster: Cluster) -> Retarget | None:
        """Helm finds a release by its name and namespace, so under others it installs a second one."""
        candidates: list[tuple[str, str, str, KeyPath]] = [
            ("target namespace", old.namespace, new.namespace, ("metadata", "namespace")),
            ("release name", old.name, new.name, ("metadata", "name")),
        ]
        for what, before, after, path in candidates:
            if before != after and not unknowns_in([before, after]):
                return Retarget(what, before, after, path, uninstalls_first=False)
        return None

    def _field(self, key: str) -> Field | None:
        return Field(self.declaration, ("spec", key)) if has(self._spec, (key,)) else None
