"""Locates a value in a YAML file, and turns edits of its document into text replacements."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

from chartlint.documents.fragment import Fragment, fragments_of
from chartlint.documents.source import Source
from chartlint.fix.editor import edit_text
from chartlint.model.data import KeyPath, children, dig
from chartlint.model.fix import Edit, Replacement


@dataclass(frozen=True)
class WrittenValue:
    fragment: Fragment
    path: KeyPath = ()

    @property
    def value(self) -> Any:
        return dig(self.fragment.value, *self.path)

    @property
    def position(self) -> tuple[str, int]:
        """The file and offset of the value's document, which identify that document."""
        return self.fragment.source.file, self.fragment.span(()).written[0]

    def below(self, *path: str | int) -> "WrittenValue":
        return WrittenValue(self.fragment, (*self.path, *path))

    def embedded(self) -> list["WrittenValue"]:
        return list(map(WrittenValue, self.fragment.span(self.path).embedded())) if isinstance(self.value, str) else []


def written_at(source: Source, offset: int) -> WrittenValue | None:
    """The field whose key or scalar starts at `offset`, even inside a literal block."""
    return next(filter(None, (_descend(WrittenValue(fragment), offset) for fragment in fragments_of(source))), None)


def replacements_for(fragment: Fragment, edits: Sequence[Edit]) -> Iterator[Replacement]:
    text = fragment.source.text
    start, end = fragment.span(()).written
    line = text.rfind("\n", 0, start) + 1
    start = start if text[line:start].strip() else line
    end = end if text[start:end].lstrip().startswith("{") else text.find("\n", end) + 1 or len(text)
    old, new = lines_of(text[start:end]), lines_of(edit_text(text[start:end], edits))
    offsets = list(accumulate(map(len, old), initial=start))
    for change, first, last, new_first, new_last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if change != "equal":
            yield replacement(fragment.source, offsets[first], offsets[last], "".join(new[new_first:new_last]))


def replacement(source: Source, start: int, end: int, text: str) -> Replacement:
    """A replacement that covers only the words that change."""
    old, new = (re.findall(r"[\w./-]+|\r?\n|.", version) for version in (source.text[start:end], text))
    if old and new:
        head = shared_length(old, new)
        tail = shared_length(old[head:][::-1], new[head:][::-1])
        start, end = start + len("".join(old[:head])), end - len("".join(old[len(old) - tail :]))
        text = "".join(new[head : len(new) - tail])

    def line_and_column(offset: int) -> tuple[int, int]:
        return source.text.count("\n", 0, offset) + 1, offset - source.text.rfind("\n", 0, offset)

    return Replacement(source.file, start, end, text, (*line_and_column(start), *line_and_column(end)))


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of the common prefix."""
    shortest = min(len(one), len(other))
    return next((index for index in range(shortest) if one[index] != other[index]), shortest)


def lines_of(text: str) -> list[str]:
    """Only a line feed ends a line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _descend(node: WrittenValue, offset: int) -> WrittenValue | None:
    position = node.fragment.document.nearest(node.path)
    key, value, own = position.key, position.value, offset - node.fragment.base
    if key and key.start == own:
        return node
    if not value.start <= own <= value.end:
        return None
    if own == value.start and not isinstance(node.value, dict | list):
        return node
    inner = [*node.embedded(), *(node.below(step) for step, _ in children(node.value))]
    return next(filter(None, (_descend(written_value, offset) for written_value in inner)), None)
