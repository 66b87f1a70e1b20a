"""What the writers for other programs have in common."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from chartlint.model.finding import Finding, Level, Report
from chartlint.model.place import Place
from chartlint.model.unchecked import Unchecked
from chartlint.report import targets


def fingerprints(findings: Iterable[Finding]) -> Iterator[str]:
    """A different one for each. They hold no line number, so that they survive edits above the finding."""
    seen: Counter[str] = Counter()
    for finding in findings:
        identity = json.dumps([finding.rule, finding.place.file, re.sub(r":\d+\)", ")", finding.message)])
        seen[identity] += 1
        yield hashlib.sha256(f"{identity}{seen[identity]}".encode()).hexdigest()


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: list(Level).index(finding.level))


def reachable(place: Place) -> Place:
    """No viewer can show a line inside an archive or in another revision, so the file's first line stands in."""
    if place.member or place.revision:
        return replace(place, line=1, column=1, end_column=2)
    return replace(place, end_column=max(place.end_column, place.column + 1))


def details(finding: Finding, report: Report) -> list[str]:
    """All that there is to say beyond the message and the place, a line each."""
    notes = [
        ("In", str(finding.place) if finding.place.revision else ""),
        ("Holds on", targets.of_finding(finding, report)),
        ("Fails with", finding.outcome),
        *(("See", f"{place} ({place.label})" if place.label else str(place)) for place in finding.related),
        ("Help", finding.help),
    ]
    return [f"{name}: {note}" for name, note in notes if note]


def gap(entry: Unchecked) -> str:
    return f"{entry.subject}: {entry.reason}" + (f" ({entry.remedy})" if entry.remedy else "")
