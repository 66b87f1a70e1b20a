"""The report for programs."""

import json
from dataclasses import asdict
from typing import Any

from chartlint import __version__
from chartlint.model.finding import Exploration, Finding, Level, Report
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked
from chartlint.report import targets, unchecked
from chartlint.report.findings import Group, groups_of, worst_first
from chartlint.report.summary import hidden_counts


def write(report: Report) -> str:
    groups = groups_of(report.findings)
    findings = worst_first(report.findings)
    group_numbers = {id(finding): number for number, group in enumerate(groups) for finding in group.findings}
    finding_numbers = {id(finding): number for number, finding in enumerate(findings)}
    summary = {
        "has_verdict": report.has_verdict,
        **{f"{level}s": report.levels[level] for level in Level},
        "groups": {f"{level}s": sum(group.first.level is level for group in groups) for level in Level},
        "releases": report.releases,
        "rendered": report.rendered,
        "libraries": report.libraries,
        "kustomizations": report.kustomizations,
        "manifests": report.manifests,
        "unchecked": len(report.unchecked),
        "failed_checks": len(report.failed_checks),
        "accepted_unchecked": len(report.accepted_unchecked),
        "kube_version": report.target.git_version,
        "kube_version_assumed": report.target.assumed,
        "targets": [targets.as_data(target) for target in report.targets or (report.target,)],
        "clusters": targets.clusters_as_data(report),
        "fixable": sum(bool(finding.replacements) for finding in report.findings),
        **hidden_counts(report),
        "base": report.revision or None,
    }
    document = {
        "version": __version__,
        "findings": [_finding(finding, report) | {"group": group_numbers[id(finding)]} for finding in findings],
        "groups": [_group(group, [finding_numbers[id(finding)] for finding in group.findings]) for group in groups],
        "suppressed": [_finding(finding, report) | _suppression(finding) for finding in report.suppressed],
        "mended": [_finding(finding, report) for finding in report.fixed],
        "mended_in_baseline": [
            {"rule": entry.rule, "file": entry.location.file, "message": entry.message} for entry in report.outdated
        ],
        "unchecked": [_unchecked(entry) for entry in unchecked.failures_first(report.unchecked)],
        "accepted_unchecked": [_unchecked(entry) for entry in report.accepted_unchecked],
        "empty_templates": report.empty_templates,
        "explored": [_exploration(exploration) for exploration in report.explored],
        "failures": report.failures,
        "summary": summary,
    }
    return json.dumps(document, indent=2) + "\n"


def _finding(finding: Finding, report: Report) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "level": finding.level,
        "message": finding.message,
        **_location(finding.location),
        "related": [_location(location) for location in finding.related],
        "outcome": finding.outcome,
        "help": finding.help,
        "releases": finding.releases,
        "clusters": finding.clusters,
        "targets": targets.of_finding_as_data(finding, report),
        **({"set": finding.sets} if finding.sets else {}),
        "fix": finding.resolved_fix.title if finding.resolved_fix and finding.replacements else None,
    }


def _suppression(finding: Finding) -> dict[str, Any]:
    suppression = finding.suppression
    assert suppression
    written = {"file": suppression.location.file, "line": suppression.location.line} if suppression.location else {}
    return {"suppression": {"by": suppression.kind, "reason": suppression.reason, **written}}


def _exploration(exploration: Exploration) -> dict[str, Any]:
    return {
        "chart": exploration.chart,
        "branches": exploration.branches,
        "reached": exploration.reached,
        "unreached": [_location(location) for location in exploration.unreached],
        "renders": exploration.renders,
        "complete": exploration.is_complete,
    }


def _group(group: Group, numbers: list[int]) -> dict[str, Any]:
    return {"rule": group.first.rule, "level": group.first.level, "message": group.first.message, "findings": numbers}


def _unchecked(entry: Unchecked) -> dict[str, Any]:
    return asdict(entry) | {"failure": entry.kind.is_failure}


def _location(location: Location) -> dict[str, Any]:
    member = {"member": location.member} if location.member else {}
    revision = {"revision": location.revision} if location.revision else {}
    return {
        "file": location.file,
        **member,
        **revision,
        "line": location.line,
        "column": location.column,
        "label": location.label,
    }
