"""Documents that know where they are written, also when that is inside a string of another document."""

import re
from dataclasses import dataclass
from typing import Any

from chartlint.documents.reader import Document, read_one
from chartlint.documents.source import Source, extent
from chartlint.documents.text import YamlError
from chartlint.model.data import KeyPath
from chartlint.model.location import Location

_LITERAL_HEADER = re.compile(r"(?:[&!]\S+\s+)*\|[^\n]*\n")
_SEPARATOR = re.compile(r"( *)---[ \t\r]*$", re.M)


@dataclass(frozen=True)
class SourceSpan:
    """A value as it is written."""

    source: Source
    shown: tuple[int, int]  # the offsets of what to underline
    written: tuple[int, int]  # and of the whole value
    is_file: bool = False  # the value is the whole content of the file
    traced: Location | None = None  # of a value that a template wrote, which has no text of its own

    @classmethod
    def of_file(cls, source: Source) -> "SourceSpan":
        return cls(source, (0, len(source.text)), (0, len(source.text)), is_file=True)

    @classmethod
    def at(cls, location: Location) -> "SourceSpan":
        return cls(Source(location.file, ""), (0, 0), (0, 0), traced=location)

    @property
    def text(self) -> str:
        return self.source.text[self.written[0] : self.written[1]]

    @property
    def location(self) -> Location:
        return self.traced or self.source.location_between(*self.shown)

    def location_of(self, pattern: re.Pattern[str]) -> Location:
        """The location of some text within the value."""
        found = pattern.search(self.source.text, *self.written)
        return self.source.location_between(*found.span()) if found else self.location

    def embedded(self) -> list["Fragment"]:
        """The YAML that the value holds, if that is a file or a literal block, whose lines are YAML as they stand."""
        if self.is_file:
            return fragments_of(self.source)
        header = _LITERAL_HEADER.match(self.text)
        if not header:
            return []
        start, end = self.written[0] + header.end(), self.written[1]
        text = self.source.text
        lines = [line for line in text[start:end].split("\n") if line.strip()]
        indent = min((len(line) - len(line.lstrip(" ")) for line in lines), default=0)
        cuts = [found.span() for found in _SEPARATOR.finditer(text, start, end) if _starts_line(found, indent)]
        fragments = []
        for stop, following in (*cuts, (end, end)):
            try:
                fragments.append(Fragment(self.source, read_one(text[start:stop]), start))
            except YamlError:
                return []
            start = following
        return [fragment for fragment in fragments if fragment.value is not None]


@dataclass(frozen=True)
class Fragment:
    source: Source
    document: Document
    base: int = 0  # the offset of the document's text in the source

    @property
    def value(self) -> Any:
        return self.document.value

    def span(self, path: KeyPath) -> SourceSpan:
        """The span of the field at `path`, or of the nearest one above it."""
        start, end = extent(self.document, path)
        value = self.document.nearest(path).value
        return SourceSpan(
            self.source, (self.base + start, self.base + end), (self.base + value.start, self.base + value.end)
        )


def fragments_of(source: Source) -> list[Fragment]:
    return [Fragment(source, document) for document in source.documents]


def _starts_line(separator: re.Match[str], indent: int) -> bool:
    return len(separator[1]) == indent and separator.string[separator.start() - 1] == "\n"


def fixed_span(span: SourceSpan, _path: KeyPath) -> SourceSpan:
    """Gives one span for every field. Unlike a lambda, a `partial` of it can be pickled."""
    return span
