"""What the report formats have in common: groups, fingerprints and the details of a finding."""

import hashlib
import json
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from chartlint.model.finding import Finding, Level, Report, SuppressionKind, in_order
from chartlint.model.location import Location
from chartlint.model.wording import MOST_NAMED
from chartlint.report import targets


@dataclass(frozen=True)
class Group:
    """Findings with one cause and one fix. Suppressions, the baseline and fingerprints ignore groups."""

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


def fingerprints(findings: Sequence[Finding]) -> list[str]:
    """A unique fingerprint for each finding. It holds no line number, no message and no version of the target."""

    def position(index: int) -> tuple[bool, Location, str]:
        # Findings at one place are numbered in file order, because their levels depend on the target.
        return bool(findings[index].suppression), findings[index].location, findings[index].identity.key

    seen: Counter[str] = Counter()
    hashes = {}
    for index in sorted(range(len(findings)), key=position):
        # A key may change in another release of chartlint. A baseline allows for that, but code scanning cannot.
        text = json.dumps(findings[index].identity._replace(key=findings[index].place))
        seen[text] += 1
        hashes[index] = hashlib.sha256(f"{text}{seen[text]}".encode()).hexdigest()
    return [hashes[index] for index in range(len(findings))]


def with_base_findings(report: Report) -> Report:
    """For a tool that compares branches itself. It would count a hidden finding of the base as fixed."""
    old = [
        replace(finding, suppression=None)
        for finding in report.suppressed
        if finding.suppression and finding.suppression.kind is SuppressionKind.BASE
    ]
    return replace(report, findings=in_order([*report.findings, *old]), suppressed=())


def reachable(location: Location) -> Location:
    """Viewers cannot show a line inside an archive or in another revision, so use the file's first line."""
    if location.member or location.revision:
        return replace(location, line=1, column=1, end_column=2)
    return replace(location, end_column=max(location.end_column, location.column + 1))


def details(finding: Finding, report: Report) -> list[str]:
    """Everything besides the message and the location, one line each. The longest lines come last."""
    return [*explanation(finding, report), *affected_lines([finding])]


def explanation(finding: Finding, report: Report) -> list[str]:
    notes = [
        ("In", str(finding.location) if finding.location.revision else ""),
        ("Holds on", targets.of_finding(finding, report)),
        ("Fails with", finding.outcome),
        *(
            ("See", f"{location} ({location.label})" if location.label else str(location))
            for location in finding.related
        ),
        ("Help", finding.help),
    ]
    return [f"{name}: {note}" for name, note in notes if note]


def affected(findings: Sequence[Finding]) -> dict[str, list[str]]:
    """All the clusters and releases that are affected, unless the first message and the locations already name them."""
    first = findings[0]
    clusters = sorted({cluster for finding in findings for cluster in finding.clusters})
    releases = list(dict.fromkeys(label for finding in findings for label in finding.releases))
    names = {}
    if len(clusters) > 1 and not set(clusters) <= set(first.clusters[:MOST_NAMED]):
        names["clusters"] = clusters
    if not all(_is_evident(label, finding, first) for finding in findings for label in finding.releases):
        # A chart that fails anyway needs no values file named.
        names["affects"] = [
            label for label in releases if " with " not in label or label.partition(" with ")[0] not in releases
        ]
    return names


def affected_lines(findings: Sequence[Finding]) -> list[str]:
    return [f"{title.capitalize()}: {', '.join(names)}" for title, names in affected(findings).items()]


def _is_evident(release: str, finding: Finding, first: Finding) -> bool:
    """The message of the group's `first` finding names the release, or the location is inside it."""
    subject, _, values_file = release.partition(" with ")
    if subject in (".", finding.location.file) or finding.location.file.startswith(f"{subject}/"):
        return not values_file or subject in finding.releases or release in first.releases[:MOST_NAMED]
    return release == finding.subject or release in first.subjects
