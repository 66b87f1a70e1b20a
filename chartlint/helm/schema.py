"""Validates values against `values.schema.json`. Helm would fetch the URLs in a schema, and this code does not."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any
from urllib.parse import urljoin

from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import UnknownType
from referencing import Registry
from referencing.exceptions import Unresolvable

from chartlint.documents.text import is_utf_16
from chartlint.helm.chart import Chart, Keys
from chartlint.helm.errors import InvalidChartError
from chartlint.kube import go_patterns
from chartlint.model.data import KeyPath, children, dotted, list_at, map_at
from chartlint.model.unknown import is_unknown, unknowns_in
from chartlint.system.process import TimeLimitError, cpu_limit

Keyword = Callable[[Any, Any, Any, Any], Iterator[ValidationError] | None]

CPU_SECONDS = 10.0
# One undecided part can change the result of these keywords either way.
_COMBINING = {"oneOf", "not", "contains", "unevaluatedProperties", "unevaluatedItems"}
_ABOUT_KEYS = {"required", "dependentRequired", "additionalProperties", "minProperties", "maxProperties"}
_COMPARING = {"const", "enum", "uniqueItems"}
_UNKNOWN_VALUE = "it meets an unknown value"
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
_TYPE_NAMES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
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


class _UndecidedError(Exception):
    pass


@dataclass(frozen=True)
class SchemaViolation:
    path: KeyPath
    message: str
    is_blank: bool = False  # the value is absent or an empty placeholder: the chart asks for one
    condition: str = ""
    keyword: str = ""


@dataclass
class Validation:
    violations: list[SchemaViolation] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)  # parts of the schema that could not be applied


def validate(chart: Chart, keys: Keys, values: Any) -> Validation:
    """`keys` lead to `chart`'s own part of the release's values, which is `values`."""
    source = chart.source("values.schema.json")
    if is_utf_16(chart.files["values.schema.json"]):
        raise InvalidChartError("values.schema.json is saved as UTF-16, and Helm reads it as UTF-8", source.line(1))
    try:
        schema = json.JSONDecoder().raw_decode(source.text, len(source.text) - len(source.text.lstrip()))[0]
    except json.JSONDecodeError as error:
        location = source.location_between(min(error.pos, len(source.text.rstrip())), error.pos + 1)
        raise InvalidChartError(f"values.schema.json is not JSON: {error.msg}", location) from None
    except RecursionError:
        return Validation(undecided=["it is nested too deeply"])

    result = Validation()
    try:
        for path, demand in _schema_mistakes(schema):
            raise InvalidChartError(f"values.schema.json: {dotted(path) or 'it'} {demand}", source.field(path))
        # With no draft named, Helm took draft 7 until 3.18.5, and takes the newest since.
        declared = validators.validator_for(schema, default=None)  # type: ignore[arg-type]
        with cpu_limit(CPU_SECONDS) as check_time:
            violations_under = partial(_violations, schema, values, keys, check_time)
            found = violations_under(declared or Draft202012Validator, result.undecided)
            always = found if declared or not found else violations_under(Draft7Validator, [])
    except TimeLimitError as error:
        return Validation(undecided=[str(error)])
    except (RecursionError, TypeError, AttributeError, ValueError, LookupError, ArithmeticError, UnknownType):
        return Validation(undecided=["it is not a schema that can be applied"])
    result.undecided = [why for why in result.undecided if why != _UNKNOWN_VALUE]
    result.violations = [
        violation if violation in always else replace(violation, condition="on Helm 3.18.5 and later")
        for violation in found
    ]
    return result


def _violations(
    schema: Any, values: Any, keys: Keys, check_time: Callable[[], None], draft: Any, undecided: list[str]
) -> list[SchemaViolation]:
    base = schema.get("$id", "") if isinstance(schema, dict) else ""

    def guarded(name: str, keyword: Keyword) -> Keyword:
        def apply(validator: Any, argument: Any, instance: Any, parent: Any) -> Iterator[ValidationError]:
            before = len(undecided)
            check_time()
            if _depends_on_unknown(name, instance):
                undecided.append(_UNKNOWN_VALUE)
                return
            try:
                errors = list(keyword(validator, argument, instance, parent) or ())
            except _UndecidedError as error:
                undecided.append(str(error))
                return
            except Unresolvable as error:
                target = urljoin(base, argument if name == "$ref" else error.ref).partition("#")[0] or argument
                undecided.append(f"it refers to {target}, which is never fetched")
                return
            # Undecided parts count as a pass. So a value that still fits no form is certainly wrong.
            fits_no_form = name == "oneOf" and all(error.context for error in errors)
            if name not in _COMBINING or len(undecided) == before or fits_no_form:
                yield from errors

        return apply

    def conditional(validator: Any, condition: Any, instance: Any, parent: Any) -> Iterator[ValidationError]:
        """Only an undecided condition leaves open which branch applies."""
        before = len(undecided)
        branch = "then" if validator.evolve(schema=condition).is_valid(instance) else "else"
        if len(undecided) == before and branch in parent:
            yield from validator.descend(instance, parent[branch], schema_path=branch)

    as_in_go = draft.VALIDATORS | {
        "multipleOf": _multiple_of,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
    }
    if "if" in as_in_go:
        as_in_go["if"] = conditional
    if "unevaluatedProperties" in as_in_go and '"patternProperties"' in json.dumps(schema):
        as_in_go["unevaluatedProperties"] = _unevaluated_properties
    keywords = {name: guarded(name, keyword) for name, keyword in as_in_go.items()}
    guarded_draft = validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
    # An empty registry retrieves nothing.
    errors = guarded_draft(_without_drafts(schema), registry=Registry()).iter_errors(values)
    return list(dict.fromkeys(violation for error in errors for violation in describe(error, keys)))


def _depends_on_unknown(keyword: str, instance: Any) -> bool:
    """A Flux variable or a SOPS value may turn out to be of any type."""
    if keyword in _COMPARING:
        return bool(unknowns_in(instance))
    return is_unknown(instance) or (keyword in _ABOUT_KEYS and any(map(is_unknown, map_at(instance))))


def _without_drafts(schema: Any) -> Any:
    """A part that names its draft would get jsonschema's own validator, which has none of these guards."""
    if isinstance(schema, list):
        return list(map(_without_drafts, schema))
    if not isinstance(schema, dict):
        return schema
    return {key: _without_drafts(part) for key, part in schema.items() if key != "$schema" or not isinstance(part, str)}


def _multiple_of(validator: Any, step: Any, instance: Any, _parent: Any) -> Iterator[ValidationError]:
    """Compute in decimals, as Helm does. In floats, 0.3 is not a multiple of 0.1."""
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield ValidationError("")


def _fits(pattern: str, text: str) -> bool:
    if (found := go_patterns.matches(pattern, text)) is None:
        raise _UndecidedError(f"the pattern {pattern} is not a Go regular expression, or is too large for the value")
    return found


def _pattern(_validator: Any, pattern: Any, instance: Any, _parent: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _fits(pattern, instance):
        yield ValidationError("")


def _pattern_properties(validator: Any, schemas: Any, instance: Any, _parent: Any) -> Iterator[ValidationError]:
    for (pattern, schema), key in product(schemas.items(), map_at(instance)):
        if _fits(pattern, key):
            yield from validator.descend(instance[key], schema, path=key, schema_path=pattern)


def _additional_properties(validator: Any, schema: Any, instance: Any, parent: Any) -> Iterator[ValidationError]:
    others = other_keys(map_at(instance), parent, _fits)
    if isinstance(schema, dict):
        yield from (error for key in others for error in validator.descend(instance[key], schema, path=key))
    elif others and not schema:
        yield ValidationError("")


def _unevaluated_properties(*_: Any) -> None:
    """jsonschema's own `unevaluatedProperties` would match the patterns with `re`."""
    raise _UndecidedError("it has both unevaluatedProperties and patternProperties")


def _schema_mistakes(schema: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Mistakes for which every Helm rejects the schema. Before 3.18.5, Helm ignores the keywords next to a `$ref`."""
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
            yield from _schema_mistakes(schema[keyword], (*path, keyword))
    holders = {keyword: map_at(schema, keyword) for keyword in ("properties", "definitions")}
    choices = {keyword: list_at(schema, keyword) for keyword in ("allOf", "anyOf", "oneOf")}
    for keyword, inner in (holders | choices).items():
        for step, part in children(inner):
            yield from _schema_mistakes(part, (*path, keyword, step))


def describe(error: ValidationError, keys: KeyPath) -> Iterator[SchemaViolation]:
    """A message quotes the schema and the key, never the value, which may be secret."""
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
        message = f"{dotted(path) or 'the top level'} {_demand(keyword, wanted, value)}"
        yield SchemaViolation(path, message, _is_blank(error), keyword=keyword)


def other_keys(value: dict[str, Any], schema: Any, fits: Callable[[str, str], bool | None]) -> list[str]:
    """The keys that `additionalProperties` applies to."""
    known, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
    return [key for key in value if key not in known and not any(fits(pattern, key) for pattern in patterns)]


def _demand(keyword: str, wanted: Any, value: Any) -> str:
    if keyword == "type":
        types = " or ".join(wanted) if isinstance(wanted, list) else wanted
        return f"must be of type {types}, not {_TYPE_NAMES.get(type(value), 'null')}"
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
