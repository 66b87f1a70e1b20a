"""A chart in memory: its files, its subcharts, and where the user finds each file."""

import copy
import json
import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from chartlint.documents.reader import read_one
from chartlint.documents.source import Source, extent
from chartlint.documents.text import LimitError, YamlError, decode
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.files import CHART_LIMIT, ArchiveBudget, Files, Hides, read_archive, read_directory
from chartlint.model.data import KeyPath, as_text, dig, list_at
from chartlint.model.dependency import DependencyProblem
from chartlint.model.location import Location
from chartlint.model.semver import parse_range, parse_version
from chartlint.model.unchecked import UncheckedKind
from chartlint.system import reads
from chartlint.template.syntax import parse

_DEEPEST_SUBCHART = 20
_MOST_SUBCHARTS = 2000
_METADATA_FILES = ("Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock")

Keys = tuple[str, ...]


@dataclass(frozen=True)
class ChartPath:
    file: str  # a directory or an archive, relative to the repository's root
    member: str | None = None  # the directory within the archive

    def __truediv__(self, name: str) -> "ChartPath":
        if self.member is None:
            return ChartPath(posixpath.normpath(posixpath.join(self.file, name)))
        return ChartPath(self.file, posixpath.join(self.member, name))

    @property
    def location(self) -> Location:
        return Location(self.file, self.member or "")


@dataclass(frozen=True)
class Dependency:
    index: int
    name: str
    version: str
    repository: str
    alias: str
    condition: str = ""
    tags: tuple[str, ...] = ()
    file: str = "Chart.yaml"  # the file that lists the dependency

    @property
    def key(self) -> str:
        return self.alias or self.name

    @property
    def is_local(self) -> bool:
        return not self.repository or self.repository.startswith("file://")

    @property
    def repository_alias(self) -> str:
        """The name given to `helm repo add`, for `@name` and `alias:name`."""
        is_alias = self.repository.startswith(("@", "alias:"))
        return self.repository.removeprefix("@").removeprefix("alias:") if is_alias else ""

    def path_from(self, directory: Path) -> Path | None:
        """The path that its `file://` URL points to."""
        if not self.repository.startswith("file://") or "\0" in self.repository:
            return None
        return Path(os.path.realpath(directory / self.repository.removeprefix("file://")))

    def admits(self, name: str, version: str) -> bool:
        if name != self.name:
            return False
        wanted, found = parse_range(self.version or "*"), parse_version(version)
        return version == self.version or bool(wanted and found and wanted.admits(found))


@dataclass(frozen=True, eq=False)
class Chart:
    location: ChartPath
    files: Files  # its own, without those of subcharts
    metadata: dict[str, Any]
    subcharts: tuple["Chart", ...] = ()
    stand_in: bool = False  # a placeholder for a dependency that Helm would download
    is_ignored: bool = False  # a git-ignored archive, which `helm dependency build` left in charts/
    dependency_problems: tuple[DependencyProblem, ...] = ()  # found while its dependencies were resolved

    @property
    def name(self) -> str:
        return as_text(self.metadata.get("name"))

    @property
    def version(self) -> str:
        return as_text(self.metadata.get("version"))

    @property
    def is_library(self) -> bool:
        return self.metadata.get("type") == "library"

    @property
    def is_fetched(self) -> bool:
        """Whether this subchart is a published package, not a directory that the user can edit."""
        return self.stand_in or self.location.member is not None

    @property
    def dependencies_file(self) -> str:
        return "requirements.yaml" if b"dependencies" in self.files.get("requirements.yaml", b"") else "Chart.yaml"

    @property
    def dependencies(self) -> list[Dependency]:
        return _dependencies_in(self.metadata, self.dependencies_file)

    @property
    def lock_file(self) -> str:
        return "Chart.lock" if "Chart.lock" in self.files else "requirements.lock"

    @cached_property
    def locked(self) -> list[Dependency] | None:
        """The entries of the lock file, or None if there is no such file."""
        lock = self.read(self.lock_file)
        return _dependencies_in(lock, self.lock_file) if lock else None

    def location_of(self, dependency: Dependency, key: str) -> Location:
        return self.source(dependency.file).field(("dependencies", dependency.index, key))

    def source(self, name: str) -> Source:
        location = self.location / name
        return Source.of(location.file, self.files.get(name, b""), location.member or "")

    def read(self, name: str) -> dict[str, Any]:
        """One of the YAML files that Helm reads into a map while it loads the chart."""
        try:
            value = read_one(decode(self.files.get(name, b""))).value
        except LimitError as error:
            raise CannotRenderError(f"{self.source(name).syntax_error(error)}: {error.cause}") from None
        except YamlError as error:
            raise InvalidChartError(f"{name}: {error.cause}", self.source(name).syntax_error(error)) from None
        if value is not None and not isinstance(value, dict):
            raise InvalidChartError(f"{name} is not a map", self.source(name).field((), secret=True))
        return value or {}

    def with_field(self, file: str, path: KeyPath, value: str) -> "Chart":
        """A copy with one value of Chart.yaml or requirements.yaml changed. Line numbers stay the same."""
        source = self.source(file)
        start, end = extent(source.documents[0], path)
        if source.text.startswith("&", start):  # aliases must keep the old value, so rewrite the whole file
            document = copy.deepcopy(source.documents[0].value)
            dig(document, *path[:-1])[path[-1]] = value
            text = json.dumps(document, ensure_ascii=False)
        else:
            text = source.text[:start] + json.dumps(value) + source.text[end:]
        return _with_metadata_read(replace(self, files=self.files | {file: text.encode()}))

    def with_metadata(self, **changes: Any) -> "Chart":
        metadata = {key: value for key, value in (self.metadata | changes).items() if value is not None}
        files = {name: data for name, data in self.files.items() if name != "requirements.yaml"}
        files["Chart.yaml"] = json.dumps(metadata, ensure_ascii=False).encode(errors="replace")
        return replace(self, metadata=metadata, files=files)

    @cached_property
    def keyed_subcharts(self) -> dict[str, tuple[Dependency | None, "Chart"]]:
        """The subcharts by what templates and values call them: an alias, or the name."""
        keyed: dict[str, tuple[Dependency | None, Chart]] = {}
        for dependency in self.dependencies:
            named = [chart for chart in self.subcharts if chart.name == dependency.name]
            if fitting := [chart for chart in named if dependency.admits(chart.name, chart.version)]:
                keyed[dependency.key] = (dependency, fitting[0])
            elif named:
                # Helm ignores the alias if the version does not match.
                keyed.setdefault(dependency.name, (dependency, named[0]))
        declared = {chart for _, chart in keyed.values()}
        return {chart.name: (None, chart) for chart in self.subcharts if chart not in declared} | keyed

    def bounded(self) -> "Chart":
        """Return the chart, or raise if it is too large. Aliases and shared dependencies can grow it exponentially."""
        if self._total_charts > _MOST_SUBCHARTS:
            raise CannotRenderError(f"it has more than {_MOST_SUBCHARTS:,} subcharts, counting each use of one")
        if self._total_bytes > CHART_LIMIT:
            raise CannotRenderError(f"with its dependencies it is larger than {CHART_LIMIT >> 20} MiB")
        return self

    @cached_property
    def _total_charts(self) -> int:
        used = [chart for _, chart in self.keyed_subcharts.values()]
        return sum(1 + chart._total_charts for chart in (*used, *set(self.subcharts).difference(used)))

    @cached_property
    def _total_bytes(self) -> int:
        return sum(map(len, self.files.values())) + sum(chart._total_bytes for chart in self.subcharts)

    def tree(self, keys: Keys = ()) -> Iterator[tuple[Keys, "Chart"]]:
        """This chart and all below it, each with the keys that lead to it."""
        yield keys, self
        for key, (_, subchart) in self.keyed_subcharts.items():
            yield from subchart.tree((*keys, key))

    def owner_of(self, file: str) -> tuple[Keys, "Chart", str]:
        """The keys and chart that own a path such as `charts/ALIAS/templates/x.yaml`, and the file's name there."""
        directory, _, rest = file.partition("/")
        key, _, inner = rest.partition("/")
        if key not in self.keyed_subcharts:
            # In the path of an aliased chart's own subchart, Helm 3 writes the name instead of the alias.
            key = next((alias for alias, (_, chart) in self.keyed_subcharts.items() if chart.name == key), "")
        if directory != "charts" or key not in self.keyed_subcharts:
            return (), self, file
        keys, owner, name = self.keyed_subcharts[key][1].owner_of(inner)
        return (key, *keys), owner, name

    def with_files(self, edits: Mapping[str, bytes]) -> "Chart":
        """A copy with other contents for some files, named as Helm names them."""
        changes: dict[Chart, Files] = {}
        for file, data in edits.items():
            _, owner, name = self.owner_of(file)
            changes.setdefault(owner, {})[name] = data
        return self.rewritten(lambda chart: replace(chart, files=chart.files | changes.get(chart, {})))

    def rewritten(self, edit: Callable[["Chart"], "Chart"]) -> "Chart":
        """A copy with `edit` applied to this chart and all below it."""
        return replace(edit(self), subcharts=tuple(subchart.rewritten(edit) for subchart in self.subcharts))


def helm_path(keys: Keys, name: str) -> str:
    return "".join(f"charts/{key}/" for key in keys) + name


def load(path: Path, shown_as: str, boundary: Path, hides: Hides = lambda _file: False) -> Chart:
    """Load a chart directory or archive, with its vendored subcharts."""

    def is_ignored_archive(location: ChartPath) -> bool:
        return location.member == "" and hides(path / posixpath.relpath(location.file, shown_as))

    budget = ArchiveBudget()
    if path.is_dir():
        chart = _assemble(read_directory(path, shown_as, boundary, budget, hides=hides), ChartPath(shown_as), budget)
        return chart.rewritten(lambda member: replace(member, is_ignored=is_ignored_archive(member.location)))
    try:
        if (size := reads.size_of(path)) > budget.left:
            budget.spend(path.name, size)
        data = path.read_bytes()
    except OSError as error:
        raise CannotRenderError(f"it cannot be read: {error.strerror}", kind=UncheckedKind.FILE) from None
    return _unpack(data, ChartPath(shown_as), budget)


def load_archive(data: bytes, shown_as: str) -> Chart:
    return _unpack(data, ChartPath(shown_as), ArchiveBudget())


def outline(path: Path, boundary: Path) -> Chart:
    """Only the metadata, which is much quicker to load."""
    if not path.is_dir():
        return replace(load(path, path.name, boundary), files={}, subcharts=())
    budget = ArchiveBudget()
    files = read_directory(path, path.name, boundary, budget, only=_METADATA_FILES)
    return _assemble(files, ChartPath(path.name), budget)


def check_depth(depth: int) -> None:
    if depth > _DEEPEST_SUBCHART:
        raise CannotRenderError(f"its subcharts are nested more than {_DEEPEST_SUBCHART} deep")


def _unpack(data: bytes, location: ChartPath, budget: ArchiveBudget, depth: int = 0) -> Chart:
    files = read_archive(data, location.location, budget)
    return _assemble(files, ChartPath(location.file, location.member or ""), budget, depth)


def _assemble(files: Files, location: ChartPath, budget: ArchiveBudget, depth: int = 0) -> Chart:
    check_depth(depth)
    own: Files = {}
    vendored: dict[str, Files] = {}
    for name, data in files.items():
        if name.startswith("charts/") and not name.endswith(".prov"):
            entry, _, inner = name.removeprefix("charts/").partition("/")
            vendored.setdefault(entry, {})[inner] = data
        else:
            own[name] = data
    if "Chart.yaml" not in own:
        where = location / min(files, default="") if any(files) else location
        raise InvalidChartError(f"Chart.yaml file is missing from {location.member or location.file}", where.location)

    subcharts = [
        _unpack(content[""], location / f"charts/{entry}", budget, depth + 1)
        if entry.endswith(".tgz") and "" in content
        else _assemble(content, location / f"charts/{entry}", budget, depth + 1)
        for entry, content in sorted(vendored.items())
        if not entry.startswith(("_", "."))
    ]
    return _with_metadata_read(Chart(location, own, {}, tuple(subcharts))).bounded()


def _with_metadata_read(chart: Chart) -> Chart:
    return replace(chart, metadata=chart.read("Chart.yaml") | chart.read("requirements.yaml"))


def _dependencies_in(document: dict[str, Any], file: str) -> list[Dependency]:
    return [
        Dependency(
            index,
            **{key: as_text(entry.get(key)) for key in ("name", "version", "repository", "alias", "condition")},
            tags=tuple(map(as_text, list_at(entry, "tags"))),
            file=file,
        )
        for index, entry in enumerate(list_at(document, "dependencies"))
        if isinstance(entry, dict)
    ]


def helper_texts(chart: Chart) -> dict[str, str]:
    """The body of each `define`, by its name. Bodies that share a name are joined."""
    texts: dict[str, str] = {}
    for _, owner in chart.tree():
        for name, data in owner.files.items():
            if name.startswith("templates/") and b"define" in data:
                text = data.decode(errors="replace")
                for helper in parse(text).definitions:
                    texts[helper.name] = texts.get(helper.name, "") + text[helper.end : helper.body_end]
    return texts
