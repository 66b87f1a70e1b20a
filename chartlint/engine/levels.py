"""What is unknown or in doubt never gives an error."""

from dataclasses import replace

from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem, with_condition
from chartlint.model.unknown import is_unknown
from chartlint.workspace.input import BuildResult


def with_task_conditions(found: Problem, built: BuildResult, condition: str) -> Problem | None:
    is_about_unknown = isinstance(found.at, Field) and is_unknown(dig(found.at.resource.body, *found.at.path))
    problem = None if is_about_unknown else built.temper(found)
    if problem and condition and problem.level is Level.WARNING:
        return replace(problem, message=f"{problem.message} ({condition})", gist=problem.gist or problem.message)
    return with_condition(problem, condition) if problem else None
