"""A HelmRelease, rendered as helm-controller would."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from chartlint.flux.helm_release import HelmRelease
from chartlint.helm.request import RenderRequest
from chartlint.model.data import KeyPath, dig
from chartlint.model.location import Location
from chartlint.model.release import Release
from chartlint.model.semver import parse_version
from chartlint.snapshot.file import read
from chartlint.system.cache import digest
from chartlint.workspace.loaders.declared.chart import PackagedChart
from chartlint.workspace.loaders.declared.release import DeclaredRelease, PostRenderer
from chartlint.workspace.loaders.declared.values import ReleaseValues, ValuesOrigin
from chartlint.workspace.loaders.flux.charts import FluxChartSpec, chart_spec
from chartlint.workspace.loaders.flux.post_render import PostRender
from chartlint.workspace.loaders.flux.sources import Sources
from chartlint.workspace.loaders.flux.values import is_shared, values_of
from chartlint.workspace.loaders.objects import SourceObject


@dataclass(frozen=True, eq=False, kw_only=True)
class FluxRelease(DeclaredRelease):
    sources: Sources
    tracks_digest: bool = True  # Flux adds the digest of an artifact to the chart's version
    version: str = ""  # of the chart, in place of the range that the files give

    _cannot_start = "gets no chart"

    @property
    def spec(self) -> HelmRelease:
        return HelmRelease(self.source_object.resource)

    @property
    def release_name(self) -> str:
        return self.spec.release_name

    @property
    def target_namespace(self) -> str:
        return self.spec.target_namespace

    @property
    def storage_namespace(self) -> str:
        return self.spec.storage_namespace

    @cached_property
    def chart(self) -> FluxChartSpec:
        chart = chart_spec(self.source_object, self.sources)
        if self.version and chart.wanted:
            chart = replace(chart, wanted=replace(chart.wanted, version=self.version), published=None)
        return chart if self.tracks_digest or chart.name_key == "chart" else replace(chart, suffix="")

    @cached_property
    def values(self) -> ReleaseValues:
        return values_of(self.source_object, self.sources.index)

    @property
    def values_files(self) -> set[str]:
        return self.chart.local_values_files

    @property
    def inputs(self) -> list[SourceObject]:
        """With the objects of values that cannot be read."""
        holders = self.sources.index.find_all(reference.holder for reference in self.spec.values_from)
        return list(dict.fromkeys(filter(None, (*super().inputs, self.chart.source, *holders))))

    @property
    def patches(self) -> Any:
        return self.spec.spec.get("postRenderers")

    def as_deployed(self) -> Self:
        if not (self.target.snapshot and self.chart.is_floating):
            return self
        stored = read(*self.target.snapshot).snapshot.release(self.spec.storage_namespace, self.spec.release_name)
        if not (stored and stored.chart == self.chart.name and parse_version(stored.version)):
            return self
        return replace(self, version=stored.version.partition("+")[0])

    @property
    def _skips_schemas(self) -> bool:
        return all(dig(self.spec.spec, action, "disableSchemaValidation") is True for action in ("install", "upgrade"))

    @property
    def _chosen_at(self) -> Location:
        if self.chart.holder is not self.source_object:
            return self.source_object.span(("spec", "chartRef", "name")).location
        return self.chart.location(("version" if "version" in self.chart.fields else self.chart.name_key,))

    def _post_renderer(self) -> PostRender:
        return PostRender(self.source_object, self.tools.builder, self.target.flux)

    def _finished(self, release: Release, post_render: PostRenderer, packaged: PackagedChart) -> Release:
        package = digest(RenderRequest(packaged.chart, "", "").contents()) if self.chart.tree else ""
        return replace(super()._finished(release, post_render, packaged), package=package)

    def _is_shared(self, origin: ValuesOrigin, path: KeyPath) -> bool:
        """A patch or a ConfigMap may give the key to many releases alike."""
        if origin.holder is self.source_object:
            return self.source_object.is_shared(("spec", "values", *path))
        return is_shared(origin.holder.resource, self.sources.index)
