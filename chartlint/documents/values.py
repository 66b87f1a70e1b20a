"""Builds JSON data from YAML events. Aliases, keys, duplicates and merges work as in Go."""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml.events import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from chartlint.documents.limits import MAX_DEPTH, YamlBudget
from chartlint.documents.scalars import TAG_PREFIX, Scalar, json_key, json_number, resolve_plain, resolve_tagged
from chartlint.documents.text import LimitError, OffsetError
from chartlint.model.data import KeyPath
from chartlint.model.resource import WrittenKeys

Extent = tuple[int, int]

_NO_KEY = object()
_MERGE = object()
_DEPTH_CHANGE = {MappingStartEvent: 1, SequenceStartEvent: 1, MappingEndEvent: -1, SequenceEndEvent: -1}


class DocumentLayout:
    """Where the parts of a value are written, noted while the value is built."""

    def __init__(self, text: str) -> None:
        self._text = text
        # By the id of a collection, which is kept beside its entries so that the id stays its own.
        self._entries: dict[int, tuple[Any, dict[Any, tuple[Extent | None, Extent]]]] = {}
        self._end = 0
        self.root: Extent = (0, 0)

    def entries(self, collection: Any) -> dict[Any, tuple[Extent | None, Extent]]:
        """The extents of key and value, for each key or index of the collection."""
        return self._entries.setdefault(id(collection), (collection, {}))[1]

    def extent(self, first: Any, last: Any) -> Extent:
        """Of the node between two events. Call it for each node as it ends, and for each alias."""
        start, end = last.start_mark.index, last.end_mark.index
        # A block collection ends where its last entry does; its end event is at the next token, past any comments.
        if first is last or start < end:
            self._end = start + len(self._text[start:end].rstrip(" \t\r\n"))
        return first.start_mark.index, self._end


class KeyNotes:
    """The keys that go-yaml v3, which kustomize uses, reads differently. They are noted while the value is built."""

    def __init__(self) -> None:
        self._repeated: list[KeyPath] = []
        self._not_strings: list[KeyPath] = []
        self._merged: list[Any] = []

    @property
    def keys(self) -> WrittenKeys:
        return WrittenKeys(tuple(self._repeated), tuple(self._not_strings))

    def add(self, outer: list[Any], parent: dict[str, Any], key: Any, value: Scalar, text: str) -> None:
        if key is _MERGE:
            self._merged.append(parent)
        elif key == text:  # otherwise it is spelt as `on` or `0x10` is, which the two parsers read differently anyway
            path = (*(len(holder) if step is _NO_KEY else step for holder, step, _, _ in outer[1:]), key)
            if _MERGE in path:
                return
            if key in parent and not any(merged is parent for merged in self._merged):
                self._repeated.append(path)
            if type(value) in (int, float, bool):
                self._not_strings.append(path)


def build(events: Iterator[Any], layout: DocumentLayout | None = None, notes: KeyNotes | None = None) -> Any:
    """The value of one node, given its events with aliases expanded. None if there are no events."""
    root: list[Any] = []
    parent: Any = root
    key: Any = _NO_KEY
    key_event: Any = None
    outer: list[tuple[Any, Any, Any, Any]] = []
    # What JSON cannot hold is put in the value as an error: it does no harm if a duplicate key replaces it.
    has_error = False
    for event in events:
        kind = type(event)
        if kind is ScalarEvent:
            first = event
            value: Any = event.value
            if event.ctag is not None:
                value = _tagged(event)
            elif event.implicit[0]:
                value = resolve_plain(value)
            if key is _NO_KEY and type(parent) is dict:
                key = value if type(value) is str and value != "<<" else _key(event, value)
                key_event = event
                if notes and (key in parent or key is not value):
                    notes.add(outer, parent, key, value, event.value)
                continue
            if type(value) is float and (value := json_number(value)) is None:
                value = OffsetError(event.start_mark.index, "JSON has no infinity and no NaN")
                has_error = True
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            if key is _NO_KEY and type(parent) is dict:
                raise OffsetError(event.start_mark.index, "a mapping or a list cannot be a key")
            if len(outer) == MAX_DEPTH:
                raise OffsetError(event.start_mark.index, f"nested more than {MAX_DEPTH} deep", LimitError)
            outer.append((parent, key, key_event, event))
            parent = {} if kind is MappingStartEvent else []
            key = _NO_KEY
            continue
        elif kind is AliasEvent:
            if layout:
                layout.extent(event, event)
            continue
        else:
            value = parent
            parent, key, key_event, first = outer.pop()

        if layout:
            _record_position(layout, parent, key, key_event, layout.extent(first, event))
        if key is _NO_KEY:
            parent.append(value)
        elif key is _MERGE:
            _merge(parent, value, key_event, first, layout)
        elif key is None:
            parent[key] = OffsetError(key_event.start_mark.index, "a key cannot be null or an integer past 63 bits")
            has_error = True
        else:
            parent[key] = value
        key = _NO_KEY

    if has_error:
        _raise_embedded_error(root)
    if layout and root:
        layout.root = layout.entries(root)[0][1]
    return root[0] if root else None


def _tagged(event: Any) -> Scalar:
    try:
        return resolve_tagged(event.value, event.tag)
    except ValueError:
        cause = f"the value is not a valid !!{event.tag.removeprefix(TAG_PREFIX)}"
        raise OffsetError(event.start_mark.index, cause) from None


def _key(event: Any, value: Scalar) -> object:
    if value == "<<" and (event.implicit[0] or event.tag == f"{TAG_PREFIX}merge"):
        return _MERGE
    return json_key(value)


def _record_position(layout: DocumentLayout, parent: Any, key: Any, key_event: Any, extent: Extent) -> None:
    if key is _NO_KEY:
        layout.entries(parent)[len(parent)] = None, extent
    else:
        layout.entries(parent)[key] = (key_event.start_mark.index, key_event.end_mark.index), extent


def _merge(mapping: dict[str, Any], value: Any, key_event: Any, first: Any, layout: DocumentLayout | None) -> None:
    """Unlike the YAML specification, go-yaml v2 lets a merge replace the keys that are written before it."""
    offset = key_event.start_mark.index
    # A list must be written in place: one that starts before its key came through an alias.
    sources = value if type(value) is list and first.start_mark.index > offset else [value]
    for source in reversed(sources):
        if type(source) is not dict:
            raise OffsetError(offset, "<< takes a mapping or a list of mappings")
        mapping.update(source)
        if layout:
            layout.entries(mapping).update(layout.entries(source))


def _raise_embedded_error(value: Any) -> None:
    pending = [value]
    while pending:
        match pending.pop():
            case OffsetError() as error:
                raise error
            case dict() as mapping:
                pending += reversed(mapping.values())
            case list() as items:
                pending += reversed(items)


def expand_aliases(events: Iterator[Any], budget: YamlBudget) -> Iterator[Any]:
    """Puts the anchored node's events before each alias event, which stays to tell where the alias is written.

    So every alias gets a copy of its own, and its positions are those of the anchored node.
    """
    recorded: list[Any] = []  # the events that lie within some anchored node
    anchors: dict[str, list[int]] = {}  # a node's start in `recorded` and, once it is complete, its end
    unfinished: list[tuple[int, list[int]]] = []  # the same lists, each with the depth of its node
    depth = 0
    for event in events:
        kind = type(event)
        if kind is AliasEvent:
            repeated = _repeat(event, anchors.get(event.anchor), recorded, budget)
            if unfinished:
                recorded += repeated
            yield from repeated
        elif anchor := getattr(event, "anchor", None):
            anchors[anchor] = [len(recorded)]
            unfinished.append((depth, anchors[anchor]))
        if unfinished:
            recorded.append(event)
            depth += _DEPTH_CHANGE.get(kind, 0)
            if depth == unfinished[-1][0]:
                unfinished.pop()[1].append(len(recorded))
        yield event


def _repeat(alias: Any, extent: list[int] | None, recorded: list[Any], budget: YamlBudget) -> list[Any]:
    offset = alias.start_mark.index
    if extent is None:
        raise OffsetError(offset, "this alias names no anchor before it (quote a value that starts with *)")
    if len(extent) == 1:
        raise OffsetError(offset, "this alias is inside the value that it refers to")
    events = recorded[extent[0] : extent[1]]
    budget.aliased -= len(events) + sum(len(getattr(event, "value", "")) for event in events) // 100
    if budget.aliased < 0:
        raise OffsetError(offset, "aliases make the text grow too much", LimitError)
    return events
