"""Which boolean values disable a line of a template. This is a guess, for a render to confirm."""

import re
from collections.abc import Mapping
from typing import Any

from chartlint.model.data import KeyPath, dig
from chartlint.template.conditions import Solver
from chartlint.template.syntax import parse
from chartlint.template.walk import Walk

SWITCH_NAME = re.compile(r"enabled?|create", re.I)


def switches_to_reach(
    text: str, position: int, values: Mapping[str, Any], helpers: Mapping[str, str]
) -> dict[KeyPath, bool]:
    """The values to change, each with its new state."""
    template = parse(text)
    walk = Walk(values, lambda name: parse(helpers[name], name) if name in helpers else None)
    walk.add(template)
    solver = Solver(values, lambda path, _compared: flipped(path, values))
    innermost = template.clauses_at(position)[-1:]
    ways = (solver.needs(branch.when) for branch in walk.branches if branch.clause in innermost)
    return next(filter(None, (solver.changes(needs) for needs in ways if needs)), {})


def flipped(path: KeyPath, values: Mapping[str, Any]) -> list[bool]:
    """The other state of a switch, and nothing for any other value. A switch that values.yaml leaves out is off."""
    value = dig(values, *path)
    if value is None and SWITCH_NAME.fullmatch(str(path[-1])) and isinstance(dig(values, *path[:-1]), dict):
        return [True]
    return [not value] if isinstance(value, bool) else []
