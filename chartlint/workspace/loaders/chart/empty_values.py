"""Finds the values that a chart leaves to its user, by filling them in and rendering again."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from chartlint.flux.values import with_value
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render
from chartlint.helm.tracing.causes import Causes, Culprit, Read
from chartlint.model.data import KeyPath, as_text, dig, has, leaves, map_at
from chartlint.model.pointer import ChartLine, Field
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.rule import Problem, Rule
from chartlint.model.unknown import has_placeholder
from chartlint.workspace.recheck import OtherRender

Fills = dict[KeyPath, Any]

_TEXT, _NUMBER = "standin", 7919
_MAX_RENDERS = 16  # for one failure or problem
_MAX_CLAUSES = 3
_PLACEHOLDER_WORD = re.compile(
    r"(change|replace|set|fix|fill|edit|override)[-_ ]?(me|this|it|in)(?![a-z])|placeholder|^(todo|tbd|x{3,}|\?+)$"
    r"|^(required|unset|not[-_ ]?set)$|^(your|insert|enter)[-_ ]"
    r"|(must|to)[-_ ]be[-_ ](set|replaced|overridden|defined)",
    re.I,
)
_PRINTED_NIL = re.compile(r"%!\w\(<nil>\)|<nil>")


def is_placeholder(value: Any) -> bool:
    """A template for `tpl` and a container's `$(VARIABLE)` are real values."""
    if not isinstance(value, str) or "{{" in value or "$(" in value or "\n" in value.strip():
        return False
    return has_placeholder(value) or bool(_PLACEHOLDER_WORD.search(value))


def is_blank(value: Any) -> bool:
    return value is not False and (not value or is_placeholder(value))


@dataclass(frozen=True)
class Filled:
    """A render with dummy values in place of some empty values."""

    fills: Fills
    request: RenderRequest
    render: Render


@dataclass
class EmptyValues:
    renderer: Renderer
    request: RenderRequest
    render: Render
    _renders_left: int = _MAX_RENDERS
    _filled: dict[str, Filled | None] = field(default_factory=dict)

    def behind_failure(self) -> Filled:
        """Fills in empty values while that gets the render further. Fills none if they do not cause the failure."""
        self._renders_left = _MAX_RENDERS
        return self._past_failures(Filled({}, self.request, self.render))

    def behind_problem(self, rule: Rule, problem: Problem, check: Callable[[Filled], OtherRender]) -> list[KeyPath]:
        """The blank values that cause a problem in one of the release's objects."""
        assert isinstance(problem.at, Field)
        self._renders_left = _MAX_RENDERS
        resource, path = problem.at.resource, problem.at.path
        before = dig(resource.body, *path)
        fills: Fills = {}
        for candidate in self._candidates(problem.at, problem.message):
            for trial in self._trials(fills, candidate):
                filled = self._past_failures(trial)
                other = check(filled)
                counterpart = other.counterpart(resource)
                if not counterpart or not self._only_adds(before, after := dig(counterpart.body, *path), filled.fills):
                    continue
                remaining = other.same_as(rule, problem)
                # A dummy value rarely fits a field that has a format, but it shows which value sets the field.
                has_moved = is_placeholder(before) or problem.message not in [same.message for same in remaining]
                if not remaining or (is_blank(before) and after != before and has_moved):
                    return list(trial.fills)
                if isinstance(before, str) and after != before:
                    fills = trial.fills | fills  # one string may be built from several empty values
        return []

    def _past_failures(self, start: Filled) -> Filled:
        """A dummy value may enable code that fails earlier. That is not progress until its values are filled in too."""
        filled = furthest = start
        while (failure := filled.render.failure) and not (
            failure.cause is BuildErrorKind.REJECTION and filled is furthest
        ):
            causes = Causes(self.renderer, filled.request, filled.render)
            culprit = causes.of_failure(failure)
            reads = [read for read in causes.operands(culprit) if self._can_fill(read.path, filled.render.values)]
            if failure.cause is BuildErrorKind.TEMPLATE_OUTPUT:
                # An empty list or map is a real value, and a template must write it out correctly.
                reads = [read for read in reads if not isinstance(dig(filled.render.values, *read.path), dict | list)]
            trials = (trial for read in reads for trial in self._trials(filled.fills, read))
            further = next((trial for trial in trials if not self._fails_the_same_way(trial, failure, culprit)), None)
            if not further:
                break
            filled = further
            if not filled.render.failure or _comes_later(filled.render.failure, furthest.render.failure or failure):
                furthest = filled
        return furthest

    def _fails_the_same_way(self, trial: Filled, failure: BuildError, culprit: Culprit) -> bool:
        again = trial.render.failure
        if not again or again.sites != failure.sites:
            return False
        steps = Causes(self.renderer, trial.request, trial.render).of_failure(again).steps
        return [step.action.start for step in steps] == [step.action.start for step in culprit.steps]

    def _candidates(self, at: Field, message: str) -> list[Read]:
        """The empty values that the field uses, most likely first. Then those that enable a part of its template."""
        causes, values = Causes(self.renderer, self.request, self.render), self.render.values
        operands = [Read(x.path) for x in causes.operands(causes.of_field(at)) if self._can_fill(x.path, values)]
        operands.sort(key=lambda x: (str(x.path[-1]).lower() not in message.lower(), dig(values, *x.path) == {}))
        written = as_text(dig(at.resource.body, *at.path))
        structure = causes.of_structure(at.resource.origin.file)
        # Such as the `if` around the volume that a mount names.
        guards = tuple(step for step in structure.steps if written and written in causes.text_within(step))
        switches = [Read(x.path) for x in causes.operands(Culprit(structure.keys, guards))]
        switches = [read for read in switches if self._can_fill(read.path, values)]
        return list(dict.fromkeys([*operands, *switches[:_MAX_CLAUSES]]))

    def _can_fill(self, path: KeyPath, values: dict[str, Any]) -> bool:
        return bool(path) and is_blank(dig(values, *path)) and not _is_misspelt(path, values)

    def _trials(self, fills: Fills, read: Read) -> Iterator[Filled]:
        for stand_in in _dummy_values(dig(self.render.values, *read.path), read):
            if filled := self._fill(fills | {read.path: stand_in}):
                yield filled

    def _fill(self, fills: Fills) -> Filled | None:
        key = repr(fills)
        if key not in self._filled and self._renders_left > 0:
            self._renders_left -= 1
            self._filled[key] = None
            values = self.render.values
            for path, stand_in in fills.items():
                values = with_value(values, path, stand_in)
                if "global" in path:  # the parent's win over a subchart's
                    values = with_value(values, path[path.index("global") :], stand_in)
            request = self.request.with_values(values).without_schemas()
            with contextlib.suppress(InvalidChartError, CannotRenderError):
                self._filled[key] = Filled(fills, request, self.renderer.render(request))
        return self._filled.get(key)

    def _only_adds(self, before: Any, after: Any, fills: Fills) -> bool:
        """False if a filled value replaced the old content, as `fullnameOverride` does.

        Then the old content was wrong.
        """
        placeholders = [text for path in fills if isinstance(text := dig(self.render.values, *path), str)]
        kept = [as_text(leaf).replace(_TEXT, "").replace(str(_NUMBER), "") for _, leaf in leaves(after)]
        for _, leaf in leaves(before):
            text = _PRINTED_NIL.sub("", as_text(leaf)) if leaf else ""
            for placeholder in placeholders:
                text = text.replace(placeholder, "")
            if text and not any(_is_subsequence(text, other) for other in kept):
                return False
        return True


def _comes_later(failure: BuildError, other: BuildError) -> bool:
    """Helm runs the templates from the deepest to the shallowest, in reverse order of name, and then parses them."""
    if BuildErrorKind.TEMPLATE_OUTPUT in (failure.cause, other.cause):
        return failure.cause is BuildErrorKind.TEMPLATE_OUTPUT
    site, other_site = _outermost_site(failure), _outermost_site(other)
    if site.file != other_site.file:
        return (site.file.count("/"), site.file) < (other_site.file.count("/"), other_site.file)
    return (site.line, site.column) >= (other_site.line, other_site.column) and failure.sites != other.sites


def _outermost_site(failure: BuildError) -> ChartLine:
    sites = [site for site in failure.sites if isinstance(site, ChartLine)]
    directory = sites[0].file.rpartition("templates/")[0]
    return [site for site in sites if site.file.startswith(f"{directory}templates/")][-1]


def _dummy_values(blank: Any, read: Read) -> list[Any]:
    if isinstance(blank, dict):
        return [{_TEXT: _TEXT}]
    if isinstance(blank, list):
        return [[_TEXT], [{"name": _TEXT}]]
    scalars = [False, _TEXT] if read.is_test else [_TEXT, _NUMBER]
    return [*scalars, [_TEXT], {_TEXT: _TEXT}] if blank is None else scalars


def _is_misspelt(path: KeyPath, values: dict[str, Any]) -> bool:
    """A template that reads `imgae.tag` beside a default for `image.tag` does not ask for a value."""
    depth = next((depth for depth in range(len(path)) if not has(values, path[: depth + 1])), None)
    if depth is None:
        return False
    key, siblings = str(path[depth]), map_at(values, *path[:depth])
    alike = [name for name in siblings if abs(len(name) - len(key)) <= 1 and has(siblings[name], path[depth + 1 :])]
    word, defaults = key.lower(), [name.lower() for name in alike if siblings[name]]
    has_swapped_letters = any(sorted(name) == sorted(word) for name in defaults)
    return has_swapped_letters or bool(get_close_matches(word, defaults, cutoff=0.8))


def _is_subsequence(text: str, other: str) -> bool:
    rest = iter(other)
    return all(character in rest for character in text)
