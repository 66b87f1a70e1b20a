"""Where the actions of a Go template are, and how they nest. Nothing here evaluates one."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from chartlint.documents.limits import MAX_DEPTH
from chartlint.documents.source import Source

_STRING = r'"(?:\\.|[^"\\\n])*+"|`[^`]*+`' + r"|'(?:\\.|[^'\\\n])*+'"
_ACTION = re.compile(
    rf"\{{\{{(?P<left>-\s)?+(?:/\*.*?\*/|(?P<code>(?>{_STRING}|.)*?))(?P<right>\s-)?\}}\}}",
    re.S,
)
_OPENING = {"if", "range", "with", "define", "block"}
_CLAUSE = re.compile(r"(?:else\s+)?(if|with|range)\b\s*")
_DECLARATION = re.compile(r"(?:(\$\w+)\s*,\s*)?(\$\w+)\s*(:?=)\s*")
_DEFINITION = re.compile(r'(?:define|block)\s*"([^"]+)"')
_CALL = re.compile(r'\b(?:include|template|block)\s+"([^"]+)"')
_CALL_OF_FILE = re.compile(r'BasePath\s+"/([^"]+)"|"%s/([^"]+)"\s+\S*BasePath')
_ASSIGNED = re.compile(r"(\$\w+)(?:\s*,\s*(\$\w+))?\s*:?=|\bset\s+(\$\w+)")
_DOT = re.compile(r"(?<![\w$)])\.(?!(?:Values|Release|Chart|Capabilities|Template|Files)\b)")
STRING = re.compile(_STRING)


@dataclass(frozen=True)
class Assignment:
    variables: tuple[str, ...]  # in a `range`, the key may come before the item
    declares: bool  # true for `:=`, false for `=`


@dataclass(frozen=True, eq=False)
class Action:
    start: int
    end: int
    code: str  # empty for a comment
    trims_left: bool
    trims_right: bool
    within: tuple["Action", ...] = field(repr=False)  # the clauses around it, outermost first
    follows: "Action | None" = field(repr=False)  # for an `else` or `end`, the clause that it closes

    @property
    def keyword(self) -> str:
        return _first_word(self.code)

    @property
    def definition(self) -> "Action | None":
        """The `define` or `block` whose body holds this action."""
        return next((clause for clause in reversed(self.within) if clause.keyword in ("define", "block")), None)

    @property
    def clause(self) -> str:
        """`if`, `with` or `range`, also after `else`. Empty for any other action."""
        found = _CLAUSE.match(self.code)
        return found[1] if found else ""

    @property
    def sets_dot(self) -> bool:
        return self.clause in ("with", "range")

    @cached_property
    def assignment(self) -> Assignment | None:
        found = _DECLARATION.match(_after(_CLAUSE, self.code))
        return Assignment(tuple(filter(None, found.group(1, 2))), found[3] == ":=") if found else None

    @property
    def pipeline(self) -> str:
        """The code after the clause's keyword and after the variables that it assigns."""
        return _after(_DECLARATION, _after(_CLAUSE, self.code))

    @cached_property
    def without_strings(self) -> str:
        return STRING.sub("", self.code)

    @property
    def strings(self) -> list[str]:
        """Its string constants, without their quotes."""
        return [string[1:-1] for string in STRING.findall(self.code)]

    @cached_property
    def variables(self) -> set[str]:
        return set(re.findall(r"\$\w+", self.without_strings))

    @cached_property
    def variables_changed(self) -> set[str]:
        """The variables that it assigns, or whose map it changes with `set`."""
        return {name for names in _ASSIGNED.findall(self.code) for name in names if name}

    @property
    def reads_dot(self) -> bool:
        """Whether it reads the dot for more than Helm's built-in objects."""
        return bool(_DOT.search(self.without_strings))

    @cached_property
    def helpers_called(self) -> list[str]:
        return _CALL.findall(self.code)

    @cached_property
    def files_called(self) -> list[str]:
        """The files that it includes by `.Template.BasePath`, as paths within the chart."""
        return [f"templates/{printed or formatted}" for printed, formatted in _CALL_OF_FILE.findall(self.code)]

    def calls(self, *functions: str) -> bool:
        return any(word in functions for word in re.findall(r"(?<![\w.$])\w+", self.without_strings))


@dataclass(frozen=True)
class Definition:
    """A named template. Its body lies between `opening` and the offset `end`."""

    name: str
    opening: Action
    end: int


class Template:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.actions: list[Action] = []
        clauses: list[Action] = []
        position = 0
        while (start := source.text.find("{{", position)) >= 0 and (found := _ACTION.match(source.text, start)):
            code = (found["code"] or "").strip()
            keyword = _first_word(code)
            follows = clauses.pop() if keyword in ("else", "end") and clauses else None
            position = found.end()
            action = Action(start, position, code, bool(found["left"]), bool(found["right"]), tuple(clauses), follows)
            self.actions.append(action)
            if keyword in _OPENING or (keyword == "else" and follows):
                clauses.append(action)
            if len(clauses) > MAX_DEPTH:
                break  # each action lists the clauses around it, so memory would grow with the square
        self.unclosed = clauses[-1] if clauses else None
        while self.unclosed and self.unclosed.follows:
            self.unclosed = self.unclosed.follows

    @property
    def definitions(self) -> list[Definition]:
        return [
            Definition(found[1], action.follows, action.start)
            for action in self.actions
            if action.follows and (found := _DEFINITION.match(action.follows.code))
        ]

    @property
    def plain_text(self) -> str:
        """The text outside the actions, with a space in place of each action."""
        starts = [0, *(action.end for action in self.actions)]
        ends = [*(action.start for action in self.actions), len(self.source.text)]
        return " ".join(self.source.text[start:end] for start, end in zip(starts, ends, strict=True))

    def actions_between(self, start: int, end: int) -> list[Action]:
        """The actions that start in this part of the text."""
        first, last = (bisect_left(self.actions, offset, key=lambda action: action.start) for offset in (start, end))
        return self.actions[first:last]

    def action_at(self, offset: int) -> Action | None:
        return next((action for action in self.actions if action.start <= offset < action.end), None)

    def starts_line(self, action: Action) -> bool:
        text = self.source.text
        return not text[text.rfind("\n", 0, action.start) + 1 : action.start].strip()

    def offset(self, line: int, column: int) -> int:
        """Go counts columns in bytes."""
        start = self.source.offset(line)
        return start + len(self.source.text[start : start + column].encode()[:column].decode(errors="ignore"))


@lru_cache(maxsize=256)
def scan(text: str) -> Template:
    """For a text that needs no file name, such as the body of a helper."""
    return Template(Source("", text))


def _after(prefix: re.Pattern[str], code: str) -> str:
    found = prefix.match(code)
    return code[found.end() :] if found else code


def _first_word(code: str) -> str:
    found = re.match(r"\w*", code)
    return found[0] if found else ""
