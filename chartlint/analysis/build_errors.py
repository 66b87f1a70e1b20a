"""Errors that stop a deployer before it applies anything."""

import re
from collections.abc import Iterator

from chartlint.model.dependency import DependencyProblem
from chartlint.model.finding import Level
from chartlint.model.release import BuildError, BuildErrorKind, Release
from chartlint.model.rule import Problem, with_condition

_MISSING_HELPER = re.compile(r'no template "([^"]+)"|template "([^"]+)" not defined')


def build_problems(
    release: Release, kind: BuildErrorKind, level: Level, outcome: str = "", help: str = ""
) -> Iterator[Problem]:
    for error in release.errors_of(kind):
        at = error.sites[0]
        problem = Problem(
            level, error.message, at, outcome=error.outcome or outcome, help=help, key=error.key, fix=error.fix
        )
        yield with_condition(problem, error.condition)


def explains(omitted: DependencyProblem, failure: BuildError) -> bool:
    """Whether a template fails because it needs a helper of the omitted dependency."""
    missing = _MISSING_HELPER.search(failure.message)
    return bool(missing and omitted.helpers and (missing[1] or missing[2]) in omitted.helpers)
