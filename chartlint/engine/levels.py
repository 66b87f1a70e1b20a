"""Keeps a finding from being an error when it depends on a condition or on an unknown value."""

from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem, as_warning
from chartlint.model.unknown import is_unknown
from chartlint.workspace.input import BuildResult


def with_task_conditions(found: Problem, built: BuildResult, condition: str) -> Problem | None:
    """Returns None if the problem is not to be reported, as when its field has an unknown value."""
    is_about_unknown = isinstance(found.at, Field) and is_unknown(dig(found.at.resource.body, *found.at.path))
    problem = None if is_about_unknown else built.temper(found)
    if problem and condition and problem.level is not Level.NOTE:
        return as_warning(problem, condition)
    return problem
