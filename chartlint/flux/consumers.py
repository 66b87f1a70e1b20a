"""The table of programs that need an API. Neither their manifests nor their RBAC name the version that they use."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from chartlint.flux.versions import read_facts
from chartlint.kube.structural import Schema, validate
from chartlint.model.data import as_text, dig, list_at, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Level
from chartlint.model.semver import Version, parse_version

# In `2.10.0-debian-12-r5` the suffix names a build, not a version before 2.10.0.
_BUILD_SUFFIX = re.compile(r"-(?!alpha|beta|rc).*")


def _map(*required: str, **properties: Schema) -> Schema:
    return {"type": "object", "required": list(required), "properties": properties}


_TEXT = {"type": "string", "minLength": 1}
_VERSION = {"type": "string", "pattern": r"^v?[0-9]{1,18}(\.[0-9]{1,18}){0,2}(-[a-z]+(\.[1-9][0-9]*)?)?$"}
_NEED = _map("apiVersion", "kind", apiVersion=_TEXT, kind=_TEXT, stored={"type": "boolean"})
_ROW = _map(
    "name",
    "image",
    "needs",
    name=_TEXT,
    image=_map("name", name=_TEXT, since=_VERSION, before=_VERSION, argument=_TEXT),
    chart=_map("name", name=_TEXT, since=_VERSION, before=_VERSION, switch=_TEXT),
    needs={"type": "array", "minItems": 1, "items": _NEED},
    level={"type": "string", "enum": ["error", "warning"]},
    outcome=_TEXT,
    help=_TEXT,
    source=_TEXT,
)


@dataclass(frozen=True)
class Need:
    api_version: str
    kind: str
    stored: bool  # it must be among the CRD's status.storedVersions

    @property
    def pair(self) -> tuple[str, str]:
        return self.api_version, self.kind

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]


@dataclass(frozen=True)
class _Releases:
    """Of an image or a chart."""

    name: str
    since: Version | None
    before: Version | None

    def hold(self, name: str, written: str) -> bool:
        if not self.name or not f"/{name}".endswith(f"/{self.name}"):
            return False
        if not (version := parse_version(_BUILD_SUFFIX.sub("", written))):
            return not self.since and not self.before
        return (not self.since or self.since <= version) and (not self.before or version < self.before)


@dataclass(frozen=True)
class Consumer:
    name: str
    needs: tuple[Need, ...]
    level: Level  # when an API is not served
    outcome: str
    help: str
    _image: _Releases
    _argument: str  # that turns the part with the need on
    _chart: _Releases
    _switch: str  # the value that does

    def runs_in(self, container: Any) -> bool:
        name, _, tag = text_at(container, "image").partition("@")[0].rpartition(":")
        if not name or "/" in tag:
            name, tag = text_at(container, "image").partition("@")[0], ""
        words = map(as_text, list_at(container, "command") + list_at(container, "args"))
        return self._image.hold(name, tag) and (not self._argument or any(self._argument in word for word in words))

    def comes_with(self, chart: str, version: str, values: Any) -> bool:
        """For a chart that is not at hand. A partial version is a range, and so says too little."""
        is_on = not self._switch or dig(values, *self._switch.split(".")) is True
        return version.count(".") >= 2 and self._chart.hold(chart, version) and is_on


@cache
def known_consumers() -> tuple[Consumer, ...]:
    return read_consumers(read_facts("api-consumers.json")["consumers"], "api-consumers.json")


def read_consumers(rows: Any, origin: str) -> tuple[Consumer, ...]:
    """From rows in the form of rules/facts/api-consumers.json. `origin` names their file in an error."""
    for violation in validate(_map("consumers", consumers={"type": "array", "items": _ROW}), {"consumers": rows}):
        raise ChartlintError("; ".join(filter(None, [f"{origin}: {violation.message}", violation.hint])))
    return tuple(
        Consumer(
            row["name"],
            tuple(Need(need["apiVersion"], need["kind"], need.get("stored", False)) for need in row["needs"]),
            Level(row.get("level", "error")),
            text_at(row, "outcome"),
            text_at(row, "help"),
            _releases(row["image"]),
            text_at(row, "image", "argument"),
            _releases(row.get("chart")),
            text_at(row, "chart", "switch"),
        )
        for row in rows
    )


def _releases(row: Any) -> _Releases:
    return _Releases(text_at(row, "name"), parse_version(text_at(row, "since")), parse_version(text_at(row, "before")))
