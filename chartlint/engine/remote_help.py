"""Help for a problem inside a downloaded or packaged chart, whose user cannot edit its templates."""

from chartlint.flux.references import is_legacy_release
from chartlint.model.data import dotted
from chartlint.model.location import Trace
from chartlint.model.pointer import Field, Value
from chartlint.model.release import Release
from chartlint.model.resource import ResourceClass
from chartlint.model.rule import Problem, Rule, Trait


def help_for(rule: Rule, problem: Problem, trace: Trace, release: Release) -> str:
    """The rule's own help, if the user can follow it."""
    if not trace.is_remote or Trait.FIXED_OUTSIDE_CHART in rule.traits:
        return problem.help
    if Trait.FIXED_BY_VALUES in rule.traits:
        return "set these keys in your values, or point the chart at a Secret of your own"
    values = _values_to_set(problem, trace)
    others = ["choose another version of the chart", *_post_renderer(problem, trace, release)]
    # The user cannot fix a template that does not render, but can use advice about a field's value.
    if not (problem.help and isinstance(problem.at, Field)):
        return _one_of([*values, *others])
    if trace.chosen_at and trace.chosen_at.value_key:  # the user's own value is wrong
        return _one_of([f"{values[0]} ({problem.help})", *others])
    return f"{_one_of([*values, *others])} (the fix to ask its maintainers for: {problem.help})"


def _values_to_set(problem: Problem, trace: Trace) -> list[str]:
    match problem.at:
        case Field():
            keys = [source.value_key for source in trace.sources if source.value_key]
        case Value(path):
            keys = [dotted(path)] if path else []
        case _:
            return ["set the values that this line reads"] if ".Values" in trace.location.snippet else []
    return [f"change {' or '.join(f'`{key}`' for key in keys)} in your values"] if keys else []


def _post_renderer(problem: Problem, trace: Trace, release: Release) -> list[str]:
    """A post-renderer never gets `crds/`, and not always hooks. A parent chart cannot set one."""
    if not isinstance(problem.at, Field) or problem.at.resource.role is not ResourceClass.ORDINARY:
        return []
    if release.helm_release:
        return [] if is_legacy_release(release.helm_release) else ["patch the object in spec.postRenderers"]
    return [] if trace.chosen_at else ["patch the object with `helm --post-renderer`"]


def _one_of(options: list[str]) -> str:
    *others, last = options
    return f"{', '.join(others)}, or {last}" if others else last
