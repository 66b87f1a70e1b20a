"""The report for programs."""

import json
from dataclasses import asdict
from typing import Any

from chartlint import __version__
from chartlint.model.finding import Finding, Level, Report
from chartlint.model.location import Place
from chartlint.model.unchecked import Unchecked
from chartlint.report import gaps, suppressed, targets
from chartlint.report.groups import Group, groups_of, worst_first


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
        **suppressed.counts(report),
        "base": report.revision or None,
    }
    document = {
        "version": __version__,
        "findings": [_finding(finding, report) | {"group": group_numbers[id(finding)]} for finding in findings],
        "groups": [_group(group, [finding_numbers[id(finding)] for finding in group.findings]) for group in groups],
        "suppressed": [_finding(each, report) | suppressed.as_data(each) for each in report.suppressed],
        "mended": [_finding(each, report) for each in report.mended],
        "mended_in_baseline": [{"rule": x.rule, "file": x.place.file, "message": x.message} for x in report.outdated],
        "unchecked": [_unchecked(entry) for entry in gaps.failures_first(report.unchecked)],
        "accepted_unchecked": [_unchecked(entry) for entry in report.accepted_unchecked],
        "failures": report.failures,
        "summary": summary,
    }
    return json.dumps(document, indent=2) + "\n"


def _finding(finding: Finding, report: Report) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "level": finding.level,
        "message": finding.message,
        **_place(finding.place),
        "related": [_place(place) for place in finding.related],
        "outcome": finding.outcome,
        "help": finding.help,
        "releases": finding.releases,
        "clusters": finding.clusters,
        "targets": targets.of_finding_as_data(finding, report),
        "fix": finding.offer.title if finding.offer and finding.replacements else None,
    }


def _group(group: Group, numbers: list[int]) -> dict[str, Any]:
    return {"rule": group.first.rule, "level": group.first.level, "message": group.first.message, "findings": numbers}


def _unchecked(entry: Unchecked) -> dict[str, Any]:
    return asdict(entry) | {"failure": entry.kind.is_failure}


def _place(place: Place) -> dict[str, Any]:
    member = {"member": place.member} if place.member else {}
    revision = {"revision": place.revision} if place.revision else {}
    return {"file": place.file, **member, **revision, "line": place.line, "column": place.column, "label": place.label}
