"""The values sets of the config. Each is one way in which a chart is installed."""

import re
from dataclasses import dataclass
from typing import Any

from chartlint.config.patterns import Patterns
from chartlint.documents.source import Source
from chartlint.model.data import KeyPath, map_at

CHART_NAME = "{chart}"  # in a file's path, stands for the name of the chart's directory
_FIRST_STAR = re.compile(r"(?P<directory>(?:[^*]*/)?)(?P<pattern>[^/]*\*.*)", re.S)


@dataclass(frozen=True)
class InlineValues:
    """Values that are written in the config."""

    source: Source  # the config, by its absolute path
    at: KeyPath

    @property
    def data(self) -> dict[str, Any]:
        return map_at(self.source.documents[0].value, *self.at)


@dataclass(frozen=True)
class ValuesSet:
    files: tuple[str, ...] = ()  # from the chart's directory. At most one is a glob
    inline: InlineValues | None = None  # overrides the files
    release_name: str = ""
    namespace: str = ""


@dataclass(frozen=True)
class Glob:
    """A path with a `*`, cut before the first name that has one."""

    directory: str
    pattern: Patterns

    @classmethod
    def of(cls, path: str) -> "Glob | None":
        found = _FIRST_STAR.fullmatch(path)
        return cls(found["directory"], Patterns((f"/{found['pattern']}",))) if found else None

    @property
    def is_valid(self) -> bool:
        [line] = self.pattern.lines
        return ".." not in line.split("/") and "\\" not in line and self.pattern.is_valid()
