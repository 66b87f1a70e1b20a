"""Separates new gaps from known ones. A gap is something that a run did not check."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from chartlint.config.baseline import GapEntry
from chartlint.model.finding import Report
from chartlint.model.unchecked import Unchecked, UncheckedKind, grouped, ungrouped


def entries_of(unchecked: Iterable[Unchecked]) -> set[GapEntry]:
    return set(map(GapEntry.of, ungrouped(unchecked)))


def accept(report: Report, known: Collection[GapEntry], *, is_reworded: bool = False) -> Report:
    """Another release of chartlint may give the same reason in other words, so then the subject and kind decide."""

    def key(entry: GapEntry) -> GapEntry:
        return replace(entry, reason="") if is_reworded else entry

    keys = set(map(key, known))
    new, accepted = list[Unchecked](), list(ungrouped(report.accepted_unchecked))
    for gap in ungrouped(report.unchecked):
        (accepted if key(GapEntry.of(gap)) in keys else new).append(gap)
    return replace(report, unchecked=grouped(new), accepted_unchecked=grouped(accepted))


def unsettled(known: Iterable[GapEntry], report: Report, subjects: Collection[str], *, offline: bool) -> set[GapEntry]:
    """The known gaps that a run on everything may have missed. `subjects` are its charts, releases and files."""
    now = entries_of(report.unchecked)
    skipped = {gap.subject for gap in now if gap.kind is UncheckedKind.OFFLINE or gap.kind.is_failure}
    return {
        entry
        for entry in known
        # A gap about an API or an object may come from any release that was skipped.
        if (entry.subject in skipped if entry.subject in subjects else skipped)
        or (entry.kind is UncheckedKind.OFFLINE and not offline)
    }
