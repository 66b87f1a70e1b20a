"""Values to put where values.yaml has none, chosen by what the templates do with them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from chartlint.analysis.guards import SWITCH_NAME
from chartlint.model.catalog import read_facts
from chartlint.model.data import KeyPath, dig, list_at, text_at
from chartlint.template.syntax import HOLE
from chartlint.template.walk import Form, Use, Walk

TEXT = "sample"
_KEYS = (f"{TEXT}-a", f"{TEXT}-b")
_BLANKS: dict[str, Any] = {"array": [], "object": {}, "integer": 0, "number": 0, "string": ""}
_NUMERIC = re.compile(
    r"(^p|P)ort$|Seconds$|[rR]eplicas$|Limit$|Count$|Percentage$|Threshold$|Available$|Unavailable$|^runAs|Group$|Mode$"
)
_KEY_VARIABLE = re.compile(r"\$(k|\w*key|\w*name)", re.I)


@dataclass(frozen=True)
class Sample:
    value: Any
    is_sound: bool = False  # a user could write it, so the chart is to blame if the output has the wrong structure


class Samples:
    def __init__(self, walk: Walk, values: Any, schemas: Mapping[KeyPath, Any]) -> None:
        self._walk, self._values, self._schemas = walk, values, schemas
        self._fields: dict[KeyPath, dict[str | int, None]] = defaultdict(dict)
        for path in walk.uses:
            for depth, key in enumerate(path):
                self._fields[path[:depth]][key] = None

    def at(self, path: KeyPath) -> Sample:
        default, uses = self._blank(path), self._walk.uses.get(path, [])
        forms, fields = {use.form for use in uses} - {Form.TEST}, self._fields.get(path, {})
        if HOLE in fields or Form.RANGE in forms:
            item = self.at((*path, HOLE))
            items = [key if item.value == TEXT else item.value for key in _KEYS]
            is_sound = item.is_sound and isinstance(default, list | dict) and forms == {Form.RANGE}
            is_map = isinstance(default, dict) or (default is None and any(map(_names_keys, uses)))
            if not is_map and any(map(_wants_a_map, uses)):
                is_sound = False  # the default is `[]`, but the template wants a map
            return Sample(dict(zip(_KEYS, items, strict=True)) if is_map else items, is_sound)
        if fields:
            record = {key: self.at((*path, key)).value for key in fields}
            return Sample([record] if isinstance(default, list) else record)
        if Form.YAML in forms or isinstance(default, list | dict):
            return _collection(str(path[-1]), default, uses)
        return self._scalar(path, default, uses)

    def _blank(self, path: KeyPath) -> Any:
        """The default, or an empty value of the type that the schema gives it."""
        if (default := dig(self._values, *path)) is not None:
            return default
        schema = self._schemas.get(path)
        types = list_at(schema, "type") or [text_at(schema, "type")]
        return next((blank for name, blank in _BLANKS.items() if name in types), None)

    def _scalar(self, path: KeyPath, default: Any, uses: list[Use]) -> Sample:
        forms, name = {use.form for use in uses} - {Form.TEST}, str(path[-1])
        if words := [word for word in self._walk.words.get(path, ()) if word and word != "-"]:
            return Sample(words[0])
        if SWITCH_NAME.fullmatch(name) or (not forms and default is None):
            return Sample(True)
        is_named_as_number = any(map(_NUMERIC.search, (name, *(use.key for use in uses))))
        if isinstance(default, int | float) or (
            is_named_as_number and text_at(self._schemas.get(path), "type") != "string"
        ):
            return Sample(1)
        if Form.LINES in forms:
            return Sample(f"# {TEXT}")  # the chart wants a piece of YAML or of a script, and a comment fits both
        return Sample(TEXT, is_sound=forms == {Form.INLINE} and (default == "" or name == HOLE))


def _collection(name: str, default: Any, uses: list[Use]) -> Sample:
    """By the field that it lands in, or else by its own name, as `extraVolumes` holds volumes."""
    written = [use for use in uses if use.form is Form.YAML]
    keys = [use.key for use in written if use.key]
    by_name = [] if keys else [field for field in _table() if name.lower().endswith(field.lower())]
    for field in (*keys, *by_name):
        if field in _table() and (default is None or isinstance(default, type(_table()[field]))):
            is_only_copied = bool(written) and all(use.form in (Form.YAML, Form.TEST, Form.LINES) for use in uses)
            return Sample(_table()[field], is_only_copied and default is not None)
    if isinstance(default, list):
        return Sample([{"name": key} for key in _KEYS] if written else list(_KEYS))
    return Sample(TEXT if default == "" else dict.fromkeys(_KEYS, TEXT))


def _names_keys(use: Use) -> bool:
    return use.form is Form.RANGE and "," in use.action.tokens


def _wants_a_map(use: Use) -> bool:
    """As `range $key, $value` does, and `range $index, $item` does not."""
    tokens = use.action.tokens
    return _names_keys(use) and bool(_KEY_VARIABLE.fullmatch(tokens[tokens.index(",") - 1]))


@cache
def _table() -> dict[str, Any]:
    samples: dict[str, Any] = read_facts("value-samples.json")["samples"]
    return samples
