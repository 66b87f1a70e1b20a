"""What stops a deployer before it has anything to apply."""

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
    for fault in release.errors_of(kind):
        problem = Problem(
            level, fault.message, fault.sites[0], outcome=outcome, help=help, key=fault.key, fix=fault.fix
        )
        yield with_condition(problem, fault.condition)


def explains(fault: DependencyProblem, failure: BuildError) -> bool:
    """Whether a template fails for a helper that the omitted dependency defines."""
    missing = _MISSING_HELPER.search(failure.message)
    return bool(missing and fault.helpers and (missing[1] or missing[2]) in fault.helpers)
