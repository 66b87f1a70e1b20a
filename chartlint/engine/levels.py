"""The only place that lowers a level: a failure that depends on a condition is a warning that states it."""

from dataclasses import replace
from typing import TypeVar

from chartlint.model.data import dig
from chartlint.model.finding import Finding, Level
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem
from chartlint.model.unknown import is_unknown

_Found = TypeVar("_Found", Problem, Finding)


def is_about_unknown(problem: Problem) -> bool:
    """Such a problem is not reported at all, because the real value of its field may be valid."""
    return isinstance(problem.at, Field) and is_unknown(dig(problem.at.resource.body, *problem.at.path))


def capped(level: Level, *conditions: str) -> Level:
    return Level.WARNING if level is Level.ERROR and any(conditions) else level


def stating(found: _Found, *conditions: str) -> _Found:
    """States each condition in the message. A note predicts no failure, so it needs none."""
    if found.level is Level.NOTE:
        return found
    stated = "".join(f" ({condition})" for condition in conditions if condition)
    return replace(found, level=capped(found.level, *conditions), message=found.message + stated)


def settled(problem: Problem, task_condition: str = "") -> Problem:
    """The problem with the level and the message that a user sees."""
    return replace(stating(problem, *problem.conditions, task_condition), conditions=())


def at_level(problem: Problem, level: Level) -> Problem:
    """A level from the config applies whatever the problem's own conditions are."""
    return replace(settled(problem), level=level)
