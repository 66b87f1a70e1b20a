"""A summary in GitHub's Markdown, for a job's page or a comment."""

import re
from collections.abc import Sequence

from chartlint.model.finding import Level, Report
from chartlint.model.unchecked import Unchecked
from chartlint.report import summary, unchecked
from chartlint.report.findings import Group, affected, explanation, groups_of
from chartlint.report.terminal import printable

_FINDING_COLUMNS = ["Level", "Where", "What"]
_SECTION_BYTES = 140_000  # there are seven, and GitHub shows nothing of a job summary over 1 MiB
_MOST_OPEN = 3
_MOST_FOLDED = 500  # so that one row cannot fill a section
_LONGEST_TEXT = 1000
_MARKUP = re.compile(r"[\\`*_~\[\]<>&|$]")
# What GitHub would turn into a link, a mention or an emoji. Escapes do not stop that, but a code span does.
_AUTOLINKED = re.compile(r"://|www\.|@|#\d|:[\w+-]+:", re.I)


def write(report: Report) -> str:
    groups = groups_of(report.findings)
    notes = [_finding_row(group, report) for group in groups if group.first.level is Level.NOTE]
    found = [_finding_row(group, report) for group in groups if group.first.level is not Level.NOTE]
    fixed = [_row(group, [escaped(group.first.message)]) for group in groups_of(report.fixed)]
    blocks = [
        "## chartlint",
        *map(escaped, summary.lines(report)),
        *_section("chartlint failed", ["Cause"], [[escaped(failure)] for failure in report.failures]),
        *_unchecked_section("Failed to check", unchecked.by_reason(report.failed_checks), is_folded=False),
        *_section("New" if report.only_new else "Findings", _FINDING_COLUMNS, found),
        *_section("Notes", _FINDING_COLUMNS, notes, is_folded=True),
        *_section("Fixed", _FINDING_COLUMNS, fixed),
        *_unchecked_section("Not checked", unchecked.expected(report.unchecked), is_folded=True),
        *_unchecked_section("Not checked, accepted", unchecked.by_reason(report.accepted_unchecked), is_folded=True),
    ]
    return "\n\n".join(blocks) + "\n"


def no_verdict(cause: str) -> str:
    return f"## chartlint\n\nThere is no verdict: {escaped(' '.join(cause.split()))}\n"


def _finding_row(group: Group, report: Report) -> list[str]:
    lines = list(map(escaped, [group.first.message, *explanation(group.first, report)]))
    for title, names in affected(group.findings).items():
        lines.append(f"{title.capitalize()}: {_listed(names, ', ')}")
    return _row(group, lines)


def _row(group: Group, lines: list[str]) -> list[str]:
    locations = [str(group.first.location), *(f"{other.location} {other.subject}".rstrip() for other in group.others)]
    return [f"**{group.first.level}**<br>{escaped(group.first.rule)}", _listed(locations, "<br>"), "<br>".join(lines)]


def _unchecked_section(title: str, items: Sequence[Unchecked], *, is_folded: bool) -> list[str]:
    rows = [[_listed(item.members, "<br>"), item.kind, escaped(item.reason), escaped(item.remedy)] for item in items]
    return _section(title, ["What", "Kind", "Why", "Remedy"], rows, is_folded=is_folded)


def _listed(names: Sequence[str], separator: str) -> str:
    """All but the first few open on a click, so that a row stays short."""
    shown, rest = separator.join(map(escaped, names[:_MOST_OPEN])), names[_MOST_OPEN:]
    if not rest:
        return shown
    cut = ["..."] if len(rest) > _MOST_FOLDED else []
    folded = separator.join([*map(escaped, rest[:_MOST_FOLDED]), *cut])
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


def escaped(words: str) -> str:
    words = printable(words if len(words) <= _LONGEST_TEXT else words[:_LONGEST_TEXT] + "...")
    return " ".join(map(_word, words.split(" ")))


def _word(word: str) -> str:
    if not _AUTOLINKED.search(word):
        return _MARKUP.sub(r"\\\g<0>", word)
    # Within a table a code span can hold neither of these safely, so they stand between spans.
    parts = re.split(r"([`|\\])", word)
    return "".join(f"&#{ord(part)};" if index % 2 else part and f"`{part}`" for index, part in enumerate(parts))
