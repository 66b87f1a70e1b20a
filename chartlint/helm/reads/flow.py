"""Follows the values through templates, down every branch, and notes which of them are reached."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from chartlint.helm.reads import functions
from chartlint.helm.reads.shapes import (
    ANY,
    EMPTY,
    UNKNOWN,
    Items,
    MapShape,
    Shape,
    Tracker,
    Usage,
    either,
    joined,
    one,
    select,
    within,
)
from chartlint.template.syntax import DOLLAR, DOT, HOLE, Action, Assign, Body, Call, Expression, Select, Tree, parse

_MAX_STEPS = 1_000_000
_PLAIN_ROUNDS = 2  # of a loop or a recursion. What still changes after them counts as read
_MAX_ROUNDS = 6
_VALUES_METHODS = ("Table", "PathValue", "YAML", "Encode")

Variables = dict[int, Shape]


class TooComplexError(Exception):
    """The analysis gives up, so every value counts as read."""


@dataclass
class _Frame:
    variables: Variables
    jumps: list[Variables] = field(default_factory=list)  # as they were at each `break` and `continue`


class ValueFlow:
    def __init__(self, named: Mapping[str, Sequence[Tree]], embedded: Sequence[Tree], *, complete: bool) -> None:
        """`embedded` are the texts that `tpl` may be given. With `complete`, no named template is missing."""
        self._named = named
        self._embedded = embedded
        self._complete = complete
        self._tracker = Tracker()
        self._steps = 0
        self._calls: list[tuple[Tree, Hashable, Shape]] = []
        self._outputs: dict[tuple[Tree, Hashable], Shape] = {}
        self._tpl_contexts: dict[Hashable, Shape] = {}

    def run(self, entries: Sequence[tuple[Tree, Shape]]) -> None:
        """Each file with its context, in Helm's order: one may leave something there for the next."""
        for tree, context in entries:
            self._call(tree, context)
        self._run_embedded()

    def _run_embedded(self) -> None:
        """Which text reaches which `tpl` is not followed: each runs in the context of each."""
        done: set[Hashable] = set()
        while waiting := [key for key in self._tpl_contexts if key not in done]:
            done.update(waiting)
            for key in waiting:
                for tree in self._embedded:
                    # A text that prints its whole context is a template for some other program, such as Alertmanager.
                    self._call(tree, self._tpl_contexts[key], prints_contexts=False)

    def _call(self, tree: Tree, argument: Shape, *, prints_contexts: bool = True) -> Shape:
        tracker = self._tracker
        outline = tracker.outline(argument)
        if (tree, outline) in self._outputs:
            return self._outputs[tree, outline]
        outer = [call for call in self._calls if call[0] is tree]
        if any(call[1] == outline for call in outer):
            return UNKNOWN
        if len(outer) >= _MAX_ROUNDS:
            return tracker.consume(argument) | UNKNOWN
        if len(outer) >= _PLAIN_ROUNDS:
            deeper = set(within(argument)).difference(within(outer[-1][2]))
            tracker.consume(frozenset(member for member in deeper if isinstance(member, Usage)))
        self._calls.append((tree, outline, argument))
        previous, tracker.prints_contexts = tracker.prints_contexts, prints_contexts
        output = self._body(tree.body, _Frame({DOT: argument, DOLLAR: argument}))
        tracker.prints_contexts = previous
        self._calls.pop()
        if tracker.outline(argument) == outline:  # else the next caller needs the same change to its own argument
            self._outputs[tree, outline] = output
        return output

    def _body(self, body: Body, frame: _Frame) -> Shape:
        """Gives the texts that it may print."""
        self._steps += len(body) + 1
        if self._steps > _MAX_STEPS:
            raise TooComplexError
        output = EMPTY
        for statement in body:
            printed = self._statement(statement, frame)
            if output != UNKNOWN and printed != EMPTY:
                output = UNKNOWN if HOLE in printed else joined((output, printed))
        return output

    def _statement(self, part: str | Action, frame: _Frame) -> Shape:
        if isinstance(part, Action) and part.clause:
            return self._range(part, frame) if part.clause == "range" else self._branch(part, frame)
        if isinstance(part, Action) and part.keyword in ("break", "continue"):
            frame.jumps.append(dict(frame.variables))
        statement = part.expression if isinstance(part, Action) else part
        if isinstance(statement, str) and HOLE in statement:
            dot = frame.variables[DOT]
            self._tpl_contexts.setdefault(self._tracker.outline(dot), dot)
        shape = self._evaluate(statement, frame.variables)
        return EMPTY if isinstance(statement, Assign) else self._tracker.consume(shape)

    def _branch(self, block: Action, frame: _Frame) -> Shape:
        subject = self._evaluate(block.expression, frame.variables)
        self._tracker.test(subject)
        taken = _Frame(frame.variables | ({DOT: subject} if block.clause == "with" else {}), frame.jumps)
        output = self._body(block.body, taken) | self._body(block.otherwise, frame)
        frame.variables = _join(frame.variables, [taken.variables])
        return output

    def _range(self, block: Action, frame: _Frame) -> Shape:
        slots = block.expression.slots if isinstance(block.expression, Assign) else ()
        subject = self._evaluate(block.pipeline, frame.variables)
        outputs, ends = [], []

        def once(variables: Variables, key: Shape, item: Shape) -> Variables:
            turn = _Frame(variables | dict(zip(reversed(slots), (item, key), strict=False)) | {DOT: item})
            outputs.append(self._body(block.body, turn))
            ends.extend(turn.jumps)
            after = {slot: turn.variables[slot] for slot in variables} | {DOT: variables[DOT]}
            return _join(after, turn.jumps)

        def repeatedly(variables: Variables, key: Shape, item: Shape) -> Variables:
            return self._settle(variables, lambda before: once(before, key, item), item) if item else variables

        lists = [member for member in subject if isinstance(member, Items)]
        for items in lists:
            variables = frame.variables
            for item in items.first:
                variables = once(variables, UNKNOWN, item)
            ends.append(repeatedly(variables, UNKNOWN, items.rest))
        if others := subject.difference(lists):
            ends.append(repeatedly(frame.variables, _keys_of(others), select(others, ANY) or UNKNOWN))
        if lists and not others and all(items.first for items in lists):
            frame.variables = ends[-1]  # the body runs at least once, so what it overwrites is gone
        else:
            frame.variables = frame.variables | dict.fromkeys(slots, subject)
            outputs.append(self._body(block.otherwise, frame))
        frame.variables = _join(frame.variables, ends)
        return EMPTY if either(outputs) <= EMPTY else UNKNOWN

    def _settle(self, variables: Variables, turn: Callable[[Variables], Variables], item: Shape) -> Variables:
        """Run the body of a loop until another turn would show nothing new."""
        outline = self._tracker.outline
        growing: set[int] = set()
        for number in range(_MAX_ROUNDS):
            before, item_before = {slot: outline(shape) for slot, shape in variables.items()}, outline(item)
            previous, variables = variables, _join(variables, [turn(variables)])
            variables |= {slot: _widened(variables[slot]) for slot in growing}
            changed = [slot for slot in before if outline(variables[slot]) != before[slot]]
            if not changed and outline(item) == item_before:
                return variables
            if number:
                growing.update(changed)
            if number >= _PLAIN_ROUNDS:
                self._tracker.consume(either(variables[slot] - previous[slot] for slot in changed))
        self._tracker.consume(either(variables[slot] for slot in changed))
        return turn(variables | {slot: variables[slot] | UNKNOWN for slot in changed})

    def _evaluate(self, expression: Expression, variables: Variables) -> Shape:
        if isinstance(expression, Select):
            shape = self._evaluate(expression.holder, variables)
            for name in expression.fields:
                shape = self._field(shape, name)
            return shape
        if isinstance(expression, Call):
            arguments = [self._evaluate(argument, variables) for argument in expression.arguments]
            if expression.function == "include" and len(arguments) == 2:
                return self._include(*arguments)
            if expression.function == "tpl" and len(arguments) == 2:
                return self._tpl(*arguments)
            return functions.apply(self._tracker, expression.function, arguments)
        if isinstance(expression, Assign):
            shape = self._evaluate(expression.value, variables)
            variables.update(dict.fromkeys(expression.slots, shape))
            return shape
        return one(expression) if isinstance(expression, str) else variables.get(expression, UNKNOWN)

    def _field(self, shape: Shape, name: str) -> Shape:
        if name in _VALUES_METHODS or HOLE in name:
            return self._tracker.consume(shape) | UNKNOWN
        return shape if name == "AsMap" else select(shape, name)

    def _include(self, names: Shape, argument: Shape) -> Shape:
        trees = [tree for name in sorted(map(str, self._tracker.consume(names))) for tree in self._trees_named(name)]
        if not trees and not self._complete:
            self._tracker.consume(argument)
        return either(self._call(tree, argument) for tree in trees) or UNKNOWN

    def _trees_named(self, name: str) -> Sequence[Tree]:
        if HOLE not in name:
            return self._named.get(name, ())
        first, *_, last = name.split(HOLE)
        names = (known for known in self._named if known.startswith(first) and known.endswith(last))
        return [tree for known in names for tree in self._named[known]]

    def _tpl(self, texts: Shape, context: Shape) -> Shape:
        for text in sorted(map(str, self._tracker.consume(texts))):
            if (template := parse(text)).is_valid:
                self._call(template, context)
            else:
                self._tracker.consume(context)
        return UNKNOWN


def _join(variables: Variables, others: Iterable[Variables]) -> Variables:
    """After branches meet. The dot, and the variables in scope, are those of the first."""
    result = dict(variables)
    for other in others:
        for slot, shape in variables.items():
            if slot != DOT and other.get(slot, shape) is not shape:
                result[slot] |= other[slot]
    return result


def _keys_of(shape: Shape) -> Shape:
    records = [member for member in shape if isinstance(member, MapShape) and not member.bases]
    keys = frozenset(key for record in records for key in record.fields)
    return keys if len(records) == len(shape) else keys | UNKNOWN


def _widened(shape: Shape) -> Shape:
    """Without the texts that a loop would go on making longer."""
    return frozenset(HOLE if isinstance(member, str) else member for member in shape)
