"""Keys that one map has twice. The reader keeps the last, as Kubernetes does."""

from typing import Any

from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, MappingEndEvent, ScalarEvent

from chartlint.documents.limits import YamlBudget
from chartlint.documents.text import OffsetError
from chartlint.documents.yaml_events import RepairedError, YamlText


def repeated_key(text: str) -> tuple[int, str] | None:
    """The line and name of a duplicate key in the first document, if there is one."""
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
                    return text.count("\n", 0, key.start_mark.index) + 1, key.value
                seen.add(key.value)
    return None


def _events(yaml: YamlText) -> list[Any]:
    while True:
        try:
            return list(yaml.events())
        except RepairedError:
            continue
        except OffsetError:
            return []  # JSON that is no YAML
