"""Renders a chart, turns the render into the release that rules see, and compares it with other renders."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from chartlint.analysis.matching import from_same_template
from chartlint.helm.chart import Chart, helper_texts
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render
from chartlint.model.location import Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import BuildError, BuildErrorKind, ChartSource, Release, RenderOverrides, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Rule
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.system.cache import digest
from chartlint.workspace.input import BuildResult, InputKind, Recheck

if TYPE_CHECKING:
    from chartlint.helm.tracing.causes import Causes

FROM_CHART = frozenset({Requirement.CHART, Requirement.RENDER, Requirement.VARIANTS})


@dataclass(frozen=True, eq=False)
class RenderAttempt:
    """One request to Helm and its result, which may be a failure."""

    renderer: Renderer
    request: RenderRequest
    render: Render

    @classmethod
    def of(cls, renderer: Renderer, request: RenderRequest) -> "RenderAttempt":
        return cls(renderer, request, renderer.render(request))

    def retry(self, request: RenderRequest) -> "RenderAttempt | None":
        """Renders another request. None if Helm does not get as far as the templates."""
        try:
            return self.of(self.renderer, request)
        except (InvalidChartError, CannotRenderError):
            return None

    def without(self, *errors: BuildError | None) -> "RenderAttempt":
        return replace(self, render=self.render.without(*errors))

    @cached_property
    def causes(self) -> "Causes":
        from chartlint.helm.tracing.causes import Causes  # a chart that renders never needs it

        return Causes(self.renderer, self.request, self.render)


def built_from(attempt: RenderAttempt, subject: str, label: str, kind: InputKind = InputKind.RELEASE) -> BuildResult:
    request, render = attempt.request, attempt.render

    @cache
    def template(file: str) -> str:
        _, owner, name = request.chart.owner_of(file)
        return owner.source(name).text

    def templates() -> list[bytes]:
        files = (file for _, chart in request.chart.tree() for file in chart.files.items())
        return [data for name, data in files if name.startswith("templates/")]

    @cache
    def helpers() -> dict[str, str]:
        return helper_texts(request.chart)

    def variant(overrides: RenderOverrides) -> Release | None:
        other = attempt.retry(request.varied(overrides))
        return release_of(other.render) if other and other.render.rendered else None

    def rejection(overrides: RenderOverrides) -> BuildError | None:
        # Without any values, a rejection would count as a request for values and not as an error.
        other = attempt.retry(replace(request.varied(overrides), values=request.values or ("{}",)))
        errors = other.render.errors if other else ()
        return next((error for error in errors if error.kind is BuildErrorKind.REJECTION), None)

    def release_of(render: Render) -> Release:
        return Release(
            label=label,
            name=request.name,
            namespace=request.namespace,
            resources=render.resources,
            rendered=render.rendered,
            available=FROM_CHART,
            metadata=request.chart.metadata,
            values=render.values,
            files=request.chart.files,
            errors=render.errors,
            dependency_problems=request.chart.dependency_problems,
            lookups=render.lookups,
            template=template,
            templates=templates,
            helpers=helpers,
            variant=variant,
            rejection=rejection,
        )

    def locate(pointers: Sequence[Pointer]) -> list[Trace]:
        from chartlint.helm.tracing.tracer import Tracer  # a run with no finding never needs it

        tracer = Tracer(attempt.renderer, request, render, pointers)
        return [tracer.locate(pointer) for pointer in pointers]

    entries = [replace(entry, subject=subject) for entry in render.unchecked]
    unchecked = [entry for entry in entries if entry.kind is not UncheckedKind.NEEDS_VALUES]
    needs_values = [entry for entry in entries if entry.kind is UncheckedKind.NEEDS_VALUES]
    if not render.rendered and not entries:
        unchecked.append(does_not_render(label))
    inputs = frozenset(chart.location.file for _, chart in request.chart.tree() if not chart.stand_in)
    return BuildResult(kind, release_of(render), locate, tuple(unchecked), tuple(needs_values), inputs=inputs)


def source_of(chart: Chart) -> ChartSource | None:
    if chart.is_fetched:
        return None
    committed = (subchart for subchart in chart.subcharts if not subchart.is_ignored)
    digests = {subchart.name: digest(RenderRequest(subchart, "", "").contents()) for subchart in committed}
    return ChartSource(chart.location.file, chart.files, chart.metadata, digests)


def does_not_render(subject: str) -> Unchecked:
    reason = "it does not render, so none of its objects was checked"
    return Unchecked(subject, reason, "fix the chart/ error", kind=UncheckedKind.INVALID)


@dataclass(frozen=True)
class OtherRender:
    """Another render of a release. Each rule runs on it at most once."""

    release: Release
    recheck: Recheck
    _problems: dict[str, list[Problem]] = field(default_factory=dict)

    def problems(self, rule: Rule) -> list[Problem]:
        if rule.id not in self._problems:
            results = self.recheck(rule, self.release)
            self._problems[rule.id] = [result for result in results if isinstance(result, Problem)]
        return self._problems[rule.id]

    def same_as(self, rule: Rule, problem: Problem) -> list[Problem]:
        """The rule's problems in the same field of the same object, even if the object has another name here."""
        alike = [other for other in self.problems(rule) if _position(other.at) == _position(problem.at)]
        if not isinstance(problem.at, Field) or not (match := self.counterpart(problem.at.resource)):
            return alike
        return [other for other in alike if isinstance(other.at, Field) and other.at.resource.origin == match.origin]

    def counterpart(self, resource: Resource) -> Resource | None:
        """The object that the same template produces in this render."""
        alike = from_same_template(resource, self.release.resources)
        alike.sort(key=lambda other: (other.name != resource.name, other.origin != resource.origin))
        return alike[0] if alike else None


def _position(pointer: Pointer) -> Hashable:
    if isinstance(pointer, Field):
        return pointer.resource.origin.file, pointer.resource.kind, pointer.path
    return pointer
