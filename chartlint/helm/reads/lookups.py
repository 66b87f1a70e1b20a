"""The keys of the values that a chart may look up by a computed name. This only shows where renders should look."""

import re
from collections.abc import Iterator
from typing import Any

from chartlint.helm.chart import Chart
from chartlint.helm.reads.shapes import Readers
from chartlint.model.data import KeyPath, children
from chartlint.template.syntax import Action, Assign, Call, Expression, Select, parse

# The name of a map, and how many levels below it a key is computed. `index .mounts $id` gives ("mounts", 1).
Lookups = set[tuple[str, int]]

_LOOKS_UP = re.compile(rb"\b(index|get|hasKey|dig|pluck|range)\s")


def lookups_in(chart: Chart) -> Lookups:
    """By name alone, because the flow of values loses a map that passes through `toYaml` and `fromYaml`."""
    templates = (
        parse(member.source(name).text)
        for _, member in chart.tree()
        for name, data in member.files.items()
        if name.startswith("templates/") and _LOOKS_UP.search(data)
    )
    actions = (action for template in templates if template.is_valid for action in template.actions)
    return {lookup for action in actions for lookup in _lookups(action)}


def looked_up_keys(value: Any, readers: Readers, lookups: Lookups, path: KeyPath = ()) -> Iterator[KeyPath]:
    """Outer keys come before inner ones. A key that a template names is left out."""
    is_named = any(path[-depth:][:1] == (name,) for name, depth in lookups if depth <= len(path))
    for key, child in children(value):
        if path and isinstance(key, str) and (is_named or readers.look_up_keys) and key not in readers.keys:
            yield *path, key
        yield from looked_up_keys(child, readers.at((key,)), lookups, (*path, key))


def _lookups(action: Action) -> Iterator[tuple[str, int]]:
    paths = [_steps(call) for call in _calls(action.expression)]
    if action.clause == "range" and isinstance(loop := action.expression, Assign) and len(loop.slots) == 2:
        # A loop that compares each key with a variable is a lookup too.
        tests = (
            call.arguments for inner in action.actions for call in _calls(inner.expression) if call.function == "eq"
        )
        if any(loop.slots[0] in sides and not any(isinstance(side, str) for side in sides) for sides in tests):
            paths.append([*_steps(loop.value), loop.slots[0]])
    for steps in paths:
        name, depth = "", 0
        for step in steps:
            name, depth = (step, 0) if isinstance(step, str) else (name, depth + 1)
            if name and depth:
                yield name, depth


def _calls(expression: Expression) -> Iterator[Call]:
    match expression:
        case Select(holder=inner) | Assign(value=inner):
            yield from _calls(inner)
        case Call(arguments=arguments):
            yield expression
            for argument in arguments:
                yield from _calls(argument)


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
