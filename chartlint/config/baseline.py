"""The baseline: the findings and unchecked items that a team has accepted. No entry has a line number."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from chartlint import __version__
from chartlint.config.file import FORMAT_VERSION, ConfigFile
from chartlint.model.catalog import read_facts
from chartlint.model.data import dotted
from chartlint.model.finding import Finding, Level, without_changing_numbers
from chartlint.model.unchecked import Unchecked, UncheckedKind

_TEXTS = ("file", "rule", "about", "level", "message", "digest")
_UNCHECKED_TEXTS = ("subject", "kind", "reason")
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
    releases: tuple[str, ...]  # the declared releases in which it holds, such as HelmReleases
    explored: bool = False  # it takes `--explore` to find it

    @classmethod
    def of(cls, finding: Finding) -> "BaselineEntry":
        rule, file, key = finding.identity
        digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]
        releases = tuple(sorted(finding.declarations))
        return cls(file, rule, finding.about, finding.level, finding.message, digest, releases, bool(finding.sets))


@dataclass(frozen=True, order=True)
class UncheckedEntry:
    """An accepted item that is not checked."""

    subject: str
    kind: UncheckedKind
    reason: str

    @classmethod
    def of(cls, entry: Unchecked) -> "UncheckedEntry":
        return cls(without_changing_numbers(entry.subject), entry.kind, without_changing_numbers(entry.reason))


@dataclass(frozen=True)
class Baseline:
    entries: tuple[BaselineEntry, ...] = ()
    unchecked: frozenset[UncheckedEntry] = frozenset()
    writer: str = __version__  # another release of chartlint may word the same finding differently

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        config_file = ConfigFile.read(path)
        data = config_file.document.value
        rows = data.get("unchecked", [])
        _validate(config_file, "findings", data.get("findings"), _TEXTS)
        _validate(config_file, "unchecked", rows, _UNCHECKED_TEXTS)
        unchecked = (UncheckedEntry(row["subject"], UncheckedKind(row["kind"]), row["reason"]) for row in rows)
        writer = str(data.get("chartlint", ""))
        return cls(tuple(_entry(row, writer) for row in data["findings"]), frozenset(unchecked), writer)

    def write(self, path: Path) -> None:
        document = {
            "version": FORMAT_VERSION,
            "chartlint": self.writer,
            "findings": [_row(entry) for entry in sorted(self.entries)],
            "unchecked": [asdict(entry) for entry in sorted(self.unchecked)],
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


def _row(entry: BaselineEntry) -> dict[str, Any]:
    return {key: value for key, value in asdict(entry).items() if key != "explored" or value}


def _entry(row: dict[str, Any], writer: str) -> BaselineEntry:
    level = Level(row["level"])
    if level is Level.WARNING and row["rule"] in read_facts(_RAISED_SINCE).get(writer, ()):
        level = Level.ERROR
    texts = {key: row[key] for key in _TEXTS} | {"level": level}
    return BaselineEntry(**texts, releases=tuple(row["releases"]), explored=bool(row.get("explored")))


def _validate(config_file: ConfigFile, section: str, rows: Any, texts: Sequence[str]) -> None:
    """Uses no JSON schema: with thousands of entries that would be too slow for a pre-commit hook."""

    def require(is_valid: bool, wanted: str, *path: str | int) -> None:
        if not is_valid:
            message = f"{dotted((section, *path))} must be {wanted}; remove the file and run `chartlint baseline`"
            raise config_file.error((section, *path), message)

    require(isinstance(rows, list), "a list")
    for index, row in enumerate(rows):
        require(isinstance(row, dict), "a map", index)
        for key in texts:
            require(isinstance(row.get(key), str), "a text", index, key)
        if section == "unchecked":
            require(row["kind"] in tuple(UncheckedKind), f"one of {', '.join(UncheckedKind)}", index, "kind")
            continue
        require(row["level"] in tuple(Level), "error, warning or note", index, "level")
        releases = row.get("releases")
        are_texts = isinstance(releases, list) and all(isinstance(label, str) for label in releases)
        require(are_texts, "a list of texts", index, "releases")
