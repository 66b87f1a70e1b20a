"""Finds out whether a standalone chart, rendered with its defaults, fails only because it needs values."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import NamedTuple

from chartlint.helm.blame import GIVE_VALUES
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render, RenderGap
from chartlint.helm.tracing.causes import Causes, Culprit
from chartlint.model.cluster import Answer
from chartlint.model.data import KeyPath, dig, dotted
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import BuildError, BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, Rule, Trait
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.input import Found, Recheck
from chartlint.workspace.loaders.chart.deployments import Deployment
from chartlint.workspace.loaders.chart.empty_values import EmptyValues, Filled, is_placeholder
from chartlint.workspace.recheck import OtherRender

_MAX_DEPLOYMENTS = 6
_MAX_LISTED = 5
_RULE_BY_ERROR_KIND = {
    BuildErrorKind.TEMPLATE_EXECUTION: "chart/template-error",
    BuildErrorKind.TEMPLATE_OUTPUT: "chart/template-error",
    BuildErrorKind.SCHEMA: "chart/values-schema",
}


class _NeededValues(NamedTuple):
    """Values without which something fails."""

    names: tuple[str, ...]  # the names of the empty values
    source: str = ""  # a file of the repository that gives values
    is_met: bool = False  # the files show that the chart is always installed with these values


@dataclass(frozen=True)
class Defaults:
    renderer: Renderer
    request: RenderRequest
    render: Render
    release_of: Callable[[RenderRequest, Render], Release]
    find_deployments: Callable[[], list[Deployment]]
    find_parent: Callable[[], str]  # a chart that has this one as a dependency
    has_test_values: bool = False  # ci/ files, with which it is checked too

    def suppressed(self) -> Render:
        """The render, with each failure that is caused by missing values recorded as unchecked."""
        render = self.render
        reason = f"it asks for values ({_listed(list(self._needed_by_error.values()))})"
        gaps = [RenderGap(reason, GIVE_VALUES, UncheckedKind.NEEDS_VALUES)] if self._needed_by_error else []
        faults = [
            fault
            for fault in render.faults
            if fault not in self._needed_by_error or not self._needed_by_error[fault].is_met
        ]
        if behind := self._hidden_error:
            faults.append(behind)
        return replace(render, faults=tuple(faults), gaps=(*render.gaps, *gaps))

    def missing_values(self) -> list[BuildError]:
        """The failures caused by missing values that no finding reports, unless every deployment's values fix them."""
        missing = []
        for fault in (
            *self.render.missing_values,
            *(fault for fault, want in self._needed_by_error.items() if want.is_met),
        ):
            answers = self._fault_holds_in_deployments(fault)
            failing = [source for source, answer in answers if answer is Answer.YES]
            if len(failing) == len(answers) and not self._opaque_sources:
                missing.append(fault)
            elif failing:
                missing.append(replace(fault, condition=f"unless it is given more values than those in {failing[0]}"))
        return missing

    def confirm(self, release: Release, found: list[Found], recheck: Recheck) -> tuple[list[Found], list[Unchecked]]:
        """Merges the problems caused by missing values into one warning. Drops those whose values are given."""

        @cache
        def deployed() -> list[tuple[str, OtherRender]]:
            return [(source, self._other(request, render, recheck)) for source, request, render in self._deployed]

        kept: list[Found] = []
        asking: list[tuple[Found, _NeededValues]] = []
        met: list[_NeededValues] = []
        for rule, problem in found:
            if _may_need_values(release, rule, problem):
                want = self._needed_for_problem(rule, problem, deployed, recheck)
            else:
                want = self._needed_for_reported_error(rule, problem)
            if not want or (not (want.is_met and want.source) and _is_regression(release, rule, recheck)):
                kept.append((rule, problem))
            elif want.is_met:
                met.append(want)
            else:
                asking.append(((rule, problem), want))
        unchecked = []
        if met and not self.has_test_values:
            reason = f"it asks for values ({_listed(met)}), and the fields that they set were not checked"
            unchecked.append(Unchecked(release.label, reason, GIVE_VALUES, kind=UncheckedKind.NEEDS_VALUES))
        return [*kept, *([_one_warning(asking)] if asking else [])], unchecked

    @cached_property
    def _parent(self) -> str:
        return self.find_parent()

    @cached_property
    def _blanks(self) -> EmptyValues:
        return EmptyValues(self.renderer, self.request, self.render)

    @cached_property
    def _causes(self) -> Causes:
        return Causes(self.renderer, self.request, self.render)

    @cached_property
    def _deployments(self) -> list[Deployment]:
        return [*([Deployment(self._parent)] if self._parent else []), *self.find_deployments()]

    @cached_property
    def _opaque_sources(self) -> list[str]:
        """The files that set values which chartlint cannot read, and which may therefore set any value."""
        return [deployment.source for deployment in self._deployments if deployment.values is None]

    @cached_property
    def _deployed(self) -> list[tuple[str, RenderRequest, Render]]:
        """The chart as each deployment renders it, where the files show its values."""
        known = [deployment for deployment in self._deployments if deployment.values is not None]
        attempts = []
        for deployment in known[:_MAX_DEPLOYMENTS]:
            request = replace(self.request, values=deployment.values or ("{}",))
            with contextlib.suppress(InvalidChartError, CannotRenderError):
                attempts.append((deployment.source, request, self.renderer.render(request)))
        return attempts

    @cached_property
    def _needed_by_error(self) -> dict[BuildError, _NeededValues]:
        faults = (fault for fault in self.render.faults if fault.cause in _RULE_BY_ERROR_KIND)
        return {fault: want for fault in faults if (want := self._needed_for_error(fault))}

    @cached_property
    def _hidden_error(self) -> BuildError | None:
        """Helm stops at the first failure, so an empty value can hide a second failure that no value fixes."""
        if self.render.failure not in self._needed_by_error or self._parent:
            return None
        filled = self._blanks.behind_failure()
        failure = filled.render.failure
        if not filled.fills or not failure or failure.cause is not BuildErrorKind.TEMPLATE_EXECUTION:
            return None
        causes = Causes(self.renderer, filled.request, filled.render)
        influence = causes.influence(causes.of_failure(failure))
        return failure if influence.is_complete and not influence.reads else None

    def _needed_for_error(self, fault: BuildError) -> _NeededValues | None:
        answers = partial(self._fault_holds_in_deployments, fault)
        if fault.cause is BuildErrorKind.SCHEMA:
            blanks = [fault.value] if is_placeholder(dig(self.render.values, *fault.value)) else []
            return self._needed_values(blanks, answers, lambda: True)
        if self._parent and fault.cause is BuildErrorKind.TEMPLATE_EXECUTION:
            return _NeededValues((), self._parent, is_met=True)  # it may call the parent's helpers too
        blanks = list(self._blanks.behind_failure().fills)
        return self._needed_values(blanks, answers, lambda: self._reads_values(self._causes.of_failure(fault)))

    def _needed_for_problem(
        self, rule: Rule, problem: Problem, deployed: Callable[[], list[tuple[str, OtherRender]]], recheck: Recheck
    ) -> _NeededValues | None:
        at = problem.at
        assert isinstance(at, Field)

        def holds(other: OtherRender) -> Answer:
            if other.same_as(rule, problem):
                return Answer.YES
            return Answer.NO if other.counterpart(at.resource) else Answer.UNKNOWN

        def check(filled: Filled) -> OtherRender:
            return self._other(filled.request, filled.render, recheck)

        return self._needed_values(
            self._blanks.behind_problem(rule, problem, check),
            lambda: [(source, holds(other)) for source, other in deployed()],
            lambda: self._reads_values(self._causes.of_field(at)),
        )

    def _needed_values(
        self, blanks: list[KeyPath], answers: Callable[[], list[tuple[str, Answer]]], reads_values: Callable[[], bool]
    ) -> _NeededValues | None:
        """`answers` tells, for each deployment, whether the failure also occurs there. Each answer costs a render."""
        names = tuple(
            dotted(path) for path in blanks if not any(other[: len(path)] == path != other for other in blanks)
        )
        if blanks and self._opaque_sources:
            return _NeededValues(names, self._opaque_sources[0], is_met=True)
        sources: dict[Answer, list[str]] = {Answer.YES: [], Answer.NO: [], Answer.UNKNOWN: [*self._opaque_sources]}
        for source, answer in answers():
            sources[answer].append(source)
        failing, fixing, unknown = sources[Answer.YES], sources[Answer.NO], sources[Answer.UNKNOWN]
        if not (blanks or fixing or (unknown and reads_values())):
            return None
        is_met = bool(fixing and not failing) or bool(blanks and (fixing or unknown or self.has_test_values))
        return _NeededValues(names, next(iter(fixing + unknown), ""), is_met)

    def _needed_for_reported_error(self, rule: Rule, problem: Problem) -> _NeededValues | None:
        reported = (fault for fault in self._needed_by_error if _RULE_BY_ERROR_KIND[fault.cause] == rule.id)
        behind = self._hidden_error
        is_behind = behind and behind.sites[0] == problem.at
        return next(
            (self._needed_by_error[fault] for fault in reported if fault.message in problem.message and not is_behind),
            None,
        )

    def _fault_holds_in_deployments(self, fault: BuildError) -> list[tuple[str, Answer]]:
        def holds(render: Render) -> Answer:
            if any(fault.is_same_as(other) for other in render.faults):
                return Answer.YES
            return Answer.NO if render.rendered else Answer.UNKNOWN

        return [(source, holds(render)) for source, _, render in self._deployed]

    def _reads_values(self, culprit: Culprit) -> bool:
        return bool(self._causes.operands(culprit))

    def _other(self, request: RenderRequest, render: Render, recheck: Recheck) -> OtherRender:
        return OtherRender(self.release_of(request, render), recheck)


def _may_need_values(release: Release, rule: Rule, problem: Problem) -> bool:
    """Whether the problem is that the API server rejects one of the release's objects."""
    is_own = isinstance(problem.at, Field) and problem.at.resource in release.resources
    # A warning about a field is also a rejected object, such as a test hook.
    is_about_field = rule.family == "chart" and bool(rule.traits & (Trait.INVALID_VALUE | Trait.WRONG_TYPE))
    is_failure = problem.is_certain or (is_about_field and problem.level is not Level.NOTE)
    return is_own and is_failure and Requirement.PREVIOUS not in rule.needs


def _is_regression(release: Release, rule: Rule, recheck: Recheck) -> bool:
    """Whether the defaults worked in the base revision, so that the change breaks users who rely on them."""
    old = release.previous()
    return bool(old and old.rendered and not OtherRender(old, recheck).problems(rule))


def _listed(wants: list[_NeededValues]) -> str:
    names = list(dict.fromkeys(name for want in wants for name in want.names))
    source = next((want.source for want in wants if want.source), "")
    listed = ", ".join(names[:_MAX_LISTED]) + (" and more" if len(names) > _MAX_LISTED else "")
    return ", ".join(filter(None, [listed, source and f"such as those that {source} gives"]))


def _one_warning(asking: list[tuple[Found, _NeededValues]]) -> Found:
    (rule, first), *others = (found for found, _ in asking)
    return rule, replace(
        first,
        level=Level.WARNING,
        message=f"the chart asks for values ({_listed([want for _, want in asking])}); without them {first.message}",
        related=(*first.related, *((problem.at, "fails without them too") for _, problem in others)),
        help="give them with --values or in a ci/NAME-values.yaml; the chart can ask for them with `required`",
        key=first.key or first.message,
        fix=None,
    )
