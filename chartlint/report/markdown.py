"""A summary in GitHub's Markdown, for a job's page or a comment."""

import re
from collections.abc import Sequence

from chartlint.model.finding import Finding, Report
from chartlint.report import text
from chartlint.report.findings import details, worst_first
from chartlint.report.terminal import printable

_SECTION_BYTES = 200_000  # of a job summary over 1 MiB, GitHub shows nothing
_LONGEST_TEXT = 1000
_MARKUP = re.compile(r"[\\`*_~\[\]<>&|$]")
# What GitHub would turn into a link, a mention or an emoji. Escapes do not stop that, but a code span does.
_LIVE = re.compile(r"://|www\.|@|#\d|:[\w+-]+:", re.I)


def write(report: Report) -> str:
    found = [_row(each, [each.message, *details(each, report)]) for each in worst_first(report.findings)]
    mended = [_row(each, [each.message]) for each in worst_first(report.mended)]
    gaps = [[_inert(each.subject), _inert(each.reason), _inert(each.remedy)] for each in report.unchecked]
    blocks = [
        "## chartlint",
        *map(_inert, text.summary(report)),
        *_section("chartlint failed", ["Cause"], [[_inert(each)] for each in report.failures]),
        *_section("New" if report.only_new else "Findings", ["Level", "Where", "What"], found),
        *_section("Mended", ["Level", "Where", "What"], mended),
        *_section("Not checked", ["What", "Why", "Remedy"], gaps),
    ]
    return "\n\n".join(blocks) + "\n"


def no_verdict(cause: str) -> str:
    return f"## chartlint\n\nThere is no verdict: {_inert(' '.join(cause.split()))}\n"


def _row(finding: Finding, lines: list[str]) -> list[str]:
    return [
        f"**{finding.level}**<br>{_inert(finding.rule)}",
        _inert(str(finding.place)),
        "<br>".join(map(_inert, lines)),
    ]


def _section(title: str, columns: list[str], rows: Sequence[list[str]]) -> list[str]:
    if not rows:
        return []
    lines, room = [], _SECTION_BYTES
    for row in (columns, ["---"] * len(columns), *rows):
        line = f"| {' | '.join(row)} |"
        if (room := room - len(line.encode())) < 0:
            break
        lines.append(line)
    left = len(rows) + 2 - len(lines)
    return [f"### {title} ({len(rows)})", "\n".join(lines), *([f"{left} more do not fit here."] if left else [])]


def _inert(words: str) -> str:
    words = printable(words if len(words) <= _LONGEST_TEXT else words[:_LONGEST_TEXT] + "...")
    return " ".join(map(_word, words.split(" ")))


def _word(word: str) -> str:
    if not _LIVE.search(word):
        return _MARKUP.sub(r"\\\g<0>", word)
    # Within a table a code span can hold neither of these safely, so they stand between spans.
    parts = re.split(r"([`|\\])", word)
    return "".join(f"&#{ord(part)};" if index % 2 else part and f"`{part}`" for index, part in enumerate(parts))
