"""A field of a decoded object, the API server's errors for it, and the ways to combine checks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from chartlint.kube.decoding import OPAQUE
from chartlint.model.data import KeyPath


class UnknowableError(Exception):
    """A check read a value that cannot be known, and so has no result."""


@dataclass(frozen=True)
class ValidationError:
    path: KeyPath
    complaint: str  # follows the path in a sentence
    outcome: str  # in the server's words
    help: str = ""
    is_missing: bool = False  # something is missing, which is normal in a patch
    affects_pods: bool = False  # the server accepts the object, but rejects the Pods that are created from it


class FieldNode:
    """True if it is set and not empty."""

    __slots__ = ("minor", "path", "value")

    def __init__(self, value: Any, path: KeyPath, minor: int) -> None:
        if value is OPAQUE:
            raise UnknowableError
        self.value, self.path, self.minor = value, path, minor

    def __getitem__(self, key: str) -> "FieldNode":
        return FieldNode(self.value.get(key) if self.value else None, (*self.path, key), self.minor)

    def __iter__(self) -> Iterator["FieldNode"]:
        return (FieldNode(item, (*self.path, index), self.minor) for index, item in enumerate(self.value or ()))

    def __contains__(self, key: str) -> bool:
        """Whether the field is set, even to an empty value."""
        return self[key].value is not None

    def __bool__(self) -> bool:
        return bool(self.value)

    def entries(self) -> Iterator[tuple[str, "FieldNode"]]:
        """The entries of a map whose values are known."""
        return ((key, self[key]) for key, value in (self.value or {}).items() if value is not OPAQUE)

    def rejected(self, complaint: str, outcome: str, help: str = "") -> ValidationError:
        return ValidationError(self.path, complaint, outcome, help)

    def lacks(self, complaint: str = "is required", outcome: str = "Required value", help: str = "") -> ValidationError:
        return ValidationError(self.path, complaint, outcome, help, is_missing=True)


Check = Callable[[FieldNode], Iterable[ValidationError]]
# For each type, the checks of its fields. Those under WHOLE see the struct itself.
Table = Mapping[str, Mapping[str, tuple[Check, ...]]]
WHOLE = ""


def required(node: FieldNode) -> Iterator[ValidationError]:
    if not node:
        yield node.lacks()


def every(*checks: Check) -> Check:
    return lambda node: (error for item in node for check in checks for error in check(item))


def since(minor: int, check: Check) -> Check:
    return lambda node: check(node) if node.minor >= minor else ()


def before(minor: int, check: Check) -> Check:
    return lambda node: check(node) if node.minor < minor else ()
