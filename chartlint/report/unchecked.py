"""What a run did not check, as reports show it: the failures first, and each reason once."""

from collections.abc import Iterable
from dataclasses import replace

from chartlint.model.unchecked import Unchecked, ungrouped
from chartlint.model.wording import first_few


def by_reason(entries: Iterable[Unchecked]) -> list[Unchecked]:
    """One entry for each reason, with all its subjects in `members`. Failures come first, then the largest entries."""
    subjects: dict[Unchecked, list[str]] = {}
    for entry in ungrouped(entries):
        subjects.setdefault(replace(entry, subject=""), []).append(entry.subject)
    merged = [replace(entry, subject=first_few(names), members=tuple(names)) for entry, names in subjects.items()]
    return sorted(merged, key=lambda entry: (not entry.kind.is_failure, -len(entry.members)))


def expected(entries: Iterable[Unchecked]) -> list[Unchecked]:
    return [entry for entry in by_reason(entries) if not entry.kind.is_failure]


def failures_first(entries: Iterable[Unchecked]) -> list[Unchecked]:
    return sorted(entries, key=lambda entry: not entry.kind.is_failure)


def sentence(entry: Unchecked, *, in_full: bool = True) -> str:
    """Without `in_full`, it names only a few of the subjects."""
    subjects = ", ".join(entry.members) if in_full and entry.members else entry.subject
    return f"{subjects}: {entry.reason}" + (f" ({entry.remedy})" if entry.remedy else "")


def title(entry: Unchecked) -> str:
    return "Failed to check" if entry.kind.is_failure else "Not checked"
