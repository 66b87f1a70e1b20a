"""Where the chart of a declared release comes from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chartlint.helm.chart import Chart
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.query import ChartQuery, NoSuchVersionError
from chartlint.helm.resolution import unless_published
from chartlint.helm.resolver import ChartResolver, by_version
from chartlint.helm.values import Layer
from chartlint.kustomize.tree import Absence, FileTree, directory_of, join
from chartlint.model.data import KeyPath, as_text, dig, map_at
from chartlint.model.location import Location
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.semver import is_pinned, parse_range, parse_version
from chartlint.model.unchecked import UncheckedKind
from chartlint.model.unknown import unknowns_in
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.objects import SourceObject

UNLESS_WRITTEN = "unless a script writes it first"  # for a tool that runs in a work tree


class ReleaseBuildError(Exception):
    """An error in the declaration itself prevents the release from being rendered."""

    def __init__(self, failure: BuildError) -> None:
        super().__init__(failure)
        self.failure = failure


@dataclass(frozen=True)
class PackagedChart:
    chart: Chart
    as_written: Chart
    layers: tuple[Layer, ...] = ()  # the files that took the place of values.yaml


@dataclass(frozen=True)
class ChartSpec:
    """The fields that choose a chart. It is loaded as the `helm` command would load it."""

    holder: SourceObject
    prefix: KeyPath  # of the map that has the fields
    name: str  # or its path in `tree`
    name_key: str = "chart"
    tree: FileTree | None = None  # for a chart in this repository, or in a checkout
    wanted: ChartQuery | None = None
    version_keys: tuple[KeyPath, ...] = (("version",),)  # the first that is set counts
    obstacle: str = ""  # why chartlint cannot get the chart
    condition_if_missing: str = ""

    @property
    def fields(self) -> dict[str, Any]:
        return map_at(self.holder.resource.body, *self.prefix)

    @property
    def version_key(self) -> KeyPath:
        return next((key for key in self.version_keys if dig(self.fields, *key)), ())

    @property
    def written_version(self) -> str:
        return as_text(dig(self.fields, *self.version_key)) if self.version_key else ""

    @property
    def local_path(self) -> str | None:
        """The chart's directory or archive, if it is in this repository."""
        return chart_in(self.tree, self.name) if self.tree else None

    @property
    def is_floating(self) -> bool:
        """Whether a range chooses the chart, so that the files do not show which version is deployed."""
        wanted = self.wanted
        return bool(wanted and not (self.tree or wanted.digest or wanted.deciding_tag or is_pinned(wanted.version)))

    def allows(self, version: str) -> bool:
        """Whether that version may be installed. True if the files name none. Build metadata does not count."""
        asked = self.wanted and not self.tree and (self.wanted.deciding_tag or self.wanted.version)
        admitted, parsed = asked and parse_range(asked), parse_version(version)
        return not (admitted and parsed) or admitted.admits(parsed)

    def package(self, resolver: ChartResolver, files: Files) -> PackagedChart:
        if self.obstacle:
            raise CannotRenderError(self.obstacle, kind=UncheckedKind.EXTERNAL)
        if unknowns_in([self.name, self.wanted and [self.wanted.repository, self.wanted.version, self.wanted.tag]]):
            raise CannotRenderError("its chart is chosen by an unknown value", kind=UncheckedKind.UNKNOWN)
        chart = self._local(self.tree, resolver, files) if self.tree else self._remote(resolver, files.root)
        return PackagedChart(chart, chart)

    def location(self, key: KeyPath) -> Location:
        return self.holder.span((*self.prefix, *key)).location

    def missing(self, message: str, key: KeyPath, absence: Absence) -> Exception:
        """What to raise for a file that the field at `key` names."""
        if not absence.is_certain:
            return CannotRenderError(f"{message} here", kind=UncheckedKind.EXTERNAL)
        sites, condition = (self.location(key),), self.condition_if_missing
        return ReleaseBuildError(BuildError(BuildErrorKind.MISSING_PATH, message, sites, condition=condition))

    def _local(self, tree: FileTree, resolver: ChartResolver, files: Files) -> Chart:
        if not (path := self.local_path):
            raise self._no_chart_in(tree, self.name)
        root = files.boundary_of(path)
        return resolver.complete(resolver.load(files.path_of(path), root), root)

    def _no_chart_in(self, tree: FileTree, directory: str) -> Exception:
        is_directory = tree.is_directory(directory)
        absence = tree.absence(join(directory, "Chart.yaml") if is_directory else directory)
        cause = "has no Chart.yaml" if is_directory and absence.reason == Absence().reason else absence.reason
        return self.missing(f"its chart {self.name} {cause}", (self.name_key,), absence)

    def _remote(self, resolver: ChartResolver, root: Path) -> Chart:
        if not self.wanted or not self.wanted.name:
            raise CannotRenderError("its chart is in a source that is not this repository", kind=UncheckedKind.EXTERNAL)
        try:
            return resolver.fetch(self.wanted)
        except NoSuchVersionError as error:
            key = self.version_key if error.available and self.version_key else (self.name_key,)
            message, condition = f"{error}; {error.remedy}", self._condition_about_version(error, self.wanted, resolver)
            failure = BuildError(BuildErrorKind.NO_SUCH_VERSION, message, (self.location(key),), condition=condition)
            raise ReleaseBuildError(failure) from None

    def _condition_about_version(self, error: NoSuchVersionError, wanted: ChartQuery, resolver: ChartResolver) -> str:
        """Empty if the repository itself has just said that it lacks the version, and will tell the deployer so."""
        if error.from_mirror:
            return "unless its repository has more versions than the mirror"
        if (asked := by_version(wanted)) and (path := resolver.own_chart(asked.name, asked.version)):
            return unless_published(path)
        return "" if error.available else self._condition_about_login()

    def _condition_about_login(self) -> str:
        return "unless the deployer's login sees more charts than yours"


def chart_in(tree: FileTree, path: str) -> str | None:
    """The repository's directory or archive that is the chart at `path` of a source."""
    if (manifest := join(path, "Chart.yaml")) in tree.files:
        return directory_of(tree.files[manifest])
    return tree.files.get(path) if path.endswith(".tgz") else None


def oci_query(reference: str, version: str, *, insecure: bool = False) -> ChartQuery:
    """For a whole reference, which may end in a tag or a digest, as the `helm` command takes it."""
    address, _, digest = reference.partition("@")
    repository, _, last = address.rpartition("/")
    name, _, tag = last.partition(":")
    return ChartQuery(repository, name, version or "*", tag, digest, insecure=insecure)
