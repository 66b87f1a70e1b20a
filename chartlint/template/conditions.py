"""Conditions on a chart's values, and the values that meet them. An answer is a guess, for a render to confirm."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from chartlint.model.data import KeyPath, as_text, dig, list_at
from chartlint.template.syntax import HOLE

ORDERINGS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
_ASSUMED: KeyPath = (HOLE,)  # among the needs, it stands for whatever only a render can decide


@dataclass(frozen=True)
class Ref:
    """One of the values. A `HOLE` in the path is any item of a list or map that is empty by default."""

    path: KeyPath


@dataclass(frozen=True)
class Const:
    value: str | int | bool | None


@dataclass(frozen=True, eq=False)
class Op:
    function: str
    operands: tuple["Term", ...] = ()


@dataclass(frozen=True, eq=False)
class Choice:
    """What a helper prints or a variable holds: each possibility, after the condition for it."""

    options: tuple[tuple["Term", "Term"], ...]


@dataclass(eq=False)
class Record:
    """A template's context, or a map that it builds."""

    fields: dict[str, "Term"] = field(default_factory=dict)


Term = Ref | Const | Op | Choice | Record
Needs = dict[KeyPath, Any]  # the values that a condition relies on, whether they change or not
UNKNOWN = Op("unknown")


def negated(term: Term) -> Term:
    return Op("not", (term,))


def all_of(terms: Iterable[Term]) -> Term:
    return Op("and", tuple(terms))


def tested(term: Term, test: Callable[[Term], Term]) -> Term:
    """The condition that `test` holds for whichever option a choice takes."""
    if not isinstance(term, Choice):
        return test(term)
    return Op("or", tuple(all_of((when, tested(option, test))) for when, option in term.options))


def merged(*needs: Needs | None) -> Needs | None:
    """None if two of them contradict each other."""
    result: Needs = {}
    for part in needs:
        if part is None or any(result.setdefault(path, value) != value for path, value in part.items()):
            return None
    return result


@dataclass
class Solver:
    values: Any
    # The values to try in place of the one at a path, best first. The second argument is what it is compared with.
    alternatives: Callable[[KeyPath, Any], Iterable[Any]] = lambda _path, _compared: ()
    given: Needs = field(default_factory=dict)  # in place of those among `values`
    _solved: dict[tuple[Term, bool], Needs | None] = field(default_factory=dict)

    def needs(self, term: Term, state: bool = True) -> Needs | None:
        """What gives the condition this state, with few changes. None if no alternative does."""
        if (term, state) not in self._solved:
            self._solved[term, state] = self._solve(term, state)
        return self._solved[term, state]

    def changes(self, needs: Needs) -> Needs:
        return {path: value for path, value in needs.items() if path != _ASSUMED and value != self._current(path)}

    def holds(self, term: Term) -> bool:
        """Whether the values as they are certainly meet it."""
        needs = self.needs(term)
        return needs is not None and _ASSUMED not in needs and not self.changes(needs)

    def _solve(self, term: Term, state: bool) -> Needs | None:
        match term:
            case Const(value):
                return {} if bool(value) is state else None
            case Ref(path):
                return self._value(path, None, lambda value: bool(value) is state)
            case Choice():
                return self.needs(tested(term, lambda option: option), state)
            case Op("not", (operand,)):
                return self.needs(operand, not state)
            case Op("and" | "or" as function, operands):
                parts = (self.needs(operand, state) for operand in operands)
                return self._jointly(parts, term, state) if (function == "and") is state else self._cheapest(parts)
            case Op("eq", (Const(left), Const(right))):
                return {} if (as_text(left) == as_text(right)) is state else None
            case Op("eq", (Ref(path), Const(word))):
                return self._value(path, word, lambda value: (as_text(value) == as_text(word)) is state)
            case Op("has", (Ref(path), Const(word))):
                return self._value(path, word, lambda value: (word in list_at(value)) is state)
            case Op(function, (Ref(path), Const(int(limit)))) if function in ORDERINGS:
                compare = ORDERINGS[function]
                return self._value(path, limit, lambda value: compare(_size(value), limit) is state)
        return {_ASSUMED: True}

    def _current(self, path: KeyPath) -> Any:
        return self.given[path] if path in self.given else dig(self.values, *path)

    def _value(self, path: KeyPath, compared: Any, fits: Callable[[Any], bool]) -> Needs | None:
        if HOLE in path:
            return {_ASSUMED: True}
        if fits(current := self._current(path)):
            return {} if current and isinstance(current, dict) else {path: current}
        return next(({path: value} for value in self.alternatives(path, compared) if fits(value)), None)

    def _jointly(self, solutions: Iterable[Needs | None], term: Term, state: bool) -> Needs | None:
        """One part may rely on a value that another changes, as in an `else if` on the same word, and still hold."""
        parts = []
        for part in solutions:
            if part is None:
                return None
            parts.append(part)
        if (joint := merged(*parts)) is not None:
            return joint
        changes = merged(*(self.changes(part) for part in parts))
        return Solver(self.values, given=self.given | changes).needs(term, state) if changes else None

    def _cheapest(self, options: Iterable[Needs | None]) -> Needs | None:
        possible = (needs for needs in options if needs is not None)
        return min(possible, key=lambda needs: (_ASSUMED in needs, len(self.changes(needs))), default=None)


def refs_in(term: Term, *, conditions: bool = False) -> Iterator[Ref]:
    """The values that a term is computed from, in the order of the text. With `conditions`, those that choose too."""
    pending, seen = [term], set()
    while pending:
        if (part := pending.pop()) in seen:
            continue
        seen.add(part)
        if isinstance(part, Ref):
            yield part
        elif isinstance(part, Op):
            pending += reversed(part.operands)
        elif isinstance(part, Choice):
            pending += (option for _, option in reversed(part.options))
            pending += (when for when, _ in part.options if conditions)


def _size(value: Any) -> float:
    """A number, or what `len` gives."""
    return value if isinstance(value, int | float) else len(value or ())
