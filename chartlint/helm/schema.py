"""Values against `values.schema.json`, in Helm's place, from the schema's own text alone."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any
from urllib.parse import urljoin

from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import UnknownType
from referencing import Registry
from referencing.exceptions import Unresolvable

from chartlint.helm.chart import Chart, Keys
from chartlint.helm.errors import InvalidChartError
from chartlint.helm.schema_faults import faults_in
from chartlint.helm.violations import Violation, describe
from chartlint.model.data import dotted
from chartlint.system.deadline import cpu_limit
from chartlint.system.process import TimeLimitError

Keyword = Callable[[Any, Any, Any, Any], Iterator[ValidationError] | None]

# Python backtracks where Go does not, so a pattern that costs Helm nothing can run here for ever.
CPU_SECONDS = 10.0
# One undecided part can turn the verdict of these either way.
_COMBINING = {"oneOf", "not", "if", "contains", "unevaluatedProperties", "unevaluatedItems"}
# Go and Python read these differently.
_GO_ONLY_PATTERN = re.compile(r"\\[pPzQ]|\[:\^?\w+:\]")


@dataclass
class Validation:
    violations: list[Violation] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)  # parts of the schema that could not be applied


def validate(chart: Chart, keys: Keys, values: Any) -> Validation:
    """`keys` lead to `chart`'s own part of the release's values, which is `values`."""
    source = chart.source("values.schema.json")
    try:
        schema = json.JSONDecoder().raw_decode(source.text, len(source.text) - len(source.text.lstrip()))[0]
    except json.JSONDecodeError as error:
        place = source.stretch(min(error.pos, len(source.text.rstrip())), error.pos + 1)
        raise InvalidChartError(f"values.schema.json is not JSON: {error.msg}", place) from None
    except RecursionError:
        return Validation(undecided=["it is nested too deeply"])

    result = Validation()
    try:
        for path, demand in faults_in(schema):
            raise InvalidChartError(f"values.schema.json: {dotted(path) or 'it'} {demand}", source.field(path))
        # With no draft named, Helm took draft 7 until 3.18.5, and takes the newest since.
        declared = validators.validator_for(schema, default=None)  # type: ignore[arg-type]
        with cpu_limit(CPU_SECONDS):
            found = _violations(declared or Draft202012Validator, schema, values, keys, result.undecided)
            always = found if declared or not found else _violations(Draft7Validator, schema, values, keys, [])
    except TimeLimitError as error:
        return Validation(undecided=[str(error)])
    except (RecursionError, TypeError, AttributeError, ValueError, LookupError, ArithmeticError, UnknownType):
        return Validation(undecided=["it is not a schema that can be applied"])
    result.violations = [each if each in always else each.only("on Helm 3.18.5 and later") for each in found]
    return result


def _violations(draft: Any, schema: Any, values: Any, keys: Keys, undecided: list[str]) -> list[Violation]:
    base = schema.get("$id", "") if isinstance(schema, dict) else ""

    def guarded(name: str, keyword: Keyword) -> Keyword:
        def apply(validator: Any, argument: Any, instance: Any, parent: Any) -> Iterator[ValidationError]:
            before = len(undecided)
            try:
                if unreadable := _unreadable_pattern(name, argument, parent):
                    undecided.append(f"the pattern {unreadable} has syntax that only Go reads")
                    return
                errors = list(keyword(validator, argument, instance, parent) or ())
            except Unresolvable as error:
                target = urljoin(base, argument if name == "$ref" else error.ref).partition("#")[0] or argument
                undecided.append(f"it refers to {target}, which is never fetched")
                return
            if name not in _COMBINING or len(undecided) == before:
                yield from errors

        return apply

    as_in_go = {**draft.VALIDATORS, "multipleOf": _multiple_of, "pattern": _pattern}
    keywords = {name: guarded(name, keyword) for name, keyword in as_in_go.items()}
    careful = validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
    # Without `$schema`, a reference to the root stays with this validator. An empty registry retrieves nothing.
    root = {key: value for key, value in schema.items() if key != "$schema"} if isinstance(schema, dict) else schema
    errors = careful(root, registry=Registry()).iter_errors(values)
    return list(dict.fromkeys(violation for error in errors for violation in describe(error, keys)))


def _multiple_of(validator: Any, step: Any, instance: Any, _parent: Any) -> Iterator[ValidationError]:
    """In decimals, as Helm reckons: in floats 0.3 is no multiple of 0.1."""
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield ValidationError("")


def _pattern(validator: Any, pattern: Any, instance: Any, _parent: Any) -> Iterator[ValidationError]:
    """Go's classes are ASCII, and its `$` does not pass over a last line break."""
    strict = pattern if "(?m" in pattern else re.sub(r"(?<!\\)\$\Z", r"\\Z", pattern)
    if isinstance(instance, str) and not re.search(strict, instance, re.ASCII):
        yield ValidationError("")


def _unreadable_pattern(keyword: str, argument: Any, parent: Any) -> str:
    uses_keys = keyword in ("patternProperties", "additionalProperties")
    for pattern in [argument] if keyword == "pattern" else parent.get("patternProperties", ()) if uses_keys else ():
        if _GO_ONLY_PATTERN.search(pattern):
            return str(pattern)
        try:
            re.compile(pattern)
        except re.error:
            return str(pattern)
    return ""
