"""Workflow commands, which GitHub Actions shows on the lines of a pull request."""

from collections import Counter
from collections.abc import Iterable, Iterator

from chartlint.model.finding import Finding, Level, Report
from chartlint.report import summary, unchecked
from chartlint.report.findings import Group, affected_lines, details, explanation, groups_of, reachable
from chartlint.report.terminal import counted, printable

_COMMANDS = {Level.ERROR: "error", Level.WARNING: "warning", Level.NOTE: "notice"}
_MOST_SHOWN = 10  # of each level in one step; GitHub keeps the rest in the log alone
_LONGEST_MESSAGE = 4096


def write(report: Report) -> str:
    annotations = list(_annotations(report))
    lines = [line for _, line in annotations]
    sent = Counter(level for level, _ in annotations)
    if unseen := sum(max(0, number - _MOST_SHOWN) for number in sent.values()):
        lines.append(f"GitHub shows {_MOST_SHOWN} of each level; only this log has {counted(unseen, 'more place')}")
    return "".join(f"{line}\n" for line in (*lines, *summary.lines(report)))


def command(name: str, lines: Iterable[str], **properties: str | int) -> str:
    """One line of a log, whatever the texts hold."""
    message = "\n".join(map(printable, lines))
    if len(message) > _LONGEST_MESSAGE:
        message = message[: _LONGEST_MESSAGE - 3] + "..."
    listed = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items())
    return f"::{name} {listed}::{_data(message)}"


def _annotations(report: Report) -> Iterator[tuple[Level, str]]:
    """GitHub shows only the first few of a level, so each cause gets one before any cause gets a second."""
    for failure in report.failures:
        yield Level.ERROR, command("error", [failure], title="chartlint failed")
    unchecked_by_level = {
        Level.WARNING if report.has_verdict else Level.ERROR: (
            "Failed to check",
            unchecked.by_reason(report.failed_checks),
        ),
        Level.NOTE: ("Not checked by chartlint", unchecked.expected(report.unchecked)),
    }
    groups = groups_of(report.findings)
    for level in Level:
        title, listed = unchecked_by_level.get(level, ("", []))
        if listed:
            yield (
                level,
                command(_COMMANDS[level], [unchecked.sentence(entry, in_full=False) for entry in listed], title=title),
            )
        of_level = [group for group in groups if group.first.level is level]
        yield from ((level, _annotation(group.first, _overview(group, report))) for group in of_level)
        for finding in (finding for group in of_level for finding in group.others):
            yield level, _annotation(finding, details(finding, report))


def _overview(group: Group, report: Report) -> list[str]:
    """The first annotation describes the whole group, because GitHub may not show the others."""
    locations = [f"Also at: {', '.join(str(other.location) for other in group.others)}"] if group.others else []
    return [*explanation(group.first, report), *affected_lines(group.findings), *locations]


def _annotation(finding: Finding, lines: Iterable[str]) -> str:
    location = reachable(finding.location)
    return command(
        _COMMANDS[finding.level],
        [finding.message, *lines],
        file=location.file,
        line=location.line,
        endLine=location.line,
        col=location.column,
        endColumn=location.end_column - 1,
        title=finding.rule,
    )


def _data(message: str) -> str:
    return message.replace("%", "%25").replace("\n", "%0A")


def _property(value: str) -> str:
    return _data(printable(value)).replace(":", "%3A").replace(",", "%2C")
