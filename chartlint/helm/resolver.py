"""Supplying remote charts and dependencies: from a mirror, from the repository itself, or by download."""

import contextlib
import os
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from chartlint.helm.chart import Chart, Dependency, load, load_archive, outline
from chartlint.helm.dependency_build import HelmBuild
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.publisher import Publisher, is_wrapper, publisher_of, repositories_of_collection
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.helm_home import repository_named
from chartlint.helm.remote.query import ChartQuery, Client, NoSuchVersionError, Package, PullError
from chartlint.model.semver import is_pinned, parse_version
from chartlint.model.unchecked import UncheckedKind
from chartlint.system import reads
from chartlint.system.paths import inside, real_path
from chartlint.system.record import EVERYONE

_MOST_CACHED = 8


class GitView:
    """What git knows. The defaults are for files outside git. `boundary` is the repository or mirror with `path`."""

    def is_ignored(self, path: Path, boundary: Path) -> bool:
        """Whether it exists and git ignores it. A directory is ignored if all its files are."""
        return False

    def would_ignore(self, path: Path, boundary: Path) -> bool:
        """Whether git would ignore a directory there, which suggests that a build step creates one."""
        return False

    def is_incomplete_at(self, path: Path, boundary: Path) -> bool:
        """Whether files may be missing at `path` because of a submodule or a sparse checkout."""
        return False

    def origins(self, boundary: Path) -> frozenset[str]:
        """The addresses of the repository's remotes."""
        return frozenset()


@dataclass(frozen=True)
class ChartDirectory:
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

    @cached_property
    def published_to(self) -> set[str]:
        return repositories_of_collection(list(self.outlines.values()))

    def fitting(self, dependency: Dependency, near: Path | None = None) -> list[Path]:
        """The highest version first; of equal ones, the nearest."""
        ranks = {
            path: (chart.version == dependency.version, version, len(os.path.commonpath([path, near or path.root])))
            for path, chart in self.outlines.items()
            if dependency.admits(chart.name, chart.version) and path != near
            if (version := parse_version(chart.version))
        }
        return sorted(ranks, key=ranks.__getitem__, reverse=True)


@dataclass(frozen=True)
class ChartResolver:
    """Loads charts and finds their dependencies, without writing anything."""

    base: Path  # the directory that file names are relative to
    directories: tuple[ChartDirectory, ...]
    downloader: Downloader = field(default_factory=lambda: Downloader(offline=True, use_cache=False))
    git: GitView = field(default_factory=GitView)
    _built: dict[Path, Chart | CannotRenderError] = field(default_factory=dict)
    _loaded: dict[tuple[Path, Path], tuple[Chart, set[str]]] = field(default_factory=dict)
    _unpacked: dict[Package, Chart] = field(default_factory=dict)

    def load(self, path: Path, boundary: Path) -> Chart:
        """Recent charts are cached, because one chart is usually rendered with several sets of values in a row."""
        if (path, boundary) not in self._loaded:
            if len(self._loaded) > _MOST_CACHED:
                self._loaded.clear()
            hides = partial(self.hides, chart=path, boundary=boundary)
            with reads.collecting() as files:
                try:
                    self._loaded[path, boundary] = load(path, os.path.relpath(path, self.base), boundary, hides), files
                except (CannotRenderError, InvalidChartError):
                    reads.use(files)
                    raise
        chart, files = self._loaded[path, boundary]
        reads.use(files)
        return chart

    def hides(self, file: Path, chart: Path, boundary: Path) -> bool:
        """Git ignores the file, or what it links to. A chart that is ignored as a whole still sees its own files."""
        is_ignored = partial(self.git.is_ignored, boundary=boundary)
        paths = {Path(real_path(str(file.parent)), file.name), inside(file, boundary)}
        return any(
            is_ignored(path) and not (path.is_relative_to(chart) and is_ignored(chart / "Chart.yaml"))
            for path in filter(None, paths)
        )

    def complete(self, chart: Chart, boundary: Path) -> Chart:
        """The chart as it is after `helm dependency build`."""
        return HelmBuild(self, chart, boundary).run()

    def built(self, path: Path, boundary: Path, parents: tuple[Path, ...]) -> Chart:
        """A chart that `parents` depend on. Its own dependencies are resolved only once."""
        if path not in self._built:
            try:
                with reads.on_behalf_of(EVERYONE):
                    self._built[path] = HelmBuild(self, self.load(path, boundary), boundary, parents).run()
            except CannotRenderError as error:
                self._built[path] = error
        if isinstance(result := self._built[path], CannotRenderError):
            raise result
        return result

    def fetch(self, wanted: ChartQuery) -> Chart:
        """A remote chart with its dependencies, from a mirror if one has a version that fits."""
        mirrored = self._mirrored(wanted.name)
        asked = by_version(wanted)
        if asked and (version := asked.choose(mirrored)):
            return self._stand_in(*mirrored[version], (), "its chart in the mirror")
        try:
            return self._download(wanted)
        except (NoSuchVersionError, PullError):
            raise
        except CannotRenderError as error:
            if asked and mirrored and not error.kind.is_failure:
                raise NoSuchVersionError(asked, mirrored, from_mirror=True) from None
            raise

    def fetch_dependency(
        self, dependency: Dependency, lineage: tuple[Path, ...], client: Client = Client.HELM
    ) -> Chart:
        """A local chart that may not be the published one is used only if the download fails."""
        if chart := self.stand_in_for(dependency, lineage, Publisher.SAME_OWNER):
            return chart
        try:
            return self._download(
                ChartQuery(_url_of(dependency), dependency.name, dependency.version or "*", client=client)
            )
        except (NoSuchVersionError, PullError):
            raise
        except CannotRenderError:
            if chart := self.stand_in_for(dependency, lineage):
                return chart
            raise

    def stand_in_for(
        self, dependency: Dependency, lineage: tuple[Path, ...], at_least: Publisher = Publisher.UPSTREAM
    ) -> Chart | None:
        """From a mirror, else from this repository. `lineage` ends with the chart that has the dependency."""
        for directory in self.directories:
            for path in directory.fitting(dependency, near=lineage[-1]):
                if directory.is_mirror or self._publisher(directory, path, dependency) >= at_least:
                    return self._stand_in(path, directory.boundary, lineage, "its dependency")
        return None

    def own_chart(self, name: str, version: str) -> str:
        """The path of a chart in this repository that fits, and that is more than a wrapper."""
        own = [directory for directory in self.directories if not directory.is_mirror]
        for directory in own:
            for path in directory.fitting(Dependency(0, name, version, "", "")):
                if not is_wrapper(directory.outlines[path]):
                    return os.path.relpath(path, self.base)
        return ""

    def help_to_find(self, dependency: Dependency, directory: Path) -> str:
        if path := self.own_chart(dependency.name, dependency.version):
            return f"write `repository: file://{os.path.relpath(self.base / path, directory)}`"
        return "give it the URL of its repository, or the file:// path of its directory"

    def parent_of(self, path: Path) -> str:
        """The path of a chart that has a `file://` dependency on the chart at `path`, or an empty string."""
        for directory in self.directories:
            for parent, chart in directory.outlines.items():
                if any(dependency.path_from(parent) == path for dependency in chart.dependencies):
                    return os.path.relpath(parent, self.base)
        return ""

    def _publisher(self, directory: ChartDirectory, path: Path, dependency: Dependency) -> Publisher:
        chart, url = directory.outlines[path], "" if dependency.is_local else dependency.repository
        by_name = publisher_of(chart, url, self.git.origins(directory.boundary))
        is_collection = url.rstrip("/") in directory.published_to and not is_wrapper(chart)
        return max(by_name, Publisher.UNKNOWN) if is_collection else by_name

    def _mirrored(self, name: str) -> dict[str, tuple[Path, Path]]:
        """Each version's path and boundary. The first mirror to have a version gives it."""
        versions: dict[str, tuple[Path, Path]] = {}
        mirrors = [directory for directory in self.directories if directory.is_mirror]
        for directory in mirrors:
            for path, chart in directory.outlines.items():
                if chart.name == name:
                    versions.setdefault(chart.version, (path, directory.boundary))
        return versions

    def _stand_in(self, path: Path, boundary: Path, parents: tuple[Path, ...], what: str) -> Chart:
        """Load a local replacement. Its dependency problems are dropped, because the published chart is complete."""
        try:
            return replace(self.built(path, boundary, parents), stand_in=True, dependency_problems=())
        except InvalidChartError as error:
            raise CannotRenderError(f"{what} does not load: {error.location}: {error}") from None
        except CannotRenderError as error:
            kind = UncheckedKind.EXTERNAL if error.kind is UncheckedKind.INVALID else error.kind
            raise CannotRenderError(str(error), error.remedy, kind) from None

    def _download(self, wanted: ChartQuery) -> Chart:
        package = self.downloader.fetch(wanted)
        if package not in self._unpacked:
            file = "-".join(filter(None, [wanted.name, package.version])) + ".tgz"
            try:
                self._unpacked[package] = replace(load_archive(package.data, file), stand_in=True)
            except InvalidChartError as error:
                reason = f"the downloaded {file} does not load: {error}"
                raise CannotRenderError(reason, kind=UncheckedKind.NETWORK) from None
        if wanted.client is Client.OCI_REPOSITORY and not wanted.digest:
            _check_tag(wanted.deciding_tag or package.version, self._unpacked[package])
        return self._unpacked[package]


def _check_tag(tag: str, chart: Chart) -> None:
    """helm-controller compares a tag that is a version with the chart's own."""
    tagged, own = parse_version(tag) if is_pinned(tag) else None, parse_version(chart.version)
    if tagged and own and (tagged < own or own < tagged):
        outcome = f"artifact revision {tag} does not match chart version {chart.version}"
        raise PullError(f"its tag {tag} holds the version {chart.version}", outcome, "select it by its digest")


def by_version(wanted: ChartQuery) -> ChartQuery | None:
    """The query for local charts, which have only versions. A tag may name a version; `latest` is the highest."""
    tag = wanted.deciding_tag.replace("_", "+")
    version = tag or wanted.version
    if is_pinned(version):
        return ChartQuery(wanted.repository, wanted.name, version)
    if wanted.digest or tag not in ("", "latest"):
        return None
    return ChartQuery(wanted.repository, wanted.name, wanted.version)


def _url_of(dependency: Dependency) -> str:
    if not dependency.repository_alias:
        return dependency.repository
    if saved := repository_named(dependency.repository_alias):
        return saved.url
    raise CannotRenderError(
        f"this machine has no Helm repository named {dependency.repository_alias}",
        f"run `helm repo add {dependency.repository_alias} URL`, or pass --chart-mirror",
        UncheckedKind.EXTERNAL,
    )
