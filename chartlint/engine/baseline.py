"""Separates new findings and unchecked items from those that the baseline or the `--base` has."""

import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from chartlint import __version__
from chartlint.config.baseline import Baseline, BaselineEntry, UncheckedEntry
from chartlint.model.finding import EXPLORED, Finding, Report, Suppression, SuppressionKind, in_order
from chartlint.model.location import Location
from chartlint.model.unchecked import Unchecked, UncheckedKind, grouped, ungrouped

Selects = Callable[[str], bool]  # whether a file lies within the run's paths


def without_baseline(report: Report, baseline: Baseline, selects: Selects) -> Report:
    is_reworded = baseline.writer != __version__
    filtered, unmatched = _without_accepted(report, baseline.entries, SuppressionKind.BASELINE, is_reworded=is_reworded)
    filtered = _accept_unchecked(filtered, baseline.unchecked, is_reworded=is_reworded)
    fixed = (baseline.entries[index] for index in unmatched if _is_fixed(baseline.entries[index], report, selects))
    outdated = (Finding(entry.rule, entry.level, entry.message, Location(entry.file)) for entry in fixed)
    return replace(filtered, outdated=tuple(outdated))


def without_base(report: Report, base: Report, selects: Selects) -> Report:
    entries = [BaselineEntry.of(finding) for finding in base.findings]
    filtered, unmatched = _without_accepted(report, entries, SuppressionKind.BASE, is_reworded=False)
    # A server that is down fails both runs. That failure must not be accepted.
    expected = _entries_of(entry for entry in base.unchecked if not entry.kind.is_failure)
    filtered = _accept_unchecked(filtered, expected, is_reworded=False)
    if filtered.findings:  # they may look new only because the base could not be checked
        unchecked = [*ungrouped(filtered.unchecked), *_failed_in_base(report, base)]
        filtered = replace(filtered, unchecked=grouped(unchecked))
    fixed = (base.findings[index] for index in unmatched if _is_fixed(entries[index], report, selects))
    return replace(filtered, only_new=True, fixed=tuple(_as_of(finding, report.revision) for finding in fixed))


def updated(
    baseline: Baseline, report: Report, selects: Selects, rules: Collection[str], *, accept_new: bool
) -> Baseline:
    """Keeps the entries that this run could not check, so that a partial or offline run loses none."""
    now = [BaselineEntry.of(finding) for finding in (*report.findings, *report.suppressed)]
    is_reworded = baseline.writer != __version__
    pairs = _pairs(now, baseline.entries, report, is_reworded=is_reworded)
    found = set(pairs.values())
    unchecked = [
        entry
        for index, entry in enumerate(baseline.entries)
        if index not in found and entry.rule in rules and not _is_fixed(entry, report, selects)
    ]
    entries = []
    for index, entry in enumerate(now[: len(report.findings)]):
        old = baseline.entries[pairs[index]] if index in pairs else None
        if old and not accept_new:
            releases = _accepted_releases(entry, old, is_reworded=is_reworded)
            entries.append(replace(entry, level=old.level, releases=releases))
        elif old and entry.rule not in report.coverage.get(entry.file, ()):
            entries.append(replace(entry, releases=tuple(sorted({*old.releases, *entry.releases}))))
        elif accept_new:
            entries.append(entry)
    return replace(baseline, entries=(*entries, *unchecked), writer=baseline.writer if unchecked else __version__)


def unchecked_to_keep(
    old: frozenset[UncheckedEntry], report: Report, subjects: Collection[str], *, offline: bool
) -> frozenset[UncheckedEntry]:
    """The entries that a full run still has, or may have missed. `subjects` are its charts, releases and files."""
    now = _entries_of(report.unchecked)
    skipped = {entry.subject for entry in now if entry.kind is UncheckedKind.OFFLINE or entry.kind.is_failure}

    def may_be_missed(entry: UncheckedEntry) -> bool:
        if entry.kind is UncheckedKind.OFFLINE and not offline:
            return True
        # An entry about an API or an object may come from any release that was skipped.
        return entry.subject in skipped if entry.subject in subjects else bool(skipped)

    return frozenset(entry for entry in old if entry in now or may_be_missed(entry))


def _entries_of(unchecked: Iterable[Unchecked]) -> set[UncheckedEntry]:
    return set(map(UncheckedEntry.of, ungrouped(unchecked)))


def _accept_unchecked(report: Report, entries: Collection[UncheckedEntry], *, is_reworded: bool) -> Report:
    """Another release of chartlint may give the same reason in other words, so then the subject and kind decide."""

    def key(entry: UncheckedEntry) -> UncheckedEntry:
        return replace(entry, reason="") if is_reworded else entry

    keys = set(map(key, entries))
    new, accepted = list[Unchecked](), list(ungrouped(report.accepted_unchecked))
    for entry in ungrouped(report.unchecked):
        (accepted if key(UncheckedEntry.of(entry)) in keys else new).append(entry)
    return replace(report, unchecked=grouped(new), accepted_unchecked=grouped(accepted))


def _failed_in_base(report: Report, base: Report) -> Iterator[Unchecked]:
    failed_now = {entry.subject for entry in ungrouped(report.failed_checks)}
    for entry in ungrouped(base.failed_checks):
        if entry.subject not in failed_now:
            yield replace(entry, reason=f"its findings in {report.revision} are unknown: {entry.reason}")


def _without_accepted(
    report: Report, entries: Sequence[BaselineEntry], kind: SuppressionKind, *, is_reworded: bool
) -> tuple[Report, list[int]]:
    """Also returns the entries that were not found. A suppressed finding still exists, so it is matched first."""
    now = [BaselineEntry.of(finding) for finding in (*report.suppressed, *report.findings)]
    pairs = _pairs(now, entries, report, is_reworded=is_reworded)
    new, accepted = list[Finding](), list[Finding]()
    for index, finding in enumerate(report.findings, len(report.suppressed)):
        if index in pairs and _is_no_worse(now[index], entries[pairs[index]], is_reworded=is_reworded):
            accepted.append(replace(finding, suppression=Suppression(kind)))
        else:
            new.append(finding)
    unmatched = sorted(set(range(len(entries))) - set(pairs.values()))
    return replace(report, findings=tuple(new), suppressed=in_order([*report.suppressed, *accepted])), unmatched


def _pairs(
    now: Sequence[BaselineEntry], before: Sequence[BaselineEntry], report: Report, *, is_reworded: bool
) -> dict[int, int]:
    """Matches findings to entries, closest match first. An entry covers one finding, so a duplicate is new."""
    files = {entry.file for entry in before}
    gone = {file for file in files if not os.path.lexists(report.root / file)}

    def may_have_moved(entry: BaselineEntry) -> bool:
        return entry.file in gone or entry.file not in files

    keys: list[Callable[[BaselineEntry], Hashable]] = [
        lambda entry: (entry.rule, entry.file, entry.digest, entry.about, entry.level, entry.releases),
        lambda entry: (entry.rule, entry.file, entry.digest, entry.about),
        # A name may be random, or end in a hash.
        lambda entry: (entry.rule, entry.file, entry.digest, _without_name(entry.about)),
        lambda entry: (entry.rule, entry.file, entry.about) if is_reworded else None,
        lambda entry: (entry.rule, entry.file, _without_name(entry.about)) if is_reworded else None,
        lambda entry: (entry.rule, entry.digest, entry.about) if may_have_moved(entry) else None,
        lambda entry: (entry.rule, entry.about) if is_reworded and entry.about and may_have_moved(entry) else None,
    ]
    pairs: dict[int, int] = {}
    for key in keys:
        free: dict[Hashable, list[int]] = {}
        for index in sorted(set(range(len(before))) - set(pairs.values()), reverse=True):
            free.setdefault(key(before[index]), []).append(index)
        free.pop(None, None)
        for index, entry in enumerate(now):
            if index not in pairs and (candidates := free.get(key(entry))):
                pairs[index] = candidates.pop()
    return pairs


def _without_name(about: str) -> tuple[str, ...]:
    words = about.split(" ", 2)  # the kind, the name and the field
    return tuple(words[::2])


def _is_no_worse(now: BaselineEntry, before: BaselineEntry, *, is_reworded: bool) -> bool:
    accepted = _accepted_releases(now, before, is_reworded=is_reworded)
    return before.level.reaches(now.level) and set(now.releases) <= set(accepted)


def _accepted_releases(now: BaselineEntry, before: BaselineEntry, *, is_reworded: bool) -> tuple[str, ...]:
    """An earlier chartlint may have taken a chart for a standalone one, because it did not know its deployer."""
    return now.releases if is_reworded and not before.releases else before.releases


def _is_fixed(entry: BaselineEntry, report: Report, selects: Selects) -> bool:
    """A missing finding counts as fixed only if its rule ran on its file as it did then, or the file is gone."""
    if entry.file in report.coverage:
        ran = report.coverage[entry.file]
        return entry.rule in ran and (EXPLORED in ran or not entry.explored)
    return selects(entry.file) and not os.path.lexists(report.root / entry.file)


def _as_of(finding: Finding, revision: str) -> Finding:
    related = tuple(replace(location, revision=revision) for location in finding.related)
    return replace(finding, location=replace(finding.location, revision=revision), related=related, resolved_fix=None)
