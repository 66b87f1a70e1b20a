"""Which values an action reads, also through the dot of a `with` or `range`, and through variables."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from chartlint.helm.tracing.flow import Flow, Step
from chartlint.helm.tracing.template import STRING, Action, Template
from chartlint.model.data import KeyPath, children, dig

_CHAIN = r"(?:\$\w*(?:\.\w+)*|(?:\.\w+)+|\.)"
# A string is matched so that it is passed over. `index X "a"` and `get X "a"` are `X.a`.
_REFERENCE = re.compile(
    rf"""{STRING.pattern}|\b(?:index|get)\s+(?P<indexed>{_CHAIN})(?P<keys>(?:\s+"[^"]+")+)"""
    rf"|(?<![\w$)])(?P<chain>{_CHAIN})"
)
_DECLARATION = re.compile(r"(?:else\s+)?(?:with|range|if)?\s*(?:(?P<key>\$\w+)\s*,\s*)?(?P<name>\$\w+)\s*(?P<how>:?=)")
_SETS_DOT = re.compile(r"(?:else\s+)?(?:with|range)\b")
_ONLY_NAMES = re.compile(rf"(?:else\s+)?(?:with|range)?\s*(?:[$\w\s,]+:?=)?\s*(?P<chain>{_CHAIN})")


def values_read(flow: Flow, start: Step, values: Mapping[str, Any]) -> Iterator[KeyPath]:
    """By `start` and all that feeds it, nearest first. Within a `range`, that is a path for each item."""
    for step in flow.feeding(start):
        # What only gives a value another name is followed from where that name is used, which says more.
        if step == start or not _ONLY_NAMES.fullmatch(step.action.code):
            for chain in _chains(step.action):
                yield from _resolve(flow.template(step.file), step.action, chain, values)


def _chains(action: Action) -> Iterator[list[str]]:
    """`.a.b` is `["", "a", "b"]`, and `$x.a` is `["$x", "a"]`."""
    declaration = _DECLARATION.match(action.code)
    for found in _REFERENCE.finditer(action.code, declaration.end() if declaration else 0):
        if chain := found["indexed"] or found["chain"]:
            yield [*chain.removesuffix(".").split("."), *re.findall(r'"([^"]+)"', found["keys"] or "")]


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
