"""Which boolean values disable a line of a template. This is a guess, for a render to confirm."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from chartlint.model.data import KeyPath, dig
from chartlint.template.actions import branches, value_paths
from chartlint.template.syntax import Call, parse

_SWITCH_NAME = re.compile(r"enabled?|create", re.I)

Switches = dict[KeyPath, bool]


def switches_to_reach(template: str, position: int, values: Mapping[str, Any], helpers: Mapping[str, str]) -> Switches:
    """The values to change, each with its new state."""
    wanted = dict(_wanted_states(template, position, values, helpers))
    return {path: state for path, state in wanted.items() if _state_of(path, values) is (not state)}


def _wanted_states(
    text: str, position: int, values: Mapping[str, Any], helpers: Mapping[str, str]
) -> Iterator[tuple[KeyPath, bool]]:
    template = parse(text)
    pending = [(test.pipeline, test, state) for test, state in branches(template.clauses_at(position))][::-1]
    while pending:
        expression, test, state = pending.pop()
        match expression:
            case Call("not", (operand,)) | Call("eq", (operand, Call("false"))) | Call("ne", (operand, Call("true"))):
                pending.append((operand, test, not state))
            case Call("include", (str(name), *_)) if test.template is template:
                # A helper that serves as a condition prints something under its first `if`.
                tests = [action for action in parse(helpers.get(name, ""), name).actions if action.keyword == "if"]
                pending += ((first.pipeline, first, state) for first in tests[:1])
            case Call(_, operands):
                pending += ((operand, test, state) for operand in reversed(operands))
            case _ if path := next(value_paths(expression, test, values), None):
                yield path, state


def _state_of(path: KeyPath, values: Mapping[str, Any]) -> bool | None:
    """None if the value is not a switch. A switch that values.yaml leaves out is off."""
    value = dig(values, *path)
    if value is None and _SWITCH_NAME.fullmatch(str(path[-1])) and isinstance(dig(values, *path[:-1]), dict):
        return False
    return value if isinstance(value, bool) else None
