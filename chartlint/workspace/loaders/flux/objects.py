"""Objects that know where each of their fields is written."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from chartlint.documents.fragment import Fragment, SourceSpan
from chartlint.flux.references import Reference
from chartlint.kustomize.builder import BuildOutput
from chartlint.kustomize.provenance import Provenance
from chartlint.model.data import KeyPath
from chartlint.model.resource import Resource


class SourceObject(Protocol):
    @property
    def resource(self) -> Resource: ...

    @property
    def secrets(self) -> frozenset[str]:
        """Values from Secrets that may have been substituted into the object."""

    def span(self, path: KeyPath) -> SourceSpan:
        """Where the field was last set."""

    def files(self) -> set[str]:
        """The files that affect the object."""

    def is_shared(self, path: KeyPath) -> bool:
        """Whether a patch gives the field to every object of a kind."""


@dataclass(frozen=True, eq=False)
class BuiltObject:
    resource: Resource
    output: BuildOutput
    provenance: Provenance
    secrets: frozenset[str] = frozenset()

    def span(self, path: KeyPath) -> SourceSpan:
        return self.provenance.of_field(self.output, path)

    def files(self) -> set[str]:
        return self._files

    @cached_property
    def _files(self) -> set[str]:
        return self.provenance.files_of(self.output)

    def is_shared(self, path: KeyPath) -> bool:
        return self.provenance.is_shared(self.output, path)


@dataclass(frozen=True, eq=False)
class LooseObject:
    resource: Resource
    file: str
    fragment: Fragment
    anchor: KeyPath | None = None  # for an object that is in no file: the field that causes its creation
    secrets: frozenset[str] = frozenset()

    def span(self, path: KeyPath) -> SourceSpan:
        return self.fragment.span(self.anchor or (*self.resource.origin.prefix, *path))

    def files(self) -> set[str]:
        return {self.file}

    def is_shared(self, _path: KeyPath) -> bool:
        return False


@dataclass
class ObjectIndex:
    """The objects of one cluster, by kind and name."""

    _named: dict[str, dict[str, list[SourceObject]]] = field(default_factory=dict)

    def add(self, objects: Iterable[SourceObject]) -> None:
        for source_object in objects:
            self._named.setdefault(source_object.resource.kind, {}).setdefault(source_object.resource.name, []).append(
                source_object
            )

    def find(self, reference: Reference) -> SourceObject | None:
        """The one that was added last."""
        named = self._named.get(reference.kind, {}).get(reference.name, [])
        return next(
            (source_object for source_object in reversed(named) if reference.names(source_object.resource)), None
        )

    def find_all(self, references: Iterable[Reference]) -> list[SourceObject]:
        return list(filter(None, map(self.find, references)))

    def resource(self, reference: Reference) -> Resource | None:
        found = self.find(reference)
        return found.resource if found else None

    def of_kind(self, kind: str) -> list[SourceObject]:
        return [source_object for named in self._named.get(kind, {}).values() for source_object in named]
