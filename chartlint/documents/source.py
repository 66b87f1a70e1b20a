"""The text of a file, and locations in it."""

from dataclasses import dataclass
from functools import cached_property

from chartlint.documents.masking import concealed_line
from chartlint.documents.reader import Document, read_all
from chartlint.documents.text import YamlError, encoding_of
from chartlint.model.data import KeyPath, dig
from chartlint.model.location import Location
from chartlint.model.secrets import conceal


@dataclass(frozen=True)
class Source:
    file: str
    text: str
    member: str = ""

    @classmethod
    def of(cls, file: str, data: bytes, member: str = "") -> "Source":
        """A source for showing lines. Bytes that cannot be decoded are replaced."""
        return cls(file, data.decode(encoding_of(data), errors="replace"), member)

    @cached_property
    def documents(self) -> list[Document]:
        try:
            return read_all(self.text)
        except YamlError:
            return []

    def location_between(self, start: int, end: int, *, secret: bool = False) -> Location:
        """From one offset to another, or to the end of the first line."""
        line_start = self.text.rfind("\n", 0, start) + 1
        line_end = self.text.find("\n", start)
        line = self.text[line_start : None if line_end < 0 else line_end].rstrip()
        column = start - line_start
        return Location(
            file=self.file,
            member=self.member,
            line=self.text.count("\n", 0, start) + 1,
            column=column + 1,
            end_column=max(min(end - line_start, len(line)), column + 1) + 1,
            snippet=concealed_line(self.text, line_start, line, column if secret else None),
        )

    def offset(self, line: int) -> int:
        """The offset where a line starts. A line past the end means the last line that is not blank."""
        lines = self.text.rstrip().split("\n")
        return sum(len(text) + 1 for text in lines[: min(max(line, 1), len(lines)) - 1])

    def line(self, number: int) -> Location:
        start = self.offset(number)
        text = self.text[start:].partition("\n")[0]
        return self.location_between(start + (len(text) - len(text.lstrip()) if text.strip() else 0), start + len(text))

    def syntax_error(self, error: YamlError) -> Location:
        """Secrets cannot be recognized in a file that does not parse, so only the key and punctuation are shown."""
        start = self.offset(error.line)
        text = self.text[start:].partition("\n")[0].rstrip()
        column = min(error.column, len(text) or 1)
        snippet = conceal(text, text.find(":") + 1)
        return Location(self.file, self.member, self.text.count("\n", 0, start) + 1, column, column + 1, snippet)

    def field(self, path: KeyPath, document: int = 0, *, secret: bool = False) -> Location:
        """The field at `path`, or the nearest one above it."""
        if document >= len(self.documents):
            return self.line(1)
        start, end = extent(self.documents[document], path)
        return self.location_between(start, end, secret=secret)


def extent(document: Document, path: KeyPath) -> tuple[int, int]:
    """The offsets of what to underline for a field: a scalar itself, else its key."""
    position = document.nearest(path)
    value = dig(document.value, *path)
    is_scalar = value is not None and not isinstance(value, dict | list)
    span = position.value if is_scalar else position.key or position.value
    return span.start, span.end
