"""An entry of `helmCharts`, rendered as `kustomize build --enable-helm` would."""

import contextlib
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from chartlint.deployers.kustomize_helm import API_VERSION, KustomizeHelm
from chartlint.documents.fragment import SourceSpan
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.remote.query import ChartQuery
from chartlint.helm.request import RenderRequest
from chartlint.kustomize.fields import is_remote
from chartlint.kustomize.planner import HelmChart, PlanEntry
from chartlint.kustomize.provenance import Provenance
from chartlint.kustomize.tree import FileTree, join
from chartlint.model.data import KeyPath, as_text, has, list_at, map_at, text_at
from chartlint.model.location import Location
from chartlint.model.release import BuildError, BuildErrorKind, Release
from chartlint.model.resource import Origin, Resource
from chartlint.model.unknown import UNKNOWN
from chartlint.system.cache import digest
from chartlint.workspace.loaders.declared.chart import (
    UNLESS_WRITTEN,
    ChartSpec,
    PackagedChart,
    ReleaseBuildError,
    chart_in,
)
from chartlint.workspace.loaders.declared.release import DeclaredRelease, PostRenderer
from chartlint.workspace.loaders.declared.values import ReleaseValues, ValuesOrigin
from chartlint.workspace.loaders.flux.post_build import without_variables
from chartlint.workspace.loaders.kustomize.post_render import Kustomized
from chartlint.workspace.loaders.objects import DerivedObject, SourceObject, span_below

_UNLESS_PREPARED = "unless a script changes the files first"


def entry_of(chart: HelmChart, provenance: Provenance) -> DerivedObject:
    build, settings = provenance.build, chart.settings
    metadata = {
        "name": text_at(settings, "releaseName") or text_at(settings, "name"),
        "namespace": text_at(settings, "namespace") or chart.namespace,
    }
    body = {"apiVersion": API_VERSION, "kind": KustomizeHelm.kind, "metadata": metadata, "spec": settings}
    files = {build.tree.files[path] for path in build.plan.files if path in build.tree.files}
    files -= {build.tree.files[path] for path in build.plan.resources}
    files -= {build.tree.files.get(path, "") for other in build.plan.charts for path in other.values_files}
    return DerivedObject(
        Resource(body, Origin(build.tree.files[chart.at.file])), partial(_span, chart, provenance), files
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class KustomizeRelease(DeclaredRelease):
    """Its declaration is the object that applies the build, or else the entry itself."""

    entry: SourceObject
    planned: HelmChart
    rest: Provenance  # of the build without any chart
    title: str

    @property
    def subject(self) -> str:
        return self.title

    @property
    def release_name(self) -> str:
        template = text_at(self._settings, "nameTemplate")
        return text_at(self._settings, "releaseName") or (UNKNOWN if "{{" in template else template) or "release-name"

    @property
    def target_namespace(self) -> str:
        own = text_at(self._settings, "namespace")
        return own or (self.planned.namespace if self.tools.builder.gives_helm_its_namespace else "")

    @cached_property
    def chart(self) -> ChartSpec:
        name, repository = text_at(self._settings, "name"), text_at(self._settings, "repo").rstrip("/")
        version = as_text(self._settings.get("version"))
        # kustomize pulls a version into a directory of its own, and uses whatever it finds there.
        path = join(self.planned.home, f"{name}-{version}/{name}" if version and repository else name)
        if repository and not chart_in(self._tree, path):
            return ChartSpec(self.entry, ("spec",), name, "name", wanted=ChartQuery(repository, name, version or "*"))
        return ChartSpec(self.entry, ("spec",), path, "name", self._tree, condition_if_missing=self._if(UNLESS_WRITTEN))

    @cached_property
    def values(self) -> ReleaseValues:
        values, inline = ReleaseValues(), map_at(self._settings, "valuesInline")
        own = ValuesOrigin(inline, partial(span_below, self.entry, ("spec", "valuesInline")), self.entry)
        strategy = text_at(self._settings, "valuesMerge") if inline else ""
        if strategy == "merge":
            values.add(own if self._settings.get("valuesFile") else replace(own, data=self._beyond_defaults(inline)))
        if strategy != "replace" and self._settings.get("valuesFile"):
            self._add_file(values, ("valuesFile",), deletes_nulls=strategy == "merge")
        if strategy == "replace":
            values.add(own)
        elif strategy != "merge":
            _patch(values, own)
        for index in range(len(list_at(self._settings, "additionalValuesFiles"))):
            self._add_file(values, ("additionalValuesFiles", index))
        if not self._is_applied:  # whatever applies the build may fill in variables
            values.data = without_variables(values.data)
        return values

    @property
    def values_files(self) -> set[str]:
        return {
            self._tree.files.get(path) or join(self._tree.prefix or ".", path) for path in self.planned.values_files
        }

    @property
    def patches(self) -> Any:
        """All that the build reads besides its objects. A generator's files change the names in references."""
        plan = self.rest.build.plan
        values = {path for chart in plan.charts for path in chart.values_files}
        files = sorted(item for item in plan.files.items() if item[0] not in plan.resources and item[0] not in values)
        return digest(part for item in files for part in item)

    @property
    def settings(self) -> Any:
        return [self.source_object.resource.body, self._settings, self.patches]

    @property
    def _settings(self) -> dict[str, Any]:
        return self.planned.settings

    @property
    def _tree(self) -> FileTree:
        return self.rest.build.tree

    @property
    def _is_applied(self) -> bool:
        return self.source_object is not self.entry

    @property
    def _pinned_at(self) -> list[Location]:
        return []

    def _if(self, condition: str) -> str:
        """A known deployer builds the files as they are committed."""
        return "" if self._is_applied else condition

    def _add_file(self, values: ReleaseValues, key: KeyPath, *, deletes_nulls: bool = False) -> None:
        written = text_at(self._settings, *key)
        path = join(self.planned.directory, written)
        if path in self._tree.files:
            for origin in values.read(self._tree.source(path), self.entry, self._tree.files[path], written):
                _patch(values, origin) if deletes_nulls else values.add(origin)
        elif is_remote(written) or not self._tree.absence(path).is_certain or self._is_in_remote_chart(path):
            values.hide(written)
        else:
            message, sites = f"its values file {written} does not exist", (self.chart.location(key),)
            values.fail(BuildError(BuildErrorKind.MISSING_PATH, message, sites, condition=self._if(UNLESS_WRITTEN)))

    def _is_in_remote_chart(self, path: str) -> bool:
        return not self.chart.tree and path.startswith(f"{self.planned.home}/")

    def _beyond_defaults(self, inline: dict[str, Any]) -> dict[str, Any]:
        """With no valuesFile, `merge` lets the chart's own values.yaml win."""
        with contextlib.suppress(CannotRenderError, InvalidChartError, ReleaseBuildError):
            return _lacking_in(self.chart.package(self.tools.resolver, self.files).chart.read("values.yaml"), inline)
        return inline

    def _package(self) -> PackagedChart:
        if self.planned.is_repeated:
            raise CannotRenderError("one build includes its kustomization more than once")
        return super()._package()

    def _request(self, packaged: PackagedChart) -> RenderRequest:
        """A deployer that knows the cluster passes its version and APIs, which win over the entry's."""
        flags = [f"--api-versions={as_text(api)}" for api in list_at(self._settings, "apiVersions")]
        if version := as_text(self._settings.get("kubeVersion")):
            flags.append(f"--kube-version={version}")
        return replace(super()._request(packaged), capabilities=() if self._is_applied else tuple(flags))

    def _post_renderer(self) -> Kustomized:
        return Kustomized(self.planned, self.rest, self.tools.builder, self._if(_UNLESS_PREPARED))

    def _finished(self, release: Release, post_render: PostRenderer, packaged: PackagedChart) -> Release:
        """An object with no namespace goes to the deployer's, whatever Helm was told."""
        namespace = next(filter(None, self._deployer.targets), release.namespace)
        return replace(super()._finished(release, post_render, packaged), namespace=namespace)


def _span(chart: HelmChart, provenance: Provenance, path: KeyPath) -> SourceSpan:
    inner = path[1:] if path[:1] == ("spec",) and path[1:] else ("name",)
    return provenance.of_entry(PlanEntry(chart.at.file, (*chart.at.path, *inner)))


def _patch(values: ReleaseValues, origin: ValuesOrigin) -> None:
    """As kustomize merges: a null removes the key, so Helm never sees it and keeps the chart's default."""

    def without_nulls(data: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in data.items() if not has(patch, (key,)) or patch[key] is not None}
        maps = (key for key in kept if isinstance(kept[key], dict) and isinstance(patch.get(key), dict))
        return kept | {key: without_nulls(kept[key], patch[key]) for key in maps}

    values.add(replace(origin, data=without_nulls(origin.data, origin.data)))
    values.data = without_nulls(values.data, origin.data)


def _lacking_in(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    maps = (key for key in given if isinstance(given[key], dict) and isinstance(defaults.get(key), dict))
    lacking = {key: value for key, value in given.items() if key not in defaults}
    return lacking | {key: _lacking_in(defaults[key], given[key]) for key in maps}
