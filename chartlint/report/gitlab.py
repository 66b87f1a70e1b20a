"""GitLab's Code Quality report."""

import hashlib
import json
from typing import Any

from chartlint.model.finding import Level, Report
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked
from chartlint.report import unchecked
from chartlint.report.findings import details, fingerprints, reachable, with_base_findings, worst_first
from chartlint.report.terminal import printable

_SEVERITIES = {Level.ERROR: "critical", Level.WARNING: "major", Level.NOTE: "minor"}
_NOWHERE = Location(".")  # GitLab requires a path and a line for every item


def write(report: Report) -> str:
    report = with_base_findings(report)
    items = [_item("chartlint-failed", "blocker", failure) for failure in report.failures]
    severity = "major" if report.has_verdict else "blocker"
    items += [_unchecked(entry, "failed-to-check", severity) for entry in report.failed_checks]
    findings = worst_first(report.findings)
    for finding, fingerprint in zip(findings, fingerprints(findings), strict=True):
        text = ". ".join([finding.message, *details(finding, report)])
        items.append(_item(finding.rule, _SEVERITIES[finding.level], text, finding.location, fingerprint))
    items += [_unchecked(entry, "not-checked", "info") for entry in report.unchecked if not entry.kind.is_failure]
    return json.dumps(items, indent=2) + "\n"


def _unchecked(entry: Unchecked, name: str, severity: str) -> dict[str, Any]:
    return _item(name, severity, f"{unchecked.title(entry)}: {unchecked.sentence(entry)}")


def _item(name: str, severity: str, text: str, location: Location = _NOWHERE, fingerprint: str = "") -> dict[str, Any]:
    description = printable(text)
    return {
        "check_name": name,
        "severity": severity,
        "description": description,
        "fingerprint": fingerprint or hashlib.sha256(description.encode()).hexdigest(),
        "location": {"path": location.file, "lines": {"begin": reachable(location).line}},
    }
