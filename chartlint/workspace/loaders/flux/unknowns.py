"""Separates the real failures of a HelmRelease from those caused only by its unknown values."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

from chartlint.flux.values import with_value
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render
from chartlint.helm.tracing.causes import Causes, Influence, Read
from chartlint.model.cluster import Answer
from chartlint.model.data import KeyPath, dig, dotted, has
from chartlint.model.location import Location
from chartlint.model.pointer import BrokenOutput, ChartLine, Field
from chartlint.model.release import BuildError, BuildErrorKind, Release
from chartlint.model.rule import Problem, Rule, Trait, with_condition
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import unknowns_in
from chartlint.workspace.input import Found, Recheck
from chartlint.workspace.loaders.flux.values import Values
from chartlint.workspace.recheck import OtherRender

# In place of the marker: a number for what is computed with, false for a switch, and another text.
_STAND_INS = (7919, False, "standin")
_MOST_LITERALS = 4
_MOST_SKIPPED = 6
_ABOUT_ONE_FIELD = Trait.WRONG_TYPE | Trait.REMOVED_API  # no other field of the object can fix these
_WHATEVER_IS_ADDED = re.compile(r"is not a known key|must be of type")


@dataclass(frozen=True)
class Unknowns:
    values: Values
    renderer: Renderer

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

    def render(self, request: RenderRequest) -> tuple[RenderRequest, Render]:
        """Renders without the failures that may depend on an unknown value, and finds the failures that they hide."""
        render = self.renderer.render(request)
        if not self.description:
            return request, render
        causes = Causes(self.renderer, request, render)
        suppressed = [fault for fault in render.faults if self._may_fix_schema_fault(fault, causes, request)]
        if suppressed and not render.rendered and len(suppressed) == len(render.faults):
            return self.render(request.without_schemas())  # the schema hid what the templates do
        render = render.without(*suppressed)
        is_whole, attempt = True, (request, render)
        for _ in range(_MOST_SKIPPED):
            if not (failure := attempt[1].failure):
                break
            answer = self._decides(failure, *attempt)
            if answer is not Answer.YES:
                condition = replace(failure, condition=self.condition if answer is Answer.UNKNOWN else "")
                return attempt[0], replace(render, faults=(*render.without(render.failure).faults, condition))
            skipping = self._without_check(failure, *attempt)
            is_whole = is_whole and bool(skipping)
            if not (skipping := skipping or _without_template(failure, attempt[0])):
                break
            with contextlib.suppress(InvalidChartError, CannotRenderError):
                attempt = (skipping, self.renderer.render(skipping).without(*suppressed))
        return attempt if is_whole and attempt[1].rendered else (request, render.without(render.failure))

    def confirm(
        self,
        request: RenderRequest,
        render: Render,
        release_of: Callable[[RenderRequest], Release | None],
        release: Release,
        found: list[Found],
        recheck: Recheck,
    ) -> tuple[list[Found], list[Unchecked]]:
        """Drops the problems that an unknown value causes, and lowers the level of those that it may fix."""
        if not self.description:
            return found, []
        causes = Causes(self.renderer, request, render)

        @cache
        def with_stand_in(stand_in: object) -> OtherRender | None:
            other = release_of(self._with_stand_in(request, stand_in))
            return OtherRender(other, recheck) if other else None

        def others(file: str) -> list[OtherRender]:
            structure = causes.influence(causes.of_structure(file)) if file and self.paths else Influence()
            return list(filter(None, map(with_stand_in, self._stand_ins(structure, render))))

        def confirmed(rule: Rule, problem: Problem) -> Problem | None:
            at = problem.at
            if isinstance(at, ChartLine | BrokenOutput) and render.failure:
                return with_condition(problem, render.failure.condition)
            if isinstance(at, Location) and any(
                fault.sites[0] == at for fault in release.faults_of(BuildErrorKind.BUILD)
            ):
                if not all(other.same_as(rule, problem) for other in others("")):
                    return None
                has_unknown_name = any(unknowns_in([x.name, x.namespace]) for x in release.resources)
                return with_condition(problem, self.condition if has_unknown_name else "")
            if not isinstance(at, Field) or at.resource not in release.resources:
                return problem
            return self._confirmed_in_object(rule, problem, others(at.resource.origin.file), causes, render)

        return [(rule, sure) for rule, problem in found if (sure := confirmed(rule, problem))], []

    def _confirmed_in_object(
        self, rule: Rule, problem: Problem, others: list[OtherRender], causes: Causes, render: Render
    ) -> Problem | None:
        at = problem.at
        assert isinstance(at, Field)
        # A problem with an absent field points at the map that lacks it, whatever else that map holds.
        is_absence = f"{dotted(at.path)}." in problem.message
        is_certain = not self.values.hidden or self._is_beyond_hidden_values(rule, at, causes, render)
        for other in others:
            counterpart, holds = other.counterpart(at.resource), bool(other.same_as(rule, problem))
            if (
                counterpart
                and dig(counterpart.body, *at.path) != dig(at.resource.body, *at.path)
                and not (is_absence and holds)
            ):
                return None
            is_certain = is_certain and holds
        return with_condition(problem, "" if is_certain else self.condition)

    def _is_beyond_hidden_values(self, rule: Rule, at: Field, causes: Causes, render: Render) -> bool:
        """Whether the template and the inline values, which take precedence, fully determine the field."""
        if rule.family != "chart" and not rule.traits & _ABOUT_ONE_FIELD:
            return False
        rendered = next(resource for resource in render.resources if resource.origin == at.resource.origin)
        if dig(rendered.body, *at.path) != dig(at.resource.body, *at.path):
            return False  # a post-renderer sets it
        at = Field(rendered, at.path)
        culprits = [causes.conditions_of(at)]
        if not any(self._is_settled(Read(path)) for path in causes.copied_values(at)):
            culprits.append(causes.of_field(at))
        if not rule.traits & _ABOUT_ONE_FIELD:
            culprits.append(causes.of_structure(at.resource.origin.file))
        return all(self._influences(causes.influence(culprit), render) is Answer.NO for culprit in culprits)

    def _decides(self, failure: BuildError, request: RenderRequest, render: Render) -> Answer:
        """Whether an unknown value decides the failure. No only if none is read and no dummy value removes it."""
        causes = Causes(self.renderer, request, render)
        culprit = causes.of_failure(failure)
        influence = causes.influence(culprit)
        answer = self._influences(influence, render)
        if answer is Answer.YES or (self.values.hidden and answer is Answer.UNKNOWN):
            return Answer.YES
        for stand_in in self._stand_ins(influence, render):
            with contextlib.suppress(InvalidChartError, CannotRenderError):
                if self.renderer.render(self._with_stand_in(request, stand_in)).rendered:
                    return Answer.YES
        return answer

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
        inline = self.values.parts[-1].data
        path = read.path[read.path.index("global") :] if "global" in read.path else read.path
        value = dig(inline, *path)
        is_in_a_list = any(isinstance(dig(inline, *path[:depth]), list) for depth in range(len(path)))
        return is_in_a_list or (has(inline, path) and (not isinstance(value, dict) or bool(value and read.is_test)))

    def _may_fix_schema_fault(self, fault: BuildError, causes: Causes, request: RenderRequest) -> bool:
        """The validator already skips unknown values. This decides about values that the files do not show at all."""
        if fault.cause is not BuildErrorKind.SCHEMA:
            return False
        keys = max((keys for keys, _ in request.chart.tree() if fault.value[: len(keys)] == keys), key=len)
        if any(switch.path in self.paths for switch in causes.switches(keys)):
            return True
        is_inline = has(self.values.parts[-1].data, fault.value)
        stays_wrong = self._is_settled(Read(fault.value)) or (is_inline and _WHATEVER_IS_ADDED.search(fault.message))
        return bool(self.values.hidden) and not stays_wrong

    def _stand_ins(self, influence: Influence, render: Render) -> Iterator[object]:
        if self.paths:
            yield from _STAND_INS
            if self._influences(influence, render) is not Answer.NO:
                yield from influence.literals[:_MOST_LITERALS]

    def _with_stand_in(self, request: RenderRequest, stand_in: object) -> RenderRequest:
        values = self.values.data
        for path in self.paths:
            values = with_value(values, path, stand_in)
        return request.with_values(values).without_schemas()

    def _without_check(self, failure: BuildError, request: RenderRequest, render: Render) -> RenderRequest | None:
        """Removes the chart's own `fail` check, assuming that the real value passes it, so that the rest renders."""
        culprit = Causes(self.renderer, request, render).of_failure(failure)
        if self.values.hidden or failure.cause is not BuildErrorKind.REJECTION or len(culprit.steps) != 1:
            return None
        file, action = culprit.steps[0].file, culprit.steps[0].action
        if not re.search(r"^fail\b|\|\s*fail$", action.code):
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
            if not re.search(rb"\{\{[^}]*\b(define|block|set|merge\w*)\b", owner.files.get(name, b"")):
                return replace(request, chart=request.chart.with_files({site.file: b""}))
    return None
