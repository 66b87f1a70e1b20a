"""A chart that a file asks a deployer to install. Each deployer has a subclass that reads its own fields."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

from chartlint.deployers import declared_by
from chartlint.deployers.interface import Deployer
from chartlint.helm.chart import Chart
from chartlint.helm.errors import CannotRenderError, InvalidChartError, dependency_problems_of
from chartlint.helm.reads.unread import unread_values
from chartlint.helm.request import RELEASE_NAME, RenderRequest
from chartlint.kube.crds import CustomApi
from chartlint.kustomize.tree import lies_in
from chartlint.model.data import KeyPath
from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import BuildError, BuildErrorKind, Release, UnreadValue
from chartlint.model.resource import Resource, title_of
from chartlint.model.target import Target
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.model.unknown import is_unknown
from chartlint.system.cache import digest
from chartlint.workspace.files import Files
from chartlint.workspace.input import BuildResult, InputKind
from chartlint.workspace.loaders.declared.chart import ChartSpec, PackagedChart, ReleaseBuildError
from chartlint.workspace.loaders.declared.unknowns import UnknownValues
from chartlint.workspace.loaders.declared.values import ReleaseValues, ValuesOrigin
from chartlint.workspace.loaders.objects import SourceObject
from chartlint.workspace.loaders.rendering import FROM_CHART, RenderAttempt, built_from, source_of
from chartlint.workspace.tools import Tools


class PostRenderer:
    """What changes a release's objects between the render and the apply. By default nothing does."""

    def run(self, rendered: tuple[Resource, ...]) -> tuple[tuple[Resource, ...], list[BuildError]]:
        return rendered, []

    def own_errors(self) -> list[BuildError]:
        """The errors that do not depend on the chart's output, such as a patch that does not parse."""
        return []

    def rendered_as(self, resource: Resource) -> Resource:
        return resource

    def location_of(self, resource: Resource, path: KeyPath) -> Location | None:
        """Where the field is set, if that is not in the chart."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class DeclaredRelease(ABC):
    source_object: SourceObject
    files: Files
    tools: Tools
    target: Target
    custom: frozenset[CustomApi]
    project: SourceObject | None = None
    variant: str = ""

    _cannot_start = "cannot be rendered"

    @property
    def release_name(self) -> str:
        return self.source_object.resource.name

    @property
    @abstractmethod
    def target_namespace(self) -> str:
        """Empty if the files do not give it."""

    @property
    @abstractmethod
    def chart(self) -> ChartSpec: ...

    @property
    @abstractmethod
    def values(self) -> ReleaseValues: ...

    @property
    def declaration(self) -> SourceObject:
        return self.source_object

    @property
    def subject(self) -> str:
        return title_of(self.source_object.resource)

    @property
    def namespace(self) -> str:
        return self.target_namespace or self.tools.settings.namespace or "default"

    @property
    def storage_namespace(self) -> str:
        """Where Helm keeps the release's records."""
        return self.target_namespace

    @property
    def values_files(self) -> set[str]:
        """The repository's files that give it values, or would if they existed."""
        return {origin.file for origin in self.values.origins if origin.file}

    @property
    def inputs(self) -> list[SourceObject]:
        """The objects that affect the release."""
        holders = (origin.holder for origin in self.values.origins)
        return list(dict.fromkeys((self.source_object, self.chart.holder, *holders)))

    @property
    def settings(self) -> Any:
        """What decides its objects, besides its chart and its values."""
        return self.source_object.resource.body

    @property
    def patches(self) -> Any:
        """The settings that change its objects after the render."""
        return None

    def as_deployed(self) -> Self:
        """With the version of the chart that the cluster runs, if the files give a range and a snapshot tells."""
        return self

    def is_affected_by(self, paths: Sequence[str]) -> bool:
        """Whether one of these files or directories has a part of its chart, or one of its values files."""
        own = [*self.chart_directories, *self.values_files]
        return any(lies_in(path, mine) or lies_in(mine, path) for mine in own for path in paths)

    @property
    def chart_directories(self) -> list[str]:
        """The chart's directory, and those of its `file://` dependencies. Empty for a remote chart."""
        path = self.chart.local_path
        return self.files.scan_root.listing.with_dependencies(path) if path else []

    def fingerprint(self) -> str:
        try:
            request = self._request(self._package())
        except (InvalidChartError, CannotRenderError, ReleaseBuildError) as error:
            return digest([json.dumps([self.settings, self.values.data]), str(error)])
        return digest([json.dumps(self.settings), repr(self.target), *request.contents()])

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
            failure = replace(error.failure, message=f"{self.subject} {self._cannot_start}: {error.failure.message}")
            own = map(self.files.shown, self.values_files.union(*(obj.files for obj in self.inputs)))
            if failure.kind is BuildErrorKind.BUILD and not (self.chart.local_path or failure.sites[0].file in own):
                failure = replace(failure, sites=(self._chosen_at,))
            reason = f"it {self._cannot_start}, so none of its objects was checked"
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
    def _skips_schemas(self) -> bool:
        return False

    def _package(self) -> PackagedChart:
        for entry in self.files.unreadable(self.values_files).values():
            raise CannotRenderError(f"its values file {entry.subject} is unknown: {entry.reason}", kind=entry.kind)
        if self.values.error:
            raise ReleaseBuildError(self.values.error)
        return self.chart.package(self.tools.resolver, self.files)

    def _post_renderer(self) -> PostRenderer:
        return PostRenderer()

    def _is_shared(self, origin: ValuesOrigin, path: KeyPath) -> bool:
        """Whether the value is given to other charts too, which may read it."""
        return False

    def _request(self, packaged: PackagedChart) -> RenderRequest:
        name = self.release_name
        if is_unknown(name) or is_unknown(self.namespace) or "\0" in self.namespace or not RELEASE_NAME.fullmatch(name):
            reason = "its release name or namespace is unknown, or Helm rejects it"
            raise CannotRenderError(reason, kind=UncheckedKind.UNKNOWN)
        layers = (*packaged.layers, *(origin.layer for origin in self.values.origins))
        texts = (json.dumps(self.values.data, ensure_ascii=False),)
        is_template = self._deployer.renders_as_template
        return RenderRequest(packaged.chart, name, self.namespace, texts, layers=layers, is_template=is_template)

    @property
    def _deployer(self) -> Deployer:
        return declared_by(self.source_object.resource) or Deployer()

    def _unrendered(self, unchecked: Unchecked, *errors: BuildError) -> BuildResult:
        release = Release(
            self.subject,
            self.release_name,
            self.namespace,
            declaration=self.source_object.resource,
            project=self.project.resource if self.project else None,
            available=FROM_CHART,
            errors=errors,
        )
        return BuildResult(InputKind.RELEASE, release, self._locate_own, (unchecked,))

    def _rendered(self) -> BuildResult:
        packaged = self._package()
        request = self._request(packaged)
        if self._skips_schemas:
            request = request.without_schemas()
        unknowns = UnknownValues(self.values)
        attempt = unknowns.render(RenderAttempt.of(self.tools.renderer(self.target, self.custom), request))
        plain, render = built_from(attempt, self.subject, self.subject), attempt.render
        post_render = self._post_renderer()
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
        self, release: Release | None, post_render: PostRenderer, packaged: PackagedChart
    ) -> Release | None:
        try:
            return release and self._finished(release, post_render, packaged)
        except CannotRenderError:
            return None

    def _finished(self, release: Release, post_render: PostRenderer, packaged: PackagedChart) -> Release:
        resources, errors = post_render.run(release.resources)
        if errors and self.values.hidden:  # unknown values may enable the object that a patch targets
            errors = [error for error in errors if error in post_render.own_errors()]
        return replace(
            release,
            resources=self._deployer.read_all(resources),
            declaration=self.source_object.resource,
            project=self.project.resource if self.project else None,
            errors=(*release.errors, *(replace(error, message=f"{self.subject}: {error.message}") for error in errors)),
            metadata=packaged.as_written.metadata,
            source=cache(partial(source_of, packaged.as_written)) if self.chart.local_path else lambda: None,
            hidden_values=" and ".join(self.values.hidden),
            variant=lambda overrides: self._try_to_finish(release.variant(overrides), post_render, packaged),
            unread_values=partial(self._unread_values, packaged.chart),
        )

    def _unread_values(self, chart: Chart) -> list[UnreadValue]:
        def is_meant_for_others(path: KeyPath) -> bool:
            origin = self.values.origin_of(path)
            return bool(origin and (self._is_shared(origin, path) or origin.has_anchor(path)))

        unread = unread_values(chart, self.values.data, self.tools.cache)
        return [value for value in unread if not is_meant_for_others(value.path)]

    @property
    def _chosen_at(self) -> Location:
        """The line of the declaration that selects a remote chart."""
        spec = self.chart
        return spec.location(spec.version_key or (spec.name_key,))

    @property
    def _pinned_at(self) -> list[Location]:
        """The chart's version, where another object holds it. A change may touch nothing else."""
        spec = self.chart
        if spec.holder is self.source_object or not spec.version_key:
            return []
        return [replace(spec.location(spec.version_key), label="chooses the version")]

    def _holder_of(self, pointer: Field) -> SourceObject | None:
        return next(
            (obj for obj in (self.source_object, self.project) if obj and obj.resource is pointer.resource), None
        )

    def _locate_own(self, pointers: Sequence[Pointer]) -> list[Trace]:
        def location(pointer: Pointer) -> Location:
            if isinstance(pointer, Location):
                return pointer
            if not isinstance(pointer, Field):
                return self.source_object.span(("kind",)).location
            return (self._holder_of(pointer) or self.source_object).span(pointer.path).location

        return [Trace(location(pointer)) for pointer in pointers]

    def _locate(
        self, plain: BuildResult, post_render: PostRenderer, packaged: PackagedChart, pointers: Sequence[Pointer]
    ) -> list[Trace]:
        def for_chart(pointer: Pointer) -> Pointer:
            if not isinstance(pointer, Field):
                return pointer
            if holder := self._holder_of(pointer):
                return holder.span(pointer.path).location
            patch = post_render.location_of(pointer.resource.as_built, pointer.path)
            return patch or Field(post_render.rendered_as(pointer.resource.as_built), pointer.path)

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
