"""Where a HelmRelease's chart comes from, and how source-controller packages it."""

import json
import posixpath
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from chartlint.documents.reader import read_all
from chartlint.documents.source import Source
from chartlint.documents.text import LimitError, YamlError
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import Reference, reference_at
from chartlint.helm.chart import Chart
from chartlint.helm.errors import CannotRenderError, NotFoundError
from chartlint.helm.publisher import Publisher, publisher_of
from chartlint.helm.remote.addresses import MIRROR_REMEDY
from chartlint.helm.remote.query import ChartQuery, Client, PullError
from chartlint.helm.resolver import ChartDirectory, ChartResolver, by_version
from chartlint.helm.values import Layer, layers_in
from chartlint.kustomize.tree import Absence, FileTree, join
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.resource import Resource
from chartlint.model.semver import is_pinned, parse_range
from chartlint.model.unchecked import UncheckedKind
from chartlint.model.unknown import unknowns_in
from chartlint.model.values import merged
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.declared.chart import ChartSpec, PackagedChart, ReleaseBuildError, chart_in
from chartlint.workspace.loaders.flux.dependencies import FluxDependencies, as_in_artifact
from chartlint.workspace.loaders.flux.sources import Sources, in_source
from chartlint.workspace.loaders.objects import SourceObject

_VERSION_KEYS = (("ref", "digest"), ("ref", "semver"), ("ref", "tag"), ("version",))  # the first that is set counts
_LOGINS = ("secretRef", "certSecretRef", "serviceAccountName", "proxySecretRef")
_NO_HASH = "0" * 12  # a placeholder for a commit or digest that exists only after the push


@dataclass(frozen=True)
class FluxChartSpec(ChartSpec):
    """The fields that choose a chart. A HelmRelease holds them, or the HelmChart or OCIRepository that it names."""

    version_keys: tuple[KeyPath, ...] = _VERSION_KEYS
    source: SourceObject | None = None
    suffix: str = ""  # the build metadata that Flux adds to the chart's version
    published: str | None = None  # the directory of this repository from which the `wanted` chart is published
    # Only for a GitRepository. Flux v1 runs helm, and so may the pipeline that fills a Bucket or an artifact.
    is_built_by_flux: bool = False

    @property
    def values_files(self) -> list[tuple[KeyPath, str]]:
        keys: list[KeyPath] = [("valuesFile",)] if text_at(self.fields, "valuesFile") else []
        keys += [("valuesFiles", index) for index in range(len(list_at(self.fields, "valuesFiles")))]
        return [(key, as_text(dig(self.fields, *key))) for key in keys]

    @property
    def local_path(self) -> str | None:
        return chart_in(self.tree, in_source(self.name)) if self.tree else self.published

    @property
    def local_values_files(self) -> set[str]:
        paths = (in_source(name) for _, name in self.values_files)
        return {self.tree.files[path] for path in paths if path in self.tree.files} if self.tree else set()

    def package(self, resolver: ChartResolver, files: Files) -> PackagedChart:
        if unknowns_in([self.fields, self.name, self.wanted and [self.wanted.version, self.wanted.tag]]):
            raise CannotRenderError("its chart is chosen by an unknown value", kind=UncheckedKind.UNKNOWN)
        chart = packaged = self._local(self.tree, resolver, files) if self.tree else self._remote(resolver, files.root)
        layers = tuple(layer for source in self._values_sources(chart) for layer in _layers_of(source))
        if self.values_files:
            defaults = merged(*(layer.data for layer in layers))
            packaged = chart.with_files({"values.yaml": json.dumps(defaults, ensure_ascii=False).encode()})
        suffix = ".".join(filter(None, (self.suffix, "1" if self.values_files else "")))
        return PackagedChart(_with_suffix(packaged, suffix), chart, layers)

    def _local(self, tree: FileTree, resolver: ChartResolver, files: Files) -> Chart:
        directory = in_source(self.name)
        if path := self.local_path:
            root = files.boundary_of(path)
            chart = resolver.load(files.path_of(path), root)
            if self.is_built_by_flux:
                return FluxDependencies(resolver, files, tree, chart, directory).run()
            return resolver.complete(as_in_artifact(chart, tree, directory), root)
        raise self._no_chart_in(tree, directory)

    def _remote(self, resolver: ChartResolver, root: Path) -> Chart:
        if self.published:
            return resolver.complete(resolver.load(root / self.published, root), root)
        try:
            return super()._remote(resolver, root)
        except PullError as error:
            raise self._pull_fails(error, error.outcome, error.condition) from None
        except NotFoundError as error:
            if self.wanted and self.wanted.client is Client.HELM:
                raise
            raise self._pull_fails(error, "", self._condition_about_login()) from None
        except CannotRenderError:
            if not (self.wanted and self.wanted.name) or self.wanted.repository:
                raise
            reason = "its chart is in a source that is not this repository, or that the repository does not define"
            raise CannotRenderError(reason, MIRROR_REMEDY, UncheckedKind.EXTERNAL) from None

    def _condition_about_login(self) -> str:
        source = map_at((self.source or self.holder).resource.body, "spec")
        has_login = any(map(source.get, _LOGINS)) or source.get("provider", "generic") != "generic"
        return "unless Flux's login sees more charts than yours" if has_login else ""

    def _pull_fails(self, error: CannotRenderError, outcome: str, condition: str) -> ReleaseBuildError:
        at, message = self.location(self.version_key or (self.name_key,)), f"{error}; {error.remedy}"
        return ReleaseBuildError(BuildError(BuildErrorKind.PULL, message, (at,), condition=condition, outcome=outcome))

    def _values_sources(self, chart: Chart) -> list[Source]:
        """Paths start at the source's root for a directory in Git or a Bucket, otherwise at the chart's root."""
        tree = self.tree if chart.location.member is None else None
        if self.values_files and not (self.tree or self.published or (self.wanted and self.wanted.repository)):
            reason = "its valuesFiles are in a source that is not this repository"
            raise CannotRenderError(reason, kind=UncheckedKind.EXTERNAL)
        sources = []
        for key, name in self.values_files:
            path = in_source(name)
            if path in (tree.files if tree else chart.files):
                sources.append(tree.source(path) if tree else chart.source(path))
            elif self.fields.get("ignoreMissingValuesFiles") is not True:
                absence = tree.absence(path) if tree else Absence(f"is not in {chart.name} {chart.version}")
                meant = join(in_source(self.name), path)
                hint = f"; paths start at the source's root, so write {meant}" if tree and meant in tree.files else ""
                raise self.missing(f"its values file {name} {absence.reason}{hint}", key, absence)
        if self.values_files and "values.yaml" not in chart.files:
            message = f"valuesFiles replace the chart's values.yaml, and {chart.name} has none"
            raise self.missing(message, self.values_files[0][0][:1], Absence())
        return sources


def chart_spec(helm_release: SourceObject, sources: Sources) -> FluxChartSpec:
    release = HelmRelease(helm_release.resource)
    if release.is_legacy:
        return _legacy(helm_release, sources)
    reference = release.source
    if reference.path != ("spec", "chartRef"):
        return _from_source(helm_release, ("spec", "chart", "spec"), reference, sources)
    named = sources.index.find(reference)
    if reference.kind == "ExternalArtifact":
        return FluxChartSpec(helm_release, reference.path, ".", "name", sources.tree(reference, "."), suffix=_NO_HASH)
    if named and reference.kind == "HelmChart":
        return _from_source(named, ("spec",), reference_at(named.resource, "spec", "sourceRef"), sources)
    if named and reference.kind == "OCIRepository":
        wanted = _from_registry(named.resource)
        published = _published_chart(wanted, sources)
        return FluxChartSpec(named, ("spec",), wanted.name, "url", wanted=wanted, suffix=_NO_HASH, published=published)
    return FluxChartSpec(helm_release, reference.path, "", "name")


def _from_source(holder: SourceObject, prefix: KeyPath, reference: Reference, sources: Sources) -> FluxChartSpec:
    fields = map_at(holder.resource.body, *prefix)
    name, source = text_at(fields, "chart"), sources.index.find(reference)
    if reference.kind == "HelmRepository":
        spec = map_at(source.resource.body, "spec") if source else {}
        wanted = ChartQuery(
            "" if unknowns_in(spec.get("url")) else text_at(spec, "url"),
            name,
            as_text(fields.get("version")) or "*",
            insecure=spec.get("insecure") is True,
            pass_credentials=spec.get("passCredentials") is True,
            client=Client.HELM_REPOSITORY,
        )
        published = _published_chart(wanted, sources)
        return FluxChartSpec(holder, prefix, name, wanted=wanted, source=source, published=published)
    suffix = _NO_HASH if fields.get("reconcileStrategy") == "Revision" else ""
    tree = sources.tree(reference, name) if name else None
    wanted, is_git = _by_directory_name(name), reference.kind == "GitRepository"
    return FluxChartSpec(
        holder, prefix, name, "chart", tree, wanted, source=source, suffix=suffix, is_built_by_flux=is_git
    )


def _from_registry(source: Resource) -> ChartQuery:
    spec = map_at(source.body, "spec")
    repository, _, name = text_at(spec, "url").rstrip("/").rpartition("/")
    semver, tag = (as_text(dig(spec, "ref", key)) for key in ("semver", "tag"))
    return ChartQuery(
        repository,
        name,
        semver or "*",
        "" if semver else tag or "latest",
        text_at(spec, "ref", "digest"),
        text_at(spec, "ref", "semverFilter"),
        text_at(spec, "layerSelector", "mediaType"),
        spec.get("insecure") is True,
        client=Client.OCI_REPOSITORY,
    )


def _legacy(helm_release: SourceObject, sources: Sources) -> FluxChartSpec:
    prefix = ("spec", "chart")
    fields = map_at(helm_release.resource.body, *prefix)
    if url := text_at(fields, "git"):
        path = text_at(fields, "path")
        return FluxChartSpec(helm_release, prefix, path, "path", sources.at(url, path), _by_directory_name(path))
    wanted = ChartQuery(text_at(fields, "repository"), text_at(fields, "name"), as_text(fields.get("version")) or "*")
    published = _published_chart(wanted, sources)
    return FluxChartSpec(helm_release, prefix, wanted.name, "name", wanted=wanted, published=published)


def _by_directory_name(path: str) -> ChartQuery:
    """A mirror may hold the chart of a foreign Git source."""
    return ChartQuery("", posixpath.basename(in_source(path)).removeprefix("."))


def _layers_of(source: Source) -> list[Layer]:
    """source-controller reads the first document of a values file, and fails unless that is a map."""
    try:
        documents = source.documents or read_all(source.text)
    except LimitError as error:
        raise CannotRenderError(f"{source.file}:{error.line}: {error.cause}") from None
    except YamlError as error:
        cause, location = f"is not valid YAML ({error.cause})", source.syntax_error(error)
    else:
        if not documents or isinstance(documents[0].value, dict):
            return layers_in(source)[:1]
        cause, location = "is not a map", source.field((), secret=True)
    message = f"its values file {source.member or source.file} {cause}"
    raise ReleaseBuildError(BuildError(BuildErrorKind.BUILD, message, (location,)))


def _with_suffix(chart: Chart, suffix: str) -> Chart:
    if not (suffix and chart.version):
        return chart
    return chart.with_field("Chart.yaml", ("version",), f"{chart.version.partition('+')[0]}+{suffix}")


def _published_chart(wanted: ChartQuery, sources: Sources) -> str | None:
    """The directory that this repository publishes the chart from. A range needs more evidence than a version."""
    files, asked = sources.files, by_version(wanted)
    if not asked or wanted.digest or wanted.semver_filter or not parse_range(asked.version):
        return None
    needed = Publisher.UNKNOWN if is_pinned(asked.version) else Publisher.THIS_REPOSITORY
    matches = [
        path
        for path, chart in _charts_by_directory(files).items()
        if chart.name == asked.name and not chart.is_library and asked.choose([chart.version])
        if publisher_of(chart, wanted.repository, frozenset(sources.own_urls())) >= needed
    ]
    return files.name_of(matches[0]) if len(matches) == 1 else None


@lru_cache(maxsize=4)
def _charts_by_directory(files: Files) -> dict[Path, Chart]:
    return ChartDirectory(files.root, tuple(filter(Path.is_dir, files.scan_root.charts))).outlines
