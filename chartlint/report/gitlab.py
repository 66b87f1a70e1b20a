"""GitLab's Code Quality report."""

import hashlib
import json
from typing import Any

from chartlint.model.finding import Level, Report
from chartlint.model.place import Place
from chartlint.report.excused import for_trackers
from chartlint.report.findings import details, fingerprints, gap, reachable
from chartlint.report.terminal import printable

_SEVERITIES = {Level.ERROR: "critical", Level.WARNING: "major", Level.NOTE: "minor"}
_NOWHERE = Place(".")  # GitLab wants a path and a line of every item


def write(report: Report) -> str:
    report = for_trackers(report)
    items = [
        _item(each.rule, _SEVERITIES[each.level], ". ".join([each.message, *details(each, report)]), each.place, mark)
        for each, mark in zip(report.findings, fingerprints(report.findings), strict=True)
    ]
    items += [_item("not-checked", "info", f"Not checked: {gap(entry)}") for entry in report.unchecked]
    items += [_item("chartlint-failed", "blocker", failure) for failure in report.failures]
    return json.dumps(items, indent=2) + "\n"


def _item(name: str, severity: str, text: str, place: Place = _NOWHERE, fingerprint: str = "") -> dict[str, Any]:
    description = printable(text)
    return {
        "check_name": name,
        "severity": severity,
        "description": description,
        "fingerprint": fingerprint or hashlib.sha256(description.encode()).hexdigest(),
        "location": {"path": place.file, "lines": {"begin": reachable(place).line}},
    }
