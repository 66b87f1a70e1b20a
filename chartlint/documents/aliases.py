"""Aliases, resolved by repeating the events of what they name."""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml.events import AliasEvent, MappingEndEvent, MappingStartEvent, SequenceEndEvent, SequenceStartEvent

from chartlint.documents.limits import YamlBudget
from chartlint.documents.text import LimitError, OffsetError

_DEPTH_CHANGE = {MappingStartEvent: 1, SequenceStartEvent: 1, MappingEndEvent: -1, SequenceEndEvent: -1}


def expand_aliases(events: Iterator[Any], budget: YamlBudget) -> Iterator[Any]:
    """Puts the anchored node's events before each alias event, which stays to tell where the alias is written.

    So every alias gets a copy of its own, and its positions are those of the anchored node.
    """
    tape: list[Any] = []  # the events that lie within some anchored node
    anchors: dict[str, list[int]] = {}  # a node's start on the tape and, once it is whole, its end
    unfinished: list[tuple[int, list[int]]] = []  # the same lists, each with the depth of its node
    depth = 0
    for event in events:
        kind = type(event)
        if kind is AliasEvent:
            repeated = _repeat(event, anchors.get(event.anchor), tape, budget)
            if unfinished:
                tape += repeated
            yield from repeated
        elif anchor := getattr(event, "anchor", None):
            anchors[anchor] = [len(tape)]
            unfinished.append((depth, anchors[anchor]))
        if unfinished:
            tape.append(event)
            depth += _DEPTH_CHANGE.get(kind, 0)
            if depth == unfinished[-1][0]:
                unfinished.pop()[1].append(len(tape))
        yield event


def _repeat(alias: Any, extent: list[int] | None, tape: list[Any], budget: YamlBudget) -> list[Any]:
    offset = alias.start_mark.index
    if extent is None:
        raise OffsetError(offset, "this alias names no anchor before it (quote a value that starts with *)")
    if len(extent) == 1:
        raise OffsetError(offset, "this alias lies within the value that it names")
    events = tape[extent[0] : extent[1]]
    budget.aliased -= len(events) + sum(len(getattr(event, "value", "")) for event in events) // 100
    if budget.aliased < 0:
        raise OffsetError(offset, "aliases make the text grow too much", LimitError)
    return events
