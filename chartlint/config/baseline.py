"""The baseline: findings and gaps that a team has accepted for now. No entry holds a line."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from chartlint import __version__
from chartlint.config.file import FORMAT_VERSION, ConfigFile
from chartlint.model.catalog import read_facts
from chartlint.model.data import KeyPath, dotted
from chartlint.model.finding import Finding, Level, without_changing_numbers
from chartlint.model.unchecked import Unchecked, UncheckedKind

_TEXTS = ("file", "rule", "about", "level", "message", "digest")
_GAP_TEXTS = ("subject", "kind", "reason")
# For each chartlint release, the rules whose warnings later became errors. An accepted warning stays accepted.
_RAISED_SINCE = "raised-levels.json"


@dataclass(frozen=True, order=True)
class BaselineEntry:
    file: str
    rule: str
    about: str  # the object and the field
    level: Level
    message: str  # for people; it is never compared
    digest: str  # of the key in the finding's identity
    releases: tuple[str, ...]  # the HelmReleases in which it holds

    @classmethod
    def of(cls, finding: Finding) -> "BaselineEntry":
        rule, file, key = finding.identity
        digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]
        releases = tuple(sorted(label for label in finding.releases if label.startswith("HelmRelease ")))
        return cls(file, rule, finding.about, finding.level, finding.message, digest, releases)


@dataclass(frozen=True, order=True)
class GapEntry:
    """Something that is known to go unchecked."""

    subject: str
    kind: UncheckedKind
    reason: str

    @classmethod
    def of(cls, gap: Unchecked) -> "GapEntry":
        return cls(without_changing_numbers(gap.subject), gap.kind, without_changing_numbers(gap.reason))


@dataclass(frozen=True)
class Baseline:
    entries: tuple[BaselineEntry, ...] = ()
    gaps: frozenset[GapEntry] = frozenset()
    writer: str = __version__  # another release of chartlint may word the same finding differently

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        config_file = ConfigFile.read(path)
        data = config_file.document.value
        for at, demand in _faults_in(data):
            raise config_file.fault(at, f"{dotted(at)} must be {demand}; remove the file and run `chartlint baseline`")
        gaps = (
            GapEntry(row["subject"], UncheckedKind(row["kind"]), row["reason"]) for row in data.get("unchecked", [])
        )
        writer = str(data.get("chartlint", ""))
        return cls(tuple(_entry(row, writer) for row in data["findings"]), frozenset(gaps), writer)

    def write(self, path: Path) -> None:
        document = {
            "version": FORMAT_VERSION,
            "chartlint": self.writer,
            "findings": [asdict(entry) for entry in sorted(self.entries)],
            "unchecked": [asdict(gap) for gap in sorted(self.gaps)],
        }
        text = json.dumps(document, indent=2)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        try:
            with partial.open("x", encoding="utf-8") as file:
                file.write(f"{text}\n")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _entry(row: dict[str, Any], writer: str) -> BaselineEntry:
    level = Level(row["level"])
    if level is Level.WARNING and row["rule"] in read_facts(_RAISED_SINCE).get(writer, ()):
        level = Level.ERROR
    return BaselineEntry(**{key: row[key] for key in _TEXTS} | {"level": level}, releases=tuple(row["releases"]))


def _faults_in(data: dict[str, Any]) -> Iterator[tuple[KeyPath, str]]:
    """Uses no JSON schema: with thousands of entries that would be too slow for a pre-commit hook."""
    sections = [
        ("findings", data.get("findings"), _finding_faults),
        ("unchecked", data.get("unchecked", []), _gap_faults),
    ]
    for section, rows, faults_of in sections:
        if not isinstance(rows, list):
            yield (section,), "a list"
            return
        for index, row in enumerate(rows):
            if not isinstance(row, dict):
                yield (section, index), "a map"
                return
            yield from (((section, index, key), demand) for key, demand in faults_of(row))


def _finding_faults(row: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield from ((key, "a text") for key in _TEXTS if not _are_texts([row.get(key)]))
    if row.get("level") not in tuple(Level):
        yield "level", "error, warning or note"
    if not isinstance(row.get("releases"), list) or not _are_texts(row["releases"]):
        yield "releases", "a list of texts"


def _gap_faults(row: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield from ((key, "a text") for key in _GAP_TEXTS if not _are_texts([row.get(key)]))
    if row.get("kind") not in tuple(UncheckedKind):
        yield "kind", f"one of {', '.join(UncheckedKind)}"


def _are_texts(values: Iterable[Any]) -> bool:
    return all(isinstance(value, str) for value in values)
