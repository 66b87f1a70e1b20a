"""Keys that one map has twice. The reader keeps the last, as Kubernetes does."""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, MappingEndEvent, ScalarEvent

from chartlint.documents.events import RepairedError, YamlText
from chartlint.documents.limits import YamlBudget
from chartlint.documents.reader import split_documents
from chartlint.documents.text import OffsetError


def repeated_key(text: str, name: str = "") -> tuple[int, str] | None:
    """The line and name of the first duplicate key, or of the first with that `name`."""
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
