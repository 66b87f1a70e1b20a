"""Walks down every branch of a template and its helpers, and notes which values lead there and how they are used."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import islice
from typing import Any

from chartlint.model.data import KeyPath, children, dig
from chartlint.template.conditions import (
    ORDERINGS,
    UNKNOWN,
    Choice,
    Const,
    Op,
    Record,
    Ref,
    Term,
    all_of,
    negated,
    refs_in,
    tested,
)
from chartlint.template.syntax import DOLLAR, DOT, HOLE, Action, Assign, Body, Call, Expression, Select, Tree

_MAX_STEPS = 200_000
_MAX_DEPTH = 40  # of clauses and helpers within each other
_MAX_VISITS = 3  # of one helper with one argument
_MAX_ITEMS = 12
_MAX_OPTIONS = 12
_CONSTANTS = {"true": True, "false": False, "nil": None}
# For a condition, the result of these is as good as their last argument.
_TRANSPARENT = re.compile(r"toString|lower|trim|int|int64|float64|len|deepCopy|compact|uniq|sortAlpha|n?indent")
_KEY_BEFORE = re.compile(r"([\w./-]+):[\s\"']*\Z")
_NUMBER = re.compile(r"[0-9]{1,9}")
_LOOK_BACK = 400


class Form(Enum):
    """How a template uses a value."""

    TEST = auto()
    INLINE = auto()  # printed within a line
    LINES = auto()  # printed as it is, at the start of a line
    YAML = auto()  # through `toYaml`
    RANGE = auto()


@dataclass(frozen=True)
class Use:
    form: Form
    action: Action
    callers: tuple[Action, ...]  # the `include` actions that lead to it
    when: Term
    key: str  # the YAML key that it is written under, if that comes right before it


@dataclass(frozen=True)
class Branch:
    clause: Action  # the `if`, `with`, `range` or `else` that opens it
    when: Term


@dataclass(frozen=True)
class Rejection:
    """A `fail`, or a `required` with the value that it asks for."""

    when: Term
    wanted: KeyPath = ()


@dataclass(frozen=True)
class _Frame:
    callers: tuple[Action, ...]
    dot: Term
    variables: dict[int, Term]
    conditions: tuple[Term, ...] = ()
    start: int = 0  # how many of the conditions are the caller's
    depth: int = 0
    key: str = ""
    is_inline: bool = False
    printed: list[tuple[Term, Term]] = field(default_factory=list)

    @property
    def when(self) -> Term:
        return all_of(self.conditions)

    def under(self, condition: Term) -> "_Frame":
        return replace(self, conditions=(*self.conditions, condition), depth=self.depth + 1)


class Walk:
    """It stops early on a very large chart. What it has noted by then still holds."""

    def __init__(self, values: Any, helper: Callable[[str], Tree | None]) -> None:
        self.branches: list[Branch] = []
        self.rejections: list[Rejection] = []
        self.uses: dict[KeyPath, list[Use]] = defaultdict(list)
        # The constants that a value is compared with or searched for.
        self.words: dict[KeyPath, list[Any]] = defaultdict(list)
        self._values, self._helper = values, helper
        self._context = Record({"Values": Ref(()), "Template": Record({"BasePath": Const("templates")})})
        self._steps = 0
        self._visits: Counter[Hashable] = Counter()
        self._outputs: dict[Hashable, Term] = {}

    def add(self, template: Tree) -> None:
        self._body(template.body, _Frame((), self._context, {DOLLAR: self._context}))

    def _body(self, body: Body, frame: _Frame) -> None:
        self._steps += len(body)
        if self._steps > _MAX_STEPS or frame.depth > _MAX_DEPTH:
            return
        for part in body:
            if isinstance(part, str):
                if part.strip():
                    _print(Const(part.strip()), frame)
            elif part.clause:
                self._clause(part, frame)
            elif part.prints:
                self._output(part, frame)
            else:
                self._evaluate(part.expression, part, frame)

    def _output(self, action: Action, frame: _Frame) -> None:
        before = action.template.masked[max(0, action.start - _LOOK_BACK) : action.start].replace(HOLE, "")
        key = _KEY_BEFORE.search(before.rstrip().rpartition("\n")[2])
        is_inline = (frame.is_inline or bool(before.rpartition("\n")[2].strip())) and not action.calls("nindent")
        here = replace(frame, key=key[1] if key else "" if frame.printed else frame.key, is_inline=is_inline)
        term = self._evaluate(action.expression, action, here)
        if not action.helpers_called:  # a helper notes what it prints itself
            self._note(term, Form.INLINE if is_inline else Form.LINES, action, here)
        _print(term, frame)

    def _clause(self, clause: Action, frame: _Frame) -> None:
        subject = self._evaluate(clause.pipeline, clause, frame)
        self._note(subject, Form.RANGE if clause.clause == "range" else Form.TEST, clause, frame)
        taken = frame.under(subject)
        self.branches.append(Branch(clause, taken.when))
        slots = clause.expression.slots if isinstance(clause.expression, Assign) else ()
        for item in self._items(subject) if clause.clause == "range" else [subject]:
            frame.variables.update(zip(reversed(slots), (item, UNKNOWN), strict=False))
            self._body(clause.body, taken if clause.clause == "if" else replace(taken, dot=item))
        if clause.closer and clause.closer.keyword == "else":
            otherwise = frame.under(negated(subject))
            if not clause.closer.clause:
                self.branches.append(Branch(clause.closer, otherwise.when))
            self._body(clause.otherwise, otherwise)

    def _items(self, subject: Term) -> list[Term]:
        if isinstance(subject, Op) and subject.function == "list":
            return list(subject.operands[:_MAX_ITEMS]) or [UNKNOWN]
        if not isinstance(subject, Ref | Choice) or not (ref := next(refs_in(subject), None)):
            return [UNKNOWN]
        keys = [key for key, _ in islice(children(dig(self._values, *ref.path)), _MAX_ITEMS)]
        return [Ref((*ref.path, key)) for key in keys or [HOLE]]

    def _note(self, term: Term, form: Form, action: Action, frame: _Frame) -> None:
        for ref in refs_in(term):
            self.uses[ref.path].append(Use(form, action, frame.callers, frame.when, frame.key))

    def _evaluate(self, expression: Expression, action: Action, frame: _Frame) -> Term:
        match expression:
            case str():
                return Const(int(expression) if _NUMBER.fullmatch(expression) else expression)
            case int():
                return frame.dot if expression == DOT else frame.variables.get(expression, UNKNOWN)
            case Select(holder, fields):
                return _select(self._evaluate(holder, action, frame), *fields)
            case Assign(slots, value):
                term = self._evaluate(value, action, frame)
                old = frame.variables.get(slots[-1], UNKNOWN)
                frame.variables[slots[-1]] = term if ":=" in action.tokens else _overwritten(old, term, frame)
                return term
            case Call(function, arguments):
                return self._call(function, [self._evaluate(part, action, frame) for part in arguments], action, frame)

    def _call(self, function: str, arguments: list[Term], action: Action, frame: _Frame) -> Term:
        match function, arguments:
            case "include", [Const(str(name)), argument]:
                return self._include(name, argument, replace(frame, callers=(*frame.callers, action)))
            case "fail", _:
                self.rejections.append(Rejection(frame.when))
                return UNKNOWN
            case "required", [_, Ref(path) as value]:
                self.rejections.append(Rejection(frame.under(negated(value)).when, path))
                return value
            case "toYaml" | "toJson", [value]:
                self._note(value, Form.YAML, action, frame)
                return UNKNOWN
            case "set", [Record(fields), Const(str(key)), value]:
                fields[key] = _overwritten(fields.get(key, Const(None)), value, frame)
                return UNKNOWN
            case ("eq" | "ne", [Const() as word, value]) | ("eq" | "ne", [value, Const() as word]):
                equal = self._one_of(value, [word])
                return equal if function == "eq" else negated(equal)
            case ("eq", [value, *words]) | ("has", [value, Op("list", [*words])]):
                return self._one_of(value, words)
            case "has", [Const(word), Ref(path) as items]:
                self.words[path].append(word)
                return Op("has", (items, Const(word)))
            case "contains", [Const() as word, Ref((*_, "type")) as value]:
                return self._one_of(value, [word])  # as `helm create` tests a Service's type
        return _applied(function, arguments)

    def _one_of(self, value: Term, words: list[Term]) -> Term:
        for ref in refs_in(value) if isinstance(value, Ref | Choice) else ():
            self.words[ref.path] += (word.value for word in words if isinstance(word, Const))
        return tested(value, lambda option: Op("or", tuple(Op("eq", (option, word)) for word in words)))

    def _include(self, name: str, argument: Term, frame: _Frame) -> Term:
        call = (name, tuple(argument.fields.items()) if isinstance(argument, Record) else argument)
        self._visits[call] += 1
        if self._visits[call] <= _MAX_VISITS and (tree := self._helper(name)):
            start, depth = len(frame.conditions), frame.depth + 1
            inner = replace(frame, dot=argument, variables={DOLLAR: argument}, start=start, depth=depth, printed=[])
            self._body(tree.body, inner)
            self._outputs[call] = _choice(inner.printed)
        return self._outputs.get(call, UNKNOWN)


def _applied(function: str, arguments: list[Term]) -> Term:
    """The result of a function that has no effect."""
    match function, arguments:
        case _, [] if function in _CONSTANTS:
            return Const(_CONSTANTS[function])
        case "dict", []:
            return Const(None)
        case "dict", _:
            pairs = zip(arguments[::2], arguments[1::2], strict=False)
            return Record({str(key.value): value for key, value in pairs if isinstance(key, Const)})
        case "print", [Const(str(left)), Const(str(right))]:
            return Const(left + right)
        case "printf", [Const(str(layout)), Const(str(text))]:
            return Const(layout.replace("%s", text))
        case "empty", [value]:
            return negated(value)
        case ("default", [fallback, value]) | ("coalesce", [value, fallback]):
            return _choice([(value, value), (negated(value), fallback)])
        case "ternary", [yes, no, test]:
            return _choice([(test, yes), (negated(test), no)])
        case "hasKey", [holder, Const(str(key))]:
            return _select(holder, key)
        case "tpl", [value, _]:
            return value
        case _, [*_, value] if _TRANSPARENT.fullmatch(function):
            return value
        case _, [value, Const() as limit] if function in ORDERINGS:
            return tested(value, lambda option: Op(function, (option, limit)))
    return Op(function, tuple(arguments))


def _select(holder: Term, *fields: str) -> Term:
    match holder:
        case _ if not fields:
            return holder
        case Ref(path):
            return Ref((*path, *fields))
        case Record():
            return _select(holder.fields.get(fields[0], UNKNOWN), *fields[1:])
        case Choice(options):
            return Choice(tuple((when, _select(option, *fields)) for when, option in options))
        case Const(None):
            return holder
        case Op(function, operands) if "merge" in function.lower():
            return next((_select(part, *fields) for part in operands if not isinstance(part, Const)), UNKNOWN)
    return Ref(fields[1:]) if fields[0] == "Values" else UNKNOWN


def _print(term: Term, frame: _Frame) -> None:
    frame.printed.append((all_of(frame.conditions[frame.start :]), term))


def _overwritten(old: Term, new: Term, frame: _Frame) -> Term:
    return _choice([(frame.when, new), (negated(frame.when), old)]) if frame.conditions else new


def _choice(options: list[tuple[Term, Term]]) -> Term:
    """Choices are kept flat and short, so that a loop cannot make them grow without bound."""
    flat: list[tuple[Term, Term]] = []
    for when, option in options:
        inner = option.options if isinstance(option, Choice) else [(all_of(()), option)]
        flat += ((all_of((when, also)), term) for also, term in inner)
    return Choice(tuple(flat)) if len(flat) <= _MAX_OPTIONS else UNKNOWN
