"""How a report tells of the findings that do not count, and of those that are gone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chartlint.model.finding import Finding, Ground, Report
from chartlint.report.terminal import counted

_MOST_LISTED = 10


def counts(report: Report) -> dict[str, int]:
    grounds = Counter(finding.excuse.ground for finding in report.suppressed if finding.excuse)
    return {
        "suppressed": grounds[Ground.COMMENT] + grounds[Ground.ANNOTATION],
        "in_baseline": grounds[Ground.BASELINE],
        "in_base": grounds[Ground.BASE],
        "mended": len(report.mended),
        "mended_in_baseline": len(report.outdated),
    }


def in_words(report: Report) -> str:
    """To follow the counts of the findings themselves."""
    words = {"suppressed": "suppressed", "in_baseline": "in the baseline", "in_base": "from before", "mended": "mended"}
    return "".join(f", {number} {words[key]}" for key, number in counts(report).items() if number and key in words)


def mended_lines(report: Report) -> Iterator[str]:
    """What follows the word `mended`."""
    distinct = {(each.place.file, each.rule, each.message): None for each in (*report.mended, *report.outdated)}
    yield from (f"{file} [{rule}]: {message}" for file, rule, message in list(distinct)[:_MOST_LISTED])
    if len(distinct) > _MOST_LISTED:
        yield f"{len(distinct) - _MOST_LISTED} more"


def pruning_help(report: Report) -> str:
    entries = counted(len(report.outdated), "entry", "entries")
    return f"`chartlint baseline --prune` takes {entries} out of the baseline" if report.outdated else ""


def for_trackers(report: Report) -> Report:
    """For a reader that compares branches by itself. It would take a missing finding of the base for mended."""
    old = [
        replace(each, excuse=None) for each in report.suppressed if each.excuse and each.excuse.ground is Ground.BASE
    ]
    findings = sorted((*report.findings, *old), key=lambda each: (each.place, each.rule, each.message))
    return replace(report, findings=tuple(findings), suppressed=())


def as_data(finding: Finding) -> dict[str, Any]:
    assert finding.excuse
    excuse = finding.excuse
    written = {"file": excuse.place.file, "line": excuse.place.line} if excuse.place else {}
    return {"suppression": {"by": excuse.ground, "reason": excuse.reason, **written}}


def as_sarif(finding: Finding) -> list[dict[str, str]] | None:
    """Not sarif-om's class, which comes from a draft of the standard."""
    if not (excuse := finding.excuse):
        return None
    if excuse.ground in (Ground.BASELINE, Ground.BASE):
        return [{"kind": "external", "justification": f"It is in the {excuse.ground}."}]
    return [{"kind": "inSource"} | ({"justification": excuse.reason} if excuse.reason else {})]
