"""SARIF 2.1.0, as GitHub code scanning reads it."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import quote

import sarif_om as om

from chartlint import __version__
from chartlint.model.finding import Finding, Level, Report, SuppressionKind
from chartlint.model.location import Location
from chartlint.model.secrets import conceal
from chartlint.model.unchecked import Unchecked
from chartlint.report import targets, unchecked
from chartlint.report.findings import affected_lines, fingerprints, reachable, worst_first
from chartlint.report.pages import Page
from chartlint.report.terminal import sentences

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MOST_RESULTS = 25_000  # GitHub rejects a file with more results
_SEVERITIES = {Level.ERROR: "error", Level.WARNING: "warning", Level.NOTE: "recommendation"}


def write(report: Report, pages: Sequence[Page]) -> str:
    findings = [*worst_first(report.findings), *report.suppressed]
    notices = [_notice("error", failure) for failure in report.failures]
    for entry in unchecked.failures_first(report.unchecked):
        is_fatal = entry.kind.is_failure and entry.kind not in report.allow_unchecked
        notices.append(_unchecked_notice("error" if is_fatal else "warning", entry, is_accepted=False))
    notices += [_unchecked_notice("note", entry, is_accepted=True) for entry in report.accepted_unchecked]
    if report.releases and not (report.revision or report.is_live):
        notices.append(_notice("note", "The rules on changes did not run. They need --base."))
    if len(findings) > _MOST_RESULTS:
        text = f"Only the {_MOST_RESULTS} most severe of {len(findings)} findings are here."
        notices.append(_notice("warning", text))
        findings = findings[:_MOST_RESULTS]
    driver = om.ToolComponent(name="chartlint", semantic_version=__version__, rules=[_rule(page) for page in pages])
    run = om.Run(
        tool=om.Tool(driver=driver),
        column_kind="unicodeCodePoints",
        invocations=[om.Invocation(execution_successful=report.has_verdict, tool_execution_notifications=notices)],
        results=list(_results(findings, [page.id for page in pages], report)),
        properties={
            "kubeVersion": report.target.git_version,
            "kubeVersionAssumed": report.target.assumed,
            "targets": [targets.as_data(target) for target in report.targets or (report.target,)],
            "clusters": targets.clusters_as_data(report),
        },
    )
    return json.dumps(_plain(om.SarifLog(runs=[run], version="2.1.0", schema_uri=_SCHEMA)), indent=2) + "\n"


def _rule(page: Page) -> Any:
    return om.ReportingDescriptor(
        id=page.id,
        name="".join(word.capitalize() for word in re.split(r"[/-]", page.id)),
        short_description=om.MultiformatMessageString(text=page.summary),
        full_description=om.MultiformatMessageString(text=page.description),
        help=om.MultiformatMessageString(text=f"{page.summary} {page.description}", markdown=page.markdown),
        default_configuration=om.ReportingConfiguration(level=page.level),
        properties={
            "tags": ["helm", page.id.partition("/")[0]],
            "precision": "very-high",
            "problem.severity": _SEVERITIES[page.level],
        },
    )


def _results(findings: Sequence[Finding], rule_ids: list[str], report: Report) -> Iterator[Any]:
    for finding, fingerprint in zip(findings, fingerprints(findings), strict=True):
        # GitHub shows a related location only if the message links to it.
        related = list(enumerate(finding.related, 1))
        links = [f"[{_escaped(_label(location) or str(location))}]({number})" for number, location in related]
        outcome = finding.outcome and f"It fails with: {finding.outcome}"
        holds = f"It holds on {targets.of_finding(finding, report)}" if finding.targets else ""
        help_ = finding.help and f"Help: {finding.help}"
        text = _escaped(sentences(finding.message, holds, outcome, help_, *affected_lines([finding])))
        yield om.Result(
            rule_id=finding.rule,
            rule_index=rule_ids.index(finding.rule),
            level=finding.level,
            message=om.Message(text=text + (f" See: {'; '.join(links)}." if links else "")),
            locations=[_location(finding.location)],
            related_locations=[_location(location, number) for number, location in related] or None,
            partial_fingerprints={"chartlint/v1": fingerprint},
            fixes=_fixes(finding),
            suppressions=_suppressions(finding),
            properties={"targets": targets.of_finding_as_data(finding, report)} if finding.targets else None,
        )


def _suppressions(finding: Finding) -> list[dict[str, str]] | None:
    """Does not use sarif-om's class, which comes from a draft of the standard."""
    if not (suppression := finding.suppression):
        return None
    if suppression.kind in (SuppressionKind.BASELINE, SuppressionKind.BASE):
        return [{"kind": "external", "justification": f"It is in the {suppression.kind}."}]
    return [{"kind": "inSource"} | ({"justification": suppression.reason} if suppression.reason else {})]


def _fixes(finding: Finding) -> list[Any] | None:
    """A fix that would move a secret is left to `--fix`."""
    lines = [line for replacement in finding.replacements for line in replacement.text.split("\n")]
    if not (finding.resolved_fix and finding.replacements) or any(conceal(line) != line for line in lines):
        return None
    corners = ("start_line", "start_column", "end_line", "end_column")
    changes = [
        om.ArtifactChange(
            artifact_location=om.ArtifactLocation(uri=quote(os.fsencode(file))),
            replacements=[
                om.Replacement(
                    deleted_region=om.Region(**dict(zip(corners, replacement.region, strict=True))),
                    inserted_content=om.ArtifactContent(text=replacement.text),
                )
                for replacement in replacements
            ],
        )
        for file, replacements in groupby(finding.replacements, key=lambda replacement: replacement.file)
    ]
    description = om.Message(text=_escaped(sentences(finding.resolved_fix.title)))
    return [om.Fix(description=description, artifact_changes=changes)]


def _location(location: Location, number: int = -1) -> Any:
    at = reachable(location)
    region = om.Region(start_line=at.line, start_column=at.column, end_line=at.line, end_column=at.end_column)
    artifact = om.ArtifactLocation(uri=quote(os.fsencode(location.file)))
    return om.Location(
        id=number,
        physical_location=om.PhysicalLocation(artifact_location=artifact, region=region),
        message=om.Message(text=_escaped(_label(location))) if _label(location) else None,
    )


def _label(location: Location) -> str:
    return f"{location.label} ({location})".strip() if location.revision else location.label


def _unchecked_notice(level: str, entry: Unchecked, *, is_accepted: bool) -> Any:
    text = sentences(f"{unchecked.title(entry)}: {entry.subject}: {entry.reason}", entry.remedy)
    return _notice(level, text, kind=entry.kind, subjects=entry.members or [entry.subject], accepted=is_accepted)


def _notice(level: str, text: str, **properties: Any) -> Any:
    return om.Notification(level=level, message=om.Message(text=_escaped(text)), properties=properties or None)


def _escaped(text: str) -> str:
    """In a message `{0}` is a placeholder and `[text](target)` a link. Other brackets are plain text."""
    text = text.replace("{", "{{").replace("}", "}}")
    return re.sub(r"([\\\[\]])", r"\\\1", text) if "](" in text else text


def _plain(node: Any) -> Any:
    """sarif-om has no serialiser. A field at its default is left out, but a reader must never guess a level."""
    if isinstance(node, list):
        return [_plain(item) for item in node]
    if not hasattr(node, "__attrs_attrs__"):
        return node
    fields = ((field, getattr(node, field.name)) for field in node.__attrs_attrs__)
    return {
        field.metadata["schema_property_name"]: _plain(value)
        for field, value in fields
        if field.name == "level"
        or value != (field.default.factory() if hasattr(field.default, "factory") else field.default)
    }
