"""Parses the objects that kustomize prints. Parsing is slow, so the results are cached."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError
from chartlint.model.data import as_text, map_at
from chartlint.system.cache import Cache

_ORIGIN = "config.kubernetes.io/origin"


class Printed(NamedTuple):
    body: dict[str, Any]  # without the origin annotation; empty if it cannot be read
    origin: dict[str, Any]
    fault: str = ""


# Builds share the bodies that they have in common.
_KNOWN: dict[str, Printed] = {}


def read_printed(texts: Sequence[str], cache: Cache) -> list[Printed]:
    if not all(text in _KNOWN for text in texts):
        key = cache.key(["printed", *texts])
        if not (read := cache.get(key)):
            cache.put(key, read := [_KNOWN.get(text) or _read(text) for text in texts])
        for text, printed in zip(texts, read, strict=True):
            _KNOWN.setdefault(text, Printed(*printed))
    return [_KNOWN[text] for text in texts]


def _read(text: str) -> Printed:
    try:
        body = map_at(read_one(text).value)
        annotations = map_at(body, "metadata", "annotations")
        note = annotations.pop(_ORIGIN, "")
        if note and not annotations:
            del body["metadata"]["annotations"]
        return Printed(body, map_at(read_one(as_text(note)).value))
    except YamlError as error:
        return Printed({}, {}, error.cause)
