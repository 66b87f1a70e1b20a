"""The report for people, in the style of a compiler."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import click

from chartlint.model.finding import Level, Report
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked
from chartlint.model.wording import first_few
from chartlint.report import summary, targets, unchecked
from chartlint.report.findings import Group, affected, groups_of
from chartlint.report.summary import COLOURS
from chartlint.report.terminal import counted, printable, width

_FRAME = "blue"
_WIDEST_SNIPPET = 140
_WIDEST_LIST = 110
_MOST_UNCHECKED = 5
_MOST_FIXED = 10


def write(report: Report, *, colour: bool = False, verbose: bool = False, fail_on: Level | None = None) -> str:
    """Without `verbose`, long lists of unchecked items are cut, and notes take a line each unless they fail the run."""
    writer = _Writer(report, colour, verbose)
    groups = groups_of(report.findings)
    folded = [] if verbose or fail_on is Level.NOTE else [group for group in groups if group.first.level is Level.NOTE]
    accepted = unchecked.by_reason(report.accepted_unchecked) if verbose else []
    blocks = [
        *map(writer.finding, groups[: len(groups) - len(folded)]),
        writer.notes(folded),
        writer.fixed(),
        writer.unchecked("failed to check", "red", unchecked.by_reason(report.failed_checks)),
        writer.unchecked("not checked", "magenta", unchecked.expected(report.unchecked)),
        writer.unchecked("not checked (accepted)", "magenta", accepted),
        summary.lines(report, writer.highlight),
    ]
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks))) + "\n"


@dataclass(frozen=True)
class _Writer:
    report: Report
    colour: bool
    verbose: bool

    def finding(self, group: Group) -> Iterator[str]:
        finding = group.first
        margin = " " * max(2, *(len(str(location.line)) for location in (finding.location, *finding.related)))
        yield self._title(group) + self._paint(f": {finding.message}", bold=True)
        yield from self._location(finding.location, margin, "-->", "^", COLOURS[finding.level])
        for location in finding.related:
            yield from self._location(location, margin, ":::", "-", _FRAME)
        yield from self._remark("holds on", [targets.of_finding(finding, self.report)], margin)
        yield from self._remark("fails with", [finding.outcome], margin)
        locations = [f"{self._position(other.location)}  {other.subject}".rstrip() for other in group.others]
        yield from self._remark("also at", locations, margin)
        for title, names in affected(group.findings).items():
            yield from self._remark(title, _wrapped(names), margin)
        yield from self._remark("help", [finding.help], margin)

    def notes(self, groups: Sequence[Group]) -> Iterator[str]:
        for group in groups:
            more = f" and {counted(len(group.others), 'more place')}" if group.others else ""
            where = printable(self._position(group.first.location) + more)
            yield f"{self._title(group)}: {printable(group.first.message)} {self._paint('-->', fg=_FRAME)} {where}"
        if groups:
            yield from self._remark("help", ["--verbose shows notes in full"])

    def fixed(self) -> Iterator[str]:
        findings, opening = (*self.report.fixed, *self.report.outdated), self.highlight("fixed", "green")
        lines = list(dict.fromkeys(f"{old.location.file} [{old.rule}]: {old.message}" for old in findings))
        yield from (f"{opening}: {printable(line)}" for line in lines[:_MOST_FIXED])
        if len(lines) > _MOST_FIXED:
            yield f"{opening}: {len(lines) - _MOST_FIXED} more"
        if self.report.outdated:
            entries = counted(len(self.report.outdated), "entry", "entries")
            yield from self._remark("help", [f"`chartlint baseline --prune` removes {entries} from the baseline"])

    def unchecked(self, title: str, colour: str, entries: Sequence[Unchecked]) -> Iterator[str]:
        opening = self.highlight(title, colour)
        # A line that says "1 more" would save no space.
        shown = entries if self.verbose or len(entries) <= _MOST_UNCHECKED + 1 else entries[:_MOST_UNCHECKED]
        for remedy, group in groupby(shown, key=lambda entry: entry.remedy):
            yield from (f"{opening}: {printable(f'{self._subjects(entry)}: {entry.reason}')}" for entry in group)
            yield from self._remark("help", [remedy])
        if rest := entries[len(shown) :]:
            kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(entry.kind for entry in rest).most_common())
            yield f"{opening}: {len(rest)} more ({kinds}); --verbose lists them"

    def highlight(self, text: str, colour: str | None) -> str:
        return self._paint(text, fg=colour, bold=True)

    def _title(self, group: Group) -> str:
        return self.highlight(f"{group.first.level}[{group.first.rule}]", COLOURS[group.first.level])

    def _remark(self, title: str, lines: Sequence[str], margin: str = "  ") -> Iterator[str]:
        opening = f"{margin} {self._paint('=', fg=_FRAME)} {self._paint(f'{title}:', bold=True)}"
        for line in filter(None, lines):
            yield f"{opening} {printable(line)}"
            opening = " " * len(f"{margin} = {title}:")

    def _subjects(self, entry: Unchecked) -> str:
        names = list(map(self._named, entry.members))
        return ", ".join(names) if self.verbose else first_few(names)

    def _position(self, location: Location) -> str:
        if self.report.is_live:
            return location.file
        shown = location if location.revision else replace(location, file=self._from_here(location.file))
        return f"{shown}:{location.column}"

    def _location(self, location: Location, margin: str, arrow: str, mark: str, colour: str) -> Iterator[str]:
        yield f"{margin}{self._paint(arrow, fg=_FRAME)} {printable(self._position(location))}"
        if not location.snippet:
            return
        bar = self._paint("|", fg=_FRAME)
        before, marked, after = _window(location)
        yield f"{margin} {bar}"
        yield f"{self._paint(str(location.line).rjust(len(margin)), fg=_FRAME)} {bar} {before}{marked}{after}"
        underline = f"{mark * max(1, width(marked))} {location.label}".rstrip()
        yield f"{margin} {bar} {' ' * width(before)}{self._paint(underline, fg=colour, bold=True)}"
        yield f"{margin} {bar}"

    def _named(self, subject: str) -> str:
        """A chart at the root is shown by its directory's name, because `.` would look like punctuation."""
        return self.report.root.name + subject[1:] if subject.partition(" with ")[0] == "." else subject

    def _from_here(self, file: str) -> str:
        """From the working directory, so that terminals and editors can open it."""
        path = self.report.root / file
        return os.path.relpath(path) if os.path.lexists(path) else file

    def _paint(self, text: str, **style: Any) -> str:
        return click.style(printable(text), **style) if self.colour else printable(text)


def _window(location: Location) -> tuple[str, str, str]:
    """The line in three parts, cut down around the marked one if it is long."""
    line = printable(location.snippet)
    start, end = location.column - 1, location.end_column - 1
    left = max(0, start - _WIDEST_SNIPPET // 2) if len(line) > _WIDEST_SNIPPET else 0
    right = left + _WIDEST_SNIPPET
    before = ("..." if left else "") + line[left:start]
    return before, line[start : min(end, right)], line[end:right] + ("..." if len(line) > right else "")


def _wrapped(names: Sequence[str]) -> list[str]:
    """A list with commas, broken only between names."""
    lines = [names[0]]
    for name in names[1:]:
        if len(lines[-1]) + len(name) < _WIDEST_LIST:
            lines[-1] += f", {name}"
        else:
            lines[-1] += ","
            lines.append(name)
    return lines
