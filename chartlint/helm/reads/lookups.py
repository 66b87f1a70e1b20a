"""The keys of the values that a chart may look up by a computed name. This only shows where renders should look."""

import re
from collections.abc import Iterator
from typing import Any

from chartlint.helm.chart import Chart
from chartlint.helm.reads.shapes import Readers
from chartlint.model.data import KeyPath, children
from chartlint.template.syntax import Assign, Call, Expression, Select, parse

# The name of a map, and how many levels below it a key is computed. `index .mounts $id` gives ("mounts", 1).
Lookups = set[tuple[str, int]]

_LOOKS_UP = re.compile(rb"\b(index|get|hasKey|dig|pluck)\s")


def lookups_in(chart: Chart) -> Lookups:
    """By name alone, because the flow of values loses a map that passes through `toYaml` and `fromYaml`."""
    templates = (
        parse(member.source(name).text)
        for _, member in chart.tree()
        for name, data in member.files.items()
        if name.startswith("templates/") and _LOOKS_UP.search(data)
    )
    actions = (action for template in templates if template.is_valid for action in template.actions)
    return {lookup for action in actions for lookup in _lookups(action.expression)}


def looked_up_keys(value: Any, readers: Readers, lookups: Lookups, path: KeyPath = ()) -> Iterator[KeyPath]:
    """Outer keys come before inner ones. A key that a template names is left out."""
    is_named = any(path[-depth:][:1] == (name,) for name, depth in lookups if depth <= len(path))
    for key, child in children(value):
        if path and isinstance(key, str) and (is_named or readers.look_up_keys) and key not in readers.keys:
            yield *path, key
        yield from looked_up_keys(child, readers.at((key,)), lookups, (*path, key))


def _lookups(expression: Expression) -> Iterator[tuple[str, int]]:
    match expression:
        case Select(holder=inner) | Assign(value=inner):
            yield from _lookups(inner)
        case Call(arguments=arguments):
            for argument in arguments:
                yield from _lookups(argument)
            name, depth = "", 0
            for step in _steps(expression):
                name, depth = (step, 0) if isinstance(step, str) else (name, depth + 1)
                if name and depth:
                    yield name, depth


def _steps(expression: Expression) -> list[Expression]:
    """The keys that lead to what the expression selects, as far as it shows them."""
    match expression:
        case Select(holder, fields):
            return [*_steps(holder), *fields]
        case Call("index" | "get" | "hasKey", (holder, *keys)) | Call("dig", (*keys, _, holder)):
            return [*_steps(holder), *keys]
        case Call("pluck", (key, holder, *_)):
            return [*_steps(holder), key]
        case Call("default", (_, holder)):
            return _steps(holder)
        case _:
            return []
