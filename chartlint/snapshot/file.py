"""The snapshot's file: JSON with one entry on each line. docs/guides/snapshot.md describes the format.

Every later release has to read format version 1. A new key does not need a new version, because readers skip it.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from chartlint.documents.limits import is_too_deep
from chartlint.documents.text import Lines, YamlError, decode
from chartlint.kube.crds import CustomApi
from chartlint.model.data import KeyPath, dig, dotted, list_at
from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location
from chartlint.model.resource import Origin, Resource
from chartlint.model.semver import parse_version
from chartlint.snapshot.content import object_of
from chartlint.snapshot.snapshot import Listed, Snapshot, StoredRelease, Unread
from chartlint.system.paths import read_bounded

FORMAT, FORMAT_VERSION = "chartlint-snapshot", 1
_REMEDY = "run `chartlint snapshot` again"
_LONGEST_SNIPPET = 160
_BETWEEN_VALUES = re.compile(r"[\s,:]*")


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_date(value: Any) -> bool:
    try:
        return date.fromisoformat(value).isoformat() == value  # type: ignore[no-any-return]
    except (TypeError, ValueError):
        return False


def _is_version(major: int, value: Any) -> bool:
    return _is_text(value) and "." in value and (version := parse_version(value)) is not None and version.major == major


# The type of a field: what errors call it, and its test.
_Type = tuple[str, Callable[[Any], bool]]
_TEXT: _Type = ("a text", _is_text)
_NAME: _Type = ("a text that is not empty", lambda value: _is_text(value) and bool(value))
_TEXTS: _Type = ("a list of texts", lambda value: isinstance(value, list) and all(map(_is_text, value)))
_TEXT_MAP: _Type = ("a map of texts", lambda value: isinstance(value, dict) and all(map(_is_text, value.values())))


def _optional(wanted: _Type) -> _Type:
    return wanted[0], lambda value: value is None or wanted[1](value)


_HEADER: dict[str, _Type] = {
    "taken": ("a date such as 2026-03-31", _is_date),
    "kubernetes": ("a version such as v1.34.1", lambda value: _is_version(1, value)),
    "flux": ("a version such as 2.7.0, or empty", lambda value: value == "" or _is_version(2, value)),
    "unknownApis": _TEXTS,
}
# The lists, and the fields of their entries.
_SECTIONS: dict[str, dict[str, _Type]] = {
    "unread": {"reason": _TEXT, "what": _TEXT},
    "apis": {
        "apiVersion": _NAME,
        "kind": _NAME,
        "plural": _NAME,
        "namespaced": ("true or false", lambda value: isinstance(value, bool)),
    },
    "listed": {"group": _TEXT, "kind": _NAME, "namespaces": _TEXTS},
    "releases": {
        "namespace": _NAME,
        "name": _NAME,
        "revision": ("a whole number", lambda value: type(value) is int),
        "status": _TEXT,
        "chart": _TEXT,
        "version": _TEXT,
    },
    "objects": {
        "apiVersion": _NAME,
        "kind": _NAME,
        "metadata.name": _NAME,
        "metadata.namespace": _optional(_NAME),
        "metadata.labels": _optional(_TEXT_MAP),
        "metadata.annotations": _optional(_TEXT_MAP),
        "keys": _optional(_TEXTS),
    },
}


def lines_of(snapshot: Snapshot) -> Iterator[str]:
    """The file's text. The snapshot's objects are entries, as `content.entry_of` gives them."""
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "taken": snapshot.taken.isoformat(),
        "kubernetes": snapshot.kubernetes,
        "flux": snapshot.flux,
        "unknownApis": sorted(snapshot.unknown_apis),
    }
    objects = sorted(snapshot.objects, key=lambda found: (found.group, found.kind, found.namespace, found.name))
    sections = {
        "unread": list(map(asdict, sorted(snapshot.unread))),
        "apis": [dict(zip(_SECTIONS["apis"], asdict(api).values(), strict=True)) for api in sorted(snapshot.apis)],
        "listed": list(map(asdict, sorted(snapshot.listed))),
        "releases": list(map(asdict, sorted(snapshot.releases))),
        "objects": [resource.body for resource in objects],
    }
    yield "{\n"
    yield from (f'  "{key}": {json.dumps(value)},\n' for key, value in header.items())
    for key, entries in sections.items():
        yield f'  "{key}": [\n'
        for number, entry in enumerate(entries, 1):
            yield f"    {json.dumps(entry, separators=(',', ':'))}{',' if number < len(entries) else ''}\n"
        yield "  ]\n" if key == "objects" else "  ],\n"
    yield "}\n"


def is_snapshot(path: Path) -> bool:
    """Reads only the start of the file."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return re.search(rb'"format":\s*"%s"' % FORMAT.encode(), file.read(100)) is not None
    except OSError:
        return False


@dataclass(frozen=True)
class SnapshotFile:
    name: str  # what errors and findings call the file
    text: str

    @cached_property
    def snapshot(self) -> Snapshot:
        data = self._parsed()
        self._check_format(data)
        self._check_fields(data, (), _HEADER)
        for section, fields in _SECTIONS.items():
            self._check_fields(data, (), {section: ("a list", lambda value: isinstance(value, list))})
            for index, entry in enumerate(data[section]):
                self._check_fields(entry, (section, index), fields)

        def rows(section: str) -> Iterator[list[Any]]:
            return ([entry[key] for key in _SECTIONS[section]] for entry in data[section])

        return Snapshot(
            taken=date.fromisoformat(data["taken"]),
            kubernetes=data["kubernetes"],
            flux=data["flux"],
            apis=[CustomApi(*row) for row in rows("apis")],
            unknown_apis=data["unknownApis"],
            listed=[Listed(group, kind, tuple(namespaces)) for group, kind, namespaces in rows("listed")],
            unread=[Unread(*row) for row in rows("unread")],
            releases=[StoredRelease(*row) for row in rows("releases")],
            objects=[
                Resource(object_of(entry), Origin(self.name, prefix=("objects", index)), is_validated=True)
                for index, entry in enumerate(list_at(data, "objects"))
            ],
        )

    def location(self, path: KeyPath) -> Location:
        """Where a key of the file, or an entry of one of its lists, starts."""
        offset = self._offsets.get(path[:2], self._offsets.get(path[:1], 0))
        line, column = self._lines.locate(offset)
        start = offset - column + 1
        snippet = self.text[start : start + _LONGEST_SNIPPET].partition("\n")[0].rstrip()
        return Location(self.name, line=line, column=column, end_column=max(len(snippet), column) + 1, snippet=snippet)

    def error(self, path: KeyPath, message: str) -> ChartlintError:
        return ChartlintError(f"{self.location(path)}: {message}")

    def _parsed(self) -> Any:
        try:
            data = json.loads(self.text)
        except json.JSONDecodeError as error:
            raise ChartlintError(f"{self.name}:{error.lineno}: {self._cause_of(error)}; {_REMEDY}") from None
        except (RecursionError, ValueError):
            raise ChartlintError(f"{self.name}:1: it is nested too deeply, or has too long a number") from None
        if is_too_deep(data):
            raise ChartlintError(f"{self.name}:1: it is nested too deeply")
        return data

    def _cause_of(self, error: json.JSONDecodeError) -> str:
        if not self.text.strip():
            return "it is empty"
        if self.text.startswith(("<<<<<<<", "=======", ">>>>>>>"), error.pos):
            return "it has a merge conflict"
        if self.text.startswith("version https://git-lfs"):
            return "it is a Git LFS pointer, not the snapshot itself"
        if error.pos >= len(self.text.rstrip()) or (
            error.msg.startswith("Unterminated") and "\n" not in self.text[error.pos :]
        ):
            return "it ends too early"
        return f"it is not valid JSON at column {error.colno}"

    def _check_format(self, data: Any) -> None:
        if dig(data, "format") != FORMAT:
            raise ChartlintError(f"{self.name}:1: it is not a snapshot; `chartlint snapshot` writes one")
        version = data.get("version")
        if type(version) is int and version > FORMAT_VERSION:
            reason = f"its format version is {version}, and this chartlint reads up to {FORMAT_VERSION}"
            raise self.error(("version",), f"{reason}; upgrade chartlint")
        if type(version) is not int or version != FORMAT_VERSION:
            raise self.error(("version",), f"version must be the number {FORMAT_VERSION}; {_REMEDY}")

    def _check_fields(self, entry: Any, at: KeyPath, fields: dict[str, _Type]) -> None:
        """Uses no JSON schema, which would take seconds for a large cluster."""
        for key, (noun, is_valid) in fields.items():
            if not is_valid(dig(entry, *key.split("."))):
                path = (*at, *key.split("."))
                raise self.error(path, f"{dotted(path)} must be {noun}; {_REMEDY}")

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.text)

    @cached_property
    def _offsets(self) -> dict[KeyPath, int]:
        """The text is a valid JSON map. A formatter may have changed its layout."""
        text, decoder = self.text, json.JSONDecoder()
        offsets: dict[KeyPath, int] = {}

        def next_value(offset: int) -> int:
            gap = _BETWEEN_VALUES.match(text, offset)
            return gap.end() if gap else offset

        offset = next_value(text.index("{") + 1)
        while text[offset] != "}":
            key, end = decoder.raw_decode(text, offset)
            offsets[key,], offset = offset, next_value(end)
            if text[offset] != "[":
                offset = next_value(decoder.raw_decode(text, offset)[1])
                continue
            index, offset = 0, next_value(offset + 1)
            while text[offset] != "]":
                offsets[key, index] = offset
                index, offset = index + 1, next_value(decoder.raw_decode(text, offset)[1])
            offset = next_value(offset + 1)
        return offsets


@cache
def read(path: Path, name: str) -> SnapshotFile:
    """A run reads each file once."""
    if path.exists() and not path.is_file():
        raise ChartlintError(f"{name}: it is not a regular file")
    try:
        return SnapshotFile(name, decode(read_bounded(path)))
    except OSError as error:
        raise ChartlintError(f"{name}: {error.strerror}") from None
    except YamlError as error:
        raise ChartlintError(f"{name}:{error.line}: {error.cause}") from None
