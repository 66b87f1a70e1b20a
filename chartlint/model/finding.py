"""What a run reports."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from chartlint.model.fix import Replacement, ResolvedFix
from chartlint.model.location import Location
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.model.unchecked import Unchecked, UncheckedKind

# A line number, a list index, or the version of a chart or an image.
_CHANGING_NUMBER = re.compile(r"(?<=[a-z]:)\d+\b|(?<=\bline )\d+|(?<=\[)\d+(?=\])|\d+\.\d+\.\d+[\w.+-]*")


class Level(StrEnum):
    ERROR = "error"  # it will fail
    WARNING = "warning"  # it will, under a stated condition or on the next Kubernetes minor
    NOTE = "note"

    def reaches(self, threshold: "Level") -> bool:
        levels = list(Level)
        return levels.index(self) <= levels.index(threshold)


class SuppressionKind(StrEnum):
    """Why a finding does not count."""

    COMMENT = "comment"
    ANNOTATION = "annotation"
    BASELINE = "baseline"
    BASE = "base"  # the `--base` has it too, and only what is new was asked for


@dataclass(frozen=True)
class Suppression:
    kind: SuppressionKind
    rule: str = ""  # the rule or family that a comment or an annotation names
    reason: str = ""
    location: Location | None = None


def without_changing_numbers(text: str) -> str:
    """Removes the numbers that change while the problem stays the same."""
    return _CHANGING_NUMBER.sub("", text)


class FindingIdentity(NamedTuple):
    """Recognizes a finding in another run: after an edit above it, or on another target."""

    rule: str
    file: str
    key: str


@dataclass(frozen=True)
class Finding:
    rule: str
    level: Level
    message: str
    location: Location
    related: tuple[Location, ...] = ()
    outcome: str = ""
    help: str = ""
    releases: tuple[str, ...] = ()  # the labels of those in which it holds
    clusters: tuple[str, ...] = ()
    targets: tuple[tuple[Target, Level], ...] = ()  # those on which it holds, in a run on several
    # For comparing runs; see `identity`. Secrets are masked in both.
    about: str = field(default="", compare=False)  # the object and the field, without changing numbers
    key: str = field(default="", compare=False)  # as in `Problem`
    declarations: tuple[str, ...] = field(default=(), compare=False)  # of its releases, such as HelmReleases
    # For showing one run without repeats.
    statement: str = field(default="", compare=False)  # equal if two renders find the same problem on a line
    subjects: tuple[str, ...] = field(default=(), compare=False)  # the release and the object, if the message has them
    cause: str = field(default="", compare=False)  # equal for the findings of a rule that differ only in `subjects`
    suppression: Suppression | None = None  # only among a report's `suppressed`
    resolved_fix: ResolvedFix | None = field(default=None, compare=False)
    replacements: tuple[Replacement, ...] = ()  # the fix as text edits, if the files allow it
    sets: tuple[str, ...] = ()  # with `--explore`: the generated values that show it, each as for `--set`

    @property
    def place(self) -> str:
        """Where the finding is in its file, without a line number: the object and the field, or the line's text."""
        return self.about or without_changing_numbers(self.location.snippet.strip())

    @property
    def identity(self) -> FindingIdentity:
        return FindingIdentity(self.rule, self.location.file, without_changing_numbers(self.key) or self.place)

    @property
    def subject(self) -> str:
        return self.subjects[-1] if self.subjects else ""


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (finding.location, finding.rule, finding.message)))


EXPLORED = "--explore"  # in `Report.coverage`


@dataclass(frozen=True)
class Exploration:
    """How far `--explore` got in one chart."""

    chart: str
    branches: int
    unreached: tuple[Location, ...]
    renders: int
    is_complete: bool  # the budget was enough for all that it planned to try

    @property
    def reached(self) -> int:
        return self.branches - len(self.unreached)


@dataclass(frozen=True)
class Report:
    root: Path  # the directory that files are named from
    target: Target
    findings: tuple[Finding, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    accepted_unchecked: tuple[Unchecked, ...] = ()  # not among `unchecked`: the baseline or the `--base` has them too
    allow_unchecked: frozenset[UncheckedKind] = frozenset()  # the failures to check that the user allows
    failures: tuple[str, ...] = ()  # chartlint's own, such as a rule that crashed
    releases: int = 0
    rendered: int = 0
    libraries: int = 0
    kustomizations: int = 0
    manifests: int = 0
    revision: str = ""  # the `--base`; without one, no rule on changes ran
    is_live: bool = False  # of a cluster, which has no base revision
    targets: tuple[Target, ...] = ()  # all of them, in a run on several; `target` is then the first
    flux_of_clusters: tuple[tuple[str, Version | None], ...] = ()  # as the files tell it, where no flag does
    suppressed: tuple[Finding, ...] = ()  # not among `findings`; each has its suppression
    only_new: bool = False  # whether the findings that the `--base` has too are among `suppressed`
    fixed: tuple[Finding, ...] = ()  # with `--only-new`: those of the `--base` that the change fixes
    outdated: tuple[Finding, ...] = ()  # the baseline's entries that are no longer found; they have no line
    empty_templates: tuple[str, ...] = ()  # those of unexplored standalone charts that gave no object in any render
    explored: tuple[Exploration, ...] = ()
    # For each file within the run's paths, the rules that ran in full on everything that the file affects.
    # `EXPLORED` is among them unless `--explore` may find more there than this run did.
    coverage: Mapping[str, frozenset[str]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def failed_checks(self) -> list[Unchecked]:
        """What the run should have checked and did not, allowed or not."""
        return [entry for entry in self.unchecked if entry.kind.is_failure]

    @property
    def has_verdict(self) -> bool:
        return not self.failures and all(entry.kind in self.allow_unchecked for entry in self.failed_checks)

    @property
    def levels(self) -> Counter[Level]:
        return Counter(finding.level for finding in self.findings)
