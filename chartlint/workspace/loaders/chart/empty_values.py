"""Finds the values that a chart leaves to its user, by filling them in and rendering again."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from chartlint.helm.reads.suggestions import is_subsequence
from chartlint.helm.tracing.causes import Read, TemplateSite
from chartlint.model.data import KeyPath, as_text, dig, dotted, has, leaves, map_at
from chartlint.model.pointer import ChartLine, Field
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.rule import Problem, Rule
from chartlint.model.unknown import has_placeholder
from chartlint.model.values import with_value
from chartlint.template.syntax import Action
from chartlint.workspace.loaders.rendering import OtherRender, RenderAttempt

DummyValues = dict[KeyPath, Any]

_TEXT, _NUMBER = "standin", 7919
_MAX_RENDERS = 16  # for one failure or problem
_MAX_CLAUSES = 3
_MAX_WRONG_LETTERS = 2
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
class DummyRender:
    """A render with dummy values in place of some empty values."""

    dummies: DummyValues
    attempt: RenderAttempt


@dataclass
class EmptyValues:
    defaults: RenderAttempt
    _renders_left: int = _MAX_RENDERS
    _filled: dict[str, DummyRender | None] = field(default_factory=dict)

    def causing_failure(self) -> DummyRender:
        """Fills in empty values while that gets the render further. Fills none if they do not cause the failure."""
        self._renders_left = _MAX_RENDERS
        return self._past_failures(DummyRender({}, self.defaults))

    def causing_problem(
        self, rule: Rule, problem: Problem, check: Callable[[RenderAttempt], OtherRender], also: Sequence[KeyPath] = ()
    ) -> list[KeyPath]:
        """The blank values that cause a problem in an object. `also` are tried after those that the field reads."""
        assert isinstance(problem.at, Field)
        self._renders_left = _MAX_RENDERS
        resource, path = problem.at.resource, problem.at.path
        before = dig(resource.body, *path)
        dummies: DummyValues = {}
        for candidate in dict.fromkeys([*self._candidates(problem.at, problem.key), *map(Read, also)]):
            for trial in self._trials(dummies, candidate):
                filled = self._past_failures(trial)
                other = check(filled.attempt)
                counterpart = other.counterpart(resource)
                after = dig(counterpart.body, *path) if counterpart else None
                if not counterpart or not self._only_adds(before, after, filled.dummies):
                    continue
                remaining = other.same_as(rule, problem)
                # A dummy value rarely fits a field that has a format, but it shows which value sets the field.
                is_same = any((same.key, same.outcome) == (problem.key, problem.outcome) for same in remaining)
                if not remaining or (is_blank(before) and after != before and (is_placeholder(before) or not is_same)):
                    return list(trial.dummies)
                if isinstance(before, str) and after != before:
                    dummies = trial.dummies | dummies  # one string may be built from several empty values
        return []

    def _past_failures(self, start: DummyRender) -> DummyRender:
        """A dummy value may enable code that fails earlier. That is not progress until its values are filled in too."""
        filled = furthest = start
        while failure := filled.attempt.render.failure:
            if failure.kind is BuildErrorKind.REJECTION and filled is furthest:
                break
            causes, values = filled.attempt.causes, filled.attempt.render.values
            site = causes.of_failure(failure)
            reads = [read for read in causes.operands(site) if _can_fill(read.path, values)]
            if failure.kind is BuildErrorKind.TEMPLATE_OUTPUT:
                # An empty list or map is a real value, and a template must write it out correctly.
                reads = [read for read in reads if not isinstance(dig(values, *read.path), dict | list)]
            trials = (trial for read in reads for trial in self._trials(filled.dummies, read))
            changed = (trial for trial in trials if not _fails_the_same_way(trial.attempt, failure, site))
            if not (further := next(changed, None)):
                break
            filled, later = further, further.attempt.render.failure
            if not later or _comes_later(later, furthest.attempt.render.failure or failure):
                furthest = filled
        return furthest

    def _candidates(self, at: Field, key: str) -> list[Read]:
        """The empty values that the field uses, most likely first. Then those that enable a part of its template."""
        causes, values = self.defaults.causes, self.defaults.render.values

        def fillable(site: TemplateSite) -> list[Read]:
            return [Read(read.path) for read in causes.operands(site) if _can_fill(read.path, values)]

        names = f"{dotted(at.path)} {key}".lower()  # the problem's key names a field that is missing
        operands = fillable(causes.of_field(at))
        operands.sort(key=lambda read: (str(read.path[-1]).lower() not in names, dig(values, *read.path) == {}))
        written = as_text(dig(at.resource.body, *at.path))
        structure = causes.of_structure(at.resource.origin.file)
        # Such as the `if` around the volume that a mount names.
        guards = tuple(action for action in structure.actions if written and written in _text_within(action))
        return list(dict.fromkeys([*operands, *fillable(TemplateSite(structure.keys, guards))[:_MAX_CLAUSES]]))

    def _trials(self, dummies: DummyValues, read: Read) -> Iterator[DummyRender]:
        for dummy in _dummy_values(dig(self.defaults.render.values, *read.path), read):
            if filled := self._fill(dummies | {read.path: dummy}):
                yield filled

    def _fill(self, dummies: DummyValues) -> DummyRender | None:
        key = repr(dummies)
        if key not in self._filled and self._renders_left > 0:
            self._renders_left -= 1
            values = self.defaults.render.values
            for path, dummy in dummies.items():
                values = with_value(values, path, dummy)
                if "global" in path:  # the parent's globals override a subchart's
                    values = with_value(values, path[path.index("global") :], dummy)
            attempt = self.defaults.retry(self.defaults.request.with_values(values).without_schemas())
            self._filled[key] = DummyRender(dummies, attempt) if attempt else None
        return self._filled.get(key)

    def _only_adds(self, before: Any, after: Any, dummies: DummyValues) -> bool:
        """False if a dummy value replaced the old content, as `fullnameOverride` does. That content was wrong."""
        placeholders = [text for path in dummies if isinstance(text := dig(self.defaults.render.values, *path), str)]
        kept = [as_text(leaf).replace(_TEXT, "").replace(str(_NUMBER), "") for _, leaf in leaves(after)]
        for _, leaf in leaves(before):
            text = _PRINTED_NIL.sub("", as_text(leaf)) if leaf else ""
            for placeholder in placeholders:
                text = text.replace(placeholder, "")
            if text and not any(is_subsequence(text, other) for other in kept):
                return False
        return True


def _can_fill(path: KeyPath, values: dict[str, Any]) -> bool:
    return bool(path) and is_blank(dig(values, *path)) and not _is_misspelt(path, values)


def _fails_the_same_way(attempt: RenderAttempt, failure: BuildError, site: TemplateSite) -> bool:
    again = attempt.render.failure
    if not again or again.sites != failure.sites:
        return False
    actions = attempt.causes.of_failure(again).actions
    return [action.start for action in actions] == [action.start for action in site.actions]


def _comes_later(failure: BuildError, other: BuildError) -> bool:
    """Helm runs the templates from the deepest to the shallowest, in reverse order of name, and then parses them."""
    if BuildErrorKind.TEMPLATE_OUTPUT in (failure.kind, other.kind):
        return failure.kind is BuildErrorKind.TEMPLATE_OUTPUT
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
    return [*scalars, [_TEXT], {_TEXT: _TEXT}, [{"name": _TEXT}]] if blank is None else scalars


def _is_misspelt(path: KeyPath, values: dict[str, Any]) -> bool:
    """A template that reads `imgae.tag` beside a default for `image.tag` does not ask for a value."""
    depth = next((depth for depth in range(len(path)) if not has(values, path[: depth + 1])), None)
    if depth is None:
        return False
    key, siblings = str(path[depth]), map_at(values, *path[:depth])
    alike = [name for name in siblings if abs(len(name) - len(key)) <= 1 and has(siblings[name], path[depth + 1 :])]
    word, defaults = key.lower(), [name.lower() for name in alike if siblings[name]]
    return any(sorted(name) == sorted(word) or _is_near(name, word) for name in defaults)


def _is_near(name: str, word: str) -> bool:
    """Long keys such as `configMountPath` and `configFolderPath` share most letters, and are different words."""
    matcher = SequenceMatcher(None, name, word)
    shared = sum(block.size for block in matcher.get_matching_blocks())
    return matcher.ratio() >= 0.8 and max(len(name), len(word)) - shared <= _MAX_WRONG_LETTERS


def _text_within(clause: Action) -> str:
    """The template's text up to the `else` or `end` of a clause."""
    return clause.template.text[clause.end : clause.closer.start] if clause.closer else ""
