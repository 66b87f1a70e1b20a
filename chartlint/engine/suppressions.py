"""Suppression by annotation or by comment. Both are written as `RULE, RULE -- reason`.

A comment may be in a template, which is not YAML, so indentation decides what the comment covers.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chartlint.config.selectors import normal, selects
from chartlint.deployers import deployer_of
from chartlint.documents.source import Source
from chartlint.engine.redaction import pointers_of
from chartlint.model.finding import Finding, Suppression, SuppressionKind
from chartlint.model.location import Location
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem
from chartlint.system import reads
from chartlint.system.paths import inside, read_bounded

ANNOTATION = "chartlint/ignore"
_NAME = r"[\w*/]++(?:-[\w*/]++)*+"
# A space separates two rules only if `--` follows. Otherwise the second word starts the reason.
_AND = r"\s*+,\s*+|\s++(?=(?:[\w-]++/[\w*-]++\s++){1,20}--\s)"
_RULES = re.compile(rf"[\s\[(:=]*+(?P<rules>{_NAME}(?:(?:{_AND}){_NAME})*+)?")
_DASHES = "-\N{EN DASH}\N{EM DASH}"
_WORDS = r"chartlint:[ \t]*ignore\b"
_COMMENT = re.compile(
    rf"(?<!\S)#+[ \t]*{_WORDS}(?P<yaml>[^\r\n]*)|\{{\{{-?\s?/\*\s*{_WORDS}(?P<template>.{{0,2000}}?)\*/\s?-?\}}\}}",
    re.S,
)
_HOLDS_NO_YAML = re.compile(r"\s*+(#.*|\{\{.*\}\}\s*)?")
_SEPARATOR = re.compile(r"---(\s|$)")
_OPENS_AN_OBJECT = re.compile(r"""["']?(apiVersion|kind)["']?\s*:""")


def suppressions_in(text: str, kind: SuppressionKind, location: Location | None) -> list[Suppression]:
    """One for each rule or family. If the text names none, one that matches no rule."""
    head = _RULES.match(text)
    assert head
    reason = " ".join(text[head.end() :].split()).lstrip(f" ]):,;#{_DASHES}")
    return [Suppression(kind, normal(rule), reason, location) for rule in re.split(r"[\s,]+", head["rules"] or "")]


def first_for(rule: str, suppressions: Iterable[Suppression]) -> Suppression | None:
    return next((suppression for suppression in suppressions if selects(suppression.rule, rule)), None)


def annotations_in(release: Release, problems: Sequence[Problem]) -> list[Field]:
    """The annotations on the release's objects, and on any other that a problem points at."""
    resources = [release.declaration if deployer_of(release).installs_charts else None, *release.resources]
    resources += (holder for problem in problems for holder in holders(problem, release))
    return [
        Field(resource, ("metadata", "annotations", ANNOTATION))
        for resource in dict.fromkeys(resources)
        if resource and isinstance(resource.annotations.get(ANNOTATION), str)
    ]


def holders(problem: Problem, release: Release) -> Iterator[Resource]:
    """The objects whose annotation can suppress the problem, the nearest first."""
    yield from (pointer.resource for pointer in pointers_of(problem) if isinstance(pointer, Field))
    # A Kustomization's annotation is about that object alone, not about all that it applies.
    if release.declaration and deployer_of(release).installs_charts:
        yield release.declaration


def suppressions_of(text: str, location: Location | None) -> list[Suppression]:
    """An annotation has one entry a line."""
    lines = [line for line in text.splitlines() if line.strip()] or [""]
    return [
        suppression for line in lines for suppression in suppressions_in(line, SuppressionKind.ANNOTATION, location)
    ]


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
        comments = []
        for location in (finding.location, *finding.related):
            if not (location.member or location.revision):
                comments += [comment for comment in self.in_file(location.file) if location.line in comment.lines]
        for directory in Path(finding.location.file).parents:
            comments += [comment for comment in self.in_file(str(directory / "Chart.yaml")) if comment.is_for_the_chart]
        return first_for(finding.rule, (suppression for comment in comments for suppression in comment.suppressions))

    def _read(self, file: str) -> bytes:
        with contextlib.suppress(OSError):
            directory, _, name = file.rpartition("/")
            real = self._real(directory)
            if real and (real := real / name).is_symlink():
                real = inside(real, self.root)
            if real and real.is_file():
                with reads.collecting():  # no task uses the comments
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
        location = source.location_between(found.start(), found.end())
        start, end = location.line - 1, location.line - 1 + found[0].count("\n")
        after = source.text[found.end() :].partition("\n")[0]
        if lines[start][: location.column - 1].strip() or after.strip():
            last, is_header = _end_of_block(lines, start), False
        else:
            below = (index for index in range(end + 1, len(lines)) if not _is_filler(lines[index]))
            subject = next(below, len(lines) - 1)
            is_header = _is_first(lines, start, subject) and (is_chart or bool(_OPENS_AN_OBJECT.match(lines[subject])))
            last = _end_of_document(lines, subject) if is_header else _end_of_block(lines, subject)
        suppressions = suppressions_in(found["yaml"] or found["template"] or "", SuppressionKind.COMMENT, location)
        yield Comment(suppressions, range(start + 1, max(last, end) + 2), is_chart and is_header)


def _is_filler(line: str) -> bool:
    return bool(_HOLDS_NO_YAML.fullmatch(line) or _SEPARATOR.match(line))


def _is_first(lines: Sequence[str], comment: int, subject: int) -> bool:
    """Whether no key of the subject's document is above the comment."""
    for line in (*lines[comment:subject], *reversed(lines[:comment])):
        if _SEPARATOR.match(line):
            return True
        if re.match(r"(apiVersion|kind|metadata|spec|data|name|version)\s*:", line):
            return False
    return True


def _end_of_document(lines: Sequence[str], start: int) -> int:
    return next((index for index in range(start, len(lines)) if _SEPARATOR.match(lines[index])), len(lines)) - 1


def _end_of_block(lines: Sequence[str], start: int) -> int:
    """The last line that is nested under this one. A key's list may be at the key's own depth."""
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
