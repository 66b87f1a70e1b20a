"""What a change does to each release. Nothing in these types holds a secret value."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked


class Action(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"

    @classmethod
    def between(cls, old: object, new: object) -> "Action":
        return cls.CHANGED if old and new else cls.ADDED if new else cls.REMOVED


class Effect(StrEnum):
    """What the deployer does with an object that the change adds, removes or edits."""

    APPLIED = "applied"
    DELETED = "deleted"
    MAY_BE_DELETED = "may be deleted"
    KEPT = "kept"
    RECREATED = "recreated"
    REPLACED = "replaced"  # by an object whose name has another content hash
    REJECTED = "rejected"
    NOT_APPLIED = "not applied"
    MOVED = "moved"  # from another Kustomization
    HOOK = "hook"


class Noise(StrEnum):
    GENERATED = "generated value"  # random, or derived from the release's revision
    TIMESTAMP = "timestamp"
    CHECKSUM = "checksum"
    VERSION_LABEL = "version label"
    DESCRIPTION = "CRD description"
    DEFAULT = "default value"  # a field that is empty, or set to what the API server would fill in


class Topic(StrEnum):
    """In the order of a report."""

    CHART = "chart"
    REINSTALLED = "reinstalled"
    REJECTED = "rejected"
    DELETED = "deleted"
    MAY_BE_DELETED = "may be deleted"
    RECREATED = "recreated"
    KEPT = "kept"
    IMAGE = "image"
    REPLICAS = "replicas"
    STORAGE = "storage"
    UNREACHABLE = "unreachable"
    REACHABLE = "reachable"
    PERMISSIONS = "permissions"
    CRD = "CRD"
    ADDED = "added"
    REPLACED = "replaced"
    MOVED = "moved"
    NOT_APPLIED = "not applied"
    SECRET = "secret"
    RESTARTS = "restarts"
    HOOKS = "hooks"
    NOTE = "note"


@dataclass(frozen=True)
class Highlight:
    topic: Topic
    text: str
    old: str = ""  # in full, if it is about one value
    new: str = ""
    configures: str = ""  # as for the object that it is about


@dataclass(frozen=True)
class FieldChange:
    path: str  # with list items named by their keys: `spec.containers[web].image`. Empty for a whole object
    old: Any  # None where it is not set
    new: Any  # equal to `old` if only a secret value changes
    source: Location | None = field(default=None, compare=False)  # the edited line that causes it


@dataclass(frozen=True)
class ObjectChange:
    api_version: str
    kind: str
    namespace: str
    name: str
    action: Action
    effect: Effect
    fields: tuple[FieldChange, ...] = ()
    source: Location | None = field(default=None, compare=False)
    configures: str = ""  # the one HelmRelease that it declares, or gives a chart or values to

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


@dataclass(frozen=True)
class LeftOut:
    """A field that differs and is not shown."""

    noise: Noise
    kind: str
    namespace: str
    name: str
    path: str


@dataclass(frozen=True)
class ReleaseChange:
    cluster: str
    release: str
    action: Action
    highlights: tuple[Highlight, ...] = ()
    objects: tuple[ObjectChange, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    values: str = ""  # the values file or set that a standalone chart is rendered with

    @property
    def is_empty(self) -> bool:
        """Whether only noise differs. Hooks and notes need a change to be about."""
        return not self.objects and all(highlight.topic in (Topic.HOOKS, Topic.NOTE) for highlight in self.highlights)


@dataclass(frozen=True)
class Diff:
    base: str
    releases: tuple[ReleaseChange, ...]  # also those in which only noise differs
    not_compared: tuple[Unchecked, ...]

    @property
    def changes(self) -> list[ReleaseChange]:
        return [release for release in self.releases if not release.is_empty]
