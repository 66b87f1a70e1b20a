"""JSON as the events of the same document in YAML.

Kubernetes reads a file that starts with `{` as JSON, which is not quite a subset of YAML 1.1: it has surrogate pairs,
tabs anywhere, keys of any length and several objects in a row.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from ruamel.yaml.error import FileMark
from ruamel.yaml.events import MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from chartlint.documents.scalars import without_surrogates

_OPENING = re.compile(r"[ \t\r\n]*+(?=\{)")
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[-+.\w]++')


def _reject_constant(name: str) -> NoReturn:
    raise ValueError(name)


_DECODER = json.JSONDecoder(parse_int=str, parse_constant=_reject_constant)


def json_objects(text: str) -> list[tuple[int, int]]:
    """The start and end of each object, if the text is nothing but JSON objects. Otherwise nothing."""
    objects = []
    end = 0
    while opening := _OPENING.match(text, end):
        try:
            _, end = _DECODER.raw_decode(text, opening.end())
        except (ValueError, RecursionError):
            return []
        objects.append((opening.end(), end))
    return objects if objects and not text[end:].strip() else []


def json_events(text: str) -> Iterator[Any]:
    """The text must be one valid JSON value."""
    for match in _TOKEN.finditer(text):
        token = match[0]
        marks = FileMark(None, match.start(), 0, 0), FileMark(None, match.end(), 0, 0)
        match token[0]:
            case "{":
                yield MappingStartEvent(None, None, True, *marks)
            case "}":
                yield MappingEndEvent(*marks)
            case "[":
                yield SequenceStartEvent(None, None, True, *marks)
            case "]":
                yield SequenceEndEvent(*marks)
            case '"':
                value = without_surrogates(json.loads(token)) if "\\" in token else token[1:-1]
                yield ScalarEvent(None, None, (False, True), value, *marks)
            case _:
                yield ScalarEvent(None, None, (True, False), token, *marks)
