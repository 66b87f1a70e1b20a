"""Which boolean values hold a line of a template back. This is a guess from the text, for a render to confirm."""

import re
from collections.abc import Mapping
from typing import Any

from chartlint.model.data import KeyPath, dig

_ACTION = re.compile(r"\{\{-?\s*(?:/\*.*?\*/\s*-?\}\}|(if|else if|else|end|with|range|define|block)\b(.*?)\}\})", re.S)
_TOKEN = re.compile(r"[()]|\bnot\b|(?<![\w.])\$?\.Values((?:\.\w+)+)")
_SWITCH_NAME = re.compile(r"enabled?|create", re.I)

Switches = dict[KeyPath, bool]


def switches_to_reach(template: str, position: int, values: Mapping[str, Any]) -> Switches:
    """The values to change, each with its new state."""
    # For each open block, its conditions so far, with whether each has to hold.
    blocks: list[list[tuple[str, bool]]] = []
    for action in _ACTION.finditer(template, 0, position):
        word, condition = action.groups()
        if word == "end":
            del blocks[-1:]
        elif word in ("else", "else if") and blocks:
            blocks[-1] = [*((earlier, False) for earlier, _ in blocks[-1]), (condition, True)]
        elif word:
            blocks.append([(condition, True)] if word in ("if", "with") else [])
    wanted: Switches = {}
    for condition, holds in (each for block in blocks for each in block):
        wanted |= _states(condition, holds)
    return {path: state for path, state in wanted.items() if _state_of(path, values) is (not state)}


def _states(condition: str, holds: bool) -> Switches:
    """`not` reaches to the end of its parentheses."""
    states: Switches = {}
    senses = [holds]
    for token in _TOKEN.finditer(condition):
        if token[0] == "(":
            senses.append(senses[-1])
        elif token[0] == ")":
            senses = senses[:-1] or senses
        elif token[0] == "not":
            senses[-1] = not senses[-1]
        else:
            states[tuple(token[1].split(".")[1:])] = senses[-1]
    return states


def _state_of(path: KeyPath, values: Mapping[str, Any]) -> bool | None:
    """None for what is no switch. One that values.yaml leaves out is off."""
    value = dig(values, *path)
    if value is None and _SWITCH_NAME.fullmatch(str(path[-1])) and isinstance(dig(values, *path[:-1]), dict):
        return False
    return value if isinstance(value, bool) else None
