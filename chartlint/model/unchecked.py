"""What a run did not check, and whether that counts as a failure of the run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from chartlint.model.errors import ChartlintError
from chartlint.model.wording import first_few

_MAX_UNGROUPED = 5


class UncheckedKind(StrEnum):
    # Expected: the same run on the same files always has these.
    OFFLINE = "offline"  # a chart that `--offline` did not download
    UNKNOWN = "unknown"  # the files do not tell: SOPS, a variable, an object that is created elsewhere
    EXTERNAL = "external"  # it is in another repository, branch or source
    NEEDS_VALUES = "needs-values"
    NOT_DEPLOYED = "not-deployed"
    INVALID = "invalid"  # it does not load or render, for a reason that a finding gives
    UNSUPPORTED = "unsupported"  # beyond chartlint's tables or limits
    # Failures: the run should have checked these.
    PROGRAM = "program"  # helm or kustomize was killed, timed out or crashed
    NETWORK = "network"  # a server is down, or rejects the request
    FILE = "file"  # a file cannot be read or written, as on a full disk
    NO_INPUT = "no-input"

    @property
    def is_failure(self) -> bool:
        return self in FAILURES


FAILURES = frozenset({UncheckedKind.PROGRAM, UncheckedKind.NETWORK, UncheckedKind.FILE, UncheckedKind.NO_INPUT})


@dataclass(frozen=True, order=True)
class Unchecked:
    subject: str
    reason: str
    remedy: str = ""
    members: tuple[str, ...] = ()  # all the subjects, where one entry stands for many
    kind: UncheckedKind = UncheckedKind.UNKNOWN


def grouped(entries: Iterable[Unchecked]) -> tuple[Unchecked, ...]:
    """Merge entries that have the same reason into one, if there are many."""
    by_reason: dict[Unchecked, list[Unchecked]] = {}
    for entry in sorted(set(entries)):
        by_reason.setdefault(replace(entry, subject=""), []).append(entry)
    groups = []
    for shared, alike in by_reason.items():
        if len(alike) <= _MAX_UNGROUPED:
            groups += alike
            continue
        subjects = tuple(entry.subject for entry in alike)
        groups.append(replace(shared, subject=first_few(subjects), members=subjects))
    return tuple(sorted(groups))


def ungrouped(entries: Iterable[Unchecked]) -> Iterator[Unchecked]:
    for entry in entries:
        yield from (replace(entry, subject=subject, members=()) for subject in entry.members or (entry.subject,))


class CheckFailedError(ChartlintError):
    """A failure of this machine, not of the input. Code that catches it must report it."""

    def __init__(self, reason: str, remedy: str = "", kind: UncheckedKind = UncheckedKind.PROGRAM) -> None:
        super().__init__(reason)
        self.remedy = remedy
        self.kind = kind

    def unchecked(self, subject: str) -> Unchecked:
        return Unchecked(subject, str(self), self.remedy, kind=self.kind)
