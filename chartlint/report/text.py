"""The report for people, in the manner of a compiler."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import click

from chartlint.model.finding import Finding, Level, Report
from chartlint.model.place import Place
from chartlint.report import excused, targets
from chartlint.report.terminal import counted, printable, width

_COLOURS = {Level.ERROR: "red", Level.WARNING: "yellow", Level.NOTE: "cyan"}
_FRAME = "blue"
_WIDEST_SNIPPET = 140
_MOST_SUBJECTS = 6


def write(report: Report, *, colour: bool = False) -> str:
    writer = _Writer(report, colour)
    blocks = [
        *(writer.finding(each, report) for each in report.findings),
        writer.mended(report),
        writer.unchecked(report),
        writer.summary(report),
    ]
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks))) + "\n"


def summary(report: Report) -> list[str]:
    """The closing lines, which other formats have too."""
    return list(_Writer(report, colour=False).summary(report))


class _Writer:
    def __init__(self, report: Report, colour: bool) -> None:
        self._root, self._is_live, self._colour = report.root, report.is_live, colour

    def finding(self, finding: Finding, report: Report) -> Iterator[str]:
        colour = _COLOURS[finding.level]
        margin = " " * max(2, *(len(str(place.line)) for place in (finding.place, *finding.related)))
        title = self._paint(f"{finding.level}[{finding.rule}]", fg=colour, bold=True)
        yield title + self._paint(f": {finding.message}", bold=True)
        yield from self._place(finding.place, margin, "-->", "^", colour)
        for place in finding.related:
            yield from self._place(place, margin, ":::", "-", _FRAME)
        elsewhere = [label for label in finding.releases if not _holds(label, finding.place.file)]
        notes = {
            "holds on": targets.of_finding(finding, report),
            "fails with": finding.outcome,
            "through": _some(elsewhere),
            "help": finding.help,
        }
        for name, note in notes.items():
            if note:
                yield f"{margin} {self._paint('=', fg=_FRAME)} {self._paint(f'{name}:', bold=True)} {printable(note)}"

    def mended(self, report: Report) -> Iterator[str]:
        for line in excused.mended_lines(report):
            yield f"{self._paint('mended', fg='green', bold=True)}: {printable(line)}"
        if remedy := excused.pruning_help(report):
            yield f"   {self._paint('=', fg=_FRAME)} {self._paint('help:', bold=True)} {remedy}"

    def unchecked(self, report: Report) -> Iterator[str]:
        by_reason: dict[tuple[str, str], list[str]] = {}
        for entry in report.unchecked:
            by_reason.setdefault((entry.remedy, entry.reason), []).append(self._named(entry.subject))
        by_remedy: dict[str, list[str]] = {}
        for (remedy, reason), subjects in by_reason.items():
            by_remedy.setdefault(remedy, []).append(printable(f"{_some(subjects)}: {reason}"))
        for remedy, lines in by_remedy.items():
            yield from (f"{self._paint('not checked', fg='magenta', bold=True)}: {line}" for line in lines)
            if remedy:
                yield f"   {self._paint('=', fg=_FRAME)} {self._paint('help:', bold=True)} {printable(remedy)}"

    def summary(self, report: Report) -> Iterator[str]:
        levels = report.levels
        found = [
            self._paint(counted(levels[each], each), fg=_COLOURS[each], bold=True) for each in Level if levels[each]
        ]
        checked = [
            counted(number, noun, plural)
            for number, noun, plural in (
                (report.rendered, "release", ""),
                (report.libraries, "library", "libraries"),
                (report.kustomizations, "Kustomization", ""),
                (report.manifests, "manifest file", ""),
            )
            if number
        ]
        unrendered = report.releases - report.rendered
        left = [f"{counted(unrendered, 'release')} not checked"] if unrendered else []
        if sum(len(entry.members) or 1 for entry in report.unchecked) > unrendered:
            left.append(f"{counted(len(report.unchecked), 'gap')} listed above")
        if report.releases and not report.is_live:
            left.append(f"compared with {printable(report.revision)}" if report.revision else "upgrades need --base")
        verdict = ", ".join(found) or self._paint("no findings", fg="green" if checked else None, bold=True)
        verdict += excused.in_words(report)
        yield "; ".join([verdict, f"{', '.join(checked) or 'nothing'} checked against {targets.of_run(report)}", *left])
        yield from map(printable, targets.of_clusters(report))
        if fixable := sum(bool(finding.replacements) for finding in report.findings):
            yield f"--fix can mend {counted(fixable, 'finding')}; --diff shows how"

    def _place(self, place: Place, margin: str, arrow: str, mark: str, colour: str) -> Iterator[str]:
        shown = place if place.revision else replace(place, file=self._from_here(place.file))
        where = place.file if self._is_live else f"{shown}:{place.column}"
        yield f"{margin}{self._paint(arrow, fg=_FRAME)} {printable(where)}"
        if not place.snippet:
            return
        bar = self._paint("|", fg=_FRAME)
        before, marked, after = _window(place)
        yield f"{margin} {bar}"
        yield f"{self._paint(str(place.line).rjust(len(margin)), fg=_FRAME)} {bar} {before}{marked}{after}"
        underline = f"{mark * max(1, width(marked))} {place.label}".rstrip()
        yield f"{margin} {bar} {' ' * width(before)}{self._paint(underline, fg=colour, bold=True)}"
        yield f"{margin} {bar}"

    def _named(self, subject: str) -> str:
        """A chart at the top goes by its folder's name, where `.` would read as punctuation."""
        return self._root.name + subject[1:] if subject.partition(" with ")[0] == "." else subject

    def _from_here(self, file: str) -> str:
        """From the working directory, so that terminals and editors can open it."""
        return os.path.relpath(self._root / file) if os.path.lexists(self._root / file) else file

    def _paint(self, text: str, **style: Any) -> str:
        return click.style(printable(text), **style) if self._colour else printable(text)


def _window(place: Place) -> tuple[str, str, str]:
    """The line in three parts, cut down around the marked one if it is long."""
    line = printable(place.snippet)
    start, end = place.column - 1, place.end_column - 1
    left = max(0, start - _WIDEST_SNIPPET // 2) if len(line) > _WIDEST_SNIPPET else 0
    right = left + _WIDEST_SNIPPET
    before = ("..." if left else "") + line[left:start]
    return before, line[start : min(end, right)], line[end:right] + ("..." if len(line) > right else "")


def _holds(release: str, file: str) -> bool:
    subject = release.partition(" with ")[0]
    return subject in (".", file) or file.startswith(f"{subject}/")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_SUBJECTS} more" if len(names) > _MOST_SUBJECTS else ""
    return ", ".join(names[:_MOST_SUBJECTS]) + more
