"""What a run did not check, as reports show it: the failures first, and each reason once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from chartlint.model.unchecked import Unchecked, UncheckedKind, ungrouped
from chartlint.report.terminal import counted

_MOST_NAMED = 3


@dataclass(frozen=True)
class GapGroup:
    kind: UncheckedKind
    reason: str
    remedy: str
    subjects: tuple[str, ...]

    @property
    def brief(self) -> str:
        return _sentence(some(self.subjects), self.reason, self.remedy)


def gaps_of(entries: Iterable[Unchecked]) -> list[GapGroup]:
    """Failures come first, then the reasons with the most subjects."""
    by_reason: dict[tuple[UncheckedKind, str, str], list[str]] = {}
    for entry in ungrouped(entries):
        by_reason.setdefault((entry.kind, entry.reason, entry.remedy), []).append(entry.subject)
    gaps = [GapGroup(*reason, tuple(subjects)) for reason, subjects in by_reason.items()]
    return sorted(gaps, key=lambda gap: (not gap.kind.is_failure, -len(gap.subjects)))


def failed(entries: Iterable[Unchecked]) -> list[GapGroup]:
    return [gap for gap in gaps_of(entries) if gap.kind.is_failure]


def expected(entries: Iterable[Unchecked]) -> list[GapGroup]:
    return [gap for gap in gaps_of(entries) if not gap.kind.is_failure]


def failures_first(entries: Iterable[Unchecked]) -> list[Unchecked]:
    return sorted(entries, key=lambda entry: not entry.kind.is_failure)


def sentence(entry: Unchecked) -> str:
    """With every subject, where `entry.subject` names only a few."""
    return _sentence(", ".join(entry.members) or entry.subject, entry.reason, entry.remedy)


def title(entry: Unchecked) -> str:
    return "Failed to check" if entry.kind.is_failure else "Not checked"


def some(subjects: Sequence[str]) -> str:
    more = len(subjects) - _MOST_NAMED
    return ", ".join(subjects[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def tally(gaps: Sequence[GapGroup]) -> str:
    """`5 more gaps (3 unknown, 2 external)`."""
    kinds = Counter(gap.kind for gap in gaps).most_common()
    return f"{counted(len(gaps), 'more gap')} ({', '.join(f'{number} {kind}' for kind, number in kinds)})"


def _sentence(subjects: str, reason: str, remedy: str) -> str:
    return f"{subjects}: {reason}" + (f" ({remedy})" if remedy else "")
