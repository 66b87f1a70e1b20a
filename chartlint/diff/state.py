"""An object in one revision, in the form in which it is compared."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chartlint.analysis.matching import Identity, identity
from chartlint.model.cluster import Cluster
from chartlint.model.data import as_text, dig, map_at, text_at
from chartlint.model.diff import Effect
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown

GENERATED = "(generated)"
_PEM = re.compile(r"(?<=-----\n)(?:[ \t]*[A-Za-z0-9+/=]+\n)+(?=[ \t]*-----END)")
_SEPARATORS = re.compile(r"""([\s"',:;@&=]+)""")


@dataclass(frozen=True, eq=False)
class State:
    resource: Resource
    written: dict[str, Any] | None = None  # before decryption and substitution
    repeat: Callable[[], Resource | None] = lambda: None  # the same object in a second render of the same inputs

    @cached_property
    def body(self) -> dict[str, Any]:
        body = self.resource.body
        return _comparable(_as_written(body, self.written) if self.written else body)

    @cached_property
    def repeat_body(self) -> dict[str, Any]:
        return _comparable(repeat.body) if (repeat := self.repeat()) else self.body

    @cached_property
    def stable(self) -> dict[str, Any]:
        """The body, with a marker for each word that the second render writes differently."""
        return dict(_without_generated(self.body, self.repeat_body))


@dataclass(frozen=True)
class Pair:
    """One object in both revisions."""

    key: Identity
    old: State | None
    new: State | None
    effect: Effect
    reason: str = ""  # for the effect
    predecessor: State | None = None  # of an added object: the one that it replaces
    configures: str = ""
    secrets: frozenset[str] = frozenset()  # beyond those of its own release


def key_of(resource: Resource, release: Release, cluster: Cluster) -> Identity:
    """Its identity, also if it has no name of its own."""
    key = identity(resource, release, cluster)
    name = key.name or text_at(resource.body, "metadata", "generateName") or "(no name)"
    return key._replace(kind=key.kind or "(no kind)", name=name)


def is_secret(body: dict[str, Any]) -> bool:
    return body.get("kind") == "Secret"


def _comparable(body: dict[str, Any]) -> dict[str, Any]:
    """The namespace is part of the object's identity. A Secret's entries are the same in `data` and `stringData`."""
    body = body | {"metadata": {key: value for key, value in map_at(body, "metadata").items() if key != "namespace"}}
    if is_secret(body):
        entries = {key: _decoded(as_text(value)) for key, value in map_at(body, "data").items()}
        entries |= {key: as_text(value) for key, value in map_at(body, "stringData").items()}
        body = {key: value for key, value in body.items() if key != "stringData"} | {"data": entries}
    return body


def _decoded(text: str) -> str:
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode(errors="surrogateescape")
    except ValueError:
        return text


def _as_written(value: Any, written: Any) -> Any:
    """All unknown values look the same. Their ciphertext or their variable shows whether they change."""
    if isinstance(value, dict):
        return {key: _as_written(child, dig(written, key)) for key, child in value.items()}
    if isinstance(value, list):
        return [_as_written(child, dig(written, index)) for index, child in enumerate(value)]
    return written if is_unknown(value) and isinstance(written, str) else value


def _without_generated(value: Any, repeat: Any) -> Any:
    if value == repeat or repeat is None:
        return value
    if isinstance(value, dict):
        return {key: _without_generated(child, dig(repeat, key)) for key, child in value.items()}
    if isinstance(value, list):
        is_aligned = isinstance(repeat, list) and len(repeat) == len(value)
        return list(map(_without_generated, value, repeat)) if is_aligned else value
    if not (isinstance(value, str) and isinstance(repeat, str)):
        return GENERATED
    # A file may hold a generated password beside lines that really change.
    lines, repeats = (text.split("\n") for text in _without_generated_keys(value, repeat))
    return "\n".join(map(_line, lines, repeats)) if len(lines) == len(repeats) else value


def _without_generated_keys(text: str, repeat: str) -> list[str]:
    """Two generated keys or certificates can have different numbers of lines."""
    shared = set(_PEM.findall(text)) & set(_PEM.findall(repeat))
    return [
        _PEM.sub(lambda block: block[0] if block[0] in shared else f"{GENERATED}\n", side) for side in (text, repeat)
    ]


def _line(line: str, repeat: str) -> str:
    if line == repeat:
        return line
    words, repeats = _SEPARATORS.split(line), _SEPARATORS.split(repeat)
    if words[1::2] == repeats[1::2]:
        marked = "".join(word if word == other else GENERATED for word, other in zip(words, repeats, strict=True))
    else:  # the generated text has separators of its own
        start = _shared(words, repeats)
        end = len(words) - _shared(words[start:][::-1], repeats[start:][::-1])
        marked = "".join([*words[:start], GENERATED, *words[end:]])
    return re.sub(r"(?<=\(generated\))=+", "", marked)  # base64's padding depends on the length


def _shared(words: list[str], others: list[str]) -> int:
    """The length of their common start."""
    differing = (index for index, (word, other) in enumerate(zip(words, others, strict=False)) if word != other)
    return next(differing, min(len(words), len(others)))
