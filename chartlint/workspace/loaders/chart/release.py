"""From a chart's render to the release that rules see."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from chartlint.helm.errors import CannotRenderError, InvalidChartError, dependency_faults_of
from chartlint.helm.helpers import helper_texts
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Pointer
from chartlint.model.release import BuildError, BuildErrorKind, Release, RenderOverrides, Requirement
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.workspace.input import BuildResult, InputKind

_ALL_AVAILABLE = frozenset({Requirement.CHART, Requirement.RENDER, Requirement.VARIANTS})


def built_from(
    sort: InputKind, subject: str, label: str, renderer: Renderer, request: RenderRequest, render: Render
) -> BuildResult:
    @cache
    def template(file: str) -> str:
        _, owner, name = request.chart.owner_of(file)
        return owner.source(name).text

    @cache
    def helpers() -> dict[str, str]:
        return helper_texts(request.chart)

    def variant(overrides: RenderOverrides) -> Release | None:
        try:
            other = renderer.render(request.varied(overrides))
        except (InvalidChartError, CannotRenderError):
            return None
        return release_of(other) if other.rendered else None

    def rejection(overrides: RenderOverrides) -> BuildError | None:
        # Without any values, a rejection would count as a request for values and not as an error.
        given = replace(request.varied(overrides), values=request.values or ("{}",))
        try:
            return next(
                (fault for fault in renderer.render(given).faults if fault.cause is BuildErrorKind.REJECTION), None
            )
        except (InvalidChartError, CannotRenderError):
            return None

    def release_of(render: Render) -> Release:
        return Release(
            label=label,
            name=request.name,
            namespace=request.namespace,
            resources=render.resources,
            rendered=render.rendered,
            available=_ALL_AVAILABLE,
            metadata=request.chart.metadata,
            values=render.values,
            files=request.chart.files,
            faults=render.faults,
            dependency_faults=request.chart.dependency_faults,
            lookups=render.lookups,
            template=template,
            helpers=helpers,
            variant=variant,
            rejection=rejection,
        )

    def locate(pointers: Sequence[Pointer]) -> list[Trace]:
        from chartlint.helm.tracing.tracer import Tracer  # a run with no finding never needs it

        tracer = Tracer(renderer, request, render, pointers)
        return [tracer.locate(pointer) for pointer in pointers]

    gaps = [Unchecked(subject, gap.reason, gap.remedy, kind=gap.kind) for gap in render.gaps]
    unchecked = [gap for gap in gaps if gap.kind is not UncheckedKind.NEEDS_VALUES]
    wants_values = [gap for gap in gaps if gap.kind is UncheckedKind.NEEDS_VALUES]
    if not render.rendered and not render.gaps:
        unchecked.append(_does_not_render(label))
    inputs = frozenset(chart.location.file for _, chart in request.chart.tree() if not chart.stand_in)
    return BuildResult(sort, release_of(render), locate, tuple(unchecked), tuple(wants_values), inputs=inputs)


def unbuilt(
    sort: InputKind, subject: str, label: str, error: InvalidChartError | CannotRenderError | CheckFailedError
) -> BuildResult:
    """The result for a chart that failed before its templates were rendered."""
    if isinstance(error, InvalidChartError):
        faults, unchecked = (
            [BuildError(BuildErrorKind.INVALID_CHART, str(error), (error.location,))],
            _does_not_render(subject),
        )
    else:
        faults, unchecked = [], error.unchecked(subject)
    release = Release(
        label, available=_ALL_AVAILABLE, faults=tuple(faults), dependency_faults=dependency_faults_of(error)
    )
    return BuildResult(sort, release, _locations_as_traces, unchecked=(unchecked,))


def _locations_as_traces(pointers: Sequence[Pointer]) -> list[Trace]:
    return [Trace(pointer) for pointer in pointers if isinstance(pointer, Location)]


def _does_not_render(subject: str) -> Unchecked:
    return Unchecked(
        subject,
        "it does not render, so none of its objects was checked",
        "fix the chart/ error",
        kind=UncheckedKind.INVALID,
    )
