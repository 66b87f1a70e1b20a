"""Of two sources of an Application that hold the same object, the later one wins."""

from collections.abc import Sequence
from dataclasses import dataclass

from chartlint.model.resource import Resource
from chartlint.workspace.loaders.argocd.source import ApplicationSource
from chartlint.workspace.loaders.objects import ManifestSet


@dataclass(frozen=True)
class Overriding:
    """The objects in the later sources. Those of a later chart are not known, since that would need its render."""

    namespace: str = ""
    keys: frozenset[tuple[str, ...]] = frozenset()

    @classmethod
    def after(cls, source: ApplicationSource, siblings: Sequence[tuple[ApplicationSource, object]]) -> "Overriding":
        namespace = source.application.namespace
        later = (built for other, built in siblings if other.prefix > source.prefix and isinstance(built, ManifestSet))
        return cls(namespace, frozenset(_key(resource, namespace) for built in later for resource in built.resources))

    def replaces(self, resource: Resource) -> bool:
        return bool(resource.name) and _key(resource, self.namespace) in self.keys


def _key(resource: Resource, default_namespace: str) -> tuple[str, ...]:
    return resource.group, resource.kind, resource.namespace or default_namespace, resource.name
