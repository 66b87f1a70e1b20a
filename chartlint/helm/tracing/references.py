"""Which values an action reads, also through the dot of a `with` or `range`, and through variables."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from chartlint.helm.tracing.flow import Flow, Step
from chartlint.model.data import KeyPath, children, dig
from chartlint.template.actions import STRING, Action, Template

_CHAIN = r"(?:\$\w*(?:\.\w+)*|(?:\.\w+)+|\.)"
# A string is matched so that it is passed over. `index X "a"` and `get X "a"` are `X.a`.
_REFERENCE = re.compile(
    rf"""{STRING.pattern}|\b(?:index|get)\s+(?P<indexed>{_CHAIN})(?P<keys>(?:\s+"[^"]+")+)"""
    rf"|(?<![\w$)])(?P<chain>{_CHAIN})"
)
_DECLARATION = re.compile(r"(?:else\s+)?(?:with|range|if)?\s*(?:(?P<key>\$\w+)\s*,\s*)?(?P<name>\$\w+)\s*(?P<how>:?=)")
_BUILT_IN = frozenset({"Values", "Release", "Chart", "Capabilities", "Template", "Files", "Subcharts"})
_TESTS = frozenset({"if", "else", "and", "or", "not", "empty", "hasKey"})
_SETS_DOT = re.compile(r"(?:else\s+)?(?:with|range)\b")
_ONLY_NAMES = re.compile(rf"(?:else\s+)?(?:with|range)?\s*(?:[$\w\s,]+:?=)?\s*(?P<chain>{_CHAIN})")


def values_read(flow: Flow, start: Step, values: Mapping[str, Any]) -> Iterator[KeyPath]:
    """By `start` and all that feeds it, nearest first. Within a `range`, that is a path for each item."""
    for step in flow.feeding(start):
        # What only gives a value another name is followed from where that name is used, which says more.
        if step == start or not _ONLY_NAMES.fullmatch(step.action.code):
            yield from values_named(flow.template(step.file), step.action, values)


def values_named(template: Template, action: Action, values: Mapping[str, Any]) -> Iterator[KeyPath]:
    """By this action itself."""
    for chain in _chains(action):
        yield from _resolve(template, action, chain, values)


def fields_named(action: Action) -> list[KeyPath]:
    """Those that it reads of the dot or of a variable, which in a helper its caller decides."""
    return [tuple(fields) for _, *fields in _chains(action) if not _BUILT_IN.intersection(fields)]


def is_only_a_test(action: Action, value: Any) -> bool:
    """Whether it only asks if the value is empty, or gives it a name under which later actions read it."""
    if re.match(r"(else\s+)?if\b", action.code):
        return set(re.findall(r"\w+", re.sub(rf"{STRING.pattern}|{_CHAIN}", "", action.code))) <= _TESTS
    is_binding = _SETS_DOT.match(action.code) or _DECLARATION.match(action.code)
    walks_keys = action.keyword == "range" and isinstance(value, dict)
    return bool(is_binding and _ONLY_NAMES.fullmatch(action.code)) and not walks_keys


def _chains(action: Action) -> Iterator[list[str]]:
    """`.a.b` is `["", "a", "b"]`, and `$x.a` is `["$x", "a"]`."""
    declaration = _DECLARATION.match(action.code)
    for found in _REFERENCE.finditer(_without_parentheses(action.code[declaration.end() if declaration else 0 :])):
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
        if _ONLY_NAMES.fullmatch(binder.code):
            for base in _resolve(template, binder, next(_chains(binder)), values):
                items = [(key,) for key, _ in children(dig(values, *base))] if binder.keyword == "range" else [()]
                yield from ((*base, *item, *fields) for item in items)


def _binders(template: Template, action: Action, name: str) -> Iterator[Action]:
    """What may have given a variable its value at `action`. The empty name is the dot."""
    if not name:
        yield from [clause for clause in action.within if _SETS_DOT.match(clause.code)][-1:]
        return
    for earlier in reversed(template.actions[: template.actions.index(action)]):
        found = _DECLARATION.match(earlier.code)
        if not found or name not in (found["key"], found["name"]) or earlier.definition is not action.definition:
            continue
        if found["how"] == "=":
            yield earlier
        elif set(earlier.within) <= set(action.within):
            yield from [earlier] if name == found["name"] else []
            return
