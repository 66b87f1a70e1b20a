"""Finds out whether a standalone chart, rendered with its defaults, fails only because it needs values."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import NamedTuple

from chartlint.helm.failures import needs_values
from chartlint.helm.result import Render
from chartlint.helm.tracing.causes import TemplateSite
from chartlint.model.cluster import Answer
from chartlint.model.data import KeyPath, dig, dotted
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import BuildError, BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, Rule, Trait
from chartlint.model.unchecked import Unchecked
from chartlint.workspace.input import Found, Recheck
from chartlint.workspace.loaders.chart.deployments import Deployment
from chartlint.workspace.loaders.chart.empty_values import EmptyValues, is_placeholder
from chartlint.workspace.loaders.rendering import OtherRender, RenderAttempt

_MAX_DEPLOYMENTS = 6
_MAX_LISTED = 5
_MAY_NEED_VALUES = (BuildErrorKind.TEMPLATE_EXECUTION, BuildErrorKind.TEMPLATE_OUTPUT, BuildErrorKind.SCHEMA)


class _NeededValues(NamedTuple):
    """Values without which something fails."""

    names: tuple[str, ...]  # the names of the empty values
    source: str = ""  # a file of the repository that gives values
    is_met: bool = False  # the files show that the chart is always installed with these values


@dataclass(frozen=True)
class Defaults:
    attempt: RenderAttempt
    release_of: Callable[[RenderAttempt], Release]
    find_deployments: Callable[[], list[Deployment]]
    find_parent: Callable[[], str]  # a chart that has this one as a dependency
    has_test_values: bool = False  # ci/ files, with which it is checked too

    def suppressed(self) -> RenderAttempt:
        """The render, with each failure that is caused by missing values recorded as unchecked."""
        reason = f"it asks for values ({_listed(list(self._needed_by_error.values()))})"
        unchecked = [needs_values(reason)] if self._needed_by_error else []
        render = self.attempt.render.without(*self._fixed_by_given_values)
        errors = (*render.errors, self._hidden_error) if self._hidden_error else render.errors
        return replace(self.attempt, render=replace(render, errors=errors, unchecked=(*render.unchecked, *unchecked)))

    def missing_values(self) -> list[BuildError]:
        """The failures caused by missing values that no finding reports, unless every deployment's values fix them."""
        missing = []
        for error in (*self.attempt.render.missing_values, *self._fixed_by_given_values):
            answers = self._occurs_in_deployments(error)
            failing = [source for source, answer in answers if answer is Answer.YES]
            if len(failing) == len(answers) and not self._opaque_sources:
                missing.append(error)
            elif failing:
                missing.append(replace(error, condition=f"unless it is given more values than those in {failing[0]}"))
        return missing

    def confirm(self, release: Release, found: list[Found], recheck: Recheck) -> tuple[list[Found], list[Unchecked]]:
        """Merges the problems caused by missing values into one. Drops those whose values are given."""
        check = cache(lambda attempt: OtherRender(self.release_of(attempt), recheck))
        kept: list[Found] = []
        asking: list[tuple[Found, _NeededValues]] = []
        met: list[_NeededValues] = []
        for rule, problem in found:
            if may_need_values(release, rule, problem):
                needed = self._needed_for_problem(rule, problem, check)
            else:
                needed = self._needed_for_reported_error(rule, problem)
            if not needed or (not (needed.is_met and needed.source) and _is_regression(release, rule, recheck)):
                kept.append((rule, problem))
            elif needed.is_met:
                met.append(needed)
            else:
                asking.append(((rule, problem), needed))
        unchecked = []
        if met and not self.has_test_values:
            reason = f"it asks for values ({_listed(met)}), and the fields that they set were not checked"
            unchecked.append(needs_values(reason, release.label))
        if asking:
            kept.append(_merged(asking))
        return kept, unchecked

    @cached_property
    def _parent(self) -> str:
        return self.find_parent()

    @cached_property
    def _empty_values(self) -> EmptyValues:
        return EmptyValues(self.attempt)

    @property
    def _fixed_by_given_values(self) -> list[BuildError]:
        return [error for error, needed in self._needed_by_error.items() if needed.is_met]

    @cached_property
    def _deployments(self) -> list[Deployment]:
        return [*([Deployment(self._parent)] if self._parent else []), *self.find_deployments()]

    @cached_property
    def _opaque_sources(self) -> list[str]:
        """The files that set values which chartlint cannot read, and which may therefore set any value."""
        return [deployment.source for deployment in self._deployments if deployment.values is None]

    @cached_property
    def _deployed(self) -> list[tuple[str, RenderAttempt]]:
        """The chart as each deployment renders it, where the files show its values."""
        known = [deployment for deployment in self._deployments if deployment.values is not None]
        return [
            (deployment.source, attempt)
            for deployment in known[:_MAX_DEPLOYMENTS]
            if (attempt := self.attempt.retry(replace(self.attempt.request, values=deployment.values or ("{}",))))
        ]

    @cached_property
    def _needed_by_error(self) -> dict[BuildError, _NeededValues]:
        errors = (error for error in self.attempt.render.errors if error.kind in _MAY_NEED_VALUES)
        return {error: needed for error in errors if (needed := self._needed_for_error(error))}

    @cached_property
    def _hidden_error(self) -> BuildError | None:
        """Helm stops at the first failure, so an empty value can hide a second failure that no value fixes."""
        if self.attempt.render.failure not in self._needed_by_error or self._parent:
            return None
        filled = self._empty_values.causing_failure()
        failure = filled.attempt.render.failure
        if not filled.dummies or not failure or failure.kind is not BuildErrorKind.TEMPLATE_EXECUTION:
            return None
        influence = filled.attempt.causes.influence(filled.attempt.causes.of_failure(failure))
        return failure if influence.is_complete and not influence.reads else None

    def _needed_for_error(self, error: BuildError) -> _NeededValues | None:
        answers = partial(self._occurs_in_deployments, error)
        if error.kind is BuildErrorKind.SCHEMA:
            blanks = [error.value] if is_placeholder(dig(self.attempt.render.values, *error.value)) else []
            return self._needed_values(blanks, answers, lambda: True)
        if self._parent and error.kind is BuildErrorKind.TEMPLATE_EXECUTION:
            return _NeededValues((), self._parent, is_met=True)  # it may call the parent's helpers too
        blanks = list(self._empty_values.causing_failure().dummies)
        return self._needed_values(blanks, answers, lambda: self._reads_values(self.attempt.causes.of_failure(error)))

    def _needed_for_problem(
        self, rule: Rule, problem: Problem, check: Callable[[RenderAttempt], OtherRender]
    ) -> _NeededValues | None:
        at = problem.at
        assert isinstance(at, Field)

        def holds(other: OtherRender) -> Answer:
            if other.same_as(rule, problem):
                return Answer.YES
            return Answer.NO if other.counterpart(at.resource) else Answer.UNKNOWN

        return self._needed_values(
            self._empty_values.causing_problem(rule, problem, check),
            lambda: [(source, holds(check(attempt))) for source, attempt in self._deployed],
            lambda: self._reads_values(self.attempt.causes.of_field(at)),
        )

    def _needed_values(
        self, blanks: list[KeyPath], answers: Callable[[], list[tuple[str, Answer]]], reads_values: Callable[[], bool]
    ) -> _NeededValues | None:
        """`answers` tells, for each deployment, whether the failure also occurs there. Each answer costs a render."""
        parents = {path[:depth] for path in blanks for depth in range(len(path))}
        names = tuple(dotted(path) for path in blanks if path not in parents)
        if blanks and self._opaque_sources:
            return _NeededValues(names, self._opaque_sources[0], is_met=True)
        hiding = next((deployment for deployment in self._deployments if deployment.hides_defaults), None)
        if hiding and reads_values():
            return _NeededValues(names, hiding.source, is_met=True)
        sources: dict[Answer, list[str]] = {Answer.YES: [], Answer.NO: [], Answer.UNKNOWN: [*self._opaque_sources]}
        for source, answer in answers():
            sources[answer].append(source)
        failing, fixing, unknown = sources[Answer.YES], sources[Answer.NO], sources[Answer.UNKNOWN]
        if not (blanks or fixing or (unknown and reads_values())):
            return None
        is_met = bool(fixing and not failing) or bool(blanks and (fixing or unknown or self.has_test_values))
        return _NeededValues(names, next(iter(fixing + unknown), ""), is_met)

    def _needed_for_reported_error(self, rule: Rule, problem: Problem) -> _NeededValues | None:
        """A rule that reads nothing but the render reports a build error by pointing at it."""
        errors = {error.pointer: needed for error, needed in self._needed_by_error.items()}
        is_hidden_error = self._hidden_error and self._hidden_error.pointer == problem.at
        return errors.get(problem.at) if rule.needs == {Requirement.RENDER} and not is_hidden_error else None

    def _occurs_in_deployments(self, error: BuildError) -> list[tuple[str, Answer]]:
        def holds(render: Render) -> Answer:
            if any(error.is_same_as(other) for other in render.errors):
                return Answer.YES
            return Answer.NO if render.rendered else Answer.UNKNOWN

        return [(source, holds(attempt.render)) for source, attempt in self._deployed]

    def _reads_values(self, site: TemplateSite) -> bool:
        """What `tpl` runs may read any value."""
        return bool(self.attempt.causes.operands(site)) or any(action.calls("tpl") for action in site.actions)


def may_need_values(release: Release, rule: Rule, problem: Problem) -> bool:
    """Whether the problem is that the API server rejects one of the release's objects."""
    is_own = isinstance(problem.at, Field) and problem.at.resource in release.resources
    # A warning about a field is also a rejected object, such as a test hook.
    is_about_field = (
        bool(rule.traits & (Trait.INVALID_VALUE | Trait.WRONG_TYPE)) and Trait.CRD_SCHEMA not in rule.traits
    )
    is_failure = problem.is_certain or (is_about_field and problem.level is not Level.NOTE)
    return is_own and is_failure and Requirement.PREVIOUS not in rule.needs


def _is_regression(release: Release, rule: Rule, recheck: Recheck) -> bool:
    """Whether the defaults worked in the base revision, so that the change breaks users who rely on them."""
    old = release.previous()
    return bool(old and old.rendered and not OtherRender(old, recheck).problems(rule))


def _listed(needs: list[_NeededValues]) -> str:
    names = list(dict.fromkeys(name for needed in needs for name in needed.names))
    source = next((needed.source for needed in needs if needed.source), "")
    listed = ", ".join(names[:_MAX_LISTED]) + (" and more" if len(names) > _MAX_LISTED else "")
    return ", ".join(filter(None, [listed, source and f"such as those that {source} gives"]))


def _merged(asking: list[tuple[Found, _NeededValues]]) -> Found:
    """The first problem, with the missing values as its condition and the other problems as related lines."""
    (rule, first), *others = (found for found, _ in asking)
    listed = _listed([needed for _, needed in asking])
    return rule, replace(
        first,
        conditions=(*first.conditions, f"unless the chart is given values: {listed}"),
        related=(*first.related, *((problem.at, "fails without them too") for _, problem in others)),
        help="give them with --values or in a ci/NAME-values.yaml; the chart can ask for them with `required`",
        fix=None,
    )
