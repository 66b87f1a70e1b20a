"""Separates the real failures of a declared release from those caused only by its unknown values."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render
from chartlint.helm.tracing.causes import Influence, Read
from chartlint.model.cluster import Answer
from chartlint.model.data import KeyPath, dig, dotted, has
from chartlint.model.pointer import BrokenOutput, ChartLine, Field
from chartlint.model.release import BuildError, BuildErrorKind, Release
from chartlint.model.rule import Problem, Rule, Trait, with_condition
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import unknowns_in
from chartlint.model.values import with_value
from chartlint.template.syntax import parse
from chartlint.workspace.input import Found, Recheck
from chartlint.workspace.loaders.declared.values import ReleaseValues
from chartlint.workspace.loaders.rendering import OtherRender, RenderAttempt

# Dummy values for an unknown one: a number for arithmetic, false for a switch, and a string.
_DUMMIES = (7919, False, "standin")
_MOST_LITERALS = 4
_MOST_SKIPPED = 6
_ABOUT_ONE_FIELD = Trait.WRONG_TYPE | Trait.REMOVED_API  # no other field of the object can fix these
_AFFECTS_OTHER_TEMPLATES = ("define", "block", "set", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite")
_NOT_FIXED_BY_MORE_KEYS = ("additionalProperties", "type")  # keywords of a values schema


@dataclass(frozen=True)
class UnknownValues:
    values: ReleaseValues

    @cached_property
    def paths(self) -> list[KeyPath]:
        return unknowns_in(self.values.data)

    @property
    def description(self) -> str:
        """Empty if everything is known."""
        hidden = f"the values in {' and '.join(self.values.hidden)}" if self.values.hidden else ""
        others = " or another unknown one" if len(self.paths) > 1 else ""
        return hidden or (f"the value {dotted(self.paths[0])}{others}" if self.paths else "")

    @property
    def condition(self) -> str:
        return f"unless that changes with {self.description}, which is not in the repository"

    def render(self, first: RenderAttempt) -> RenderAttempt:
        """Renders without the failures that may depend on an unknown value, and finds the failures that they hide."""
        if not self.description:
            return first
        suppressed = [error for error in first.render.errors if self._may_fix_schema_error(error, first)]
        if suppressed and not first.render.rendered and len(suppressed) == len(first.render.errors):
            # The schema hid what the templates do.
            return self.render(RenderAttempt.of(first.renderer, first.request.without_schemas()))
        is_complete, attempt = True, first.without(*suppressed)
        fallback = attempt.without(attempt.render.failure)
        for _ in range(_MOST_SKIPPED):
            if not (failure := attempt.render.failure):
                break
            if (answer := self._decides(failure, attempt)) is not Answer.YES:
                failure = replace(failure, condition=self.condition if answer is Answer.UNKNOWN else "")
                return replace(attempt, render=replace(fallback.render, errors=(*fallback.render.errors, failure)))
            skipping = self._without_check(failure, attempt)
            is_complete = is_complete and bool(skipping)
            if not (skipping := skipping or _without_template(failure, attempt.request)):
                break
            if retried := attempt.retry(skipping):
                attempt = retried.without(*suppressed)
        return attempt if is_complete and attempt.render.rendered else fallback

    def confirm(
        self,
        attempt: RenderAttempt,
        release_of: Callable[[RenderAttempt], Release | None],
        release: Release,
        found: list[Found],
        recheck: Recheck,
    ) -> tuple[list[Found], list[Unchecked]]:
        """Drops the problems that an unknown value causes, and adds a condition to those that it may fix."""
        if not self.description:
            return found, []
        causes, render = attempt.causes, attempt.render

        @cache
        def with_dummy(dummy: object) -> OtherRender | None:
            rendered = self._with_dummy(attempt, dummy)
            other = rendered and release_of(rendered)
            return OtherRender(other, recheck) if other else None

        def others(file: str) -> list[OtherRender]:
            structure = causes.influence(causes.of_structure(file)) if file and self.paths else Influence()
            return list(filter(None, map(with_dummy, self._dummies(structure, render))))

        def confirmed(rule: Rule, problem: Problem) -> Problem | None:
            at = problem.at
            if isinstance(at, ChartLine | BrokenOutput) and render.failure:
                return with_condition(problem, render.failure.condition)
            if any(error.sites[0] == at for error in release.errors_of(BuildErrorKind.BUILD)):
                if not all(other.same_as(rule, problem) for other in others("")):
                    return None
                has_unknown_name = any(unknowns_in([obj.name, obj.namespace]) for obj in release.resources)
                return with_condition(problem, self.condition if has_unknown_name else "")
            if not isinstance(at, Field) or at.resource not in release.resources:
                return problem
            return self._confirmed_in_object(rule, problem, others(at.resource.origin.file), attempt)

        return [(rule, sure) for rule, problem in found if (sure := confirmed(rule, problem))], []

    def _confirmed_in_object(
        self, rule: Rule, problem: Problem, others: list[OtherRender], attempt: RenderAttempt
    ) -> Problem | None:
        at = problem.at
        assert isinstance(at, Field)
        is_certain = not self.values.hidden or self._is_beyond_hidden_values(rule, at, attempt)
        for other in others:
            counterpart, holds = other.counterpart(at.resource), bool(other.same_as(rule, problem))
            differs = counterpart and dig(counterpart.body, *at.path) != dig(at.resource.body, *at.path)
            # A missing field stays missing, whatever else its map holds.
            if differs and not (at.lacks_field and holds):
                return None
            is_certain = is_certain and holds
        return with_condition(problem, "" if is_certain else self.condition)

    def _is_beyond_hidden_values(self, rule: Rule, at: Field, attempt: RenderAttempt) -> bool:
        """Whether the template and the inline values, which take precedence, fully determine the field."""
        if rule.family != "chart" and not rule.traits & _ABOUT_ONE_FIELD:
            return False
        causes, render = attempt.causes, attempt.render
        rendered = next(resource for resource in render.resources if resource.origin == at.resource.origin)
        if dig(rendered.body, *at.path) != dig(at.resource.body, *at.path):
            return False  # a post-renderer sets it
        at = Field(rendered, at.path)
        sites = [causes.conditions_of(at)]
        if not any(self._is_settled(Read(path)) for path in causes.copied_values(at)):
            sites.append(causes.of_field(at))
        if not rule.traits & _ABOUT_ONE_FIELD:
            sites.append(causes.of_structure(at.resource.origin.file))
        return all(self._influences(causes.influence(site), render) is Answer.NO for site in sites)

    def _decides(self, failure: BuildError, attempt: RenderAttempt) -> Answer:
        """Whether an unknown value decides the failure. No only if none is read and no dummy value removes it."""
        influence = attempt.causes.influence(attempt.causes.of_failure(failure))
        answer = self._influences(influence, attempt.render)
        if answer is Answer.YES or (self.values.hidden and answer is Answer.UNKNOWN):
            return Answer.YES
        dummies = self._dummies(influence, attempt.render)
        return Answer.YES if any(self._with_dummy(attempt, dummy) for dummy in dummies) else answer

    def _influences(self, influence: Influence, render: Render) -> Answer:
        """Whether these actions read an unknown value. Unknown where they only get a map that holds one."""
        if self.values.hidden and not all(map(self._is_settled, influence.reads)):
            return Answer.YES
        answer = Answer.NO if influence.is_complete else Answer.UNKNOWN
        for path in unknowns_in(render.values):
            for read in (read for read in influence.reads if read.path[: len(path)] == path[: len(read.path)]):
                key = next(str(step) for step in reversed(path) if isinstance(step, str))
                if len(read.path) >= len(path) or influence.names(key):
                    return Answer.YES
                answer = answer if read.is_test else Answer.UNKNOWN
        return answer

    def _is_settled(self, read: Read) -> bool:
        """Inline values win over those of a Secret or ConfigMap, which can still add keys to a map."""
        inline = self.values.above_hidden
        path = read.path[read.path.index("global") :] if "global" in read.path else read.path
        value = dig(inline, *path)
        is_in_a_list = any(isinstance(dig(inline, *path[:depth]), list) for depth in range(len(path)))
        return is_in_a_list or (has(inline, path) and (not isinstance(value, dict) or bool(value and read.is_test)))

    def _may_fix_schema_error(self, error: BuildError, attempt: RenderAttempt) -> bool:
        """The validator already skips unknown values. This decides about values that the files do not show at all."""
        if error.kind is not BuildErrorKind.SCHEMA:
            return False
        keys = max((keys for keys, _ in attempt.request.chart.tree() if error.value[: len(keys)] == keys), key=len)
        if any(switch.path in self.paths for switch in attempt.causes.switches(keys)):
            return True
        is_inline = has(self.values.above_hidden, error.value)
        stays_wrong = self._is_settled(Read(error.value)) or (is_inline and error.keyword in _NOT_FIXED_BY_MORE_KEYS)
        return bool(self.values.hidden) and not stays_wrong

    def _dummies(self, influence: Influence, render: Render) -> Iterator[object]:
        if self.paths:
            yield from _DUMMIES
            if self._influences(influence, render) is not Answer.NO:
                yield from influence.literals[:_MOST_LITERALS]

    def _with_dummy(self, attempt: RenderAttempt, dummy: object) -> RenderAttempt | None:
        """The render with a dummy value in place of each unknown one. None if it fails."""
        values = self.values.data
        for path in self.paths:
            values = with_value(values, path, dummy)
        other = attempt.retry(attempt.request.with_values(values).without_schemas())
        return other if other and other.render.rendered else None

    def _without_check(self, failure: BuildError, attempt: RenderAttempt) -> RenderRequest | None:
        """Removes the chart's own `fail` check, assuming that the real value passes it, so that the rest renders."""
        request, site = attempt.request, attempt.causes.of_failure(failure)
        if self.values.hidden or failure.kind is not BuildErrorKind.REJECTION or len(site.actions) != 1:
            return None
        file, action = site.actions[0].template.name, site.actions[0]
        if "fail" not in (action.keyword, action.code.rpartition("|")[2].strip()):
            return None
        _, owner, name = request.chart.owner_of(file)
        text = owner.source(name).text
        # Keep the length, so that all other actions keep their positions.
        emptied = text[action.start : action.end].replace(action.code, '""' + re.sub(r"\S", " ", action.code[2:]))
        edited = text[: action.start] + emptied + text[action.end :]
        return replace(request, chart=request.chart.with_files({file: edited.encode()}))


def _without_template(failure: BuildError, request: RenderRequest) -> RenderRequest | None:
    """Helm stops at the first template that fails. None where the others may need this one to run."""
    for site in failure.sites:
        if isinstance(site, ChartLine) and not site.file.rpartition("/")[2].startswith("_"):
            _, owner, name = request.chart.owner_of(site.file)
            text = owner.source(name).text if name in owner.files else ""
            if not any(action.calls(*_AFFECTS_OTHER_TEMPLATES) for action in parse(text).actions):
                return replace(request, chart=request.chart.with_files({site.file: b""}))
    return None
