"""Reads YAML documents. Values are parsed at once, and positions only on demand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, MappingEndEvent, ScalarEvent

from chartlint.documents.events import RepairedError, YamlText, json_events, json_objects
from chartlint.documents.limits import YamlBudget, excess_of
from chartlint.documents.text import BOM, LimitError, Lines, OffsetError, Span, YamlError
from chartlint.documents.values import DocumentLayout, Extent, KeyNotes, build, expand_aliases
from chartlint.model.resource import WrittenKeys

# A marker with nothing after it but a comment belongs to neither side; any other opens the next document.
_SEPARATOR = re.compile(r"---(?<![^\n]---)(?:[ \t\r]*+(?:#.*+)?(?:\n|\Z)|(?P<opens>)(?=[ \t\r]))")
_DIRECTIVES = re.compile(r"(?:\s++|#.*+)*+(?:%.*+(?:\s++|#.*+)*+)++")


@dataclass(frozen=True)
class Position:
    """`key` is None for the root and for the items of a list."""

    key: Span | None
    value: Span


@dataclass(frozen=True)
class _DocumentText:
    """The part of a text that holds one document."""

    lines: Lines
    start: int
    end: int
    is_json: bool = False

    def read(self, budget: YamlBudget, *, with_layout: bool = False) -> tuple[Any, DocumentLayout | None, WrittenKeys]:
        text = self.lines.text[self.start : self.end]
        try:
            yaml = None if self.is_json else YamlText(text, budget)
            while True:
                layout, notes = DocumentLayout(text) if with_layout else None, KeyNotes()
                events = yaml.events() if yaml else json_events(text)
                try:
                    value = build(expand_aliases(events, budget) if "*" in text else events, layout, notes)
                    return value, layout, notes.keys
                except RepairedError:
                    continue
        except OffsetError as error:
            offset = self.start + error.offset
            hint = self.lines.whitespace_hint(offset) if error.kind is YamlError else ""
            raise error.kind(*self.lines.locate(offset), error.cause + hint) from None

    def span(self, extent: Extent) -> Span:
        return self.lines.span(self.start + extent[0], self.start + extent[1])


class Document:
    """`value` is plain JSON data that shares no part, so it is safe to change. Positions stay those of the text."""

    def __init__(self, source: _DocumentText, budget: YamlBudget) -> None:
        self._source = source
        self.value: Any
        self.value, _, self.written_keys = source.read(budget)

    def position(self, path: tuple[str | int, ...]) -> Position | None:
        """Where a field is written. For an alias or a merge that is at the anchor. Of duplicates, the last counts."""
        position, depth = self._follow(path)
        return position if depth == len(path) else None

    def nearest(self, path: tuple[str | int, ...]) -> Position:
        """The position of the longest prefix of the path that exists."""
        return self._follow(path)[0]

    def _follow(self, path: tuple[str | int, ...]) -> tuple[Position, int]:
        value, layout = self._laid_out
        key, extent, depth = None, layout.root, 0
        for step in path:
            if not isinstance(value, dict | list) or step not in layout.entries(value):
                break
            key, extent = layout.entries(value)[step]
            value = value[step]  # type: ignore[index]
            depth += 1
        return Position(self._source.span(key) if key else None, self._source.span(extent)), depth

    @cached_property
    def _laid_out(self) -> tuple[Any, DocumentLayout]:
        value, layout, _ = self._source.read(YamlBudget(), with_layout=True)
        assert layout
        return value, layout

    def __getstate__(self) -> dict[str, Any]:
        # A layout knows collections by their ids, which a copy does not keep.
        return {"_source": self._source, "value": self.value, "written_keys": self.written_keys}


def read_all(text: str) -> list[Document]:
    """Every document that is not empty or null.

    As Kubernetes does, this cuts the text at each `---` line and reads the first document of each piece.
    """
    lines, budget = _lines(text), YamlBudget()
    documents = (Document(source, budget) for piece in split_documents(text) for source in _sources(lines, *piece))
    return [document for document in documents if document.value is not None]


def read_one(text: str) -> Document:
    """The first document, even if it is empty. What follows it is not parsed."""
    return Document(_sources(_lines(text), 0, len(text))[0], YamlBudget())


def _lines(text: str) -> Lines:
    if excess := excess_of(text):
        raise LimitError(1, 1, excess)
    return Lines(text)


def split_documents(text: str) -> Iterator[Extent]:
    bom = int(text.startswith(BOM))
    body, start = text[bom:], 0
    for separator in _SEPARATOR.finditer(body):
        if not _DIRECTIVES.fullmatch(body, start, separator.start()):
            yield bom + start, bom + separator.start()
            start = separator.end() if separator["opens"] is None else separator.start()
    yield bom + start, len(text)


def _sources(lines: Lines, start: int, end: int) -> list[_DocumentText]:
    start += lines.text.startswith(BOM, start, end)
    objects = json_objects(lines.text[start:end])
    if not objects:
        return [_DocumentText(lines, start, end)]
    return [_DocumentText(lines, start + first, start + last, is_json=True) for first, last in objects]


def repeated_key(text: str, name: str = "") -> tuple[int, str] | None:
    """The line and name of the first duplicate key, or of the first with that `name`. The reader keeps the last."""
    for start, end in split_documents(text):
        for key in _repeated_keys(text[start:end]):
            if name in ("", key.value):
                return text.count("\n", 0, start + key.start_mark.index) + 1, key.value
    return None


def _repeated_keys(text: str) -> Iterator[Any]:
    open_nodes: list[list[Any]] = [[]]
    for event in _events(YamlText(text, YamlBudget())):
        if not isinstance(event, CollectionEndEvent):
            open_nodes[-1].append(event)
            if isinstance(event, CollectionStartEvent):
                open_nodes.append([])
            continue
        members, seen = open_nodes.pop(), set()
        if not isinstance(event, MappingEndEvent):
            continue
        for key in members[::2]:
            if isinstance(key, ScalarEvent) and key.value != "<<":
                if key.value in seen:
                    yield key
                seen.add(key.value)


def _events(yaml: YamlText) -> list[Any]:
    while True:
        try:
            return list(yaml.events())
        except RepairedError:
            continue
        except OffsetError:
            return []  # such as JSON that is not valid YAML
