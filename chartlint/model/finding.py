"""What a run reports."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from chartlint.model.fix import Offer, Replacement
from chartlint.model.place import Place
from chartlint.model.semver import Version
from chartlint.model.target import Target


class Level(StrEnum):
    ERROR = "error"  # it will fail
    WARNING = "warning"  # it will, under a stated condition or on the next Kubernetes minor
    NOTE = "note"

    def reaches(self, threshold: "Level") -> bool:
        levels = list(Level)
        return levels.index(self) <= levels.index(threshold)


@dataclass(frozen=True)
class Finding:
    rule: str
    level: Level
    message: str
    place: Place
    related: tuple[Place, ...] = ()
    outcome: str = ""
    help: str = ""
    releases: tuple[str, ...] = ()  # the labels of those in which it holds
    clusters: tuple[str, ...] = ()
    targets: tuple[tuple[Target, Level], ...] = ()  # those on which it holds, in a run on several
    gist: str = field(default="", compare=False)  # what makes it the same finding in another run
    offer: Offer | None = field(default=None, compare=False)
    replacements: tuple[Replacement, ...] = ()  # the offer as text, if the files allow it


@dataclass(frozen=True, order=True)
class Unchecked:
    subject: str
    reason: str
    remedy: str = ""
    members: tuple[str, ...] = ()  # all the subjects, where one entry stands for many


@dataclass(frozen=True)
class Report:
    root: Path  # the folder that files are named from
    target: Target
    findings: tuple[Finding, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    failures: tuple[str, ...] = ()  # chartlint's own, such as a rule that crashed
    releases: int = 0
    rendered: int = 0
    libraries: int = 0
    manifests: int = 0
    revision: str = ""  # the `--base`; without one, no rule on changes ran
    targets: tuple[Target, ...] = ()  # all of them, in a run on several; `target` is then the first
    flux_of_clusters: tuple[tuple[str, Version | None], ...] = ()  # as the files tell it, where no flag does

    @property
    def levels(self) -> Counter[Level]:
        return Counter(finding.level for finding in self.findings)
