"""postBuild variable substitution, as fluxcd/pkg/envsubst does it. That looks like bash, and often is not."""

import re
from collections.abc import Callable, Generator
from dataclasses import dataclass

from chartlint.documents.limits import MAX_CHARACTERS
from chartlint.model.unknown import UNKNOWN, is_unknown

# Up to this minor Flux used drone/envsubst 1.0, which also unescapes `\\` and `\/` outside expressions.
_LAST_MINOR_ON_DRONE = 2
# The API server takes no larger request. Nested replacements would otherwise grow exponentially.
_MAX_RESULT = 3 * 2**20

_TEXT = re.compile(r"(?:\$\$|[^$]++|\$(?!\{))*+")
_ESCAPE = re.compile(r"\$(\$)|\\([\\/])")
_NAME = re.compile(r"\w+")
_PLAIN = re.compile(r"\$\{(\w+)\}")
_OPERATOR = re.compile(r"=|:[-=?+]|:(?=[\x00-\x7f])|[,^]{1,2}|/[/#%]?|##?|%%?|")
_ARGUMENT = re.compile(r"(?:(?!\$\{)[^}])++")
_OFFSET = re.compile(r"(?:(?!\$\{)[^:}])++")
_SOUGHT = re.compile(r"(?:\$\$|\\[\\/]|(?!\$\{)[^/])++")
_REPLACEMENT = re.compile(r"(?:\$\$|(?!\$\{)[^}])++")
_CLOSE, _COLONS, _SLASHES = re.compile("}"), re.compile(":+"), re.compile("/+")
_EXCERPT = re.compile(r"\$\{[^}\s]{0,60}\}?")
_INTEGER = re.compile(r"([+-]?)0*([0-9]{1,18})")

_MEMBER = r"(?:\\.|[^\\\]-])"
_GLOB_PART = re.compile(rf"\[(\^?+)((?:{_MEMBER}(?:-{_MEMBER})?+)++)\]|\\(.)|([^\[\\])|.", re.DOTALL)
_GLOB_RANGE = re.compile(r"\\?(.)(?:-\\?(.))?", re.DOTALL)

# These operators all act the same: even `:+` and `:?` only give a default for an empty or undefined variable.
_DEFAULTS = ("=", ":=", ":-", ":+", ":?")
_BAD = "bad substitution"
_TOO_LARGE = "the result is larger than any Kubernetes object"


class SubstitutionError(Exception):
    """An expression on which Flux fails, strict or not. `cause` is in Flux's words where it has any."""

    def __init__(self, offset: int, expression: str, cause: str) -> None:
        super().__init__(offset, expression, cause)
        self.offset, self.expression, self.cause = offset, expression, cause

    def __str__(self) -> str:
        return f"{self.expression}: {self.cause}"


@dataclass(frozen=True)
class Use:
    """A variable, and the extent of its `${...}` in the input."""

    name: str
    start: int
    end: int


@dataclass(frozen=True)
class Substituted:
    text: str  # with undefined variables taken as empty
    undefined: tuple[Use, ...]  # those on which strict mode fails, even inside a default that is not used


def substitute(text: str, lookup: Callable[[str], str | None], *, minor: int | None = None) -> Substituted:
    """As Flux 2.`minor` does it, by default the newest. An expression on an unknown value gives UNKNOWN."""
    return _Expander(text, lookup).run(unescape_backslashes=minor is not None and minor <= _LAST_MINOR_ON_DRONE)


class _ExpressionError(Exception):
    pass


class _Expander:
    """Reads and expands in one pass. An expression is a generator that pauses at each one nested in it."""

    def __init__(self, text: str, lookup: Callable[[str], str | None]) -> None:
        self._text, self._lookup = text, lookup
        self._at = 0
        self._room = MAX_CHARACTERS  # for all results together: one long value can be used many times
        self._output: list[str] = []
        self._undefined: list[Use] = []

    def run(self, *, unescape_backslashes: bool) -> Substituted:
        while self._at < len(self._text):
            plain = self._take(_TEXT)
            self._output.append(_unescape(plain) if unescape_backslashes else plain.replace("$$", "$"))
            if self._at < len(self._text) and not self._expand_plain():
                self._expand()
        return Substituted("".join(self._output), tuple(sorted(self._undefined, key=lambda use: use.start)))

    def _expand_plain(self) -> bool:
        """A short cut for nearly all expressions: a bare name that has a value."""
        found = _PLAIN.match(self._text, self._at)
        value = self._lookup(found[1]) if found else None
        if not found or value is None or len(value) > self._room:
            return False
        self._output.append(UNKNOWN if is_unknown(value) else value)
        self._at, self._room = found.end(), self._room - len(value)
        return True

    def _expand(self) -> None:
        unclosed = [(self._at, self._expression())]
        while unclosed:
            start, expression = unclosed[-1]
            try:
                next(expression)
                unclosed.append((self._at, self._expression()))
            except StopIteration:
                unclosed.pop()
            except _ExpressionError as error:
                self._at = start
                raise SubstitutionError(start, self._take(_EXCERPT), str(error)) from None

    def _expression(self) -> Generator[None, None, None]:
        start, mark = self._at, len(self._output)
        measured = self._text.startswith("${#", start)
        self._at += len("${#" if measured else "${")
        name = self._need(_NAME, _BAD if measured else "unable to parse variable name")
        operator = "length" if measured else self._take(_OPERATOR)
        arguments = yield from self._arguments(operator)
        self._need(_CLOSE, _BAD if operator or self._sees(":") else "missing closing brace")

        value = self._lookup(name)
        if value is None and operator not in _DEFAULTS:
            self._undefined.append(Use(name, start, self._at))
        if any(is_unknown(text) for text in (value, *arguments)):
            self._output[mark:] = [UNKNOWN]
        elif value or operator not in _DEFAULTS:
            self._output[mark:] = [_apply(operator, value or "", arguments)]
            self._room -= len(self._output[mark])
            if self._room < 0:
                raise _ExpressionError(_TOO_LARGE)

    def _arguments(self, operator: str) -> Generator[None, None, list[str]]:
        arguments = []
        if operator in _DEFAULTS:
            # A default stays in the output, for the value to replace: nested defaults are then never copied.
            while not self._sees("}"):
                yield from self._emit(_ARGUMENT)
        elif operator == ":":
            arguments.append((yield from self._argument(_OFFSET)))
            if self._take(_COLONS):
                arguments.append((yield from self._argument(_ARGUMENT)))
        elif operator.startswith(("#", "%")):
            arguments.append((yield from self._argument(_ARGUMENT)))
        elif operator.startswith("/"):
            arguments.append((yield from self._argument(_SOUGHT)))
            self._need(_SLASHES, _BAD)
            if not self._sees("}"):
                arguments.append((yield from self._argument(_REPLACEMENT)))
        return arguments

    def _argument(self, literal: re.Pattern[str]) -> Generator[None, None, str]:
        mark = len(self._output)
        yield from self._emit(literal)
        argument = "".join(self._output[mark:])
        del self._output[mark:]
        return argument

    def _emit(self, literal: re.Pattern[str]) -> Generator[None, None, None]:
        """Output one nested expression or one run of literal text."""
        if self._sees("${"):
            yield
        else:
            text = self._need(literal, "unable to parse substitution within function")
            self._output.append(_unescape(text) if literal in (_SOUGHT, _REPLACEMENT) else text)

    def _sees(self, prefix: str) -> bool:
        return self._text.startswith(prefix, self._at)

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        taken = match[0] if match else ""
        self._at += len(taken)
        return taken

    def _need(self, pattern: re.Pattern[str], cause: str) -> str:
        if taken := self._take(pattern):
            return taken
        raise _ExpressionError(cause)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(r"\1\2", text)


def _apply(operator: str, value: str, arguments: list[str]) -> str:
    match operator, arguments:
        case "length", _:
            return str(len(value.encode(errors="replace")))
        case "," | ",," | "^" | "^^", _:
            end = 1 if len(operator) == 1 else len(value)
            recase = str.lower if "," in operator else str.upper
            # Go maps letter by letter, and never one to two.
            return "".join(recase(char) if len(recase(char)) == 1 else char for char in value[:end]) + value[end:]
        case ":", _:
            return _substring(value, arguments)
        case "#" | "##", [glob]:
            return _trim_start(value, glob, longest=operator == "##")
        case "%" | "%%", [glob]:
            # The pattern is reversed as text, which breaks its brackets and escapes in Flux too.
            return _trim_start(value[::-1], glob[::-1], longest=operator == "%%")[::-1]
        case "/", [old, *new]:
            return value.replace(old, "".join(new), 1)
        case "//", [old, *new]:
            if value.count(old) * len("".join(new)) > _MAX_RESULT:
                raise _ExpressionError(_TOO_LARGE)
            return value.replace(old, "".join(new))
        case "/#", [old, replacement] if value.startswith(old):
            return replacement + value.removeprefix(old)
        case "/%", [old, replacement] if value.endswith(old):
            return value.removesuffix(old) + replacement
    return value


def _substring(value: str, arguments: list[str]) -> str:
    """Counts bytes. Any argument but a plain integer, such as the ` -2` that bash needs, gives the whole value."""
    numbers = [int(match[1] + match[2]) for match in map(_INTEGER.fullmatch, arguments) if match]
    if len(numbers) < len(arguments):
        return value
    data = value.encode(errors="replace")
    start = numbers[0] if numbers[0] >= 0 else max(len(data) + numbers[0], 0)
    end = start + numbers[1] if numbers[1:] else len(data)
    if end < min(start, len(data)):
        raise _ExpressionError("slice bounds out of range")
    return data[start:end].decode(errors="replace")


def _trim_start(value: str, glob: str, *, longest: bool) -> str:
    runs = _runs_between_stars(glob)
    if runs is None:
        return value
    first, *rest = runs
    # Atomic groups keep a pattern with many stars from backtracking.
    middle = "".join(f"(?>.*?{run})" for run in rest[:-1])
    last = "".join(f".*{'' if longest else '?'}{run}" for run in rest[-1:])
    match = re.match(first + middle + last, value, re.DOTALL)
    # The empty start never counts as a match, so a lone star takes one character.
    return value[max(match.end(), 1) :] if match and glob else value


def _runs_between_stars(glob: str) -> list[str] | None:
    """Each as a regular expression. None for a malformed pattern, which matches nothing."""
    runs: list[list[str]] = [[]]
    for part in _GLOB_PART.finditer(glob):
        negated, members, escaped, plain = part.groups()
        if plain == "*":
            runs.append([])
        elif members:
            ranges = [(low, high or low) for low, high in _GLOB_RANGE.findall(members)]
            listed = "|".join(f"[{re.escape(low)}-{re.escape(high)}]" for low, high in ranges if low <= high)
            runs[-1].append(f"(?{'!' if negated else '='}{listed or '(?!)'}).")
        elif escaped or plain:
            runs[-1].append("." if plain == "?" else re.escape(escaped or plain))
        else:
            return None
    return ["".join(run) for run in runs]
