"""Where the actions of a Go template are, and how they nest. Nothing here evaluates one."""

import re
from dataclasses import dataclass, field

from chartlint.documents.limits import MAX_DEPTH
from chartlint.documents.source import Source

_STRING = r'"(?:\\.|[^"\\\n])*+"|`[^`]*+`' + r"|'(?:\\.|[^'\\\n])*+'"
_ACTION = re.compile(
    rf"\{{\{{(?P<left>-\s)?+(?:/\*.*?\*/|(?P<code>(?>{_STRING}|.)*?))(?P<right>\s-)?\}}\}}",
    re.S,
)
_OPENING = {"if", "range", "with", "define", "block"}
STRING = re.compile(_STRING)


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

    def action_at(self, offset: int) -> Action | None:
        return next((action for action in self.actions if action.start <= offset < action.end), None)

    def starts_line(self, action: Action) -> bool:
        text = self.source.text
        return not text[text.rfind("\n", 0, action.start) + 1 : action.start].strip()

    def offset(self, line: int, column: int) -> int:
        """Go counts columns in bytes."""
        start = self.source.offset(line)
        return start + len(self.source.text[start : start + column].encode()[:column].decode(errors="ignore"))


def _first_word(code: str) -> str:
    found = re.match(r"\w*", code)
    return found[0] if found else ""
