"""The table of programs that need an API. Neither their manifests nor their RBAC name the version that they use."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from chartlint.kube.objects import split_image
from chartlint.kube.structural import Schema, validate
from chartlint.model.catalog import read_facts
from chartlint.model.data import as_text, dig, list_at, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Level
from chartlint.model.semver import Version, is_pinned, parse_range, parse_version

# In `2.10.0-debian-12-r5` the suffix names a build, not a version before 2.10.0.
_BUILD_SUFFIX = re.compile(r"-(?!alpha|beta|rc).*")
_NUMBERS = re.compile(r"[0-9]+(?:\.[0-9]+){0,2}")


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
    chart=_map("name", name=_TEXT, since=_VERSION, before=_VERSION, switch=_TEXT, plugins=_TEXT),
    needs={"type": "array", "minItems": 1, "items": _NEED},
    level={"type": "string", "enum": ["error", "warning"]},
    outcome=_TEXT,
    help=_TEXT,
    source=_TEXT,
)


@dataclass(frozen=True)
class RequiredApi:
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
class _VersionRange:
    """A range of versions of an image or a chart."""

    name: str
    since: Version | None
    before: Version | None

    def contains(self, name: str, written: str) -> bool:
        if not self._has_name(name):
            return False
        if not (version := parse_version(_BUILD_SUFFIX.sub("", written))):
            return not self.since and not self.before
        return (not self.since or self.since <= version) and (not self.before or version < self.before)

    def contains_newest(self, name: str, written: str) -> bool:
        """Whether the newest version that the range `written` admits is one of these. Flux takes the newest."""
        if not (self._has_name(name) and (wanted := parse_range(written))):
            return False
        bounds = filter(None, (Version(0), self.since, self.before, *map(parse_version, _NUMBERS.findall(written))))
        # The admitted versions start at a bound or just above one, so only those versions are tried.
        admitted = [version for bound in bounds for version in _at_and_above(bound) if wanted.admits(version)]
        return bool(admitted) and self.contains(name, str(max(admitted)))

    def _has_name(self, name: str) -> bool:
        return bool(self.name) and f"/{name}".endswith(f"/{self.name}")


@dataclass(frozen=True)
class Consumer:
    name: str
    needs: tuple[RequiredApi, ...]
    level: Level  # when an API is not served
    outcome: str
    help: str
    _image: _VersionRange
    _argument: str  # the argument that enables the feature which needs the API
    _chart: _VersionRange
    _switch: str  # the chart value that enables that feature
    _plugins: str  # a list among the values that overrides the switch, and names the argument's last part

    def runs_in(self, container: Any) -> bool:
        location, name, tag = split_image(text_at(container, "image"))
        if not self._image.contains(f"{location}/{name}", tag):
            return False
        words = map(as_text, list_at(container, "command") + list_at(container, "args"))
        return not self._argument or any(self._argument in word for word in words)

    def comes_with(self, chart: str, version: str, values: Any) -> bool:
        """Whether a chart that is not available would install this program."""
        contains = self._chart.contains if is_pinned(version) else self._chart.contains_newest
        return contains(chart, version) and self._is_enabled(values)

    def _is_enabled(self, values: Any) -> bool:
        if plugins := self._plugins and list_at(values, *self._plugins.split(".")):
            return self._argument.rpartition("/")[2] in plugins
        return not self._switch or dig(values, *self._switch.split(".")) is True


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
            tuple(RequiredApi(need["apiVersion"], need["kind"], need.get("stored", False)) for need in row["needs"]),
            Level(row.get("level", "error")),
            text_at(row, "outcome"),
            text_at(row, "help"),
            _version_range(row["image"]),
            text_at(row, "image", "argument"),
            _version_range(row.get("chart")),
            text_at(row, "chart", "switch"),
            text_at(row, "chart", "plugins"),
        )
        for row in rows
    )


def _version_range(row: Any) -> _VersionRange:
    return _VersionRange(
        text_at(row, "name"), parse_version(text_at(row, "since")), parse_version(text_at(row, "before"))
    )


def _at_and_above(bound: Version) -> tuple[Version, ...]:
    major, minor, patch = bound.numbers
    following = Version(major, minor, patch + 1), Version(major, minor + 1), Version(major + 1)
    return bound, Version(*bound.numbers), *following
