"""Which values an action reads, also through the dot of a `with` or `range`, and through variables."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from chartlint.model.data import KeyPath, children, dig
from chartlint.template.actions import STRING, Action, Template

_CHAIN = r"(?:\$\w*(?:\.\w+)*|(?:\.\w+)+|\.)"
# A string is matched so that it is passed over. `index X "a"` and `get X "a"` are `X.a`.
_REFERENCE = re.compile(
    rf"""{STRING.pattern}|\b(?:index|get)\s+(?P<indexed>{_CHAIN})(?P<keys>(?:\s+"[^"]+")+)"""
    rf"|(?<![\w$)])(?P<chain>{_CHAIN})"
)
_BUILT_IN = frozenset({"Values", "Release", "Chart", "Capabilities", "Template", "Files", "Subcharts"})
_TESTS = frozenset({"if", "else", "and", "or", "not", "empty", "hasKey"})


def only_names_a_value(action: Action) -> bool:
    """Whether it does nothing but print one value, or bind it to a variable or to the dot."""
    return action.clause != "if" and bool(re.fullmatch(_CHAIN, action.pipeline))


def values_named(template: Template, action: Action, values: Mapping[str, Any]) -> Iterator[KeyPath]:
    """The values that this action itself reads. Within a `range`, that is a path for each item."""
    for chain in _chains(action):
        yield from _resolve(template, action, chain, values)


def fields_named(action: Action) -> list[KeyPath]:
    """Those that it reads of the dot or of a variable, which in a helper its caller decides."""
    return [tuple(fields) for _, *fields in _chains(action) if not _BUILT_IN.intersection(fields)]


def is_only_a_test(action: Action, value: Any) -> bool:
    """Whether it only asks if the value is empty, or gives it a name under which later actions read it."""
    if action.clause == "if":
        return set(re.findall(r"\w+", re.sub(rf"{STRING.pattern}|{_CHAIN}", "", action.code))) <= _TESTS
    is_binding = action.sets_dot or action.assignment
    walks_keys = action.keyword == "range" and isinstance(value, dict)
    return bool(is_binding and only_names_a_value(action)) and not walks_keys


def _chains(action: Action) -> Iterator[list[str]]:
    """`.a.b` is `["", "a", "b"]`, and `$x.a` is `["$x", "a"]`."""
    for found in _REFERENCE.finditer(_without_parentheses(action.pipeline)):
        if chain := found["indexed"] or found["chain"]:
            yield [*chain.removesuffix(".").split("."), *re.findall(r'"([^"]+)"', found["keys"] or "")]


def _without_parentheses(code: str) -> str:
    """`(.a).b` is the way to read `.a.b` where `.a` may be absent."""
    while (plain := re.sub(rf"\(({_CHAIN})\)(?=\.\w)", r"\1", code)) != code:
        code = plain
    return code


def _resolve(template: Template, action: Action, chain: list[str], values: Mapping[str, Any]) -> Iterator[KeyPath]:
    head, *fields = chain
    if "Values" in fields:
        yield tuple(fields[fields.index("Values") + 1 :])
        return
    for binder in _binders(template, action, head):
        if only_names_a_value(binder):
            for base in _resolve(template, binder, next(_chains(binder)), values):
                items = [(key,) for key, _ in children(dig(values, *base))] if binder.keyword == "range" else [()]
                yield from ((*base, *item, *fields) for item in items)


def _binders(template: Template, action: Action, name: str) -> Iterator[Action]:
    """What may have given a variable its value at `action`. The empty name is the dot."""
    if not name:
        yield from [clause for clause in action.within if clause.sets_dot][-1:]
        return
    for earlier in reversed(template.actions[: template.actions.index(action)]):
        found = earlier.assignment
        if not found or name not in found.variables or earlier.definition is not action.definition:
            continue
        if not found.declares:
            yield earlier
        elif set(earlier.within) <= set(action.within):
            yield from [earlier] if name == found.variables[-1] else []
            return
