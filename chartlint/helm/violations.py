"""Schema violations in plain words. They quote the schema and the key, never the value, which may be secret."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from jsonschema import ValidationError

from chartlint.kube import go_patterns
from chartlint.model.data import KeyPath, dotted

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_DEMANDS = {
    "const": "must be {}",
    "enum": "must be one of {}",
    "pattern": "must match {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} keys",
    "maxProperties": "must have at most {} keys",
    "uniqueItems": "must not hold an item twice",
    "anyOf": "fits none of the forms that are allowed",
    "oneOf": "must fit exactly one of the forms that are allowed",
    "not": "has a form that is not allowed",
    "None": "is not allowed",
}
_LONGEST_QUOTE = 160


@dataclass(frozen=True)
class SchemaViolation:
    path: KeyPath
    message: str
    is_blank: bool = False  # the value is absent or an empty placeholder: the chart asks for one
    condition: str = ""
    keyword: str = ""


def describe(error: ValidationError, keys: KeyPath) -> Iterator[SchemaViolation]:
    path: KeyPath = (*keys, *error.absolute_path)
    keyword = str(error.validator)
    wanted: Any = error.validator_value
    value: Any = error.instance
    schema: Any = error.schema
    if keyword == "required":
        for key in wanted:
            if key not in value:
                yield SchemaViolation((*path, key), f"{dotted((*path, key))} is required", is_blank=True)
    elif keyword == "additionalProperties":
        for key in other_keys(value, schema, go_patterns.matches):
            near = get_close_matches(key, schema.get("properties", {}), 1)
            hint = f" (did you mean {near[0]}?)" if near else ""
            yield SchemaViolation((*path, key), f"{dotted((*path, key))} is not a known key{hint}", keyword=keyword)
    else:
        message = f"{dotted(path) or 'the whole'} {_demand(keyword, wanted, value)}"
        yield SchemaViolation(path, message, _is_blank(error), keyword=keyword)


def other_keys(value: dict[str, Any], schema: Any, fits: Callable[[str, str], bool | None]) -> list[str]:
    """The keys that `additionalProperties` applies to."""
    known, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
    return [key for key in value if key not in known and not any(fits(pattern, key) for pattern in patterns)]


def _demand(keyword: str, wanted: Any, value: Any) -> str:
    if keyword == "type":
        types = " or ".join(wanted) if isinstance(wanted, list) else wanted
        return f"must be of type {types}, not {_TYPES.get(type(value), 'null')}"
    quote = wanted if keyword == "pattern" else json.dumps(wanted, ensure_ascii=False)
    quote = quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]} ..."
    return _DEMANDS.get(keyword, f"breaks the rule `{keyword}`").format(quote)


def _is_blank(error: ValidationError) -> bool:
    """Whether the error only asks for a value. For `anyOf` and `oneOf`, one such alternative is enough."""
    if error.instance in (None, "", [], {}) or str(error.validator) in ("required", "dependentRequired"):
        return True
    forms = {inner.relative_schema_path[0] for inner in error.context}
    return any(
        all(_is_blank(inner) for inner in error.context if inner.relative_schema_path[0] == form) for form in forms
    )
