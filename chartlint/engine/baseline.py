"""Separates new findings from known ones: those of the baseline, or of the `--base`."""

import os
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace

from chartlint import __version__
from chartlint.config.baseline import Baseline, BaselineEntry
from chartlint.engine import gaps
from chartlint.model.finding import Finding, Report, Suppression, SuppressionKind
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked, grouped, ungrouped

Selects = Callable[[str], bool]  # whether a file lies within the run's paths


def without_baseline(report: Report, baseline: Baseline, selects: Selects) -> Report:
    is_reworded = baseline.writer != __version__
    filtered, left = _without_known(report, baseline.entries, SuppressionKind.BASELINE, is_reworded=is_reworded)
    filtered = gaps.accept(filtered, baseline.gaps, is_reworded=is_reworded)
    fixed = (baseline.entries[index] for index in left if _is_fixed(baseline.entries[index], report, selects))
    return replace(filtered, outdated=tuple(Finding(x.rule, x.level, x.message, Location(x.file)) for x in fixed))


def without_base(report: Report, base: Report, selects: Selects) -> Report:
    entries = [BaselineEntry.of(finding) for finding in base.findings]
    filtered, left = _without_known(report, entries, SuppressionKind.BASE, is_reworded=False)
    # A server that is down fails both runs. That must not count as a known gap.
    filtered = gaps.accept(filtered, gaps.entries_of(gap for gap in base.unchecked if not gap.kind.is_failure))
    if filtered.findings:  # they may look new only because the base could not be checked
        filtered = replace(
            filtered, unchecked=grouped([*ungrouped(filtered.unchecked), *_failed_in_base(report, base)])
        )
    fixed = (base.findings[index] for index in left if _is_fixed(entries[index], report, selects))
    return replace(filtered, only_new=True, fixed=tuple(_as_of(finding, report.revision) for finding in fixed))


def updated(baseline: Baseline, report: Report, selects: Selects, rules: Collection[str], *, grows: bool) -> Baseline:
    """Keeps the entries that this run could not check, so that a partial or offline run loses none."""
    now = [BaselineEntry.of(finding) for finding in (*report.findings, *report.suppressed)]
    pairs = _pairs(now, baseline.entries, report, is_reworded=baseline.writer != __version__)
    found = set(pairs.values())
    unchecked = [
        entry
        for index, entry in enumerate(baseline.entries)
        if index not in found and entry.rule in rules and not _is_fixed(entry, report, selects)
    ]
    entries = []
    for index, entry in enumerate(now[: len(report.findings)]):
        old = baseline.entries[pairs[index]] if index in pairs else None
        if old and not grows:
            entries.append(replace(entry, level=old.level, releases=old.releases))
        elif old and entry.rule not in report.coverage.get(entry.file, ()):
            entries.append(replace(entry, releases=tuple(sorted({*old.releases, *entry.releases}))))
        elif grows:
            entries.append(entry)
    return replace(baseline, entries=(*entries, *unchecked), writer=baseline.writer if unchecked else __version__)


def _failed_in_base(report: Report, base: Report) -> Iterator[Unchecked]:
    failed_now = {gap.subject for gap in ungrouped(report.failed_checks)}
    for gap in ungrouped(base.failed_checks):
        if gap.subject not in failed_now:
            yield replace(gap, reason=f"its findings in {report.revision} are unknown: {gap.reason}")


def _without_known(
    report: Report, entries: Sequence[BaselineEntry], kind: SuppressionKind, *, is_reworded: bool
) -> tuple[Report, list[int]]:
    """Also returns the entries that were not found. A suppressed finding still exists, so it is matched first."""
    now = [BaselineEntry.of(finding) for finding in (*report.suppressed, *report.findings)]
    pairs = _pairs(now, entries, report, is_reworded=is_reworded)
    new, known = list[Finding](), list[Finding]()
    for index, finding in enumerate(report.findings, len(report.suppressed)):
        if index in pairs and _is_no_worse(now[index], entries[pairs[index]]):
            known.append(replace(finding, suppression=Suppression(kind)))
        else:
            new.append(finding)
    suppressed = sorted(
        (*report.suppressed, *known), key=lambda finding: (finding.location, finding.rule, finding.message)
    )
    left = sorted(set(range(len(entries))) - set(pairs.values()))
    return replace(report, findings=tuple(new), suppressed=tuple(suppressed)), left


def _pairs(
    now: Sequence[BaselineEntry], then: Sequence[BaselineEntry], report: Report, *, is_reworded: bool
) -> dict[int, int]:
    """Matches findings to entries, closest match first. An entry covers one finding, so a duplicate is new."""
    files = {entry.file for entry in then}
    gone = {file for file in files if not os.path.lexists(report.root / file)}

    def may_have_moved(entry: BaselineEntry) -> bool:
        return entry.file in gone or entry.file not in files

    keys: list[Callable[[BaselineEntry], Hashable]] = [
        lambda entry: (entry.rule, entry.file, entry.digest, entry.about, entry.level, entry.releases),
        lambda entry: (entry.rule, entry.file, entry.digest, entry.about),
        lambda entry: (entry.rule, entry.file, entry.digest),
        lambda entry: (entry.rule, entry.file, entry.about) if is_reworded else None,
        lambda entry: (entry.rule, entry.digest, entry.about) if may_have_moved(entry) else None,
        lambda entry: (entry.rule, entry.about) if is_reworded and entry.about and may_have_moved(entry) else None,
    ]
    pairs: dict[int, int] = {}
    for key in keys:
        free: dict[Hashable, list[int]] = {}
        for index in sorted(set(range(len(then))) - set(pairs.values()), reverse=True):
            free.setdefault(key(then[index]), []).append(index)
        free.pop(None, None)
        for index, entry in enumerate(now):
            if index not in pairs and (alike := free.get(key(entry))):
                pairs[index] = alike.pop()
    return pairs


def _is_no_worse(now: BaselineEntry, then: BaselineEntry) -> bool:
    return then.level.reaches(now.level) and set(now.releases) <= set(then.releases)


def _is_fixed(entry: BaselineEntry, report: Report, selects: Selects) -> bool:
    """A missing finding counts as fixed only if its rule ran on its file, or the file is gone."""
    if entry.file in report.coverage:
        return entry.rule in report.coverage[entry.file]
    return selects(entry.file) and not os.path.lexists(report.root / entry.file)


def _as_of(finding: Finding, revision: str) -> Finding:
    related = tuple(replace(location, revision=revision) for location in finding.related)
    return replace(finding, location=replace(finding.location, revision=revision), related=related, resolved_fix=None)
