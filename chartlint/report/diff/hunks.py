"""The diff of one object as lines. Each starts with a sign and a space, so no value can pass for markup."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

from chartlint.model.diff import Action, Effect, FieldChange, ObjectChange
from chartlint.model.location import Location
from chartlint.report.manifests import as_yaml
from chartlint.report.terminal import printable

_CONTEXT = 2
_MOST_LINES = 60
_WIDEST = 240
_WORKFLOW_COMMAND = re.compile(r"^(\s*):(?=:[A-Za-z])")
_SCHEMA_STEP = re.compile(r"\.properties(?=\.)")


def as_line(text: str) -> str:
    """For a user's text that starts a line. GitHub obeys `::command::` there, even after white space."""
    return _WORKFLOW_COMMAND.sub("\\1\ufffd", printable(text))


def title_of(obj: ObjectChange) -> str:
    name = f"{obj.namespace}/{obj.name}" if obj.namespace else obj.name
    remarks = [] if obj.action is Action.CHANGED else [str(obj.action)]
    remarks += [] if obj.effect in (Effect.APPLIED, Effect.DELETED) else [str(obj.effect)]
    return f"{obj.kind} {name}" + (f" ({', '.join(remarks)})" if remarks else "")


def label_of(field: FieldChange) -> str:
    """A path into a CRD's schema is given as the path of the field that it describes."""
    version, schema, rest = field.path.partition(".schema.openAPIV3Schema")
    return f"{version}.schema{re.sub(_SCHEMA_STEP, '', rest)}" if schema else field.path


def lines_of(obj: ObjectChange, *, in_full: bool = False) -> Iterator[str]:
    yield printable(f"@@ {title_of(obj)} @@{_comment(obj.source)}")
    lines = (as_line(line) for field in obj.fields for line in _field(field, in_full))
    yield from lines if in_full else islice(lines, _MOST_LINES)
    if next(lines, None):
        yield "  … and more, which --verbose shows"


def _field(field: FieldChange, in_full: bool) -> Iterator[str]:
    if field.path:
        yield f"  {label_of(field)}:{_comment(field.source)}"
    if field.old == field.new and type(field.old) is type(field.new):
        yield "!   a secret value changes"
        return
    indent = "  " if field.path else ""
    old, new = _lines(field.old, field.new), _lines(field.new, field.old)
    for number, group in enumerate(SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)):
        if number:
            yield f"  {indent}…"
        for tag, old_start, old_end, new_start, new_end in group:
            then, now = old[old_start:old_end], [] if tag == "equal" else new[new_start:new_end]
            start = _first_difference(then[0], now[0]) if len(then) == len(now) == 1 else 0
            for sign, lines in ((" " if tag == "equal" else "-", then), ("+", now)):
                yield from (f"{sign} {indent}{line if in_full else _clipped(line, start)}" for line in lines)


def _lines(value: Any, other: Any) -> list[str]:
    if value is None:
        return []
    if isinstance(value, dict | list):
        return as_yaml(value).removesuffix("\n").split("\n")
    # Quotes show a change of type, or one in white space alone.
    is_plain = isinstance(value, str) and value.strip() and isinstance(other, str | None)
    if is_plain and value.strip() != (other or "").strip():
        return str(value).removesuffix("\n").split("\n")
    return [json.dumps(value, ensure_ascii=False)]


def _first_difference(old: str, new: str) -> int:
    return next((index for index, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), len(old))


def _clipped(line: str, difference: int) -> str:
    """The part of a long line that has the difference."""
    if len(line) <= _WIDEST:
        return line
    start = max(0, min(difference, len(line)) - _WIDEST // 4)
    return ("…" if start else "") + line[start : start + _WIDEST] + ("…" if start + _WIDEST < len(line) else "")


def _comment(source: Location | None) -> str:
    return f"  # {source}" if source else ""
