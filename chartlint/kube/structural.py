"""Checks a custom resource against its CRD's openAPIV3Schema, as the API server does: prune, default, validate.

Whatever is not checked passes: unknown values, each `format` but those of IP addresses, and `status`, which the
server mostly ignores. The schema is input too, so any part of it may be of the wrong type.
"""

import ipaddress
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum, auto
from typing import Any

from chartlint.kube.go_patterns import matches
from chartlint.model.data import KeyPath, children, dotted, leaves, list_at, map_at, text_at
from chartlint.model.secrets import is_secret_path, redact
from chartlint.model.unknown import is_unknown

Schema = dict[str, Any]


class ViolationKind(Enum):
    UNKNOWN_FIELD = auto()
    NULL = auto()  # only server-side apply rejects it
    TYPE = auto()
    REQUIRED = auto()
    ENUM = auto()
    PATTERN = auto()
    LIMIT = auto()  # on a length, a count or a number
    DUPLICATE = auto()
    COMBINATION = auto()  # of fields: anyOf, oneOf, not, or a CEL rule


@dataclass(frozen=True)
class Violation:
    kind: ViolationKind
    path: KeyPath  # for REQUIRED, of the field that is missing
    message: str  # starts with the field
    outcome: str  # in the API server's words
    hint: str = ""
    is_pruned: bool = False  # an unknown field that is only dropped, unless the client asks for strict validation


_PRESERVE = "x-kubernetes-preserve-unknown-fields"
_INT_OR_STRING = "x-kubernetes-int-or-string"
_NOUNS = {"array": "a list", "object": "a map", "integer": "an integer", "null": "null"}
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_SIZES = {str: ("Length", "characters"), list: ("Items", "items"), dict: ("Properties", "keys")}
_LONGEST_QUOTED = 60

_ANYTHING: Schema = {_PRESERVE: True}
_TEXT: Schema = {"type": "string", "nullable": True}
_TEXTS: Schema = {"type": "object", "nullable": True, "additionalProperties": _TEXT}
_OTHER_METADATA = """uid resourceVersion generation selfLink creationTimestamp deletionTimestamp clusterName
    deletionGracePeriodSeconds ownerReferences finalizers managedFields"""
_METADATA = {"name": _TEXT, "generateName": _TEXT, "namespace": _TEXT, "labels": _TEXTS, "annotations": _TEXTS}

_LIMITS = frozenset(f"{end}{what}" for end in ("min", "max") for what in ("Length", "Items", "Properties", "imum"))
_IP_FORMATS = ("ipv4", "ipv6")
_COMBINATIONS = frozenset({"allOf", "anyOf", "oneOf", "not"})


def is_common_metadata(path: KeyPath) -> bool:
    """Whether the field is the same in every kind, and so is checked with the built-in ones."""
    return path[:1] == ("metadata",) and path[1:2] not in ((), ("name",))


def validate(schema: Schema, body: Any, *, server_side: bool = True) -> Iterator[Violation]:
    """Without server-side apply, as under Helm 3, nulls and unknown fields are dropped instead of rejected."""
    normalizer = _Normalizer(server_side)
    schema = _with_object_fields(schema)
    if "status" in schema["properties"]:
        schema["properties"]["status"] = _ANYTHING
    result = normalizer.normalize(schema, body, (), is_open=False)
    yield from normalizer.violations
    # A misspelt field is also missing under its real name. Report that only once.
    suggested = {(*unknown.path[:-1], unknown.hint) for unknown in normalizer.violations if not unknown.is_pruned}
    for violation in _check(schema, result, (), server_side):
        is_misspelt = (*violation.path[:-1], _did_you_mean(violation.path[-1:])) in suggested
        if not (is_misspelt and violation.kind is ViolationKind.REQUIRED):
            yield violation


def with_defaults(schema: Schema, body: Any) -> Any:
    """A copy as CEL rules and controllers see it: defaults filled in, nulls and unknown fields gone."""
    return _Normalizer(server_side=False).normalize(_with_object_fields(schema), body, (), is_open=False)


def is_closed_to_clients(schema: Schema, path: KeyPath) -> bool:
    """Whether the map at `path` lists its fields in OpenAPI v2, which omits all below what is nullable or open."""
    if schema.get("nullable") or schema.get(_PRESERVE):
        return False
    return is_closed_to_clients(_field(schema, path[0]) or {}, path[1:]) if path else bool(schema.get("properties"))


def _with_object_fields(schema: Schema) -> Schema:
    """Every object has these three, whatever its schema says. A schema may only restrict the name."""
    properties = map_at(schema, "properties")
    fields = dict.fromkeys(_OTHER_METADATA.split(), _ANYTHING) | _METADATA
    fields["name"] = _TEXT | map_at(properties, "metadata", "properties", "name")
    metadata = {"type": "object", "nullable": True, "properties": fields}
    return schema | {"properties": {"apiVersion": _TEXT, "kind": _TEXT} | properties | {"metadata": metadata}}


def _as_embedded(schema: Schema) -> Schema:
    if not schema.get("x-kubernetes-embedded-resource"):
        return schema
    properties = {"apiVersion": _TEXT, "kind": _TEXT} | map_at(schema, "properties") | {"metadata": _ANYTHING}
    return schema | {"properties": properties, "required": ["apiVersion", "kind", *list_at(schema, "required")]}


def _field(schema: Schema, key: str | int) -> Schema | None:
    if isinstance(key, int):
        return map_at(schema, "items") or _ANYTHING
    found = map_at(schema, "properties").get(key, schema.get("additionalProperties"))
    return found if isinstance(found, dict) else _ANYTHING if found is True else None


class _Normalizer:
    """Prunes an object and fills in its defaults, as the server does before it validates."""

    def __init__(self, server_side: bool) -> None:
        self._server_side = server_side
        self.violations: list[Violation] = []

    def normalize(self, schema: Schema, value: Any, path: KeyPath, *, is_open: bool) -> Any:
        """`is_open`: server-side apply takes any field below a map that preserves unknown ones. Pruning does not."""
        if schema is _ANYTHING or not isinstance(value, dict | list) or not _has_type(schema, value):
            return value
        schema = _as_embedded(schema)
        is_open = path != ("metadata",) and (is_open or bool(schema.get(_PRESERVE)))
        result: dict[str | int, Any] = {}
        for key, child in children(value):
            field = _field(schema, key)
            if field is None and (schema.get(_PRESERVE) or is_unknown(key)):
                result[key] = child
            elif field is None:
                is_rejected = self._server_side and not is_open and bool(schema.get("properties"))
                self.violations.append(_unknown_field(schema, value, (*path, key), is_rejected))
            elif child is not None or field.get("nullable"):
                if isinstance(key, int) and schema.get(_PRESERVE):
                    field = field | _ANYTHING
                result[key] = self.normalize(field, child, (*path, key), is_open=is_open)
            elif "default" in field:
                result[key] = _default_of(field)
            elif isinstance(key, int) or self._server_side:
                result[key] = None
        if isinstance(value, list):
            return list(result.values())
        for name, field in map_at(schema, "properties").items():
            if name not in result and isinstance(field, dict) and "default" in field:
                result[name] = _default_of(field)
        return result


def _default_of(schema: Schema) -> Any:
    return _Normalizer(server_side=False).normalize(schema, schema["default"], (), is_open=False)


def _unknown_field(schema: Schema, holder: Any, path: KeyPath, is_rejected: bool) -> Violation:
    name, properties = str(path[-1]), map_at(schema, "properties")
    free = {known.lower(): known for known in properties if known not in holder}
    near = [free[match] for match in get_close_matches(name.lower(), free, 1, 0.75)]
    below = [dotted((*path[:-1], *inner)) for inner in _paths_to(name, schema, depth=3)]
    hint = f"it belongs at {' or '.join(below)}" if 0 < len(below) <= 3 else _did_you_mean(tuple(near))
    outcome = f".{name}: field not declared in schema" if is_rejected else f'unknown field "{dotted(path)}"'
    if is_rejected and len(path) > 1 and all(isinstance(step, str) for step in path):
        outcome = f".{dotted(path[:-1])}{outcome}"
    return Violation(
        ViolationKind.UNKNOWN_FIELD, path, f"{dotted(path)} is not a known field", outcome, hint, not is_rejected
    )


def _did_you_mean(name: KeyPath) -> str:
    return f"did you mean {name[0]}?" if name else ""


def _paths_to(name: str, schema: Schema, depth: int) -> list[KeyPath]:
    """The nearest places below at which a field has that name."""
    level: list[tuple[KeyPath, Any]] = [((), schema)]
    for _ in range(depth):
        level = [((*path, key), part) for path, holder in level for key, part in map_at(holder, "properties").items()]
        if found := [(*path, name) for path, holder in level if name in map_at(holder, "properties")]:
            return found
    return []


def _check(schema: Schema, value: Any, path: KeyPath, server_side: bool) -> Iterator[Violation]:
    if schema is _ANYTHING or is_unknown(value) or (value is None and schema.get("nullable")):
        return
    if not _has_type(schema, value):
        yield _wrong_type(schema, value, path, server_side)
    elif value is not None:
        if "enum" in schema:
            yield from _check_enum(schema, value, path)
        if not _LIMITS.isdisjoint(schema):
            yield from _check_limits(schema, value, path)
        if isinstance(value, str) and (pattern := text_at(schema, "pattern")) and matches(pattern, value) is False:
            message = f"{_with_value(path, value)} does not match {pattern}"
            yield Violation(ViolationKind.PATTERN, path, message, f"{dotted(path)} in body should match '{pattern}'")
        if isinstance(value, str) and (form := schema.get("format")) in _IP_FORMATS and not _is_ip(value, form):
            message = f"{_with_value(path, value)} is not an {form.replace('ip', 'IP')} address"
            yield Violation(ViolationKind.PATTERN, path, message, f"{dotted(path)} in body must be of type {form}")
        if isinstance(value, dict | list):
            schema = _as_embedded(schema)
            yield from _check_members(schema, value, path)
            for key, child in children(value):
                if field := _field(schema, key):
                    yield from _check(field, child, (*path, key), server_side)
        if not _COMBINATIONS.isdisjoint(schema):
            yield from _check_combinations(schema, value, path)


def _is_ip(text: str, form: str) -> bool:
    """The server tells the two apart by a dot or a colon, and allows leading zeros in `ipv4`."""
    try:
        ipaddress.ip_address(re.sub(r"\b0+(?=[0-9a-fA-F])", "", text) if form == "ipv4" else text)
    except ValueError:
        return False
    return "%" not in text and ("." if form == "ipv4" else ":") in text


def _type_of(value: Any) -> str:
    is_integer = isinstance(value, float) and value.is_integer()
    return "integer" if is_integer else _TYPES.get(type(value), "null")


def _types_in(schema: Schema) -> list[str]:
    return ["integer", "string"] if schema.get(_INT_OR_STRING) else text_at(schema, "type").split()


def _has_type(schema: Schema, value: Any) -> bool:
    if _TYPES.get(type(value), ...) == schema.get("type") and _INT_OR_STRING not in schema:
        return True  # a short cut for the usual case
    wanted, actual = _types_in(schema), _type_of(value)
    return not wanted or actual in wanted or (actual == "integer" and "number" in wanted)


def _wrong_type(schema: Schema, value: Any, path: KeyPath, server_side: bool) -> Violation:
    wanted, actual, field = _types_in(schema), _type_of(value), dotted(path)
    nouns = [_NOUNS.get(name, f"a {name}") for name in (*wanted, actual)]
    message = f"{field} must be {' or '.join(nouns[:-1])}, not {nouns[-1]}"
    outcome = f'{field} in body must be of type {",".join(wanted)}: "{actual}"'
    if value is None:
        kind = ViolationKind.NULL if path and isinstance(path[-1], str) else ViolationKind.TYPE
        return Violation(kind, path, message, outcome, "give it a value, or remove the line")
    if server_side and len(wanted) == 1 and (wanted[0], actual) != ("integer", "number"):
        # Server-side apply has a coarser check of its own, which comes first.
        coarse = {"array": "list", "object": "map", "integer": "numeric", "number": "numeric"}.get(wanted[0], wanted[0])
        outcome = f"{field}: expected {coarse}" if all(isinstance(step, str) for step in path) else f"expected {coarse}"
    hint = ""
    if "string" in wanted and actual in ("integer", "number", "boolean"):
        hint = "put it in quotes"
    elif actual == "string" and (
        (wanted == ["boolean"] and value in ("true", "false")) or (wanted == ["integer"] and value.isdecimal())
    ):
        hint = "remove the quotes"
    return Violation(ViolationKind.TYPE, path, message, outcome, hint)


def _check_enum(schema: Schema, value: Any, path: KeyPath) -> Iterator[Violation]:
    allowed = list_at(schema, "enum")
    if allowed and value not in allowed and not isinstance(value, dict | list):
        names = {str(option).lower(): str(option) for option in allowed}
        near = tuple(names[match] for match in get_close_matches(str(value).lower(), names, 1, 0.8))
        message = f"{_with_value(path, value)} is not one of {', '.join(names.values())}"
        yield Violation(ViolationKind.ENUM, path, message, f"{dotted(path)}: Unsupported value", _did_you_mean(near))


def _check_limits(schema: Schema, value: Any, path: KeyPath) -> Iterator[Violation]:
    def violation(message: str, outcome: str) -> Violation:
        return Violation(ViolationKind.LIMIT, path, f"{field} {message}", outcome)

    field = dotted(path)
    if isinstance(value, str | list | dict):
        suffix, unit = _SIZES[type(value)]
        least, most = schema.get(f"min{suffix}"), schema.get(f"max{suffix}")
        if isinstance(least, int) and len(value) < least:
            message = f"has {len(value)} {unit} and needs at least {least}" if value else "is empty"
            words = f"be at least {least} chars long" if suffix == "Length" else f"have at least {least}"
            yield violation(message, f"{field} in body should {words}")
        if isinstance(most, int) and len(value) > most:
            outcome = f"{field}: Too {'long' if suffix == 'Length' else 'many'}"
            yield violation(f"has {len(value)} {unit}, and the limit is {most}", outcome)
    elif not isinstance(value, bool):
        for keyword, sign, side in (("minimum", -1, "greater"), ("maximum", 1, "less")):
            bound, is_exclusive = schema.get(keyword), schema.get(f"exclusive{keyword.title()}") is True
            if isinstance(bound, int | float) and (sign * value > sign * bound or (is_exclusive and value == bound)):
                words = f"{side} than {'' if is_exclusive else 'or equal to '}{bound}"
                yield violation(f"must be {words}", f"{field} in body should be {words}")


def _check_members(schema: Schema, value: Any, path: KeyPath) -> Iterator[Violation]:
    if isinstance(value, dict) and not any(map(is_unknown, value)):
        for name in dict.fromkeys(map(str, list_at(schema, "required"))):
            if name not in value:
                field = dotted((*path, name))
                yield Violation(
                    ViolationKind.REQUIRED, (*path, name), f"{field} is required", f"{field}: Required value"
                )
    elif isinstance(value, list) and (list_type := schema.get("x-kubernetes-list-type")) in ("set", "map"):
        keys, seen = list(map(str, list_at(schema, "x-kubernetes-list-map-keys"))), set()
        for index, item in enumerate(value):
            identity = [map_at(item).get(key) for key in keys] if list_type == "map" else [item]
            written = json.dumps(identity, sort_keys=True)
            if written in seen and None not in identity and _is_known(identity):
                repeated = f"the {' and '.join(keys)} of an earlier item" if keys else "an earlier item"
                message = f"{dotted((*path, index))} repeats {repeated}"
                yield Violation(ViolationKind.DUPLICATE, (*path, index), message, "duplicate entries")
            seen.add(written)


def _check_combinations(schema: Schema, value: Any, path: KeyPath) -> Iterator[Violation]:
    def violations_of(option: Any) -> list[Violation]:
        return list(_check(map_at(option), value, path, server_side=False))

    def rejection(message: str, words: str) -> Violation:
        return Violation(ViolationKind.COMBINATION, path, f"{dotted(path)} {message}", f"must {words}")

    for option in list_at(schema, "allOf"):
        yield from violations_of(option)
    for keyword, words in (("anyOf", "at least one schema"), ("oneOf", "one and only one schema")):
        options = list_at(schema, keyword)
        results = [violations_of(option) for option in options]
        fitting = [option for option, found in zip(options, results, strict=True) if not found]
        if options and not fitting:
            causes = "; or ".join(dict.fromkeys(found[0].message for found in results[:3]))
            yield rejection(f"has none of the allowed forms: {causes}", f"validate {words} ({keyword})")
        elif keyword == "oneOf" and sum(map(_only_requires, fitting)) > 1 and _is_known(value):
            names = sorted({str(name) for option in fitting for name in list_at(option, "required")})
            yield rejection(f"may have only one of {', '.join(names)}", f"validate {words} ({keyword})")
    if _only_requires(rejected := schema.get("not")) and not violations_of(rejected) and _is_known(value):
        names = list(map(str, list_at(rejected, "required")))
        yield rejection(f"may not have {' together with '.join(names)}", "not validate the schema (not)")
    if set(map_at(rejected)) == {"enum"} and isinstance(value, str) and value in list_at(rejected, "enum"):
        yield rejection(f"may not be {value}", "not validate the schema (not)")


def _only_requires(schema: Any) -> bool:
    """Whether a pass is certain. Other schemas may pass here only because a part of them is not checked."""
    return isinstance(schema, dict) and set(schema) == {"required"}


def _is_known(value: Any) -> bool:
    return not any(is_unknown(leaf) or any(map(is_unknown, path)) for path, leaf in leaves(value))


def _with_value(path: KeyPath, value: Any) -> str:
    written = json.dumps(value, ensure_ascii=False)
    is_shown = len(written) <= _LONGEST_QUOTED and not is_secret_path(path) and path[-1:] != ("value",)
    return f"{dotted(path)} {redact(written, ())}" if is_shown else dotted(path)
