"""How a report shows suppressed findings and fixed findings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chartlint.model.finding import Finding, Report, SuppressionKind
from chartlint.report.terminal import counted

_MOST_LISTED = 10


def counts(report: Report) -> dict[str, int]:
    kinds = Counter(finding.suppression.kind for finding in report.suppressed if finding.suppression)
    return {
        "suppressed": kinds[SuppressionKind.COMMENT] + kinds[SuppressionKind.ANNOTATION],
        "in_baseline": kinds[SuppressionKind.BASELINE],
        "in_base": kinds[SuppressionKind.BASE],
        "mended": len(report.fixed),
        "mended_in_baseline": len(report.outdated),
    }


def in_words(report: Report) -> str:
    """To follow the counts of the findings themselves."""
    words = {"suppressed": "suppressed", "in_baseline": "in the baseline", "in_base": "from before", "mended": "mended"}
    return "".join(f", {number} {words[key]}" for key, number in counts(report).items() if number and key in words)


def fixed_lines(report: Report) -> Iterator[str]:
    """What follows the word `mended`."""
    distinct = {
        (finding.location.file, finding.rule, finding.message): None for finding in (*report.fixed, *report.outdated)
    }
    yield from (f"{file} [{rule}]: {message}" for file, rule, message in list(distinct)[:_MOST_LISTED])
    if len(distinct) > _MOST_LISTED:
        yield f"{len(distinct) - _MOST_LISTED} more"


def pruning_help(report: Report) -> str:
    entries = counted(len(report.outdated), "entry", "entries")
    return f"`chartlint baseline --prune` takes {entries} out of the baseline" if report.outdated else ""


def for_trackers(report: Report) -> Report:
    """For a tool that compares branches itself. It would count a hidden finding of the base as fixed."""
    old = [
        replace(finding, suppression=None)
        for finding in report.suppressed
        if finding.suppression and finding.suppression.kind is SuppressionKind.BASE
    ]
    findings = sorted((*report.findings, *old), key=lambda finding: (finding.location, finding.rule, finding.message))
    return replace(report, findings=tuple(findings), suppressed=())


def as_data(finding: Finding) -> dict[str, Any]:
    assert finding.suppression
    suppression = finding.suppression
    written = {"file": suppression.location.file, "line": suppression.location.line} if suppression.location else {}
    return {"suppression": {"by": suppression.kind, "reason": suppression.reason, **written}}


def as_sarif(finding: Finding) -> list[dict[str, str]] | None:
    """Not sarif-om's class, which comes from a draft of the standard."""
    if not (suppression := finding.suppression):
        return None
    if suppression.kind in (SuppressionKind.BASELINE, SuppressionKind.BASE):
        return [{"kind": "external", "justification": f"It is in the {suppression.kind}."}]
    return [{"kind": "inSource"} | ({"justification": suppression.reason} if suppression.reason else {})]
