"""Mistakes in a `values.schema.json` itself for which every Helm refuses it, whatever the values."""

from collections.abc import Iterator
from typing import Any

from chartlint.model.data import KeyPath, children, list_at, map_at

_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
# Keywords by the JSON type that they demand.
_SHAPES = {
    "enum": (list, "a list"),
    "pattern": (str, "a string"),
    "properties": (dict, "a map"),
    "required": (list, "a list of keys, beside `properties`"),
    **dict.fromkeys(_BOUNDS, (int | float, "a number")),
}


def faults_in(schema: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Each with its path. Helm before 3.18.5 reads nothing beside a `$ref`, so nothing there is certain."""
    if not isinstance(schema, dict | bool):
        yield path, "must be a map"
    if not isinstance(schema, dict) or "$ref" in schema:
        return
    types = schema.get("type", [])
    if any(name not in _TYPES for name in (types if isinstance(types, list) else [types])):
        yield (*path, "type"), f"must be one of {', '.join(_TYPES)}"
    for keyword, (shape, noun) in _SHAPES.items():
        if keyword in schema and not isinstance(schema[keyword], shape):
            yield (*path, keyword), f"must be {noun}"
    for keyword in ("items", "additionalProperties"):
        if map_at(schema, keyword):
            yield from faults_in(schema[keyword], (*path, keyword))
    holders = {keyword: map_at(schema, keyword) for keyword in ("properties", "definitions")}
    choices = {keyword: list_at(schema, keyword) for keyword in ("allOf", "anyOf", "oneOf")}
    for keyword, inner in (holders | choices).items():
        for step, each in children(inner):
            yield from faults_in(each, (*path, keyword, step))
