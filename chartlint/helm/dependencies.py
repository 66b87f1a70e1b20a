"""Supplying remote charts and the dependencies that are not vendored: from the files at hand, else by download."""

import contextlib
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from chartlint.helm.chart import Chart, Dependency, check_depth, load, load_archive, outline
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.remote.downloader import Downloader, NoSuchVersionError, Package, Wanted
from chartlint.helm.remote.helm_home import added_as
from chartlint.helm.remote.store import NotAtHandError
from chartlint.helm.remote.wanted import is_pinned
from chartlint.model.data import as_text, dig, list_at
from chartlint.model.semver import parse_version
from chartlint.system.paths import inside

_MOST_KEPT = 8


@dataclass(frozen=True)
class Shelf:
    """Charts that may stand in for remote ones: those of a mirror, or of the repository itself."""

    boundary: Path
    charts: tuple[Path, ...]
    is_mirror: bool = False

    @cached_property
    def outlines(self) -> dict[Path, Chart]:
        """Each chart with its metadata alone. One that does not load is reported where it is checked itself."""
        found = {}
        for path in self.charts:
            with contextlib.suppress(CannotRenderError, InvalidChartError):
                found[path] = outline(path, self.boundary)
        return found

    def best(self, dependency: Dependency, locked: str, near: Path) -> Path | None:
        """The locked version, else the highest that fits; of equal ones, the nearest."""
        fitting = [
            ((chart.version == locked, version, len(os.path.commonpath([path, near]))), path)
            for path, chart in self.outlines.items()
            if dependency.admits(chart.name, chart.version) and path != near
            if (version := parse_version(chart.version))
        ]
        return max(fitting, key=lambda each: each[0])[1] if fitting else None


@dataclass(frozen=True)
class Supplier:
    """Loads a chart as it is after `helm dependency build`, without writing anything."""

    base: Path  # the folder that files are named from
    shelves: tuple[Shelf, ...]
    downloader: Downloader = field(default_factory=lambda: Downloader(offline=True, use_cache=False))
    _loaded: dict[Path, Chart] = field(default_factory=dict)
    _latest: dict[tuple[Path, Path], Chart] = field(default_factory=dict)
    _unpacked: dict[Package, Chart] = field(default_factory=dict)

    def load(self, path: Path, boundary: Path) -> Chart:
        """The sets of values for one chart come one after another, so the latest are kept."""
        if (path, boundary) not in self._latest:
            if len(self._latest) > _MOST_KEPT:
                self._latest.clear()
            self._latest[path, boundary] = load(path, os.path.relpath(path, self.base), boundary)
        return self._latest[path, boundary]

    def complete(self, chart: Chart, boundary: Path) -> Chart:
        return self._supply(chart, boundary, ())

    def fetch(self, wanted: Wanted) -> Chart:
        """A remote chart with its dependencies, from a mirror if one has a version that fits."""
        mirrored = self._mirrored(wanted.name)
        asked = _for_mirror(wanted)
        if asked and (version := asked.choose(mirrored)):
            return self._stand_in(*mirrored[version], (), "its chart in the mirror")
        try:
            return self._download(wanted)
        except NoSuchVersionError:
            raise
        except CannotRenderError:
            if asked and mirrored:
                raise NoSuchVersionError(asked, mirrored, from_mirror=True) from None
            raise

    def parent_of(self, path: Path) -> str:
        """A chart that takes the one at `path` in by `file://`, if there is one."""
        for folder, chart in (entry for shelf in self.shelves for entry in shelf.outlines.items()):
            if any(_local_path(folder, dependency) == path for dependency in chart.dependencies):
                return os.path.relpath(folder, self.base)
        return ""

    def _supply(self, chart: Chart, boundary: Path, parents: tuple[Path, ...], *, vendored: bool = False) -> Chart:
        folder = Path(os.path.realpath(self.base / chart.location.file))
        if folder in parents and not vendored:
            raise CannotRenderError(f"its dependencies form a cycle through {chart.name}")
        if vendored and chart.location.member is not None:
            return chart  # a package is final: Helm renders what it holds
        check_depth(len(parents))
        lineage = (*parents, folder)
        subcharts = [self._supply(subchart, boundary, lineage, vendored=True) for subchart in chart.subcharts]
        missing = []
        failure: CannotRenderError | None = None
        for dependency in chart.dependencies:
            is_vendored = any(each.name == dependency.name for each in chart.subcharts)  # Helm asks no more than that
            if is_vendored or any(dependency.admits(each.name, each.version) for each in subcharts):
                continue
            if found := self._find(dependency, chart, boundary, lineage):
                subcharts.append(found)
                continue
            try:
                # Helm downloads nothing for a vendored subchart.
                found = None if vendored else self._download_dependency(dependency, chart)
            except CannotRenderError as error:
                failure = failure or error
            if found:
                subcharts.append(found)
            else:
                missing.append(dependency)
        if missing and not vendored:
            raise _lacking(chart, missing, failure, top=not parents)
        return replace(chart, subcharts=tuple(subcharts)).bounded()

    def _find(self, dependency: Dependency, chart: Chart, boundary: Path, lineage: tuple[Path, ...]) -> Chart | None:
        folder = lineage[-1]
        path = _local_path(folder, dependency)
        # Path.is_file raises for a name that is too long.
        if path and inside(path, boundary) and os.path.isfile(path / "Chart.yaml"):  # noqa: PTH113
            local = self._dependency(path, boundary, lineage)
            if local.name == dependency.name:
                return local
        for shelf in self.shelves:
            if best := shelf.best(dependency, _locked_version(chart, dependency), folder):
                return self._stand_in(best, shelf.boundary, lineage, "its dependency")
        return None

    def _mirrored(self, name: str) -> dict[str, tuple[Path, Path]]:
        """Each version's path and boundary. The first mirror to have a version gives it."""
        versions: dict[str, tuple[Path, Path]] = {}
        for shelf in (shelf for shelf in self.shelves if shelf.is_mirror):
            for path, chart in shelf.outlines.items():
                if chart.name == name:
                    versions.setdefault(chart.version, (path, shelf.boundary))
        return versions

    def _stand_in(self, path: Path, boundary: Path, parents: tuple[Path, ...], what: str) -> Chart:
        try:
            return replace(self._dependency(path, boundary, parents), stand_in=True)
        except InvalidChartError as error:
            raise CannotRenderError(f"{what} does not load: {error.place}: {error}") from None

    def _download_dependency(self, dependency: Dependency, chart: Chart) -> Chart | None:
        repository = dependency.repository
        if repository.startswith(("@", "alias:")):
            added = added_as(repository.removeprefix("@").removeprefix("alias:"))
            repository = added.url if added else ""
        if not repository.startswith(("https://", "http://", "oci://")):
            return None
        locked = _locked_version(chart, dependency)
        version = locked if locked and dependency.admits(dependency.name, locked) else dependency.version
        try:
            return self._download(Wanted(repository, dependency.name, version or "*"))
        except NotAtHandError:
            return None

    def _download(self, wanted: Wanted) -> Chart:
        package = self.downloader.fetch(wanted)
        if package not in self._unpacked:
            file = "-".join(filter(None, [wanted.name, package.version])) + ".tgz"
            try:
                self._unpacked[package] = replace(load_archive(package.data, file), stand_in=True)
            except InvalidChartError as error:
                raise CannotRenderError(f"the downloaded {file} does not load: {error}") from None
        return self._unpacked[package]

    def _dependency(self, path: Path, boundary: Path, parents: tuple[Path, ...]) -> Chart:
        if path not in self._loaded:
            self._loaded[path] = self._supply(self.load(path, boundary), boundary, parents)
        return self._loaded[path]


def _for_mirror(wanted: Wanted) -> Wanted | None:
    """A mirror knows versions alone. A tag may name one, even beside a digest; `latest` is taken for the highest."""
    tag = wanted.deciding_tag.replace("_", "+")
    version = tag or wanted.version
    if is_pinned(version):
        return Wanted(wanted.repository, wanted.name, version)
    if wanted.digest or tag not in ("", "latest"):
        return None
    return Wanted(wanted.repository, wanted.name, wanted.version)


def _local_path(folder: Path, dependency: Dependency) -> Path | None:
    if not dependency.repository.startswith("file://") or "\0" in dependency.repository:
        return None
    return Path(os.path.realpath(folder / dependency.repository.removeprefix("file://")))


def _locked_version(chart: Chart, dependency: Dependency) -> str:
    locked = list_at(chart.read("Chart.lock") or chart.read("requirements.lock"), "dependencies")
    return next((as_text(dig(each, "version")) for each in locked if dig(each, "name") == dependency.name), "")


def _lacking(
    chart: Chart, missing: list[Dependency], failure: CannotRenderError | None, *, top: bool
) -> CannotRenderError:
    names = dict.fromkeys(f"{each.name} {each.version}".strip() for each in missing)
    who = "it" if top else f"its dependency {chart.name}"
    reason = f"{who} depends on {', '.join(names)}, which {'are' if len(names) > 1 else 'is'} not at hand"
    if failure:
        return CannotRenderError(f"{reason}: {failure}", failure.remedy)
    return CannotRenderError(
        reason,
        "run `helm dependency build`, or pass --chart-mirror with a folder that holds the dependency",
    )
