"""Suppression by comment, in YAML or in a template. A template is not YAML, so indentation sets the scope."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chartlint.documents.source import Source
from chartlint.engine.annotations import first_for, suppressions_in
from chartlint.model.finding import Finding, Suppression, SuppressionKind
from chartlint.system.paths import inside, read_bounded

_WORDS = r"chartlint:[ \t]*ignore\b"
_COMMENT = re.compile(
    rf"(?<!\S)#+[ \t]*{_WORDS}(?P<yaml>[^\r\n]*)|\{{\{{-?\s?/\*\s*{_WORDS}(?P<template>.{{0,2000}}?)\*/\s?-?\}}\}}",
    re.S,
)
_HOLDS_NO_YAML = re.compile(r"\s*+(#.*|\{\{.*\}\}\s*)?")
_SEPARATOR = re.compile(r"---(\s|$)")
_OPENS_AN_OBJECT = re.compile(r"""["']?(apiVersion|kind)["']?\s*:""")


@dataclass(frozen=True)
class Comment:
    suppressions: Sequence[Suppression]
    lines: range
    is_for_the_chart: bool


@dataclass
class Comments:
    root: Path
    _by_file: dict[str, list[Comment]] = field(default_factory=dict)
    _directories: dict[str, Path | None] = field(default_factory=dict)

    def add(self, file: str, data: bytes) -> None:
        self._by_file[file] = list(_comments_in(Source.of(file, data)))

    def in_file(self, file: str) -> list[Comment]:
        if file not in self._by_file:
            self.add(file, self._read(file))
        return self._by_file[file]

    def suppression_for(self, finding: Finding) -> Suppression | None:
        """From a comment on any line that the finding shows, else from the head of its chart's Chart.yaml."""
        locations = [
            location
            for location in (finding.location, *finding.related)
            if not location.member and not location.revision
        ]
        near = (
            comment
            for location in locations
            for comment in self.in_file(location.file)
            if location.line in comment.lines
        )
        charts = (str(directory / "Chart.yaml") for directory in Path(finding.location.file).parents)
        wide = (comment for file in charts for comment in self.in_file(file) if comment.is_for_the_chart)
        return first_for(
            finding.rule, (suppression for comment in (*near, *wide) for suppression in comment.suppressions)
        )

    def _read(self, file: str) -> bytes:
        with contextlib.suppress(OSError):
            directory, _, name = file.rpartition("/")
            real = self._real(directory)
            if real and (real := real / name).is_symlink():
                real = inside(real, self.root)
            if real and real.is_file():
                return read_bounded(real)
        return b""

    def _real(self, directory: str) -> Path | None:
        """A directory outside the root was named on the command line, so it counts unless it is a link."""
        if directory not in self._directories:
            written = Path(os.path.normpath(self.root / directory))
            self._directories[directory] = inside(written, self.root if written.is_relative_to(self.root) else written)
        return self._directories[directory]


def _comments_in(source: Source) -> Iterator[Comment]:
    if "chartlint:" not in source.text:
        return
    lines, is_chart = source.text.split("\n"), source.file.rpartition("/")[2] == "Chart.yaml"
    for found in _COMMENT.finditer(source.text):
        location = source.stretch(found.start(), found.end())
        start, end = location.line - 1, location.line - 1 + found[0].count("\n")
        after = source.text[found.end() :].partition("\n")[0]
        if lines[start][: location.column - 1].strip() or after.strip():
            last, is_whole = _end_of_block(lines, start), False
        else:
            below = (index for index in range(end + 1, len(lines)) if not _is_filler(lines[index]))
            subject = next(below, len(lines) - 1)
            is_whole = _is_first(lines, start, subject) and (is_chart or bool(_OPENS_AN_OBJECT.match(lines[subject])))
            last = _end_of_document(lines, subject) if is_whole else _end_of_block(lines, subject)
        suppressions = suppressions_in(found["yaml"] or found["template"] or "", SuppressionKind.COMMENT, location)
        yield Comment(suppressions, range(start + 1, max(last, end) + 2), is_chart and is_whole)


def _is_filler(line: str) -> bool:
    return bool(_HOLDS_NO_YAML.fullmatch(line) or _SEPARATOR.match(line))


def _is_first(lines: Sequence[str], comment: int, subject: int) -> bool:
    """Whether no key of the subject's document stands above the comment."""
    for line in (*lines[comment:subject], *reversed(lines[:comment])):
        if _SEPARATOR.match(line):
            return True
        if re.match(r"(apiVersion|kind|metadata|spec|data|name|version)\s*:", line):
            return False
    return True


def _end_of_document(lines: Sequence[str], start: int) -> int:
    return next((index for index in range(start, len(lines)) if _SEPARATOR.match(lines[index])), len(lines)) - 1


def _end_of_block(lines: Sequence[str], start: int) -> int:
    """The last line that is nested under this one. A key's list may stand at the key's own depth."""
    depth, last = _depth(lines[start]), start
    is_key = not lines[start].lstrip().startswith("-")
    for index in range(start + 1, len(lines)):
        line = lines[index]
        is_item = is_key and _depth(line) == depth and line.lstrip().startswith("- ")
        if line.strip() and (_depth(line) > depth or is_item):
            last = index
        elif not _HOLDS_NO_YAML.fullmatch(line):
            break
    return last


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
