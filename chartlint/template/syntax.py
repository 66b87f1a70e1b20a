"""The parser of Go templates. It accepts any text, because a template with an error still has to be traced."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import count, pairwise

from chartlint.documents.limits import MAX_DEPTH
from chartlint.documents.source import Source

HOLE = "\0"  # in a text, a part that is known only when the chart renders
DOT, DOLLAR = -1, 0  # the slots of `.` and `$`. Each declaration of a variable gets a slot of its own

_STRING = r'"(?:\\.|[^"\\\n])*+"|`[^`]*+`' + r"|'(?:\\.|[^'\\\n])*+'"
_ACTION = re.compile(
    rf"\{{\{{(?P<left>-\s)?+(?:/\*.*?\*/|(?P<code>(?=\s*(?P<word>\w*))(?>{_STRING}|.)*?))(?P<right>\s-)?\}}\}}",
    re.S,
)
_FIELDS = rf"(?:\.(?!\d)[\w{HOLE}]+)"
_TOKEN = re.compile(rf"{_STRING}|:=|[(|,=]|(?:\)|\$\w*){_FIELDS}*|{_FIELDS}+|[-+]?\.?\d[\w.+-]*|\w+|\S")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\"}
_CLAUSES = ("if", "with", "range")
_DEFINITIONS = ("define", "block")


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Expression", ...] = ()


@dataclass(frozen=True)
class Select:
    """`.a.b`, `(.a).b` or `index .a "b"`."""

    holder: "Expression"
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Assign:
    slots: tuple[int, ...]  # in a `range`, the key may come before the item
    value: "Expression"


Expression = str | int | Call | Select | Assign  # a str is a constant, an int the slot of a variable
_INVALID = Call("invalid")


@dataclass(eq=False)
class Action:
    """One `{{ ... }}`."""

    template: "Template" = field(repr=False)
    start: int
    end: int
    code: str  # empty for a comment
    keyword: str  # the first word
    trims_left: bool
    trims_right: bool
    within: tuple["Action", ...] = field(repr=False)  # the clauses around it, outermost first
    follows: "Action | None" = field(repr=False)  # for an `else` or `end`, the clause that it closes
    closer: "Action | None" = field(default=None, repr=False)  # for a clause, its `else` or `end`

    @cached_property
    def tokens(self) -> list[str]:
        return _TOKEN.findall(self.code)

    @cached_property
    def expression(self) -> Expression:
        return self.template.expressions[self]

    @property
    def pipeline(self) -> Expression:
        """The expression without the variables that it is assigned to."""
        return self.expression.value if isinstance(self.expression, Assign) else self.expression

    @cached_property
    def clause(self) -> str:
        """`if`, `with` or `range`, also after `else`. Empty for any other action."""
        word = "".join(self.tokens[1:2]) if self.keyword == "else" else self.keyword
        return word if word in _CLAUSES else ""

    @property
    def opens_body(self) -> bool:
        return self.keyword in _CLAUSES + _DEFINITIONS or bool(self.keyword == "else" and self.follows)

    @property
    def prints(self) -> bool:
        return not (self.clause or self.expression == "" or isinstance(self.expression, Assign))

    @cached_property
    def body(self) -> "Body":
        return self.template.bodies[self]

    @property
    def body_end(self) -> int:
        return self.closer.start if self.closer else len(self.template.text)

    @property
    def otherwise(self) -> "Body":
        """What runs if the condition of this clause is false."""
        return [] if not self.closer else [self.closer] if self.closer.clause else self.closer.body

    @property
    def actions(self) -> list["Action"]:
        """The actions in its body, at any depth."""
        return self.template.actions_between(self.end, self.body_end)

    @property
    def tree(self) -> "Tree":
        """The `define` or `block` that holds this action, or else its template."""
        return next((clause for clause in reversed(self.within) if clause.keyword in _DEFINITIONS), self.template)

    @property
    def name(self) -> str:
        """The name that a `define` or `block` gives to its body."""
        return next(iter(self.strings), "")

    @property
    def strings(self) -> list[str]:
        return [_constant(token) for token in self.tokens if _is_string(token)]

    @cached_property
    def helpers_called(self) -> list[str]:
        calls = (name for word, name in pairwise(self.tokens) if word in ("include", "template", "block"))
        return [_constant(name) for name in calls if _is_string(name)]

    @property
    def files_called(self) -> list[str]:
        """The files that it includes by `.Template.BasePath`, as paths within the chart."""
        paths = self.strings if self.reads("BasePath") else []
        return [f"templates/{path.partition('/')[2]}" for path in paths if re.match("(%s)?/.", path)]

    def calls(self, *functions: str) -> bool:
        return any(function in self.code and function in self.tokens for function in functions)

    def reads(self, *fields: str) -> bool:
        """Whether it selects a field with one of these names, from any holder."""
        if not any(name in self.code for name in fields):
            return False  # saves parsing the template
        return any(isinstance(node, Select) and set(fields) & set(node.fields) for node in nodes(self.expression))


Body = list[str | Action]  # plain text, trimmed as Go trims it, and actions


class Template:
    """Finds the actions at once, and parses their code on first use.

    Clauses need not be closed, nor variables declared: the text may be a part of a longer template.
    """

    def __init__(self, source: Source, name: str = "") -> None:
        self.source, self.text, self.name = source, source.text, name
        self.actions: list[Action] = []
        clauses: list[Action] = []
        position = 0
        while (start := self.text.find("{{", position)) >= 0 and (found := _ACTION.match(self.text, start)):
            code, keyword, position = (found["code"] or "").strip(), found["word"] or "", found.end()
            follows = clauses.pop() if keyword in ("else", "end") and clauses else None
            trims = bool(found["left"]), bool(found["right"])
            action = Action(self, start, position, code, keyword, *trims, tuple(clauses), follows)
            self.actions.append(action)
            if follows:
                follows.closer = action
            if action.opens_body:
                clauses.append(action)
            if len(clauses) > MAX_DEPTH:
                break  # each action lists the clauses around it, so memory would grow with the square
        self._has_unread_action = "{{" in self.text[position:]
        self.unclosed = clauses[-1] if clauses else None
        while self.unclosed and self.unclosed.follows:
            self.unclosed = self.unclosed.follows

    @property
    def is_valid(self) -> bool:
        return not self._has_unread_action and all(found is not _INVALID for found in self.expressions.values())

    @cached_property
    def expressions(self) -> dict[Action, Expression]:
        parser, expressions = _Parser(), {}
        in_body: dict[Action | None, dict[str, int]] = {None: {"$": DOLLAR}}
        in_else: dict[Action, dict[str, int]] = {}
        for action in self.actions:
            scope = in_else[action.follows] if action.follows else in_body[_innermost(action)]
            if action.opens_body:
                scope = in_else[action] = dict(scope)
            expressions[action] = parser.parse(action.tokens, scope)
            if action.opens_body:
                in_body[action] = {"$": DOLLAR} if action.keyword in _DEFINITIONS else dict(scope)
        return expressions

    @cached_property
    def bodies(self) -> dict[Action | None, Body]:
        """What is directly inside each clause. The key `None` is the top level."""
        bodies: dict[Action | None, Body] = defaultdict(list)
        for start, end, action in self.texts():
            body = bodies[(action.follows or _innermost(action)) if action else None]
            if start < end:
                body.append(self.text[start:end])
            if action and action.code and not action.follows:
                body.append(action)
        return bodies

    @property
    def body(self) -> Body:
        return self.bodies[None]

    @property
    def definitions(self) -> list[Action]:
        return [action for action in self.actions if action.keyword in _DEFINITIONS and action.closer]

    @cached_property
    def masked(self) -> str:
        """The text with each action overwritten by `HOLE`. A search for YAML in it never matches template code."""
        parts, position = [], 0
        for action in self.actions:
            parts += [self.text[position : action.start], HOLE * (action.end - action.start)]
            position = action.end
        return "".join([*parts, self.text[position:]])

    def texts(self) -> Iterator[tuple[int, int, Action | None]]:
        """The offsets of each plain text after trimming, and the action that follows it."""
        for before, after in pairwise([None, *self.actions, None]):
            start = before.end if before else 0
            text = self.text[start : after.start if after else None]
            end = start + len(text.rstrip(" \t\r\n") if after and after.trims_left else text)
            if before and before.trims_right:
                start += len(text) - len(text.lstrip(" \t\r\n"))
            yield start, end, after

    def actions_between(self, start: int, end: int) -> list[Action]:
        """The actions that start in this part of the text."""
        first, last = (bisect_left(self.actions, offset, key=lambda action: action.start) for offset in (start, end))
        return self.actions[first:last]

    def action_at(self, offset: int) -> Action | None:
        return next((action for action in self.actions if action.start <= offset < action.end), None)

    def clauses_at(self, offset: int) -> tuple[Action, ...]:
        """The clauses around this offset, outermost first."""
        if not (before := self.actions_between(0, offset)):
            return ()
        return (*before[-1].within, before[-1]) if before[-1].opens_body else before[-1].within

    def offset(self, line: int, column: int) -> int:
        """Go counts columns in bytes."""
        start = self.source.offset(line)
        return start + len(self.text[start : start + column].encode()[:column].decode(errors="ignore"))


Tree = Template | Action  # what `include` can run: a file, or a `define` or `block`


@lru_cache(maxsize=512)
def parse(text: str, name: str = "") -> Template:
    """For a text whose lines are never shown to the user."""
    return Template(Source("", text), name)


def nodes(expression: Expression) -> Iterator[Expression]:
    """The expression and all its parts, in the order of the text. A `Select` stands for its variable too."""
    pending = [expression]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Call):
            pending += reversed(node.arguments)
        elif isinstance(node, Assign):
            pending.append(node.value)
        elif isinstance(node, Select) and not isinstance(node.holder, int):
            pending.append(node.holder)


class _Parser:
    def __init__(self) -> None:
        self._tokens: list[str] = []  # what is left of the current action, last first
        self._scope: dict[str, int] = {}
        self._slots = count(DOLLAR + 1)

    def parse(self, tokens: list[str], scope: dict[str, int]) -> Expression:
        """Adds the variables that the action declares to `scope`."""
        self._tokens, self._scope = tokens[::-1], scope
        try:
            expression = self._action()
        except (SyntaxError, RecursionError):
            return _INVALID
        return _INVALID if self._tokens else expression

    def _action(self) -> Expression:
        self._take("else", "end", "break", "continue")
        if keyword := self._take("define", "block", "template"):
            call = Call("include", (self._operand(), self._pipeline() if self._tokens else Call("nil")))
            return "" if keyword == "define" else call
        return self._pipeline() if self._take(*_CLAUSES) or self._tokens else ""

    def _pipeline(self) -> Expression:
        if len(self._tokens) > 2 and self._tokens[-2] in (":=", "=", ","):
            return self._assignment()
        value = self._command([])
        while self._take("|") and self._has_operand():
            value = self._command([value])
        return value

    def _assignment(self) -> Assign:
        names = [self._next()]
        if self._take(","):
            names.append(self._next())
        declares = self._next() == ":="
        value = self._pipeline()
        self._scope |= {name: next(self._slots) for name in names if declares or name not in self._scope}
        return Assign(tuple(self._scope[name] for name in names), value)

    def _command(self, piped: list[Expression]) -> Expression:
        first, arguments = self._operand(), []
        while self._has_operand():
            arguments.append(self._operand())
        arguments += piped
        if not arguments:
            return first
        if not isinstance(first, Call) or first.arguments:
            return Call("method", (first, *arguments))
        if first.function in ("index", "get"):
            while arguments[1:] and isinstance(key := arguments[1], str) and not (key.isdigit() or HOLE in key):
                arguments[:2] = [_select(arguments[0], (key,))]
            if len(arguments) == 1:
                return arguments[0]
        return Call(first.function, tuple(arguments))

    def _operand(self) -> Expression:
        token = self._next()
        if _is_string(token):
            return _constant(token)
        if token[0] == "'" or token.lstrip("+-.")[:1].isdigit():
            return token if token.isdigit() else Call("number")
        if token.isidentifier():
            return Call(token)
        holder: Expression
        if token == "(":
            holder, token = self._pipeline(), self._next()
        elif token[0] == "$":
            holder = self._scope.get(token.partition(".")[0], Call("undeclared"))
        elif token[0] == ".":
            holder = DOT
        else:
            raise SyntaxError("unexpected character")
        fields = tuple(filter(None, token.split(".")[1:]))
        return _select(holder, fields) if fields else holder

    def _has_operand(self) -> bool:
        return bool(self._tokens) and self._tokens[-1][0] not in "|)"

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in wanted else ""

    def _next(self) -> str:
        if not self._tokens:
            raise SyntaxError("unfinished action")
        return self._tokens.pop()


def _select(holder: Expression, fields: tuple[str, ...]) -> Select:
    return Select(holder.holder, holder.fields + fields) if isinstance(holder, Select) else Select(holder, fields)


def _is_string(token: str) -> bool:
    return token[0] in '"`' and len(token) > 1


def _constant(token: str) -> str:
    """An escape such as `\\x41` is not decoded. It becomes a `HOLE`."""
    text = token[1:-1]
    return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], HOLE), text) if token[0] == '"' else text


def _innermost(action: Action) -> Action | None:
    return action.within[-1] if action.within else None
