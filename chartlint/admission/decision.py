"""The outcome of a review, and its wording."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from chartlint.model.finding import Finding, Level
from chartlint.model.unchecked import Unchecked


class EnforcementMode(StrEnum):
    ENFORCE = "enforce"
    WARN = "warn"
    OFF = "off"


class FailOpenCause(StrEnum):
    """Why a request was allowed without a full review."""

    API = "api"
    CRASH = "crash"
    DEADLINE = "deadline"
    RECORD = "record"


@dataclass(frozen=True)
class Decision:
    subject: str = "other"  # `flux` or `release` if it was reviewed
    mode: EnforcementMode = EnforcementMode.OFF
    findings: Sequence[Finding] = field(default=(), repr=False)
    unchecked: Sequence[Unchecked] = ()
    fail_open_cause: FailOpenCause | None = None
    fail_open_reason: str = ""

    def failed_open(self, cause: FailOpenCause, reason: str) -> "Decision":
        return replace(self, fail_open_cause=cause, fail_open_reason=reason)

    @property
    def reasons(self) -> list[str]:
        """The reasons for a denial. Empty if the request is allowed."""
        return self._sentences(Level.ERROR) if self.mode is EnforcementMode.ENFORCE and not self.fail_open_cause else []

    @property
    def warnings(self) -> list[str]:
        """Findings of level note are left out. Only the command line shows them."""
        lines = [] if self.reasons else self._sentences(Level.ERROR)
        lines += self._sentences(Level.WARNING)
        if self.fail_open_cause:
            lines.insert(0, f"allowed without a full check: {self.fail_open_reason}")
        else:
            lines += [f"not checked: {entry.subject}: {entry.reason}" for entry in self.unchecked]
        return [f"chartlint: {line}" for line in lines]

    @property
    def verdict(self) -> str:
        if self.mode is EnforcementMode.OFF:
            return "skipped"
        if self.reasons:
            return "denied"
        return "warned" if self.warnings else "allowed"

    def _sentences(self, level: Level) -> list[str]:
        return [_sentence(finding) for finding in self.findings if finding.level is level]


def _sentence(finding: Finding) -> str:
    outcome = f". Fails with: {finding.outcome}" if finding.outcome else ""
    help = f". Help: {finding.help}" if finding.help else ""
    return f"{finding.level}[{finding.rule}]: {finding.message}{outcome}{help}"
