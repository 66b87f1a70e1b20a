"""GitLab's Code Quality report."""

import hashlib
import json
from typing import Any

from chartlint.model.finding import Level, Report
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked
from chartlint.report import gaps
from chartlint.report.findings import details, fingerprints, reachable
from chartlint.report.groups import worst_first
from chartlint.report.suppressed import for_trackers
from chartlint.report.terminal import printable

_SEVERITIES = {Level.ERROR: "critical", Level.WARNING: "major", Level.NOTE: "minor"}
_NOWHERE = Location(".")  # GitLab wants a path and a line of every item


def write(report: Report) -> str:
    report = for_trackers(report)
    items = [_item("chartlint-failed", "blocker", failure) for failure in report.failures]
    items += [
        _gap(entry, "failed-to-check", "major" if report.has_verdict else "blocker") for entry in report.failed_checks
    ]
    findings = worst_first(report.findings)
    for finding, fingerprint in zip(findings, fingerprints(findings), strict=True):
        text = ". ".join([finding.message, *details(finding, report)])
        items.append(_item(finding.rule, _SEVERITIES[finding.level], text, finding.location, fingerprint))
    items += [_gap(entry, "not-checked", "info") for entry in report.unchecked if not entry.kind.is_failure]
    return json.dumps(items, indent=2) + "\n"


def _gap(entry: Unchecked, name: str, severity: str) -> dict[str, Any]:
    return _item(name, severity, f"{gaps.title(entry)}: {gaps.sentence(entry)}")


def _item(name: str, severity: str, text: str, location: Location = _NOWHERE, fingerprint: str = "") -> dict[str, Any]:
    description = printable(text)
    return {
        "check_name": name,
        "severity": severity,
        "description": description,
        "fingerprint": fingerprint or hashlib.sha256(description.encode()).hexdigest(),
        "location": {"path": location.file, "lines": {"begin": reachable(location).line}},
    }
