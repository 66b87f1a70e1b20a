"""The `x-kubernetes-validations` of a CRD. A rule that cannot be evaluated here passes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chartlint.kube import cel
from chartlint.kube.structural import Schema
from chartlint.model.data import KeyPath, children, dig, leaves, list_at, map_at, text_at
from chartlint.model.unknown import UNKNOWN

FIRST_MINOR = 25  # before it, the server ignores the rules
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}
_RESERVED = {
    *("as", "break", "const", "continue", "else", "false", "for", "function", "if", "import", "in", "let", "loop"),
    *("namespace", "null", "package", "return", "true", "var", "void", "while"),
}
_CONVERTED_FORMATS = ("byte", "date", "date-time", "duration")  # CEL sees what these mean, and not their text


@dataclass(frozen=True)
class BrokenRule:
    path: KeyPath
    expression: str
    message: str  # in the API server's words
    level: KeyPath  # of the value that the rule is about. `path` may lie below it


def rules_in(schema: Schema, value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Schema, Any]]:
    """Each rule that applies to a value, with the path and the schema of its `self`."""
    if value is None or path == ("status",):
        return
    yield from ((path, schema, rule) for rule in list_at(schema, "x-kubernetes-validations"))
    for key, child in children(value):
        if below := schema_below(schema, key):
            yield from rules_in(below, child, (*path, key))


def broken_rules(schema: Schema, body: Any, minor: int) -> Iterator[BrokenRule]:
    """`body` has its defaults, and fits the schema."""
    for path, own, rule in rules_in(schema, body) if minor >= FIRST_MINOR and cel.is_installed() else ():
        if "oldSelf" not in text_at(rule, "rule"):
            yield from broken(rule, path, {"self": as_cel(own, dig(body, *path))})


def broken(rule: Any, path: KeyPath, variables: dict[str, Any]) -> Iterator[BrokenRule]:
    expression = text_at(rule, "rule")
    # The status is written later, by the controller.
    if not path and {"status", "generateName"} & cel.words(expression):
        return
    written = text_at(rule, "message").strip()
    if (result := cel.evaluate(expression, variables)) is False:
        computed = cel.evaluate(text_at(rule, "messageExpression"), variables) if "messageExpression" in rule else ""
        message = computed if isinstance(computed, str) and computed.strip() else written
        below = tuple(step for step in text_at(rule, "fieldPath").split(".")[1:] if step.isidentifier())
        at = below or cel.field_read_by([expression], variables["self"])
        yield BrokenRule((*path, *at), expression, message or f"failed rule: {expression.strip()}", path)
    elif result is None and cel.missing_key(expression, variables):
        yield BrokenRule(path, expression, written or expression.strip(), path)


def as_cel(schema: Schema, value: Any, *, is_ordered: bool = True) -> Any:
    """The value as a rule sees it. Without `is_ordered`, a set or a keyed list is sorted."""
    if isinstance(value, dict):
        converted = {}
        for key, child in value.items():
            is_field = key in map_at(schema, "properties")
            for name in _spellings(key) if is_field else (key,):
                if child is not None or not is_field:
                    converted[name] = as_cel(schema_below(schema, key), child, is_ordered=is_ordered)
        return converted
    if isinstance(value, list):
        items = [as_cel(map_at(schema, "items"), item, is_ordered=is_ordered) for item in value]
        is_set = schema.get("x-kubernetes-list-type") in ("set", "map")
        return sorted(items, key=lambda item: sorted(map(repr, leaves(item)))) if is_set and not is_ordered else items
    if schema.get("format") in _CONVERTED_FORMATS:
        return UNKNOWN
    return float(value) if schema.get("type") == "number" and type(value) is int else value


def schema_below(schema: Schema, key: str | int) -> Schema:
    if isinstance(key, int):
        return map_at(schema, "items")
    return map_at(schema, "properties", key) or map_at(schema, "additionalProperties")


def _spellings(field: str) -> tuple[str, ...]:
    if field in _RESERVED:
        return field, f"__{field}__"
    for character, escape in _ESCAPES.items():
        field = field.replace(character, escape)
    return (field,)
