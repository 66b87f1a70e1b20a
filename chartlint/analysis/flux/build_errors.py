"""What stops Flux before it has anything to apply."""

from collections.abc import Iterator

from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.rule import Problem, with_condition


def build_problems(
    release: Release, cause: BuildErrorKind, level: Level, outcome: str = "", help: str = ""
) -> Iterator[Problem]:
    for fault in release.faults_of(cause):
        problem = Problem(
            level, fault.message, fault.sites[0], outcome=outcome, help=help, key=fault.key, fix=fault.fix
        )
        yield with_condition(problem, fault.condition)
