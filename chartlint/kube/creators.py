"""The objects that a controller creates from another object, from `rules/facts/creators.json` and the config."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Any, NotRequired, TypedDict

from chartlint.kube.objects import paths_matching, type_of
from chartlint.model.catalog import read_facts
from chartlint.model.data import as_text, dig
from chartlint.model.facts import ExtraFacts
from chartlint.model.resource import Resource
from chartlint.model.unknown import UNKNOWN, is_unknown


class _Keys(TypedDict):
    at: list[str]  # the fields that hold a key, or a map with the keys
    unless: list[str]  # `path` or `path=value`. With any of these, the object may have more keys


class _Row(TypedDict):
    by: str
    kind: str
    names: list[str]  # shell patterns with `{path}` for a field. The first whose fields are all set counts
    keys: NotRequired[list[_Keys]]  # the first that applies counts
    anyNamespace: NotRequired[bool]
    onlyWith: NotRequired[str]  # a field without which nothing is created
    uncertainWith: NotRequired[list[str]]  # as `unless`. With any of these, the object may come from elsewhere


@dataclass(frozen=True)
class Creation:
    pattern: str  # a shell pattern for the name
    keys: frozenset[str] | None  # None if it may have any
    in_any_namespace: bool
    is_certain: bool


def creations(creator: Resource, kind: str, extra: ExtraFacts) -> Iterator[Creation]:
    for row in _rows(kind, extra).get(type_of(creator), ()):
        if _values(creator, row.get("onlyWith", "kind")):
            patterns = next(filter(None, (_filled(name, creator) for name in row["names"])), [])
            is_certain = not any(_is_set(creator, setting) for setting in row.get("uncertainWith", ()))
            for pattern in patterns:
                yield Creation(pattern, _keys(row, creator), row.get("anyNamespace", False), is_certain)


def creator_kinds(kind: str, extra: ExtraFacts) -> list[str]:
    """The kinds of the objects from which one of this kind may be created."""
    return list(dict.fromkeys(creator.rpartition("/")[2] for creator in _rows(kind, extra)))


def is_known_creator(resource: Resource, extra: ExtraFacts) -> bool:
    return any(row["by"] == type_of(resource) for row in (*_facts()["creators"], *extra.creators))


def is_built_in(kind: str, name: str) -> bool:
    return name in _facts()["builtIn"].get(kind, ())


def as_pattern(name: str) -> str:
    """A part of the name that only the cluster knows may be anything."""
    return re.sub(rf"^ENC\[.*|{UNKNOWN}", "*", name)


def _filled(template: str, creator: Resource) -> list[str]:
    parts = re.split(r"\{(.*?)\}", template)
    choices = [
        [as_pattern(as_text(value)) for value in _values(creator, part)] if index % 2 else [part]
        for index, part in enumerate(parts)
    ]
    return ["".join(choice) for choice in product(*choices)]


def _keys(row: _Row, creator: Resource) -> frozenset[str] | None:
    for source in row.get("keys", ()):
        values = [value for pattern in source["at"] for value in _values(creator, pattern)]
        keys = frozenset(
            map(as_text, (key for value in values for key in (value if isinstance(value, dict) else [value])))
        )
        if keys and not any(_is_set(creator, setting) for setting in source["unless"]):
            return None if any(is_unknown(key) or "{{" in key for key in keys) else keys
    return None


def _is_set(creator: Resource, setting: str) -> bool:
    path, _, wanted = setting.partition("=")
    return any(not wanted or value == wanted or is_unknown(value) for value in _values(creator, path))


def _values(resource: Resource, pattern: str) -> list[Any]:
    return list(filter(None, (dig(resource.body, *path) for path in paths_matching(resource.body, pattern))))


@lru_cache(maxsize=256)
def _rows(kind: str, extra: ExtraFacts) -> dict[str, list[_Row]]:
    rows: dict[str, list[_Row]] = {}
    for row in (*_facts()["creators"], *extra.creators):
        if row["kind"] == kind:
            rows.setdefault(row["by"], []).append(row)
    return rows


@cache
def _facts() -> Any:
    return read_facts("creators.json")
