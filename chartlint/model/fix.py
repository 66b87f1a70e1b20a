"""Automatic fixes: a rule's edits by key path, the same edits with locations, and the text replacements."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from chartlint.model.data import KeyPath, dig
from chartlint.model.location import Location
from chartlint.model.pointer import Field


@dataclass(frozen=True)
class Set:
    path: KeyPath
    value: Any


@dataclass(frozen=True)
class Insert:
    """Insert into a list, before the index that ends the path. An index equal to the length appends."""

    path: KeyPath
    value: Any


@dataclass(frozen=True)
class Rename:
    path: KeyPath
    name: str


@dataclass(frozen=True)
class Move:
    """Move a value to a new key in another map of the same document."""

    path: KeyPath
    to: KeyPath


@dataclass(frozen=True)
class Remove:
    path: KeyPath


Edit = Set | Insert | Rename | Move | Remove


@dataclass(frozen=True)
class Fix:
    """A fix that a rule suggests.

    The edits are applied in order, each in the file that last set its field. Paths start at the object of `at`, or at
    the value that a `Location` marks. A new field is written beside `at`. Setting `apiVersion` also updates the
    patches, targets and references that name the object by its old version.
    """

    title: str
    at: Field | Location
    edits: tuple[Edit, ...]
    reaches_further: bool = False  # the fix is meant to change other objects too, such as by making a patch match


@dataclass(frozen=True)
class ResolvedEdit:
    """An edit, and a field at or near its path whose location is known."""

    edit: Edit
    anchor: KeyPath
    location: Location


@dataclass(frozen=True)
class ResolvedFix:
    """A fix, traced to the files."""

    title: str
    steps: tuple[ResolvedEdit, ...]
    api_version: str = ""  # api_version, kind and name identify the built object, if there is one
    kind: str = ""
    name: str = ""
    reaches_further: bool = False
    blocker: str = ""  # why the fix cannot be applied to the files


@dataclass(frozen=True, order=True)
class Replacement:
    """Offsets count code points, without a byte order mark. `region` has their lines and columns, from 1."""

    file: str
    start: int
    end: int
    text: str
    region: tuple[int, int, int, int]


def edited(body: Any, edits: Iterable[Edit]) -> Any:
    """A copy of `body` with the edits applied. Keys keep their order."""
    result = unshared(body)
    for edit in edits:
        parent, key = dig(result, *edit.path[:-1]), edit.path[-1]
        match edit:
            case Set():
                parent[key] = deepcopy(edit.value)
            case Insert():
                parent.insert(key, deepcopy(edit.value))
            case Rename():
                for name in list(parent):
                    parent[edit.name if name == key else name] = parent.pop(name)
            case Move():
                dig(result, *edit.to[:-1])[edit.to[-1]] = parent.pop(key)
            case Remove():
                del parent[key]
    return result


def unshared(value: Any) -> Any:
    """A copy with YAML aliases expanded, so that an edit changes only one place."""
    if isinstance(value, dict):
        return {key: unshared(child) for key, child in value.items()}
    return list(map(unshared, value)) if isinstance(value, list) else value
