"""The baseline: findings that a team has accepted for now. No entry holds a line."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from chartlint import __version__
from chartlint.config.sheet import FORMAT_VERSION, Sheet
from chartlint.model.data import KeyPath, dotted
from chartlint.model.finding import Finding, Level

# What moves while the fault stays: a line, a place in a list, the version of a chart or an image.
_MOVING = re.compile(r"(?<=[a-z]:)\d+\b|(?<=\bline )\d+|(?<=\[)\d+(?=\])|\d+\.\d+\.\d+[\w.+-]*")
_TEXTS = ("file", "rule", "about", "level", "message", "digest")


@dataclass(frozen=True, order=True)
class Entry:
    file: str
    rule: str
    about: str  # the object and the field
    level: Level
    message: str  # for people; it is never compared
    digest: str  # of what the message says
    releases: tuple[str, ...]  # the HelmReleases in which it holds

    @classmethod
    def of(cls, finding: Finding) -> "Entry":
        gist = _MOVING.sub("", finding.gist or finding.message)
        digest = hashlib.sha256(gist.encode(errors="replace")).hexdigest()[:16]
        releases = tuple(sorted(label for label in finding.releases if label.startswith("HelmRelease ")))
        about = _MOVING.sub("", finding.about)
        return cls(finding.place.file, finding.rule, about, finding.level, finding.message, digest, releases)


@dataclass(frozen=True)
class Baseline:
    entries: tuple[Entry, ...] = ()
    writer: str = __version__  # another release of chartlint may have put the same finding in other words

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        sheet = Sheet.read(path)
        data = sheet.document.value
        for at, demand in _faults_in(data):
            raise sheet.fault(at, f"{dotted(at)} must be {demand}; remove the file and run `chartlint baseline`")
        return cls(tuple(map(_entry, data["findings"])), str(data.get("chartlint", "")))

    def write(self, path: Path) -> None:
        rows = [asdict(entry) for entry in sorted(self.entries)]
        text = json.dumps({"version": FORMAT_VERSION, "chartlint": self.writer, "findings": rows}, indent=2)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        try:
            with partial.open("x", encoding="utf-8") as file:
                file.write(f"{text}\n")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _entry(row: dict[str, Any]) -> Entry:
    return Entry(**{key: row[key] for key in _TEXTS} | {"level": Level(row["level"])}, releases=tuple(row["releases"]))


def _faults_in(data: dict[str, Any]) -> Iterator[tuple[KeyPath, str]]:
    """By hand: a schema takes longer over thousands of entries than a hook may."""
    if not isinstance(data.get("findings"), list):
        yield ("findings",), "a list"
        return
    for index, row in enumerate(data["findings"]):
        if not isinstance(row, dict):
            yield ("findings", index), "a map"
            return
        yield from ((("findings", index, key), "a text") for key in _TEXTS if not _are_texts([row.get(key)]))
        if row.get("level") not in tuple(Level):
            yield ("findings", index, "level"), "error, warning or note"
        if not isinstance(row.get("releases"), list) or not _are_texts(row["releases"]):
            yield ("findings", index, "releases"), "a list of texts"


def _are_texts(values: Iterable[Any]) -> bool:
    return all(isinstance(each, str) for each in values)
