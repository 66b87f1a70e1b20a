"""Edits the text of one YAML document. The rest of the text is kept, and new values follow its style."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import dedent
from typing import Any

from chartlint.documents.reader import Document, Position, read_one
from chartlint.documents.scalars import resolve_plain
from chartlint.documents.text import YamlError
from chartlint.model.data import KeyPath, children, dig, has, with_texts
from chartlint.model.fix import Edit, Insert, Move, Remove, Rename, Set, edited

_PLAIN = re.compile(r"[\w./][\w./@+-]*(:[\w./@+-]+)*", re.A)
_LITERAL = re.compile(r"\S(.*\S)?\n", re.S)
_LIST_UNDER_KEY = re.compile(r"^([ -]*)[\w.-]+:[ \t\r]*\n( *)- ", re.M)
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")  # an anchor or a tag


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


class UnfixableError(Exception):
    """The fix cannot be applied to the files as they are written."""

    def __init__(self, reason: str = "the field is not written in a way that allows a safe edit") -> None:
        super().__init__(reason)


def edit_text(text: str, edits: Iterable[Edit]) -> str:
    """Applies the edits and parses each result. Rejects an edit whose effect a YAML anchor or alias would change."""
    try:
        layout = Layout(text, read_one(text))
        for edit in edits:
            for step in _steps(edit, layout):
                editor = _Editor(text, read_one(text), layout)
                text = editor.apply(step)
                if read_one(text).value != edited(editor.document.value, [step]):
                    raise UnfixableError
    except YamlError:
        raise UnfixableError from None
    return text


def _steps(edit: Edit, layout: Layout) -> list[Set | Insert | Rename | Remove]:
    if isinstance(edit, Move):
        if not has(layout.document.value, edit.path) or has(layout.document.value, edit.to):
            raise UnfixableError
        return [Set(edit.to, dig(layout.document.value, *edit.path)), Remove(edit.path)]
    return [replace(edit, value=with_texts(edit.value, layout.as_written)) if isinstance(edit, Set | Insert) else edit]


@dataclass(frozen=True)
class _Editor:
    text: str
    document: Document
    layout: Layout  # of the text before any edit

    def apply(self, edit: Set | Insert | Rename | Remove) -> str:
        holder, key = dig(self.document.value, *edit.path[:-1]), edit.path[-1]
        position = self.document.position(edit.path)
        match edit:
            case Set() if position:
                return self._set(edit.path, position, edit.value)
            case Set() if isinstance(holder, dict):
                return self._add(edit.path, len(holder), edit.value)
            case Insert() if isinstance(holder, list) and isinstance(key, int) and key <= len(holder):
                return self._add(edit.path, key, edit.value)
            case Rename() if position and position.key and edit.name not in holder:
                return self._replace_scalar(position.key.start, position.key.end, edit.name)
            case Remove() if position:
                return self._remove(edit.path, position)
        raise UnfixableError

    def _set(self, path: KeyPath, position: Position, value: Any) -> str:
        old, span, key = dig(self.document.value, *path), position.value, position.key
        if self._is_flow(path[:-1]) or not (takes_lines(value) or takes_lines(old)):
            return self._replace_scalar(span.start, span.end, value)
        if not key:
            first, *rest = self.layout.entry(0, value)
            return self._splice(span.start, span.end, first[2:] + self._below(rest, span.column - 3))
        start, end = self.text.index(":", key.end) + 1, end_of_line(self.text, max(span.end, key.end))
        head, below = self.layout.after_key(value)
        beside = Layout(self.text, self.document).comments(start, end_of_line(self.text, start))
        orphans = self._lost_comments(end_of_line(self.text, start), end, "\n".join(below))
        lines = [*indented(orphans, len(below[0]) - len(below[0].lstrip()) if below and not head else 0), *below]
        return self._splice(start, end, " ".join([head, *beside]) + self._below(lines, key.column - 1))

    def _add(self, path: KeyPath, index: int, value: Any) -> str:
        parent, key = self.document.nearest(path[:-1]), path[-1]
        siblings = self._entries(path[:-1])
        start = self._content(parent.value.start)
        if self._is_flow(path[:-1]):
            quote = '"' if self.text.lstrip().startswith("{") else ""
            entry = ("" if isinstance(key, int) else f"{scalar(key, quote)}: ") + scalar(value, quote)
            if index:
                return self._splice(siblings[index - 1].value.end, siblings[index - 1].value.end, f", {entry}")
            return self._splice(start + 1, start + 1, entry + (", " if siblings else ""))
        after = siblings[index - 1].value if index else parent.key
        if not after:
            raise UnfixableError
        end, column = end_of_line(self.text, after.end), start - self._start_of_line(start)
        return self._splice(end, end, self._below(self.layout.entry(key, value), column))

    def _remove(self, path: KeyPath, position: Position) -> str:
        siblings = self._entries(path[:-1])
        index, start = siblings.index(position), (position.key or position.value).start
        following = (siblings[index + 1].key or siblings[index + 1].value).start if index + 1 < len(siblings) else 0
        if len(siblings) == 1 and path[:-1]:
            return self.apply(Set(path[:-1], {} if position.key else []))
        if self._is_flow(path[:-1]):
            if following:
                return self._splice(start, following, "")
            return self._splice(siblings[index - 1].value.end if index else start, position.value.end, "")
        start = start if position.key else self.text.rfind("-", 0, start)
        line, end = self._start_of_line(start), end_of_line(self.text, position.value.end)
        comments = self._lost_comments(start, end, self.text[:start] + self.text[end:])
        if self.text[line:start].strip():  # it shares its line with the dash of a list
            following = min(following, len(self.text) - len(self.text[end:].lstrip()))
            return self._splice(
                start, following, "".join(comment + self._line_break + " " * (start - line) for comment in comments)
            )
        kept = "".join(comment + self._line_break for comment in indented(comments, start - line))
        return self._splice(line, self.text.find("\n", end) + 1 or end, kept)

    def _replace_scalar(self, start: int, end: int, value: Any) -> str:
        if start == end:
            return self._splice(start, end, f" {scalar(value)}")
        start = self._content(start)
        return self._splice(start, end, scalar(value, self.text[start] if self.text[start] in "'\"" else ""))

    def _lost_comments(self, start: int, end: int, rest: str) -> list[str]:
        """The comments in a removed range of text, except those that `rest` already contains."""
        return [comment for comment in Layout(self.text, self.document).comments(start, end) if comment not in rest]

    def _entries(self, path: KeyPath) -> list[Position]:
        return [self.document.nearest((*path, key)) for key, _ in children(dig(self.document.value, *path))]

    def _is_flow(self, path: KeyPath) -> bool:
        return self.text[self._content(self.document.nearest(path).value.start)] in "{["

    def _content(self, start: int) -> int:
        return found.end() if (found := _PROPERTIES.match(self.text, start)) else start

    def _below(self, lines: list[str], column: int) -> str:
        return "".join(self._line_break + line for line in indented(lines, column))

    def _start_of_line(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _splice(self, start: int, end: int, text: str) -> str:
        return self.text[:start] + text + self.text[end:]

    @property
    def _line_break(self) -> str:
        return "\r\n" if "\r\n" in self.layout.text else "\n"
