"""Workflow commands, which GitHub Actions shows on the lines of a pull request."""

from collections import Counter
from collections.abc import Iterable

from chartlint.model.finding import Finding, Level, Report
from chartlint.report import text
from chartlint.report.findings import details, gap, reachable, worst_first
from chartlint.report.terminal import counted, printable

_COMMANDS = {Level.ERROR: "error", Level.WARNING: "warning", Level.NOTE: "notice"}
_MOST_SHOWN = 10  # of each level in one step; GitHub keeps the rest in the log alone
_LONGEST_MESSAGE = 4096


def write(report: Report) -> str:
    lines = [command("error", [failure], title="chartlint failed") for failure in report.failures]
    if report.unchecked:  # one for all, and before the notes, so that neither crowds out the other
        lines.append(command("notice", map(gap, report.unchecked), title="Not checked by chartlint"))
    lines += [_annotation(finding, report) for finding in worst_first(report.findings)]
    sent = report.levels + Counter({Level.ERROR: len(report.failures), Level.NOTE: int(bool(report.unchecked))})
    if unseen := sum(max(0, number - _MOST_SHOWN) for number in sent.values()):
        lines.append(f"GitHub shows {_MOST_SHOWN} of each level; only this log has {counted(unseen, 'more finding')}")
    return "".join(f"{line}\n" for line in (*lines, *text.summary(report)))


def command(name: str, lines: Iterable[str], **properties: str | int) -> str:
    """One line of a log, whatever the texts hold."""
    message = "\n".join(map(printable, lines))
    if len(message) > _LONGEST_MESSAGE:
        message = message[: _LONGEST_MESSAGE - 3] + "..."
    listed = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items())
    return f"::{name} {listed}::{_data(message)}"


def _annotation(finding: Finding, report: Report) -> str:
    place = reachable(finding.place)
    return command(
        _COMMANDS[finding.level],
        [finding.message, *details(finding, report)],
        file=place.file,
        line=place.line,
        endLine=place.line,
        col=place.column,
        endColumn=place.end_column - 1,
        title=finding.rule,
    )


def _data(message: str) -> str:
    return message.replace("%", "%25").replace("\n", "%0A")


def _property(value: str) -> str:
    return _data(printable(value)).replace(":", "%3A").replace(",", "%2C")
