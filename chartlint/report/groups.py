"""Findings with one cause and one fix, which people read as one.

Only reports group them. Suppressions, the baseline and fingerprints use each finding's own location.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from chartlint.model.finding import Finding, Level


@dataclass(frozen=True)
class Group:
    findings: tuple[Finding, ...]

    @property
    def first(self) -> Finding:
        """The one that is shown in full."""
        return self.findings[0]

    @property
    def others(self) -> tuple[Finding, ...]:
        return self.findings[1:]


def groups_of(findings: Iterable[Finding]) -> list[Group]:
    """Errors first, and within a level in the order of their first findings."""
    by_cause: dict[Hashable, list[Finding]] = {}
    for number, finding in enumerate(worst_first(findings)):
        key = (finding.rule, finding.level, finding.cause or number, finding.help, finding.targets)
        by_cause.setdefault(key, []).append(finding)
    return [Group(tuple(alike)) for alike in by_cause.values()]


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: list(Level).index(finding.level))
