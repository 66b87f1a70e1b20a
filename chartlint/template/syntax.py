"""The syntax tree of a Go template."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

from chartlint.documents.source import Source
from chartlint.template.actions import STRING, Template

HOLE = "\0"  # in a text, a part that is known only when the chart renders
DOT, DOLLAR = -1, 0  # the slots of `.` and `$`. Each declaration of a variable gets a slot of its own

_FIELDS = rf"(?:\.(?!\d)[\w{HOLE}]+)"
_TOKEN = re.compile(rf"{STRING.pattern}|:=|[(|,=]|(?:\)|\$\w*){_FIELDS}*|{_FIELDS}+|[-+]?\.?\d[\w.+-]*|\w+|\S")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\"}


class TemplateSyntaxError(Exception):
    pass


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Expression", ...] = ()


@dataclass(frozen=True)
class Select:
    holder: "Expression"
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Assign:
    slots: tuple[int, ...]
    value: "Expression"


Expression = str | int | Call | Select | Assign  # a str is a constant, an int the slot of a variable


@dataclass(frozen=True)
class Block:
    keyword: str  # if, with or range
    head: Expression
    body: "Body"
    otherwise: "Body"


@dataclass(frozen=True)
class Jump:
    """`break` or `continue`."""


Body = tuple[Expression | Block | Jump, ...]


@dataclass(eq=False)
class Tree:
    body: Body = ()
    definitions: list[tuple[str, "Tree"]] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)  # its string constants that look like templates themselves


@lru_cache(maxsize=4096)
def parse(text: str) -> Tree:
    """Blocks need not be balanced, nor variables declared: the text may be a piece of a longer template."""
    parser = _Parser(text)
    body: Body = ()
    while parser.pieces:
        body += parser.body()[0]
    parser.tree.body = body
    return parser.tree


def _pieces(text: str) -> Iterator[str | list[str]]:
    """In turn the plain text, trimmed as Go trims it, and the tokens of an action."""
    position, trims = 0, False
    for action in Template(Source("", text)).actions:
        between = text[position : action.start]
        between = between.lstrip() if trims else between
        yield between.rstrip() if action.trims_left else between
        yield _TOKEN.findall(action.code)
        position, trims = action.end, action.trims_right
    if "{{" in text[position:]:
        raise TemplateSyntaxError("unclosed action")
    yield text[position:].lstrip() if trims else text[position:]


class _Parser:
    def __init__(self, text: str) -> None:
        self.tree = Tree()
        self.pieces = [piece for piece in _pieces(text) if piece][::-1]
        self._tokens: list[str] = []  # what is left of the current action, last first
        self._scope = {"$": DOLLAR}
        self._slots = count(DOLLAR + 1)

    def body(self) -> tuple[Body, str]:
        """Up to the next `else` or `end`, which is given too."""
        statements: list[Expression | Block | Jump] = []
        while self.pieces:
            piece = self.pieces.pop()
            if isinstance(piece, str):
                statements.append(piece)
                continue
            self._tokens = piece[::-1]
            if closer := self._take("else", "end"):
                return tuple(statements), closer
            statements.append(self._statement())
        return tuple(statements), "end"

    def _statement(self) -> Expression | Block | Jump:
        if keyword := self._take("if", "with", "range"):
            return self._block(keyword)
        if self._take("break", "continue"):
            return Jump()
        if keyword := self._take("define", "block", "template"):
            name = self._operand()
            call = Call("include", (name, self._whole_pipeline() if self._tokens else Call("nil")))
            if keyword != "template":
                outer, self._scope = self._scope, {"$": DOLLAR}
                self.tree.definitions.append((str(name), Tree(self.body()[0])))
                self._scope = outer
            return "" if keyword == "define" else call
        return self._whole_pipeline()

    def _block(self, keyword: str) -> Block:
        outer = dict(self._scope)
        head = self._whole_pipeline()
        declared = dict(self._scope)
        body, closer = self.body()
        self._scope = declared
        otherwise: Body = ()
        if closer == "else":
            chained = self._take("if", "with")
            otherwise = (self._block(chained),) if chained else self.body()[0]
        self._scope = outer
        return Block(keyword, head, body, otherwise)

    def _whole_pipeline(self) -> Expression:
        pipeline = self._pipeline()
        if self._tokens:
            raise TemplateSyntaxError("unexpected )")
        return pipeline

    def _pipeline(self) -> Expression:
        if len(self._tokens) > 2 and self._tokens[-2] in (":=", "=", ","):
            return self._assignment()
        value = self._command(())
        while self._take("|") and self._has_operand():
            value = self._command((value,))
        return value

    def _assignment(self) -> Assign:
        names = [self._next()]
        if self._take(","):
            names.append(self._next())
        declares = self._next() == ":="
        value = self._pipeline()
        self._scope |= {name: next(self._slots) for name in names if declares or name not in self._scope}
        return Assign(tuple(self._scope[name] for name in names), value)

    def _command(self, piped: tuple[Expression, ...]) -> Expression:
        first = self._operand()
        arguments = []
        while self._has_operand():
            arguments.append(self._operand())
        if not arguments and not piped:
            return first
        if isinstance(first, Call) and not first.arguments:
            return Call(first.function, (*arguments, *piped))
        return Call("method", (first, *arguments, *piped))

    def _operand(self) -> Expression:
        token = self._next()
        if token[0] in '"`' and len(token) > 1:
            return self._constant(token)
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
            raise TemplateSyntaxError("unexpected character")
        fields = tuple(filter(None, token.split(".")[1:]))
        return Select(holder, fields) if fields else holder

    def _constant(self, token: str) -> str:
        text = token[1:-1]
        if token[0] == '"' and "\\" in text:
            known = all(letter in _ESCAPED for letter in _ESCAPE.findall(text))
            text = _ESCAPE.sub(lambda found: _ESCAPED[found[1]], text) if known else HOLE
        if "{{" in text or ".Values" in text:
            self.tree.quoted.append(text)
        return text

    def _has_operand(self) -> bool:
        return bool(self._tokens) and self._tokens[-1][0] not in "|)"

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in wanted else ""

    def _next(self) -> str:
        if not self._tokens:
            raise TemplateSyntaxError("unfinished action")
        return self._tokens.pop()
