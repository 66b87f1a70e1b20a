"""What is wrong with a custom rule's schema. JSON Schema passes over a mistyped keyword, and the rule with it."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from chartlint.config.file import did_you_mean
from chartlint.model.data import KeyPath, children, dotted

_HOLD_ONE = """items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties
    not if then else"""
_HOLD_SEVERAL = "properties patternProperties dependentSchemas $defs prefixItems allOf anyOf oneOf"
_OTHERS = "minContains maxContains title description examples default $comment"
# `format` asserts nothing by default, and the other two lead where a pointer does not.
_KEYWORDS = sorted(
    {*Draft202012Validator.VALIDATORS, *f"{_HOLD_ONE} {_HOLD_SEVERAL} {_OTHERS}".split()} - {"format", "$dynamicRef"}
)


def faults_in(schema: Any) -> Iterator[tuple[KeyPath, str]]:
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER)
    for error in meta.iter_errors(schema):
        path = tuple(error.absolute_path)
        yield path, f"{dotted(('schema', *path))} is not valid JSON Schema: {error.message}"
    parts = dict(_parts(schema, ()))
    for path, part in parts.items():
        for keyword in part:
            if keyword not in _KEYWORDS:
                hint = did_you_mean(keyword, _KEYWORDS) or "; a field of the object goes under `properties`"
                yield (*path, keyword), f"{keyword} is no keyword that a rule's schema can have{hint}"
        if "$ref" in part and not any(_referent(schema, part["$ref"]) is each for each in parts.values()):
            yield (*path, "$ref"), "$ref must lead to a part of this schema, like #/$defs/container"


def _parts(schema: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword in _HOLD_ONE.split():
        yield from _parts(schema.get(keyword), (*path, keyword))
    for keyword in _HOLD_SEVERAL.split():
        for key, part in children(schema.get(keyword)):
            yield from _parts(part, (*path, keyword, key))


def _referent(schema: Any, reference: str) -> Any:
    try:
        return Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference).contents
    except (Unresolvable, ValueError, TypeError):
        return None
