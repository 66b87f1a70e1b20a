"""The diff for a terminal."""

from collections.abc import Iterator
from typing import Any

import click

from chartlint.model.diff import Diff, Topic
from chartlint.report import unchecked
from chartlint.report.diff import hunks
from chartlint.report.diff.layout import Entry, entries_of, summary
from chartlint.report.terminal import printable

_SIGNS = {"+": "green", "-": "red", "!": "yellow", "@": "cyan"}
_TOPICS: dict[str, str] = {
    **dict.fromkeys((Topic.REINSTALLED, Topic.REJECTED, Topic.DELETED, Topic.RECREATED, Topic.UNREACHABLE), "red"),
    **dict.fromkeys((Topic.MAY_BE_DELETED, Topic.NOT_APPLIED, Topic.PERMISSIONS, Topic.REACHABLE), "yellow"),
    Topic.ADDED: "green",
}


def write(diff: Diff, *, colour: bool = False, verbose: bool = False) -> str:
    """The highlights of all releases come before the first object."""
    entries = entries_of(diff)
    gaps = [
        f"{_paint('not compared', fg='magenta', bold=True)}: {printable(unchecked.sentence(entry, in_full=verbose))}"
        for entry in unchecked.by_reason(diff.not_compared)
    ]
    blocks = [
        *(_highlights(entry, verbose, is_apart=len(entries) > 1) for entry in entries),
        *(_objects(entry, verbose, is_titled=len(entries) > 1) for entry in entries),
        [*gaps, printable(summary(diff))],
    ]
    text = "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"
    return text if colour else click.unstyle(text)


def _title(entry: Entry) -> str:
    return f"{_paint(hunks.as_line(entry.change.release), bold=True)} {printable(entry.remark)}".rstrip()


def _highlights(entry: Entry, verbose: bool, *, is_apart: bool) -> Iterator[str]:
    """`is_apart` if other releases come between these lines and the objects."""
    yield _title(entry) + (printable(f": chart {entry.chart}") if entry.chart else "")
    lines = list(entry.lines(in_full=verbose))
    if not lines and is_apart:
        lines = list(entry.other_changes())
    width = max((len(line.topic) for line in lines), default=0)
    for line in lines:
        topic = _paint(line.topic.ljust(width), fg=_TOPICS.get(line.topic, "blue"))
        source = _paint(f"  # {line.source}", dim=True) if line.source else ""
        yield f"  {topic}  {printable(line.text)}{source}"


def _objects(entry: Entry, verbose: bool, *, is_titled: bool) -> Iterator[str]:
    objects = entry.details(in_full=verbose)
    if objects and is_titled:
        yield _title(entry)
    for obj in objects:
        for line in hunks.lines_of(obj, in_full=verbose):
            yield _paint(line, fg=_SIGNS[line[0]]) if line[0] in _SIGNS else line


def _paint(text: str, **style: Any) -> str:
    return click.style(printable(text), **style)
