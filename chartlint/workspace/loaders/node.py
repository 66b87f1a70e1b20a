"""A value in a tool's own file, such as a helmfile or a kustomization."""

from dataclasses import dataclass
from typing import Any

from chartlint.documents.fragment import Fragment, SourceSpan
from chartlint.model.data import KeyPath, as_text, dig, list_at


@dataclass(frozen=True, eq=False)
class Node:
    """A value, and where it is written."""

    file: str
    fragment: Fragment
    path: KeyPath = ()

    def __truediv__(self, key: str | int) -> "Node":
        return Node(self.file, self.fragment, (*self.path, key))

    @property
    def value(self) -> Any:
        return dig(self.fragment.value, *self.path)

    @property
    def text(self) -> str:
        """As Go reads a scalar into a string, so that `1.10` keeps its zero."""
        return self.span(()).text if isinstance(self.value, float) else as_text(self.value)

    @property
    def items(self) -> list["Node"]:
        return [self / index for index in range(len(list_at(self.value)))]

    def span(self, path: KeyPath) -> SourceSpan:
        return self.fragment.span((*self.path, *path))
