"""What a build is made of."""

from dataclasses import dataclass, field
from typing import Any

from chartlint.model.data import KeyPath
from chartlint.model.location import Location
from chartlint.model.unchecked import UncheckedKind

EDITS = ""  # a file name that stands for what the caller added to the root, as Flux does from a Kustomization's spec


@dataclass(frozen=True)
class PlanEntry:
    """A field of a kustomization."""

    file: str
    path: KeyPath = ()


@dataclass(frozen=True)
class BuildBlocker:
    """Something that fails the build. If it is not certain, it is something that chartlint cannot follow."""

    message: str
    at: PlanEntry | Location
    is_certain: bool = True
    kind: UncheckedKind = UncheckedKind.UNSUPPORTED  # how it is reported if it is not certain
    is_unmatched: bool = False  # a patch found no object


@dataclass(frozen=True)
class PlanLevel:
    """One kustomization, as it applies at one point of the build."""

    file: str
    directory: str
    data: dict[str, Any]
    scope: frozenset[str]  # the files whose objects it sees


@dataclass
class Plan:
    directory: str
    files: dict[str, bytes] = field(default_factory=dict)  # the only files that kustomize sees
    levels: list[PlanLevel] = field(default_factory=list)  # in the order in which they apply
    resources: dict[str, PlanEntry] = field(default_factory=dict)  # each file of objects, and what lists it
    blockers: list[BuildBlocker] = field(default_factory=list)
    is_partial: bool = False  # some objects are left out
    is_blocked: bool = False  # something that changes objects is missing, so what is left would be wrong
