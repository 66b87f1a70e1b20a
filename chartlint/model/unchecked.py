"""What a run did not check, and whether that leaves it without a verdict."""

from dataclasses import dataclass
from enum import StrEnum

from chartlint.model.errors import ChartlintError


class UncheckedKind(StrEnum):
    # Expected: the same run on the same files always has these.
    OFFLINE = "offline"  # a chart that `--offline` did not download
    UNKNOWN = "unknown"  # the files do not tell: SOPS, a variable, an object that is created elsewhere
    EXTERNAL = "external"  # another repository, branch or source holds it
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
        return self in (UncheckedKind.PROGRAM, UncheckedKind.NETWORK, UncheckedKind.FILE, UncheckedKind.NO_INPUT)


@dataclass(frozen=True, order=True)
class Unchecked:
    subject: str
    reason: str
    remedy: str = ""
    members: tuple[str, ...] = ()  # all the subjects, where one entry stands for many
    kind: UncheckedKind = UncheckedKind.UNKNOWN


class CheckFailedError(ChartlintError):
    """This machine failed, which says nothing about the input. Whoever catches it must report it."""

    def __init__(self, reason: str, remedy: str = "", kind: UncheckedKind = UncheckedKind.PROGRAM) -> None:
        super().__init__(reason)
        self.remedy = remedy
        self.kind = kind

    def unchecked(self, subject: str) -> Unchecked:
        return Unchecked(subject, str(self), self.remedy, kind=self.kind)
