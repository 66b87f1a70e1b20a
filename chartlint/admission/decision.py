"""The outcome of a review, and its wording."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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
    cause: str = ""

    @property
    def reasons(self) -> list[str]:
        errors = (finding for finding in self.findings if finding.level is Level.ERROR)
        return list(map(_sentence, errors)) if self.mode is EnforcementMode.ENFORCE and not self.fail_open_cause else []

    @property
    def warnings(self) -> list[str]:
        """Findings of level note are left out. Only the command line shows them."""
        levels = [Level.WARNING] if self.reasons else [Level.ERROR, Level.WARNING]
        return [
            *([f"chartlint: allowed without a full check: {self.cause}"] if self.fail_open_cause else []),
            *(
                f"chartlint: {_sentence(finding)}"
                for level in levels
                for finding in self.findings
                if finding.level is level
            ),
            *(
                f"chartlint: not checked: {entry.subject}: {entry.reason}"
                for entry in self.unchecked
                if not self.fail_open_cause
            ),
        ]

    @property
    def result(self) -> str:
        if self.mode is EnforcementMode.OFF:
            return "skipped"
        return "denied" if self.reasons else "warned" if self.warnings else "allowed"


def _sentence(finding: Finding) -> str:
    parts = (
        finding.message,
        finding.outcome and f"Fails with: {finding.outcome}",
        finding.help and f"Help: {finding.help}",
    )
    return f"{finding.level}[{finding.rule}]: {'. '.join(filter(None, parts))}"
