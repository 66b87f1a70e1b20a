"""Decoding, positions in a text, and syntax errors."""

import codecs
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from chartlint.documents.limits import MAX_CHARACTERS

BOM = "\ufeff"
_TAB_INDENT = re.compile(r" *\t")
_NO_BREAK_SPACE = re.compile(r"(?:^ *|[:-])\xa0", re.M)


class YamlError(Exception):
    """The text cannot be read. The cause never quotes it: a value may be a secret."""

    def __init__(self, line: int, column: int, cause: str) -> None:
        super().__init__(line, column, cause)
        self.line = line
        self.column = column
        self.cause = cause

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.cause}"


class LimitError(YamlError):
    """The text is past one of chartlint's own limits. Kubernetes and Helm may well accept it."""


class OffsetError(Exception):
    """A `YamlError` whose line is not known yet. It never leaves this package."""

    def __init__(self, offset: int, cause: str, kind: type[YamlError] = YamlError) -> None:
        self.offset = offset
        self.cause = cause
        self.kind = kind


@dataclass(frozen=True)
class Span:
    """`line` and `column` count from 1, in code points. `text[start:end]` is the span itself."""

    line: int
    column: int
    start: int
    end: int


class Lines:
    """Turns offsets into lines and columns. As in an editor, only a line feed ends a line, and a BOM has no width."""

    def __init__(self, text: str) -> None:
        self.text = text

    def locate(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset, lo=1)
        return line, max(offset - self._starts[line - 1], 0) + 1

    def span(self, start: int, end: int) -> Span:
        return Span(*self.locate(start), start, end)

    def whitespace_hint(self, offset: int) -> str:
        """A hint at a character, at or before a syntax error, that an editor shows as an ordinary space."""
        line = self.locate(offset)[0]
        start = self._starts[line - 1]
        if _TAB_INDENT.match(self.text, start):
            return " (the line is indented with a tab)"
        end = self._starts[line] if line < len(self._starts) else len(self.text)
        found = _NO_BREAK_SPACE.search(self.text, self._starts[max(line - 3, 0)], end)
        return f" (line {self.locate(found.start())[0]} has a no-break space)" if found else ""

    @cached_property
    def _starts(self) -> list[int]:
        return [int(self.text.startswith(BOM)), *(match.end() for match in re.finditer("\n", self.text))]


def is_utf_16(data: bytes) -> bool:
    return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def encoding_of(data: bytes) -> str:
    """Go's YAML parser reads UTF-8, or UTF-16 with a byte order mark. Both codecs drop the mark."""
    return "utf-16" if is_utf_16(data) else "utf-8-sig"


def decode(data: bytes) -> str:
    if len(data) > MAX_CHARACTERS:  # it may be only the start of a file
        raise LimitError(1, 1, f"the file is larger than {MAX_CHARACTERS // 10**6} MB")
    try:
        return data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        valid = error.object[: error.start].decode(error.encoding)
        cause = f"the text is not valid {'UTF-16' if is_utf_16(data) else 'UTF-8'}"
        raise YamlError(*Lines(valid).locate(len(valid)), cause) from None
