"""Which boolean values hold a line of a template back. This is a guess from the text, for a render to confirm."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from chartlint.model.data import KeyPath, children, dig
from chartlint.template.actions import Action, scan

_CHAIN = r"(?:\$\w*|(?=\.))[\w./-]*"
_INDEX = re.compile(rf'\b(?:index|get)\s+({_CHAIN})((?:\s+"[\w-]+")+)')
_PARENTHESES = re.compile(rf"\(\s*({_CHAIN})\s*\)(?=\.)")
_OPPOSITE = re.compile(rf"\b(?:eq\s+({_CHAIN})\s+false|ne\s+({_CHAIN})\s+true)\b")
_TOKEN = re.compile(rf'[()]|\bnot\b|\binclude\s+"(?P<helper>[^"]+)"|"[^"]*"|(?<![\w.)])(?P<chain>{_CHAIN})')
_SWITCH_NAME = re.compile(r"enabled?|create", re.I)

Switches = dict[KeyPath, bool]


def switches_to_reach(template: str, position: int, values: Mapping[str, Any], helpers: Mapping[str, str]) -> Switches:
    """The values to change, each with its new state."""
    reader = _Reader({"Values": values}, helpers)
    for action in scan(template).actions_between(0, position):
        reader.read(action)
    wanted = {path[1:]: state for block in reader.blocks for path, state in block.wanted.items()}
    return {path: state for path, state in wanted.items() if _state_of(path, values) is (not state)}


@dataclass
class _Block:
    dot: KeyPath | None  # from the root; None where it is no part of that
    wanted: Switches = field(default_factory=dict)  # to be in its current branch
    failed: Switches = field(default_factory=dict)  # to get past its branches so far


@dataclass
class _Reader:
    root: Mapping[str, Any]
    helpers: Mapping[str, str]
    blocks: list[_Block] = field(default_factory=lambda: [_Block(())])
    variables: dict[str, KeyPath | None] = field(default_factory=lambda: {"$": ()})

    def read(self, action: Action) -> None:
        if action.keyword == "end":
            del self.blocks[max(len(self.blocks) - 1, 1) :]
            return
        passed = self.blocks.pop().failed if action.keyword == "else" and self.blocks[1:] else {}
        opens_block = bool(action.clause) or action.keyword in ("else", "define", "block")
        if not (opens_block or action.assignment):
            return
        code = _as_chains(action.pipeline)
        subject = self._path(code.partition("|")[0].strip(" \n()"))
        if action.clause == "range" and subject:
            subject = next(((*subject, key) for key, _ in children(dig(self.root, *subject))), None)
        if action.assignment:
            self.variables[action.assignment.variables[-1]] = subject
        if opens_block:
            dot = subject if action.sets_dot else self.blocks[-1].dot
            self.blocks.append(_Block(dot, passed | self._states(code, True), passed | self._states(code, False)))

    def _states(self, condition: str, holds: bool) -> Switches:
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
            elif token["helper"]:
                states |= self._of_helper(token["helper"], senses[-1])
            elif token["chain"] and (path := self._path(token["chain"])) and path[0] == "Values":
                states[path] = senses[-1]
        return states

    def _of_helper(self, name: str, holds: bool) -> Switches:
        """One that serves as a condition prints something under its first `if`."""
        tests = (action.pipeline for action in scan(self.helpers.get(name, "")).actions if action.keyword == "if")
        return _Reader(self.root, {})._states(_as_chains(next(tests, "")), holds)

    def _path(self, chain: str) -> KeyPath | None:
        if not re.fullmatch(_CHAIN, chain):
            return None
        head, *keys = chain.removesuffix(".").split(".")
        if "Values" in keys:
            return tuple(keys[keys.index("Values") :])
        base = self.variables.get(head) if head else self.blocks[-1].dot
        return None if base is None else (*base, *keys)


def _as_chains(code: str) -> str:
    """`index .a "b"` and `(.a).b` as `.a.b`, and `eq .a false` as `not .a`."""
    code = _INDEX.sub(lambda found: ".".join([found[1].removesuffix("."), *found[2].replace('"', "").split()]), code)
    while _PARENTHESES.search(code):
        code = _PARENTHESES.sub(r"\1", code)
    return _OPPOSITE.sub(lambda found: f"(not {found[1] or found[2]})", code)


def _state_of(path: KeyPath, values: Mapping[str, Any]) -> bool | None:
    """None for what is no switch. One that values.yaml leaves out is off."""
    value = dig(values, *path)
    if value is None and _SWITCH_NAME.fullmatch(str(path[-1])) and isinstance(dig(values, *path[:-1]), dict):
        return False
    return value if isinstance(value, bool) else None
