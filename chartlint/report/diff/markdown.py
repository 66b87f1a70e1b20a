"""The diff in GitHub's and GitLab's Markdown, for a job's page or a comment."""

import html
import re
from collections.abc import Iterator

from chartlint.model.diff import Diff
from chartlint.model.wording import first_few
from chartlint.report import unchecked
from chartlint.report.diff import hunks
from chartlint.report.diff.layout import Entry, entries_of, summary
from chartlint.report.markdown import escaped
from chartlint.report.terminal import counted, printable


def write(diff: Diff, *, verbose: bool = False) -> str:
    gaps = [
        f"- **Not compared:** {escaped(unchecked.sentence(entry, in_full=verbose))}"
        for entry in unchecked.by_reason(diff.not_compared)
    ]
    # What is missing comes first, so that it survives when the report is shortened.
    blocks = [f"**chartlint diff:** {escaped(summary(diff))}", "\n".join(gaps)]
    blocks += [block for entry in entries_of(diff) for block in _entry(entry, verbose)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _entry(entry: Entry, verbose: bool) -> Iterator[str]:
    title = f"{entry.change.release} {entry.remark}".rstrip()
    yield f"#### {escaped(title)}" + (f": chart {escaped(entry.chart)}" if entry.chart else "")
    yield "\n".join(
        f"- **{line.topic}** {escaped(line.text)}" + (f" <sub>{escaped(str(line.source))}</sub>" if line.source else "")
        for line in (*entry.lines(in_full=verbose), *entry.other_changes())
    )
    if objects := entry.details(in_full=verbose):
        text = "\n".join(line for obj in objects for line in hunks.lines_of(obj, in_full=verbose))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        label = f"{counted(len(objects), 'object')}: {first_few([str(obj) for obj in objects])}"
        yield f"<details><summary><code>{html.escape(printable(label))}</code></summary>"
        yield f"{fence}diff\n{text}\n{fence}"
        yield "</details>"
