"""What the writers have in common."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from chartlint.model.finding import Finding, Report
from chartlint.model.location import Location
from chartlint.report import targets


def fingerprints(findings: Sequence[Finding]) -> list[str]:
    """A unique fingerprint for each finding. It holds no line number and no version of the target."""

    def position(index: int) -> tuple[bool, Location, str]:
        # Findings that look alike are numbered in file order, because their levels depend on the target.
        return bool(findings[index].suppression), findings[index].location, findings[index].identity.key

    seen: Counter[str] = Counter()
    hashes = {}
    for index in sorted(range(len(findings)), key=position):
        rule, file, key = findings[index].identity
        # A rule may describe one field in other words on another target, so the field comes before the key.
        text = json.dumps([rule, file, findings[index].about or key])
        seen[text] += 1
        hashes[index] = hashlib.sha256(f"{text}{seen[text]}".encode()).hexdigest()
    return [hashes[index] for index in range(len(findings))]


def reachable(location: Location) -> Location:
    """Viewers cannot show a line inside an archive or in another revision, so use the file's first line."""
    if location.member or location.revision:
        return replace(location, line=1, column=1, end_column=2)
    return replace(location, end_column=max(location.end_column, location.column + 1))


def details(finding: Finding, report: Report) -> list[str]:
    """Everything besides the message and the location, one line each. The longest lines come last."""
    return [*explanation(finding, report), *extent_lines([finding])]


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


def extent(findings: Sequence[Finding]) -> dict[str, list[str]]:
    """All the clusters and releases that are affected, unless the first message and the locations already name them."""
    message = findings[0].message
    clusters = sorted({cluster for finding in findings for cluster in finding.clusters})
    releases = list(dict.fromkeys(label for finding in findings for label in finding.releases))
    names = {}
    if len(clusters) > 1 and not all(_is_named(cluster, message) for cluster in clusters):
        names["clusters"] = clusters
    if not all(_is_evident(label, finding, message) for finding in findings for label in finding.releases):
        # A chart that fails anyway needs no values file named.
        names["affects"] = [
            label for label in releases if " with " not in label or label.partition(" with ")[0] not in releases
        ]
    return names


def extent_lines(findings: Sequence[Finding]) -> list[str]:
    return [f"{title.capitalize()}: {', '.join(names)}" for title, names in extent(findings).items()]


def _is_evident(release: str, finding: Finding, message: str) -> bool:
    """The message names the release, or the location is inside it."""
    subject, _, values_file = release.partition(" with ")
    if subject in (".", finding.location.file) or finding.location.file.startswith(f"{subject}/"):
        return not values_file or subject in finding.releases or _is_named(values_file, message)
    return release == finding.subject or (" " in release and _is_named(release, message))


def _is_named(name: str, message: str) -> bool:
    return bool(re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w./-])", message))
