"""Compares the reports from before and after some fixes, and gives reasons to reject a fix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chartlint.checks import built_in_rules
from chartlint.fix.drift import Snapshot, drifts
from chartlint.flux.references import title_of
from chartlint.model.data import KeyPath, dotted
from chartlint.model.finding import Finding, Identity, Level, Report
from chartlint.model.fix import Move, Rename
from chartlint.model.resource import Resource
from chartlint.model.rule import Trait


@dataclass(frozen=True)
class TrialResult:
    report: Report
    objects: Snapshot


@dataclass(frozen=True)
class Objection:
    reason: str
    suspects: tuple[Finding, ...]


def objections(before: TrialResult, after: TrialResult, fixed: Sequence[Finding]) -> Iterator[Objection]:
    by_file: dict[str, list[Finding]] = {}
    alike: dict[Identity, list[Finding]] = {}
    for candidate in fixed:
        alike.setdefault(candidate.identity, []).append(candidate)
        for file in {replacement.file for replacement in candidate.replacements}:
            by_file.setdefault(file, []).append(candidate)

    then, now = (Counter(finding.identity for finding in result.report.findings) for result in (before, after))
    for key, group in alike.items():
        if now[key] > then[key] - len(group):
            yield Objection("checking again does not show the finding gone", tuple(group))
    known = Counter((candidate.identity, candidate.level) for candidate in before.report.findings)
    for finding in after.report.findings:
        known[finding.identity, finding.level] -= 1
        if finding.level is not Level.NOTE and known[finding.identity, finding.level] < 0:
            files = dict.fromkeys(location.file for location in (finding.location, *finding.related))
            suspects = tuple(dict.fromkeys(candidate for file in files for candidate in by_file.get(file, ())))
            if blamed := tuple(candidate for candidate in suspects or fixed if _outweighs(finding, candidate)):
                reason = f"it would give {finding.level}[{finding.rule}]: {finding.message}"
                yield Objection(reason, blamed)
    for failure in sorted(set(after.report.failures) - set(before.report.failures)):
        yield Objection(failure, ())
    if after.report.rendered < before.report.rendered:
        yield Objection("a release could no longer be checked", ())
    if any(candidate.resolved_fix and candidate.resolved_fix.reaches_further for candidate in fixed):
        return
    for resource, path in drifts(before.objects, after.objects):
        own = tuple(candidate for candidate in fixed if _is_about(candidate, resource))
        if not any(path[: len(meant)] == meant for candidate in own for meant in _paths_of(candidate)):
            part = f"{dotted(path)} of " if path else "the presence of "
            yield Objection(f"it would also change {part}{title_of(resource)}", own)


def _outweighs(new: Finding, fixed: Finding) -> bool:
    """A fix may turn an error into a warning, unless the warning says that a patch no longer applies."""
    loses_patch = any(rule.id == new.rule and Trait.STALE_PATCH in rule.traits for rule in built_in_rules())
    return new.level is Level.ERROR or fixed.level is not Level.ERROR or loses_patch


def _is_about(finding: Finding, resource: Resource) -> bool:
    return bool(
        finding.resolved_fix
        and (finding.resolved_fix.kind, finding.resolved_fix.name) == (resource.kind, resource.name)
    )


def _paths_of(finding: Finding) -> Iterator[KeyPath]:
    """The fields that a fix means to change. A migration between Flux's versions means to change nothing."""
    assert finding.resolved_fix
    is_migration = finding.resolved_fix.api_version.partition("/")[0].endswith(".toolkit.fluxcd.io") and any(
        step.edit.path == ("apiVersion",) for step in finding.resolved_fix.steps
    )
    for edit in () if is_migration else (step.edit for step in finding.resolved_fix.steps):
        # Adding or removing a list item shifts the items after it.
        yield edit.path[:-1] if edit.path and isinstance(edit.path[-1], int) else edit.path
        if isinstance(edit, Rename | Move):
            yield edit.to if isinstance(edit, Move) else (*edit.path[:-1], edit.name)
