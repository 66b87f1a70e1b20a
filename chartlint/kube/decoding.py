"""Reads an object into its Go types as the API server does, and records what does not fit."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from chartlint.kube import schemas
from chartlint.kube.objects import amount_of
from chartlint.kube.serving import is_third_party
from chartlint.model.data import KeyPath, text_at
from chartlint.model.unknown import is_unknown

# Stands in a decoded object for a value that cannot be known, or that has the wrong type.
OPAQUE = object()

_BASE64 = re.compile(r"[A-Za-z0-9+/]*+={0,2}")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d?:\d\d:\d\d([.,]\d+)?(Z|[-+]\d\d:\d\d)")
_KEY_DEFAULTS = {"protocol": "TCP"}


def _is_int32(value: Any) -> bool:
    return type(value) is int and -(2**31) <= value < 2**31


def _is_base64(value: Any) -> bool:
    if not isinstance(value, str):
        return isinstance(value, list) and all(type(byte) is int for byte in value)  # Go takes a list of bytes too
    text = value.replace("\n", "").replace("\r", "")
    return len(text) % 4 == 0 and bool(_BASE64.fullmatch(text))


_FITS: dict[str, Callable[[Any], object]] = {
    "string": lambda value: isinstance(value, str),
    "boolean": lambda value: isinstance(value, bool),
    "int32": _is_int32,
    "int64": lambda value: type(value) is int and -(2**63) <= value < 2**63,
    "int-or-string": lambda value: isinstance(value, str) or _is_int32(value),
    "quantity": lambda value: amount_of(value) is not None,
    "bytes": _is_base64,
    "time": lambda value: isinstance(value, str) and _TIME.fullmatch(value),
    "any": lambda _value: True,
}
_ZEROS = {"string": "", "bytes": "", "quantity": 0, "int32": 0, "int64": 0}


@dataclass(frozen=True)
class DecodeError:
    path: KeyPath
    type: str  # that the value should have; for an undeclared field, the type that lacks it
    value: Any


@dataclass(frozen=True)
class Repeat:
    """An item of a list with the same keys as an earlier one."""

    path: KeyPath
    first: KeyPath
    keys: dict[str, Any]


@dataclass
class Decoded:
    minor: int
    is_open: Callable[[Any], bool]
    type: str = ""  # empty for a kind that is not built in
    body: dict[str, Any] = field(default_factory=dict)  # what the server keeps: no undeclared field, and no null
    structs: list[tuple[str, KeyPath, dict[str, Any]]] = field(default_factory=list)  # each with its type
    undeclared: list[DecodeError] = field(default_factory=list)
    mistyped: list[DecodeError] = field(default_factory=list)
    repeats: list[Repeat] = field(default_factory=list)


def decode(body: dict[str, Any], minor: int, is_open: Callable[[Any], bool] = is_unknown) -> Decoded:
    """Decode an object. Values for which `is_open` is true are not checked.

    For a custom resource only the metadata is read. Nothing is read for a built-in API that this minor lacks.
    """
    api_version = text_at(body, "apiVersion")
    decoded = Decoded(minor, is_open, schemas.type_of(api_version, text_at(body, "kind"), minor))
    if decoded.type:
        decoded.body = _struct(body, decoded.type, (), decoded)
    elif is_third_party(api_version) and body.get("metadata") is not None:
        decoded.body = {"metadata": _value(body["metadata"], schemas.METADATA, ("metadata",), decoded)}
    return decoded


def _value(value: Any, wanted: str, path: KeyPath, into: Decoded) -> Any:
    if into.is_open(value):
        return OPAQUE
    if fits := _FITS.get(wanted):
        if value is None:
            return _ZEROS.get(wanted)
        if fits(value):
            return value
    elif wanted.startswith("[]"):
        if isinstance(value, list | None):
            return [_value(item, wanted[2:], (*path, index), into) for index, item in enumerate(value or ())]
    elif isinstance(value, dict | None):
        if not wanted.startswith("{}"):
            return _struct(value or {}, wanted, path, into)
        entries = {key: _value(item, wanted[2:], (*path, key), into) for key, item in (value or {}).items()}
        return OPAQUE if any(map(into.is_open, entries)) else entries
    into.mistyped.append(DecodeError(path, wanted, value))
    return OPAQUE


def _struct(written: dict[str, Any], struct: str, path: KeyPath, into: Decoded) -> Any:
    shapes = schemas.fields(struct, into.minor)
    kept: dict[str, Any] = {}
    into.structs.append((struct, path, kept))
    for name, value in written.items():
        if not (shape := shapes.get(name)):
            if not into.is_open(name):
                into.undeclared.append(DecodeError((*path, name), struct, value))
        elif value is not None:
            kept[name] = _value(value, shape.type, (*path, name), into)
            if shape.keys and isinstance(kept[name], list):
                _note_repeats(kept[name], shape.keys, (*path, name), into)
    return kept


def _note_repeats(items: list[Any], keys: tuple[str, ...], path: KeyPath, into: Decoded) -> None:
    seen: dict[tuple[Any, ...], int] = {}
    for index, item in enumerate(items):
        if item is OPAQUE:
            continue
        values = tuple(item.get(key, _KEY_DEFAULTS.get(key)) for key in keys)
        if all(isinstance(key_value, str | int) for key_value in values) and seen.setdefault(values, index) != index:
            into.repeats.append(Repeat((*path, index), (*path, seen[values]), dict(zip(keys, values, strict=True))))
