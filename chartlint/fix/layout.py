"""Formats new values in the style of the YAML document that they are added to."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from textwrap import dedent
from typing import Any

from chartlint.documents.reader import Document, read_one
from chartlint.documents.scalars import resolve_plain
from chartlint.documents.text import YamlError
from chartlint.model.data import KeyPath, children

_PLAIN = re.compile(r"[\w./][\w./@+-]*(:[\w./@+-]+)*", re.A)
_LITERAL = re.compile(r"\S(.*\S)?\n", re.S)
_LIST_UNDER_KEY = re.compile(r"^([ -]*)[\w.-]+:[ \t\r]*\n( *)- ", re.M)
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")


def scalar(value: Any, quote: str = "") -> str:
    """The value on one line, which is also valid inside YAML flow style."""
    if isinstance(value, str) and quote == "'" and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, str) and not quote and _PLAIN.fullmatch(value) and resolve_plain(value) == value:
        return value
    return json.dumps(value, ensure_ascii=False)


def takes_lines(value: Any) -> bool:
    return bool(value and isinstance(value, dict | list)) or _is_literal(value)


def nodes(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    yield path, value
    for step, child in children(value):
        yield from nodes(child, (*path, step))


@dataclass(frozen=True)
class Layout:
    text: str
    document: Document

    def entry(self, key: str | int, value: Any) -> list[str]:
        """The lines of a map's entry or of a list's item, not indented."""
        if isinstance(key, int):
            first, *rest = self._lines(value)
            return [f"- {first}", *indented(rest, 2)]
        head, below = self.after_key(value)
        return [f"{scalar(key)}:{head}", *below]

    def after_key(self, value: Any) -> tuple[str, list[str]]:
        """The rest of the key's line, and the lines below it."""
        lines = self._lines(value)
        if _is_literal(value) or not takes_lines(value):
            return f" {lines[0]}", indented(lines[1:], 2)
        return "", indented(lines, self._list_indent if isinstance(value, list) else 2)

    def as_written(self, text: str) -> str:
        """For YAML in a string: the part of the document that says the same, with its comments, if there is one."""
        try:
            return (_is_literal(text) and self._original(read_one(text).value)) or text
        except YamlError:
            return text

    def comments(self, start: int, end: int) -> list[str]:
        scalars = (path for path, value in nodes(self.document.value) if not isinstance(value, dict | list))
        spans = [self.document.nearest(path).value for path in scalars]
        found = []
        while comment := _COMMENT.search(self.text, start, end):
            within = next((span for span in spans if span.start <= comment.start() < span.end), None)
            if not within:
                found.append(comment[0].rstrip())
            start = within.end if within else comment.end()
        return found

    def _lines(self, value: Any) -> list[str]:
        if _is_literal(value):
            return ["|", *value[:-1].split("\n")]
        if not takes_lines(value):
            return [scalar(value)]
        if original := self._original(value):
            return original[:-1].split("\n")
        return [line for key, child in children(value) for line in self.entry(key, child)]

    def _original(self, wanted: Any) -> str:
        if not isinstance(wanted, dict | list):
            return ""
        for path in (path for path, value in nodes(self.document.value) if value == wanted):
            span = self.document.nearest(path).value
            lines = " " * (span.column - 1) + self.text[span.start : end_of_line(self.text, span.end)]
            text = dedent(lines.replace("\r\n", "\n")).rstrip() + "\n"
            try:
                if text[0] not in " &!{[" and read_one(text).value == wanted:
                    return text
            except YamlError:
                continue  # it holds an alias of something outside it
        return ""

    @cached_property
    def _list_indent(self) -> int:
        found = _LIST_UNDER_KEY.search(self.text)
        return max(len(found[2]) - len(found[1]), 0) if found else 2


def indented(lines: list[str], width: int) -> list[str]:
    return [line and " " * width + line for line in lines]


def end_of_line(text: str, offset: int) -> int:
    """The offset of the end of the line, before its line break."""
    end = text.find("\n", offset)
    return len(text) if end < 0 else end - (end > offset and text[end - 1] == "\r")


def _is_literal(value: Any) -> bool:
    return isinstance(value, str) and bool(_LITERAL.fullmatch(value)) and value.replace("\n", "").isprintable()
