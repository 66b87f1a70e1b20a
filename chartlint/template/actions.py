"""What an action depends on: other actions, values, and the conditions around it."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from chartlint.model.data import KeyPath, children, dig
from chartlint.template.syntax import DOLLAR, DOT, HOLE, Action, Assign, Call, Expression, Select, Template, nodes

_BUILT_IN = frozenset({"Values", "Release", "Chart", "Capabilities", "Template", "Files", "Subcharts"})
_TESTS = ("and", "or", "not", "empty", "hasKey")
_CHANGES_MAP = ("set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite")


def feeding(
    starts: Iterable[Action],
    called: Callable[[Action], Iterable[Action]],
    *,
    conditions: bool = False,
    follow: Callable[[Action], bool] = lambda _action: True,
) -> list[Action]:
    """`starts` and all that their results depend on, nearest first. `called` gives the actions that one includes.

    With `conditions`, the list also has what decides whether they run. It leaves out what `follow` rejects.
    """
    actions = list(filter(follow, dict.fromkeys(starts)))
    seen = set(actions)
    for action in actions:
        inputs = dict.fromkeys([*_inputs(action, conditions), *called(action)])
        actions += (other for other in inputs if other not in seen and follow(other))
        seen.update(inputs)
    return actions


def writers(action: Action, holder: Expression) -> list[Action]:
    """The earlier actions that assign a variable, or change its map."""
    found = _writers(action.template).get(holder, []) if isinstance(holder, int) else []
    return [writer for writer in found if writer.start < action.start]


def selections(action: Action) -> list[Select]:
    """Each use of the dot or of a variable, and each other selection of fields."""
    return [_as_select(node) for node in nodes(action.expression) if isinstance(node, int | Select)]


def fields_named(action: Action) -> list[KeyPath]:
    """The fields that it reads of the dot or of a variable. In a helper, the caller decides what those are."""
    uses = (use for use in selections(action) if isinstance(use.holder, int))
    return [use.fields for use in uses if not _BUILT_IN.intersection(use.fields)]


def values_named(action: Action, values: Any) -> Iterator[KeyPath]:
    """The values that this action itself reads."""
    for use in selections(action):
        yield from value_paths(use, action, values)


def values_changed(action: Action, values: Any) -> Iterator[KeyPath]:
    """The values that it overwrites with `set`, `merge` and the like."""
    for target, *others in _map_changes(action):
        key = [key for key in others[:1] if isinstance(key, str)]
        yield from ((*path, *key) for path in value_paths(target, action, values))


def values_mentioned(text: str) -> list[tuple[str, ...]]:
    """For a text that may become a template or a part of one, and so need not parse."""
    return [tuple(keys.split(".")[1:]) for keys in re.findall(r"\.Values((?:\.\w+)*)", text)]


def value_paths(expression: Expression, action: Action, values: Any) -> Iterator[KeyPath]:
    """The values that an expression may stand for, through variables and the dot. A `range` gives one for each item."""
    pending, seen = [(_as_select(expression), action)], set()
    for use, user in pending:
        if "Values" in use.fields:
            yield from _expanded(use.fields[use.fields.index("Values") + 1 :], values)
            continue
        for binder in _binders(user, use.holder):
            if binder not in seen:
                seen.add(binder)
                subject = binder.pipeline
                while isinstance(subject, Call) and subject.function == "default" and subject.arguments:
                    subject = subject.arguments[-1]
                base, item = _as_select(subject), [HOLE] if binder.clause == "range" else []
                pending.append((Select(base.holder, (*base.fields, *item, *use.fields)), binder))


def only_names_a_value(action: Action) -> bool:
    """Whether it does nothing but print one value, or bind it to a variable or to the dot."""
    return action.clause != "if" and isinstance(_as_select(action.pipeline).holder, int)


def is_only_a_test(action: Action, value: Any) -> bool:
    """Whether it only asks if the value is empty, or gives it a name under which later actions read it."""
    if action.clause == "if":
        return all(node.function in _TESTS for node in nodes(action.pipeline) if isinstance(node, Call))
    walks_keys = action.clause == "range" and isinstance(value, dict)
    return not action.prints and only_names_a_value(action) and not walks_keys


def branches(clauses: Iterable[Action]) -> Iterator[tuple[Action, bool]]:
    """Each condition on the way into these clauses, and whether it must be true or false."""
    for clause in clauses:
        chain = [clause]
        while chain[-1].follows:
            chain.append(chain[-1].follows)
        yield from ((test, test is clause) for test in reversed(chain) if test.clause)


def truth(expression: Expression, values: Any) -> bool | None:
    """Whether a condition is true with these values. None if that takes a render."""
    match expression:
        case Call("true" | "false" as constant):
            return constant == "true"
        case Call("not" | "empty", (operand,)):
            return None if (inner := truth(operand, values)) is None else not inner
        case Call("and" | "or" as operator, operands):
            results, decisive = {truth(operand, values) for operand in operands}, operator == "or"
            return decisive if decisive in results else None if None in results else not decisive
        case Select(_, ("Values", *keys)):
            return bool(dig(values, *keys))
    return None


def _inputs(action: Action, conditions: bool) -> Iterator[Action]:
    uses = selections(action)
    reads_dot = any(use.holder == DOT and not _BUILT_IN.intersection(use.fields[:1]) for use in uses)
    yield from (clause for clause in action.within if conditions or (reads_dot and _sets_dot(clause)))
    if conditions and action.follows:
        yield action.follows
    for use in uses:
        yield from writers(action, use.holder)


def _binders(action: Action, holder: Expression) -> list[Action]:
    """The actions that may have given the dot or a variable its value, nearest first."""
    if holder == DOT:
        return list(filter(_sets_dot, action.within))[-1:]
    earlier = reversed(writers(action, holder))
    return [other for other in earlier if isinstance(other.expression, Assign) and other.expression.slots[-1] == holder]


@lru_cache(maxsize=256)
def _writers(template: Template) -> dict[int, list[Action]]:
    found: dict[int, list[Action]] = {}
    for action in template.actions:
        assigned = action.expression.slots if isinstance(action.expression, Assign) else ()
        for slot in (*assigned, *(_as_select(target).holder for target, *_ in _map_changes(action))):
            if isinstance(slot, int) and slot > DOLLAR:
                found.setdefault(slot, []).append(action)
    return found


def _map_changes(action: Action) -> list[tuple[Expression, ...]]:
    """The arguments of each call that changes a map. The map comes first."""
    if not action.calls(*_CHANGES_MAP):
        return []
    calls = (node for node in nodes(action.expression) if isinstance(node, Call))
    return [call.arguments for call in calls if call.function in _CHANGES_MAP and call.arguments]


def _expanded(fields: tuple[str, ...], values: Any) -> list[KeyPath]:
    """A `HOLE` in `fields` stands for each item."""
    paths: list[KeyPath] = [()]
    for name in fields:
        if name == HOLE:
            paths = [(*path, key) for path in paths for key, _ in children(dig(values, *path))]
        else:
            paths = [(*path, name) for path in paths]
    return paths


def _as_select(expression: Expression) -> Select:
    return expression if isinstance(expression, Select) else Select(expression, ())


def _sets_dot(action: Action) -> bool:
    return action.clause in ("with", "range")
