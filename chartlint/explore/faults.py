"""Tells a chart's own faults from the failures that generated values bring about."""

import re
from collections.abc import Callable, Hashable
from itertools import takewhile

from chartlint.argocd import sync
from chartlint.explore.plan import Plan
from chartlint.explore.samples import TEXT
from chartlint.explore.settings import Settings, assignments
from chartlint.model.data import KeyPath, dig, dotted, has, map_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartLine, Field
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.rule import Problem, Rule, Trait
from chartlint.workspace.loaders.chart.empty_values import EmptyValues
from chartlint.workspace.loaders.rendering import OtherRender, RenderAttempt

# A sample may be the wrong content for a field, but a sound one cannot break the structure around it.
ON_STRUCTURE = ("chart/template-error", "chart/wrong-type", "skew/unknown-field")
_INDEPENDENT_OF_SAMPLE = re.compile(r"no template |can't evaluate field (Values|Release|Chart|Capabilities) ")
# Two switches that write the same thing are alternatives.
_REPEATED_FIELD = re.compile(r"must be unique|Duplicate value")
_ON_COLLISIONS = ("chart/duplicate-object", "chart/duplicate-entry", "chart/node-port-taken")
# Users set these to bring their own objects.
_BRINGS_OWN = re.compile(r"create|rbac|serviceaccount|existing|external|generate|secret|config|cert|tls", re.I)
_MOVING = "upgrade/moving-field"
# No user can avoid their conditions: a later version of the chart, and a field that is dropped or rejected.
_SURE_WARNINGS = (_MOVING, "skew/unknown-field")
_NOT_FAULTS = (BuildErrorKind.REJECTION, BuildErrorKind.SCHEMA, BuildErrorKind.UNSERVED_LOOKUP)


def signature(rule: Rule, problem: Problem) -> Hashable:
    """Equal for the same fault in two renders, in which objects may have other names and lists other lengths."""
    at = problem.at
    if Trait.MISSING_OBJECT in rule.traits and problem.key:
        return rule.id, problem.key  # the entries of one list name different objects
    if isinstance(at, Field):
        return rule.id, at.resource.origin.file, at.resource.kind, tuple(key for key in at.path if isinstance(key, str))
    return rule.id, (at.file, at.line) if isinstance(at, ChartLine) else at


def failure_of(attempt: RenderAttempt) -> BuildError | None:
    """What stops Helm before it applies anything."""
    errors = (*attempt.render.errors, *attempt.render.missing_values)
    return next((error for error in errors if error.kind is BuildErrorKind.SCHEMA), attempt.render.failure)


def is_rejection(failure: BuildError) -> bool:
    return failure.kind in _NOT_FAULTS


def predicts_failure(rule: Rule, problem: Problem) -> bool:
    """A generated value is one condition already. A problem that has another is too weak to report."""
    if Trait.WRONG_TYPE in rule.traits and isinstance(problem.at, Field):
        written = text_at(problem.at.resource.body, *problem.at.path)
        return problem.is_certain and TEXT not in written  # the chart wanted a number or a map for that sample
    if rule.id == "reference/missing-object":
        return problem.level is Level.ERROR  # the rule has evidence that the chart was meant to create it
    return problem.is_certain or (rule.id in _SURE_WARNINGS and problem.level is not Level.NOTE)


def is_due_to_settings(rule: Rule, problem: Problem, settings: Settings, plan: Plan) -> bool:
    """Whether a sample may be wrong, or the combination makes no sense. `settings` are the fewest that show it."""
    if plan.samples_in(settings):
        if rule.id not in ON_STRUCTURE:
            return True
        if isinstance(problem.at, ChartLine) and not _INDEPENDENT_OF_SAMPLE.search(problem.message):
            return True
    if len(settings) > 1 and (rule.id in _ON_COLLISIONS or _REPEATED_FIELD.search(problem.outcome)):
        return True
    if isinstance(problem.at, Field) and rule.traits & (Trait.UNSERVED_API | Trait.INVALID_VALUE):
        return _is_passed_on(problem.at, settings)
    if isinstance(problem.at, Field) and rule.family == "upgrade":
        return sync.HOOK in problem.at.resource.annotations  # the settings choose Argo CD, which recreates it
    if rule.family in ("reference", "rbac"):
        # With a second setting, one part is asked for while the part that it needs is switched off.
        is_contradiction = len(settings) > 1 and any(value is False for value in settings.values())
        return is_contradiction or any(map(_BRINGS_OWN.search, assignments(settings)))
    return False


def _is_passed_on(at: Field, settings: Settings) -> bool:
    """Whether the chart only repeats what Kubernetes rejects: an old apiVersion, or `hostPID` without `hostUsers`."""
    body = at.resource.body
    if any(word in settings.values() for word in (at.resource.api_version, text_at(body, *at.path))):
        return True
    beside = map_at(body, *at.path[:-1])
    is_switch = isinstance(dig(body, *at.path), bool)
    return is_switch and any(beside.get(str(path[-1])) is value for path, value in settings.items())


def needs_companion(
    rule: Rule,
    problem: Problem,
    settings: Settings,
    attempt: RenderAttempt,
    check: Callable[[RenderAttempt], OtherRender],
) -> bool:
    """Whether it goes away once a value that values.yaml leaves empty is filled in."""
    blanks: list[KeyPath] = []
    if attempt.render.failure:
        blanks = list(EmptyValues(attempt).causing_failure().dummies)
    elif isinstance(problem.at, Field) and rule.id != _MOVING and Trait.UNSERVED_API not in rule.traits:
        beside = _empty_lists_beside(settings, attempt, problem.at.resource.origin.file)
        blanks = EmptyValues(attempt).causing_problem(rule, problem, check, beside)
    return any(_is_offered(path, attempt) for path in blanks)


def _empty_lists_beside(settings: Settings, attempt: RenderAttempt, file: str) -> list[KeyPath]:
    """Such as `ingress.hosts`. A template may pass `ingress` on in a way that hides where its keys are read."""
    _, owner, name = attempt.request.chart.owner_of(file)
    ranged = re.findall(r"\brange\b[^}]*\.(\w+)", owner.source(name).text)
    siblings = ((path[:-1], *item) for path in settings for item in map_at(attempt.render.values, *path[:-1]).items())
    return [(*parent, key) for parent, key, value in siblings if key in ranged and value in (None, [])]


def _is_offered(path: KeyPath, attempt: RenderAttempt) -> bool:
    """False for a key that only a template knows, beside others that values.yaml does give. No user would set it."""
    chart, (*parent, key) = attempt.request.chart, path
    defaults = chart.read("values.yaml")
    if has(defaults, path) or not (parent and dig(defaults, *parent)):
        return True
    source = chart.source("values.yaml")
    first, *following = source.text.splitlines()[source.field(tuple(parent)).line - 1 :]
    indent = " " * (len(first) - len(first.lstrip()) + 1)
    block = takewhile(lambda line: line.startswith(indent) or line.strip()[:1] in ("", "#"), following)
    comments = "\n".join(line.partition("#")[2] for line in block)
    is_in_schema = f'"{key}":' in chart.source("values.schema.json").text
    return str(key) in comments or is_in_schema or dotted(path) in chart.source("README.md").text
