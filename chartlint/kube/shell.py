"""The commands of a shell script, as far as they are known without running it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from chartlint.model.unknown import UNKNOWN

SPLIT = f"{UNKNOWN}*"  # an unquoted expansion, which may expand to any number of words
LONGEST_VALUE = 256  # variables that refer to each other can double in length at each line
_DEEPEST = 20
_KEYWORDS = {"if", "then", "else", "elif", "while", "until", "do", "!", "{", "export", "local", "readonly"}
_BLANK = re.compile(r"(?:[ \t\r]|\\\n)++|#[^\n]*+")
_HERE_DOCUMENT = re.compile(r"<<-?[ \t]*+['\"\\]?([\w-]+)['\"]?")
_REDIRECTION = re.compile(r"(?:\d|&)?(?:<<<|>>|[<>]&?)(?!\()[ \t]*+")
_OPERATOR = re.compile(r"\|\||&&|\|&?|[;&\n)]|[<>]?\(")
_EXITS_WITH_ERROR = re.compile(r"\s*+(?:\{[^}]{0,400}?)?exit [1-9]")
_PLAIN = re.compile(r"[^\s|&;<>()$`'\"\\]++")
_QUOTED = re.compile(r"[^\"$`\\]++")
_LITERAL = re.compile(r"'([^']*+)'|\\(?:\n|(.))")
_VARIABLE = re.compile(r"\$(?:\{([^}]{0,200}+)\}|(\w+|[@*#?$!]))")
_FILE = re.compile(r"(?:\$\(|`)\s*+(?:cat|<)\s*+([\w./-]++)\s*+[)`]")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.S)


@dataclass
class ShellCall:
    words: list[str] = field(default_factory=list)
    document: str = ""  # its here-document
    feeder: "ShellCall | None" = None  # the command before it in a pipeline
    is_caught: bool = False  # `||` follows, so its failure does not fail the script


def calls_in(script: str, known: Mapping[str, str]) -> list[ShellCall]:
    """`known` has variables by name, and the content of files by path. A script that does not parse has no calls."""
    reader = _ScriptReader(script, dict(known))
    try:
        reader.read_until("", 0)
    except ValueError:
        return []
    return reader.calls


class _ScriptReader:
    def __init__(self, text: str, known: dict[str, str]) -> None:
        self.calls: list[ShellCall] = []
        self._text, self._known, self._position = text, known, 0
        self._awaited: list[tuple[str, ShellCall]] = []  # here-documents, which start on the next line

    def read_until(self, closer: str, depth: int) -> None:
        if depth > _DEEPEST:
            raise ValueError("nested too deeply")
        call, first = ShellCall(), len(self.calls)
        while self._position < len(self._text) and not (closer and self._skip(closer)):
            if self._take(_BLANK):
                continue
            if found := self._take(_HERE_DOCUMENT):
                self._awaited.append((found[1], call))
            elif self._take(_REDIRECTION):
                if not _OPERATOR.match(self._text, self._position):
                    self._word(closer, depth)
            elif not (found := self._take(_OPERATOR)):
                self._add(self._word(closer, depth), call)
            elif found[0].endswith("("):
                self.read_until(")", depth + 1)
            elif call.words or not call.feeder:
                self._finish(call)
                if found[0] == "||" and not _EXITS_WITH_ERROR.match(self._text, self._position):
                    for shell_call in self.calls[first:]:
                        shell_call.is_caught = True
                first = first if found[0] in ("|", "|&", "&&") else len(self.calls)
                call = ShellCall(feeder=call if found[0] in ("|", "|&") else None)
            if found and found[0] == "\n":
                self._read_documents()
        self._finish(call)

    def _add(self, word: str, call: ShellCall) -> None:
        if not call.words and (assignment := _ASSIGNMENT.fullmatch(word)):
            name, value = assignment[1], assignment[2].replace(SPLIT, UNKNOWN)
            # With two different assignments, the value depends on the branch that the script takes.
            self._known[name] = value if self._known.get(name, value) == value else UNKNOWN
        elif call.words or word not in _KEYWORDS:
            call.words.append(word)

    def _finish(self, call: ShellCall) -> None:
        if call.words[:1] in (["for"], ["read"]):
            self._known |= dict.fromkeys(call.words[1:], UNKNOWN)
        elif call.words:
            self.calls.append(call)

    def _read_documents(self) -> None:
        for mark, call in self._awaited:
            found = self._take(re.compile(rf"(.*?)(?:^[ \t]*+{re.escape(mark)}[ \t\r]*+$|\Z)", re.M | re.S))
            call.document = _VARIABLE.sub(self._value, found[1]) if found else ""
        self._awaited = []

    def _word(self, closer: str, depth: int) -> str:
        parts, start = [], self._position
        while not (closer and self._text.startswith(closer, self._position)):
            if found := self._take(_PLAIN):
                parts.append(found[0])
            elif found := self._take(_LITERAL):
                parts.append(found[1] or found[2] or "")
            elif self._skip('"'):
                parts.append(self._quoted(depth))
            elif (value := self._expansion(depth)) is not None:
                parts.append(SPLIT if UNKNOWN in value or len(value.split()) != 1 else value)
            else:
                break
        if self._position == start:
            raise ValueError("no word")
        return "".join(parts)

    def _quoted(self, depth: int) -> str:
        parts = []
        while not self._skip('"'):
            found = self._take(_QUOTED) or self._take(_LITERAL)
            if (part := found[0] if found else self._expansion(depth)) is None:
                raise ValueError("no closing quote")
            parts.append(part)
        return "".join(parts)

    def _expansion(self, depth: int) -> str | None:
        if found := self._take(_FILE) or self._take(_VARIABLE):
            return self._value(found)
        for opener, closer in (("$(", ")"), ("`", "`")):
            if self._skip(opener):
                self.read_until(closer, depth + 1)
                return UNKNOWN
        return "$" if self._skip("$") else None

    def _value(self, found: re.Match[str]) -> str:
        name = found[found.lastindex or 0]
        value = self._known.get(name, SPLIT if "@" in name else UNKNOWN)
        return value if len(value) <= LONGEST_VALUE else UNKNOWN

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._position)
        self._position = found.end() if found else self._position
        return found

    def _skip(self, text: str) -> bool:
        is_next = self._text.startswith(text, self._position)
        if is_next:
            self._position += len(text)
        return is_next
