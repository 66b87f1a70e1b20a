"""A HelmRelease, rendered as helm-controller would."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from chartlint.flux.helm_release import HelmRelease
from chartlint.helm.chart import Chart
from chartlint.helm.errors import CannotRenderError, InvalidChartError, dependency_faults_of
from chartlint.helm.reads.unread import unread_values
from chartlint.helm.request import RELEASE_NAME, RenderRequest
from chartlint.kube.crds import CustomApi
from chartlint.kustomize.tree import lies_in
from chartlint.model.data import dig
from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import BuildError, BuildErrorKind, Release, RenderOverrides, Requirement, UnreadValue
from chartlint.model.target import Target
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.model.unknown import is_unknown
from chartlint.system.cache import digest
from chartlint.workspace.input import BuildResult, InputKind
from chartlint.workspace.loaders.chart.release import built_from
from chartlint.workspace.loaders.flux.charts import ChartSpec, Packaged, ReleaseBuildError, chart_spec
from chartlint.workspace.loaders.flux.objects import SourceObject
from chartlint.workspace.loaders.flux.post_render import PostRender
from chartlint.workspace.loaders.flux.sources import Sources
from chartlint.workspace.loaders.flux.unknowns import Unknowns
from chartlint.workspace.loaders.flux.unread import is_meant_for_others
from chartlint.workspace.loaders.flux.values import Values, values_of
from chartlint.workspace.tools import Tools

_ALL_AVAILABLE = frozenset({Requirement.CHART, Requirement.RENDER, Requirement.VARIANTS})
_VERSION_KEYS = (("ref", "digest"), ("ref", "semver"), ("ref", "tag"), ("version",))  # the first that is set counts


@dataclass(frozen=True, eq=False)
class FluxRelease:
    source_object: SourceObject
    sources: Sources
    tools: Tools
    target: Target
    custom: frozenset[CustomApi]
    variant: str = ""

    @property
    def spec(self) -> HelmRelease:
        return HelmRelease(self.source_object.resource)

    @property
    def subject(self) -> str:
        return str(self.spec)

    @cached_property
    def chart(self) -> ChartSpec:
        return chart_spec(self.source_object, self.sources)

    @cached_property
    def values(self) -> Values:
        return values_of(self.source_object, self.sources.index)

    @property
    def inputs(self) -> list[SourceObject]:
        """The objects that affect the release."""
        holders = (part.holder for part in self.values.parts)
        return list(filter(None, (self.source_object, self.chart.holder, self.chart.source, *holders)))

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
            return replace(
                self._unrendered(Unchecked(self.subject, "chartlint crashed on it", kind=UncheckedKind.PROGRAM)),
                crash=error,
            )

    def _build(self) -> BuildResult:
        try:
            built = self._rendered()
        except ReleaseBuildError as error:
            fault = replace(error.fault, message=f"{self.subject} gets no chart: {error.fault.message}")
            if fault.cause is BuildErrorKind.BUILD and not self.chart.local_path:
                fault = replace(fault, sites=(self._chosen_at,))
            reason = "it gets no chart, so none of its objects was checked"
            built = self._unrendered(Unchecked(self.subject, reason, kind=UncheckedKind.INVALID), fault)
        except InvalidChartError as error:
            is_local = bool(self.chart.local_path)
            fault = BuildError(
                BuildErrorKind.INVALID_CHART, str(error), (error.location if is_local else self._chosen_at,)
            )
            reason = "its chart does not load, so none of its objects was checked"
            built = self._unrendered(Unchecked(self.subject, reason, kind=UncheckedKind.INVALID), fault)
        except (CannotRenderError, CheckFailedError) as error:
            built = self._unrendered(error.unchecked(self.subject))
            built = replace(built, release=replace(built.release, dependency_faults=dependency_faults_of(error)))
        secrets = self.values.secrets.union(*(source_object.secrets for source_object in self.inputs))
        return replace(built, secrets=secrets)

    @property
    def _namespace(self) -> str:
        return self.spec.target_namespace or self.tools.settings.namespace or "default"

    def _package(self) -> Packaged:
        for gap in self.sources.trees.files.unreadable(self.chart.local_values_files).values():
            raise CannotRenderError(f"its values file {gap.subject} is unknown: {gap.reason}", kind=gap.kind)
        return self.chart.package(self.tools.resolver, self.sources.trees.files.root)

    def _request(self, packaged: Packaged) -> RenderRequest:
        name = self.spec.release_name
        if is_unknown(name) or is_unknown(self._namespace) or not RELEASE_NAME.fullmatch(name):
            raise CannotRenderError(
                "its release name or namespace is unknown, or none that Helm takes", kind=UncheckedKind.UNKNOWN
            )
        layers = (*packaged.layers, *(part.layer for part in self.values.parts))
        texts = (json.dumps(self.values.data, ensure_ascii=False),)
        return RenderRequest(packaged.chart, name, self._namespace, texts, layers=layers)

    def _unrendered(self, unchecked: Unchecked, *faults: BuildError) -> BuildResult:
        release = Release(
            self.subject,
            self.spec.release_name,
            self._namespace,
            helm_release=self.source_object.resource,
            available=_ALL_AVAILABLE,
            faults=faults,
        )
        return BuildResult(InputKind.RELEASE, release, self._locate_own, (unchecked,))

    def _rendered(self) -> BuildResult:
        packaged = self._package()
        request = self._request(packaged)
        if all(dig(self.spec.spec, action, "disableSchemaValidation") is True for action in ("install", "upgrade")):
            request = request.without_schemas()
        renderer = self.tools.renderer(self.target, self.custom)
        unknowns = Unknowns(self.values, renderer)
        request, render = unknowns.render(request)
        plain = built_from(InputKind.RELEASE, self.subject, self.subject, renderer, request, render)
        post_render = PostRender(self.source_object, self.tools.builder, self.target.flux)
        release = self._finished(plain.release, post_render, packaged)

        def release_of(other: RenderRequest) -> Release | None:
            with contextlib.suppress(InvalidChartError, CannotRenderError):
                if (attempt := renderer.render(other)).rendered:
                    built = built_from(InputKind.RELEASE, self.subject, self.subject, renderer, other, attempt)
                    return self._finished(built.release, post_render, packaged)
            return None

        unchecked = plain.unchecked
        if unknowns.description and not (render.rendered or render.faults or render.gaps):
            unchecked = (Unchecked(self.subject, f"it does not render without {unknowns.description}"),)
        elif unknowns.description:
            unchecked += (Unchecked(self.subject, "some of its values are in no file; what they set was not checked"),)
        return BuildResult(
            InputKind.RELEASE,
            release,
            partial(self._locate, plain, post_render, packaged),
            (*unchecked, *plain.wants_values),
            inputs=plain.inputs if self.chart.local_path else frozenset(),
            confirm=partial(unknowns.confirm, request, render, release_of),
        )

    def _finished(self, release: Release, post_render: PostRender, packaged: Packaged) -> Release:
        def variant(overrides: RenderOverrides) -> Release | None:
            other = release.variant(overrides)
            try:
                return self._finished(other, post_render, packaged) if other else None
            except CannotRenderError:
                return None

        resources, faults = post_render.run(release.resources)
        if faults and self.values.hidden:  # unknown values may enable the object that a patch targets
            faults = [fault for fault in faults if fault in post_render.faults_of_its_own()]
        return replace(
            release,
            resources=resources,
            helm_release=self.source_object.resource,
            faults=(*release.faults, *(replace(fault, message=f"{self.subject}: {fault.message}") for fault in faults)),
            metadata=packaged.as_written.metadata,
            package=digest(RenderRequest(packaged.chart, "", "").contents()) if self.chart.tree else "",
            hidden_values=" and ".join(self.values.hidden),
            variant=variant,
            unread_values=partial(self._unread_values, packaged.chart),
        )

    def _unread_values(self, chart: Chart) -> list[UnreadValue]:
        unread = unread_values(chart, self.values.data, self.tools.cache)
        index = self.sources.index
        return [
            value for value in unread if not is_meant_for_others(value.path, self.source_object, self.values, index)
        ]

    @property
    def _chosen_at(self) -> Location:
        """The line of the HelmRelease that selects a remote chart."""
        spec = self.chart
        if spec.holder is not self.source_object:
            return self.source_object.span(("spec", "chartRef", "name")).location
        key = "version" if "version" in spec.fields else spec.name_key
        return self.source_object.span((*spec.prefix, key)).location

    @property
    def _pinned_at(self) -> list[Location]:
        """The chart's version, where a HelmChart or an OCIRepository holds it. A change may touch nothing else."""
        spec = self.chart
        keys = [key for key in _VERSION_KEYS if spec.holder is not self.source_object and dig(spec.fields, *key)]
        return [
            replace(spec.holder.span((*spec.prefix, *key)).location, label="chooses the version") for key in keys[:1]
        ]

    def _locate_own(self, pointers: Sequence[Pointer]) -> list[Trace]:
        def location(pointer: Pointer) -> Location:
            if isinstance(pointer, Location):
                return pointer
            return self.source_object.span(pointer.path if isinstance(pointer, Field) else ("kind",)).location

        return [Trace(location(pointer)) for pointer in pointers]

    def _locate(
        self, plain: BuildResult, post_render: PostRender, packaged: Packaged, pointers: Sequence[Pointer]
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

    def _trace_for_remote_chart(self, trace: Trace, packaged: Packaged) -> Trace:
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
