"""A summary in GitHub's Markdown, for a job's page or a comment."""

import re
from collections.abc import Sequence

from chartlint.model.finding import Level, Report
from chartlint.report import gaps, summary
from chartlint.report.findings import explanation, extent
from chartlint.report.gaps import GapGroup
from chartlint.report.groups import Group, groups_of
from chartlint.report.terminal import printable

_FINDING_COLUMNS = ["Level", "Where", "What"]
_GAP_COLUMNS = ["What", "Kind", "Why", "Remedy"]
_SECTION_BYTES = 140_000  # there are seven, and GitHub shows nothing of a job summary over 1 MiB
_MOST_OPEN = 3
_MOST_FOLDED = 500  # so that one row cannot fill a section
_LONGEST_TEXT = 1000
_MARKUP = re.compile(r"[\\`*_~\[\]<>&|$]")
# What GitHub would turn into a link, a mention or an emoji. Escapes do not stop that, but a code span does.
_LIVE = re.compile(r"://|www\.|@|#\d|:[\w+-]+:", re.I)


def write(report: Report) -> str:
    groups = groups_of(report.findings)
    notes = [_finding_row(group, report) for group in groups if group.first.level is Level.NOTE]
    found = [_finding_row(group, report) for group in groups if group.first.level is not Level.NOTE]
    fixed = [_row(group, [_inert(group.first.message)]) for group in groups_of(report.fixed)]
    blocks = [
        "## chartlint",
        *map(_inert, summary.lines(report)),
        *_section("chartlint failed", ["Cause"], [[_inert(failure)] for failure in report.failures]),
        *_section("Failed to check", _GAP_COLUMNS, _gap_rows(gaps.failed(report.unchecked))),
        *_section("New" if report.only_new else "Findings", _FINDING_COLUMNS, found),
        *_section("Notes", _FINDING_COLUMNS, notes, is_folded=True),
        *_section("Mended", _FINDING_COLUMNS, fixed),
        *_section("Not checked", _GAP_COLUMNS, _gap_rows(gaps.expected(report.unchecked)), is_folded=True),
        *_section("Accepted gaps", _GAP_COLUMNS, _gap_rows(gaps.gaps_of(report.accepted_unchecked)), is_folded=True),
    ]
    return "\n\n".join(blocks) + "\n"


def no_verdict(cause: str) -> str:
    return f"## chartlint\n\nThere is no verdict: {_inert(' '.join(cause.split()))}\n"


def _finding_row(group: Group, report: Report) -> list[str]:
    lines = list(map(_inert, [group.first.message, *explanation(group.first, report)]))
    for title, names in extent(group.findings).items():
        lines.append(f"{title.capitalize()}: {_listed(names, ', ')}")
    return _row(group, lines)


def _row(group: Group, lines: list[str]) -> list[str]:
    locations = [str(group.first.location), *(f"{other.location} {other.subject}".rstrip() for other in group.others)]
    return [f"**{group.first.level}**<br>{_inert(group.first.rule)}", _listed(locations, "<br>"), "<br>".join(lines)]


def _gap_rows(listed: Sequence[GapGroup]) -> list[list[str]]:
    return [[_listed(gap.subjects, "<br>"), gap.kind, _inert(gap.reason), _inert(gap.remedy)] for gap in listed]


def _listed(names: Sequence[str], separator: str) -> str:
    """All but the first few open on a click, so that a row stays short."""
    shown, rest = separator.join(map(_inert, names[:_MOST_OPEN])), names[_MOST_OPEN:]
    if not rest:
        return shown
    cut = ["..."] if len(rest) > _MOST_FOLDED else []
    folded = separator.join([*map(_inert, rest[:_MOST_FOLDED]), *cut])
    return f"{shown}<details><summary>{len(rest)} more</summary>{folded}</details>"


def _section(title: str, columns: list[str], rows: Sequence[list[str]], *, is_folded: bool = False) -> list[str]:
    if not rows:
        return []
    lines, room = [], _SECTION_BYTES
    for row in (columns, ["---"] * len(columns), *rows):
        line = f"| {' | '.join(row)} |"
        if (room := room - len(line.encode())) < 0:
            break
        lines.append(line)
    left = len(rows) + 2 - len(lines)
    heading, body = f"{title} ({len(rows)})", ["\n".join(lines), *([f"{left} more do not fit here."] if left else [])]
    return [f"<details><summary>{heading}</summary>", *body, "</details>"] if is_folded else [f"### {heading}", *body]


def _inert(words: str) -> str:
    words = printable(words if len(words) <= _LONGEST_TEXT else words[:_LONGEST_TEXT] + "...")
    return " ".join(map(_word, words.split(" ")))


def _word(word: str) -> str:
    if not _LIVE.search(word):
        return _MARKUP.sub(r"\\\g<0>", word)
    # Within a table a code span can hold neither of these safely, so they stand between spans.
    parts = re.split(r"([`|\\])", word)
    return "".join(f"&#{ord(part)};" if index % 2 else part and f"`{part}`" for index, part in enumerate(parts))
