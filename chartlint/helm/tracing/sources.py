"""Where a field of the output came from: the helper line, the values, and the layer that last set each value."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.helm.chart import Keys
from chartlint.helm.request import RenderRequest
from chartlint.helm.tracing.flow import Flow
from chartlint.helm.values import Layer, layers_in
from chartlint.model.data import KeyPath, as_text, dig, dotted, has, leaves, list_at
from chartlint.template.actions import only_names_a_value, values_named
from chartlint.template.syntax import Action, Assign

_MAX_VALUES = 2


@dataclass(frozen=True)
class FieldSource:
    path: KeyPath
    value: Any
    with_key: bool  # the action wrote the key too, not only the value


@dataclass(frozen=True)
class HelperLine:
    helper: Action  # its `define`
    start: int
    end: int


def helper_line(flow: Flow, action: Action, written: FieldSource) -> HelperLine | None:
    """The line of a helper that fits the field best, else the first line of the helper that `action` calls."""
    helpers = dict.fromkeys(helper for caller in flow.feeding(action) for helper in flow.helpers_called(caller))
    fits = [fit for helper in helpers for fit in _fitting_lines(helper, written)]
    if fits:
        return max(fits, key=lambda fit: fit[0])[1]
    return next((HelperLine(helper, helper.start, helper.end) for helper in flow.helpers_called(action)), None)


def values_used(flow: Flow, starts: Sequence[Action], values: Mapping[str, Any], written: FieldSource) -> list[KeyPath]:
    """The values that these actions read and that show in the field."""
    # An action that only renames a value is skipped. The action that uses the name gives a longer path.
    readers = (fed for start in starts for fed in flow.feeding(start) if fed is start or not only_names_a_value(fed))
    named = dict.fromkeys(path for action in readers for path in values_named(action, values))
    # Of equal items of a list, the one at the field's own position is the likely one.
    positions = {step for step in written.path if isinstance(step, int)}
    bases = sorted(named, key=lambda base: any(isinstance(step, int) and step not in positions for step in base))
    if written.with_key and (copy := next(_copies(values, bases, written), None)):
        return [copy]
    candidates = {path: as_text(leaf) for base in bases if base for path, leaf in leaves(dig(values, *base), base)}
    whole = rest = as_text(written.value)
    used = []
    for path, text in sorted(candidates.items(), key=lambda item: -len(item[1])):
        if text and text in rest and (found := re.search(rf"(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])", rest)):
            rest = f"{rest[: found.start()]} {rest[found.end() :]}"
            used.append(path)
    if written.with_key and written.path and not used:
        # A block of YAML in a string, which is there to go through `tpl`.
        line = re.compile(rf"""^[ -]*{re.escape(str(written.path[-1]))}:[ "']*({re.escape(whole)}|\{{\{{)""", re.M)
        used = [path for path, text in candidates.items() if line.search(text)][:1]
    return used[:_MAX_VALUES] or [base for base in bases if _may_give(dig(values, *base), written.value)][:1]


def _copies(values: Mapping[str, Any], bases: Sequence[KeyPath], written: FieldSource) -> Iterator[KeyPath]:
    """Where a whole subtree was written out, the field's path ends as the value's does."""
    for cut in range(len(written.path)):
        first, *rest = written.path[cut:]
        for base in bases:
            # A list may have been written after other items.
            shifted = range(min(first, len(list_at(values, *base)))) if isinstance(first, int) else ()
            for path in ((*base, step, *rest) for step in (first, *reversed(shifted))):
                if _may_give(dig(values, *path), written.value):
                    yield path


def _may_give(value: Any, result: Any) -> bool:
    """As it stands, or through `tpl`."""
    if isinstance(value, str) and "{{" in value and as_text(result):
        head, tail = value.partition("{{")[0].strip(), value.rpartition("}}")[2].strip()
        return as_text(result).strip().startswith(head) and as_text(result).strip().endswith(tail)
    return value is not None and bool(value == result)


def _fitting_lines(helper: Action, written: FieldSource) -> Iterator[tuple[tuple[bool, ...], HelperLine]]:
    text, value = helper.template.text, as_text(written.value)
    *parents, key = [step for step in written.path if isinstance(step, str)] or [""]
    if written.with_key:
        pattern = rf"""^[ \t-]*+["']?(?P<found>{re.escape(key)}["']?:(?P<rest>(?:[ \t].*)?))\r?$"""
    elif value:
        pattern = rf"(?<![\w./-])(?P<found>{re.escape(value)})(?![\w./-])(?P<rest>)"
    else:
        return
    for line in re.compile(pattern, re.M).finditer(text, helper.end, helper.body_end):
        start, end = line.span("found")
        action = helper.template.action_at(start)
        if action and not _passes_on_a_constant(action):
            continue  # a comment, or a test such as `Has "policy/v1"`
        if not written.with_key or value in line["rest"] or "{{" in line["rest"]:
            fit = (_parent_key(text, helper.end, start) in parents[-1:], value in line["rest"])
            yield fit, HelperLine(helper, start, end)


def _passes_on_a_constant(action: Action) -> bool:
    prints = action.code.startswith(("print", '"', "default", "ternary"))
    return prints or (not action.clause and isinstance(action.expression, Assign))


def _parent_key(text: str, floor: int, offset: int) -> str:
    """The nearest key above that is indented less."""
    *above, own = text[floor:offset].split("\n")
    keys = (re.match(r"([ -]*)([\w.-]+):", line) for line in reversed(above))
    return next((key[2] for key in keys if key and len(key[1]) < len(own)), "")


@dataclass(frozen=True)
class ValueSource:
    keys: Keys  # of the chart whose values.yaml this is; none for what the user gave
    layer: Layer
    path: KeyPath  # within that layer


class ValueSources:
    def __init__(self, request: RenderRequest) -> None:
        self._request = request
        self._own: dict[Keys, list[Layer]] = {}

    def of(self, path: KeyPath) -> ValueSource | None:
        """The layer of the highest rank that has `path`, else the one that has the longest part of it."""
        for length in range(len(path), 0, -1):
            for keys, layer in self._ranked():
                for inner in _spellings(path[:length], keys):
                    if has(layer.data, inner):
                        return ValueSource(keys, layer, inner)
        return None

    def is_set_by_flag(self, path: KeyPath) -> bool:
        assigned = (key for text in self._request.sets for key in re.findall(r"(?:^|(?<!\\),)([^=,]+)=", text))
        return any(re.match(rf"{re.escape(dotted(path))}($|[.\[])", key.replace("\\", "")) for key in assigned)

    def _ranked(self) -> Iterator[tuple[Keys, Layer]]:
        yield from (((), layer) for layer in reversed(self._request.layers))
        for keys, chart in sorted(self._request.chart.tree(), key=lambda entry: len(entry[0])):
            if keys not in self._own:
                self._own[keys] = layers_in(chart.source("values.yaml"))
            yield from ((keys, layer) for layer in reversed(self._own[keys]))


def _spellings(path: KeyPath, keys: Keys) -> Iterator[KeyPath]:
    """How the values file of the chart at `keys` would write `path`. A parent's globals flow down, and win."""
    if path[: len(keys)] != keys or len(path) == len(keys):
        return
    inner = path[len(keys) :]
    if "global" in inner[1:]:
        yield inner[inner.index("global") :]
    yield inner
