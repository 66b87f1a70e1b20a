"""How a fault mends itself: a rule's edits by key path, then traced to places, then as changes to a text."""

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
    """Into a list, before the index that ends the path. That may be the list's length."""

    path: KeyPath
    value: Any


@dataclass(frozen=True)
class Rename:
    path: KeyPath
    name: str


@dataclass(frozen=True)
class Move:
    """To a new key of another map of the same document."""

    path: KeyPath
    to: KeyPath


@dataclass(frozen=True)
class Remove:
    path: KeyPath


Edit = Set | Insert | Rename | Move | Remove


@dataclass(frozen=True)
class Fix:
    """What a rule offers. Each edit works on the result of those before it, in the file that last set its field.

    Paths start at the object of `at`, or at the value that a `Location` marks. A new field is written beside `at`.
    Setting `apiVersion` takes along the patches, targets and references that name the object by its old version.
    """

    title: str
    at: Field | Location
    edits: tuple[Edit, ...]
    reaches_further: bool = False  # it is meant to change other objects, as by waking a patch


@dataclass(frozen=True)
class ResolvedEdit:
    """An edit, and a field at or near its path whose place is known."""

    edit: Edit
    anchor: KeyPath
    location: Location


@dataclass(frozen=True)
class ResolvedFix:
    """A fix, traced to the files."""

    title: str
    steps: tuple[ResolvedEdit, ...]
    api_version: str = ""  # these three are those of the built object, if there is one
    kind: str = ""
    name: str = ""
    reaches_further: bool = False
    obstacle: str = ""  # why the files do not allow it


@dataclass(frozen=True, order=True)
class Replacement:
    """Offsets count code points, without a byte order mark. `region` has the lines and columns of both, from 1."""

    file: str
    start: int
    end: int
    text: str
    region: tuple[int, int, int, int]


def edited(body: Any, edits: Iterable[Edit]) -> Any:
    """A copy. Keys keep their order."""
    result = unshared(body)
    for edit in edits:
        holder, key = dig(result, *edit.path[:-1]), edit.path[-1]
        match edit:
            case Set():
                holder[key] = deepcopy(edit.value)
            case Insert():
                holder.insert(key, deepcopy(edit.value))
            case Rename():
                for name in list(holder):
                    holder[edit.name if name == key else name] = holder.pop(name)
            case Move():
                dig(result, *edit.to[:-1])[edit.to[-1]] = holder.pop(key)
            case Remove():
                del holder[key]
    return result


def unshared(value: Any) -> Any:
    """A copy in which what a YAML alias repeats is repeated, so that an edit reaches one place only."""
    if isinstance(value, dict):
        return {key: unshared(child) for key, child in value.items()}
    return list(map(unshared, value)) if isinstance(value, list) else value
