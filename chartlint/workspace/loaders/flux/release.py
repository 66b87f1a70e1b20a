"""A HelmRelease, rendered as helm-controller would."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from chartlint.flux.helm_release import HelmRelease
from chartlint.helm.chart import Chart
from chartlint.helm.errors import CannotRenderError, InvalidChartError, dependency_problems_of
from chartlint.helm.reads.unread import unread_values
from chartlint.helm.request import RELEASE_NAME, RenderRequest
from chartlint.kube.crds import CustomApi
from chartlint.kustomize.tree import lies_in
from chartlint.model.data import dig
from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import BuildError, BuildErrorKind, Release, UnreadValue
from chartlint.model.semver import parse_version
from chartlint.model.target import Target
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.model.unknown import is_unknown
from chartlint.snapshot.file import read
from chartlint.system.cache import digest
from chartlint.workspace.input import BuildResult, InputKind
from chartlint.workspace.loaders.flux.charts import ChartSpec, PackagedChart, ReleaseBuildError, chart_spec
from chartlint.workspace.loaders.flux.objects import SourceObject
from chartlint.workspace.loaders.flux.post_render import PostRender
from chartlint.workspace.loaders.flux.sources import Sources
from chartlint.workspace.loaders.flux.unknowns import UnknownValues
from chartlint.workspace.loaders.flux.values import ReleaseValues, values_of
from chartlint.workspace.loaders.rendering import FROM_CHART, RenderAttempt, built_from, source_of
from chartlint.workspace.tools import Tools


@dataclass(frozen=True, eq=False)
class FluxRelease:
    source_object: SourceObject
    sources: Sources
    tools: Tools
    target: Target
    custom: frozenset[CustomApi]
    tracks_digest: bool = True  # Flux adds the digest of an artifact to the chart's version
    variant: str = ""
    version: str = ""  # of the chart, in place of the range that the files give

    @property
    def spec(self) -> HelmRelease:
        return HelmRelease(self.source_object.resource)

    @property
    def subject(self) -> str:
        return str(self.spec)

    @cached_property
    def chart(self) -> ChartSpec:
        chart = chart_spec(self.source_object, self.sources)
        if self.version and chart.wanted:
            chart = replace(chart, wanted=replace(chart.wanted, version=self.version), published=None)
        return chart if self.tracks_digest or chart.name_key == "chart" else replace(chart, suffix="")

    @cached_property
    def values(self) -> ReleaseValues:
        return values_of(self.source_object, self.sources.index)

    @property
    def inputs(self) -> list[SourceObject]:
        """The objects that affect the release."""
        holders = (origin.holder for origin in self.values.origins)
        return list(filter(None, (self.source_object, self.chart.holder, self.chart.source, *holders)))

    def as_deployed(self) -> "FluxRelease":
        """With the version of the chart that the cluster runs, if the files give a range and a snapshot tells."""
        if not (self.target.snapshot and self.chart.is_floating):
            return self
        stored = read(*self.target.snapshot).snapshot.release(self.spec.storage_namespace, self.spec.release_name)
        if not (stored and stored.chart == self.chart.name and parse_version(stored.version)):
            return self
        return replace(self, version=stored.version.partition("+")[0])

    def fingerprint(self) -> str:
        try:
            request = self._request(self._package())
        except (InvalidChartError, CannotRenderError, ReleaseBuildError) as error:
            return digest([json.dumps([self.source_object.resource.body, self.values.data]), str(error)])
        return digest([json.dumps(self.source_object.resource.body), repr(self.target), *request.contents()])

    def build(self) -> BuildResult:
        """Builds the release. Rules on other releases read it too, and see a crash as a release that did not render."""
        try:
            return self._build()
        except ChartlintError:
            raise
        except Exception as error:
            unchecked = Unchecked(self.subject, "chartlint crashed on it", kind=UncheckedKind.PROGRAM)
            return replace(self._unrendered(unchecked), crash=error)

    def _build(self) -> BuildResult:
        try:
            built = self._rendered()
        except ReleaseBuildError as error:
            failure = replace(error.failure, message=f"{self.subject} gets no chart: {error.failure.message}")
            if failure.kind is BuildErrorKind.BUILD and not self.chart.local_path:
                failure = replace(failure, sites=(self._chosen_at,))
            reason = "it gets no chart, so none of its objects was checked"
            built = self._unrendered(Unchecked(self.subject, reason, kind=UncheckedKind.INVALID), failure)
        except InvalidChartError as error:
            location = error.location if self.chart.local_path else self._chosen_at
            failure = BuildError(BuildErrorKind.INVALID_CHART, str(error), (location,))
            reason = "its chart does not load, so none of its objects was checked"
            built = self._unrendered(Unchecked(self.subject, reason, kind=UncheckedKind.INVALID), failure)
        except (CannotRenderError, CheckFailedError) as error:
            built = self._unrendered(error.unchecked(self.subject))
            built = replace(built, release=replace(built.release, dependency_problems=dependency_problems_of(error)))
        secrets = self.values.secrets.union(*(source_object.secrets for source_object in self.inputs))
        return replace(built, secrets=secrets)

    @property
    def _namespace(self) -> str:
        return self.spec.target_namespace or self.tools.settings.namespace or "default"

    def _package(self) -> PackagedChart:
        for entry in self.sources.files.unreadable(self.chart.local_values_files).values():
            raise CannotRenderError(f"its values file {entry.subject} is unknown: {entry.reason}", kind=entry.kind)
        return self.chart.package(self.tools.resolver, self.sources.files)

    def _request(self, packaged: PackagedChart) -> RenderRequest:
        name = self.spec.release_name
        if is_unknown(name) or is_unknown(self._namespace) or not RELEASE_NAME.fullmatch(name):
            reason = "its release name or namespace is unknown, or Helm rejects it"
            raise CannotRenderError(reason, kind=UncheckedKind.UNKNOWN)
        layers = (*packaged.layers, *(origin.layer for origin in self.values.origins))
        texts = (json.dumps(self.values.data, ensure_ascii=False),)
        return RenderRequest(packaged.chart, name, self._namespace, texts, layers=layers)

    def _unrendered(self, unchecked: Unchecked, *errors: BuildError) -> BuildResult:
        release = Release(
            self.subject,
            self.spec.release_name,
            self._namespace,
            declaration=self.source_object.resource,
            available=FROM_CHART,
            errors=errors,
        )
        return BuildResult(InputKind.RELEASE, release, self._locate_own, (unchecked,))

    def _rendered(self) -> BuildResult:
        packaged = self._package()
        request = self._request(packaged)
        if all(dig(self.spec.spec, action, "disableSchemaValidation") is True for action in ("install", "upgrade")):
            request = request.without_schemas()
        unknowns = UnknownValues(self.values)
        attempt = unknowns.render(RenderAttempt.of(self.tools.renderer(self.target, self.custom), request))
        plain, render = built_from(attempt, self.subject, self.subject), attempt.render
        post_render = PostRender(self.source_object, self.tools.builder, self.target.flux)
        release = self._finished(plain.release, post_render, packaged)

        def release_of(other: RenderAttempt) -> Release | None:
            return self._try_to_finish(built_from(other, self.subject, self.subject).release, post_render, packaged)

        unchecked = plain.unchecked
        if unknowns.description and not (render.rendered or render.errors or render.unchecked):
            unchecked = (Unchecked(self.subject, f"it does not render without {unknowns.description}"),)
        elif unknowns.description:
            reason = "some of its values are not in the repository; fields that use them were not checked"
            unchecked += (Unchecked(self.subject, reason),)
        return BuildResult(
            InputKind.RELEASE,
            release,
            partial(self._locate, plain, post_render, packaged),
            (*unchecked, *plain.needs_values),
            inputs=plain.inputs if self.chart.local_path else frozenset(),
            confirm=partial(unknowns.confirm, attempt, release_of),
        )

    def _try_to_finish(
        self, release: Release | None, post_render: PostRender, packaged: PackagedChart
    ) -> Release | None:
        try:
            return release and self._finished(release, post_render, packaged)
        except CannotRenderError:
            return None

    def _finished(self, release: Release, post_render: PostRender, packaged: PackagedChart) -> Release:

        resources, errors = post_render.run(release.resources)
        if errors and self.values.hidden:  # unknown values may enable the object that a patch targets
            errors = [error for error in errors if error in post_render.own_errors()]
        return replace(
            release,
            resources=resources,
            declaration=self.source_object.resource,
            errors=(*release.errors, *(replace(error, message=f"{self.subject}: {error.message}") for error in errors)),
            metadata=packaged.as_written.metadata,
            package=digest(RenderRequest(packaged.chart, "", "").contents()) if self.chart.tree else "",
            source=cache(partial(source_of, packaged.as_written)) if self.chart.local_path else lambda: None,
            hidden_values=" and ".join(self.values.hidden),
            variant=lambda overrides: self._try_to_finish(release.variant(overrides), post_render, packaged),
            unread_values=partial(self._unread_values, packaged.chart),
        )

    def _unread_values(self, chart: Chart) -> list[UnreadValue]:
        unread = unread_values(chart, self.values.data, self.tools.cache)
        return [value for value in unread if not self.values.is_meant_for_others(value.path, self.sources.index)]

    @property
    def _chosen_at(self) -> Location:
        """The line of the HelmRelease that selects a remote chart."""
        spec = self.chart
        if spec.holder is not self.source_object:
            return self.source_object.span(("spec", "chartRef", "name")).location
        key = "version" if "version" in spec.fields else spec.name_key
        return spec.location((key,))

    @property
    def _pinned_at(self) -> list[Location]:
        """The chart's version, where a HelmChart or an OCIRepository holds it. A change may touch nothing else."""
        spec = self.chart
        if spec.holder is self.source_object or not spec.version_key:
            return []
        return [replace(spec.location(spec.version_key), label="chooses the version")]

    def _locate_own(self, pointers: Sequence[Pointer]) -> list[Trace]:
        def location(pointer: Pointer) -> Location:
            if isinstance(pointer, Location):
                return pointer
            return self.source_object.span(pointer.path if isinstance(pointer, Field) else ("kind",)).location

        return [Trace(location(pointer)) for pointer in pointers]

    def _locate(
        self, plain: BuildResult, post_render: PostRender, packaged: PackagedChart, pointers: Sequence[Pointer]
    ) -> list[Trace]:
        def for_chart(pointer: Pointer) -> Pointer:
            if not isinstance(pointer, Field):
                return pointer
            if pointer.resource is self.source_object.resource:
                return self.source_object.span(pointer.path).location
            patch = post_render.location_of(pointer.resource, pointer.path)
            return patch or Field(post_render.rendered_as(pointer.resource), pointer.path)

        traces = plain.locate(list(map(for_chart, pointers)))
        return traces if self.chart.local_path else [self._trace_for_remote_chart(trace, packaged) for trace in traces]

    def _trace_for_remote_chart(self, trace: Trace, packaged: PackagedChart) -> Trace:
        """Users cannot edit a remote chart, so point to the value that they pass, or to the line that selects it."""
        chart = packaged.as_written
        directories = [member.location.file for _, member in chart.tree()]

        def is_remote(location: Location) -> bool:
            return any(lies_in(location.file, directory) for directory in directories)

        if not is_remote(trace.location):
            return trace
        chosen_at = replace(self._chosen_at, label=f"brings in {chart.name} {chart.version}")
        chosen_at = next((source for source in trace.sources if not is_remote(source)), chosen_at)
        return replace(trace, chosen_at=chosen_at, sources=(*trace.sources, *self._pinned_at))
