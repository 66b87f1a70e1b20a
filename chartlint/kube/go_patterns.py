"""Go's regular expressions, matched without backtracking as Go does.

CRDs are written for an engine on which `^([a-z]+-?)*$` is harmless; `re` takes years on it. So `re` judges single
characters only, and each part of a pattern maps the positions reached so far, as bits, to the next ones.
"""

import re
from collections.abc import Callable
from functools import lru_cache, reduce
from operator import or_

_LONGEST_TEXT = 4096
_LONGEST_PATTERN = 4096
_MOST_GROUPS = 100
_MOST_STEPS = 200_000

_POSIX = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": r" \t\n\v\f\r",
    "upper": "A-Z",
    "word": r"\w",
    "xdigit": "0-9A-Fa-f",
}
_ESCAPE = r"\\(?:x[0-9A-Fa-f]{2}|[dDsSwWafnrtv]|[^0-9A-Za-z])"
_MEMBER = rf"\[:(?:{'|'.join(_POSIX)}):\]|{_ESCAPE}|(?!\[:)[^\]\\]"
_CHARACTER = re.compile(rf"\[\^?+\]?+(?:{_MEMBER})*+\]|{_ESCAPE}|[^\\\[()|*+?^$]", re.DOTALL)
_START, _END = re.compile(r"\^|\\A"), re.compile(r"\$|\\z")
_OPEN, _CLOSE, _OR = re.compile(r"\((?:\?:|\?P?<\w+>|(?!\?))"), re.compile(r"\)"), re.compile(r"\|")
_REPEAT = re.compile(r"(?:([*+?])|\{([0-9]{1,3})(,?)([0-9]{0,3})\})\??")


class _UndecidedError(Exception):
    pass


class _Text:
    def __init__(self, text: str) -> None:
        self.text, self._steps = text, 0
        self._locations: dict[re.Pattern[str], int] = {}

    def past(self, character: re.Pattern[str], positions: int) -> int:
        self.count_step()
        if character not in self._locations:
            self._locations[character] = sum(1 << found.start() for found in character.finditer(self.text))
        return (positions & self._locations[character]) << 1

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _UndecidedError


_Step = Callable[[_Text, int], int]


@lru_cache(maxsize=4096)
def matches(pattern: str, text: str) -> bool | None:
    """Whether it matches anywhere. None for syntax that is not read here, such as `\\p{L}`, or for too much work."""
    return _matches(pattern, text) if len(text) <= _LONGEST_TEXT else None


@lru_cache(maxsize=1024)
def _matches(pattern: str, text: str) -> bool | None:
    step = _compile(pattern)
    try:
        return bool(step(_Text(text), (2 << len(text)) - 1)) if step else None
    except _UndecidedError:
        return None


@lru_cache(maxsize=512)
def _compile(pattern: str) -> _Step | None:
    if len(pattern) > _LONGEST_PATTERN or pattern.count("(") > _MOST_GROUPS:
        return None
    parser = _Parser(pattern)
    try:
        step = parser.alternatives()
    except (_UndecidedError, re.error):
        return None
    return step if not parser.rest else None


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.rest = pattern.removeprefix("(?i)")
        self._flags = re.ASCII if self.rest == pattern else re.ASCII | re.IGNORECASE

    def alternatives(self) -> _Step:
        options = [self._sequence()]
        while self._take(_OR):
            options.append(self._sequence())
        return lambda text, positions: reduce(or_, [option(text, positions) for option in options])

    def _sequence(self) -> _Step:
        parts = []
        while self.rest[:1] not in ("", "|", ")"):
            part, repeat = self._atom(), self._take(_REPEAT)
            parts.append(_repeated(part, *_bounds(repeat)) if repeat else part)
        return lambda text, positions: reduce(lambda reached, part: reached and part(text, reached), parts, positions)

    def _atom(self) -> _Step:
        if self._take(_OPEN):
            group = self.alternatives()
            if self._take(_CLOSE):
                return group
        elif self._take(_START):
            return lambda _text, positions: positions & 1
        elif self._take(_END):
            return lambda text, positions: positions & 1 << len(text.text)
        elif not re.match(r"\{[0-9]", self.rest) and (written := self._take(_CHARACTER)):
            character = re.compile(_in_python(written[0]), self._flags)
            return lambda text, positions: text.past(character, positions)
        raise _UndecidedError

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self.rest):
            self.rest = self.rest[found.end() :]
        return found


def _in_python(character: str) -> str:
    if not character.startswith("["):
        return character

    def translate(found: re.Match[str]) -> str:
        # Python warns of `[`, `&&`, `||`, `~~` and `--` in a class, which it may one day read as set operations.
        return _POSIX[found[1]] if found[1] else f"\\{found[2]}" if found[2] else found[0]

    if "--" in character.replace("\\-", "x"):
        raise _UndecidedError
    return "[" + re.sub(r"\\.|\[:(\w+):\]|([\[&|~])", translate, character[1:])


def _bounds(repeat: re.Match[str]) -> tuple[int, int | None]:
    symbol, least, comma, most = repeat.groups()
    if symbol:
        return int(symbol == "+"), 1 if symbol == "?" else None
    if most and not comma:
        raise _UndecidedError
    return int(least), int(most) if most else None if comma else int(least)


def _repeated(part: _Step, least: int, most: int | None) -> _Step:
    def step(text: _Text, positions: int) -> int:
        for _ in range(least):
            text.count_step()
            positions = part(text, positions)
        count, fresh = least, positions
        while fresh and count != most:
            fresh = part(text, fresh) & ~positions
            count, positions = count + 1, positions | fresh
        return positions

    return step
