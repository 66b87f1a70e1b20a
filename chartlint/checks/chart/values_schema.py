"""A value breaks the `values.schema.json` of the chart or of an enabled subchart."""

from collections.abc import Iterator

from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, rule, with_condition


@rule("chart/values-schema", needs={Requirement.RENDER})
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    for error in release.errors_of(BuildErrorKind.SCHEMA):
        outcome = error.outcome or "values don't meet the specifications of the schema(s)"
        problem = Problem(Level.ERROR, f"Helm rejects the values: {error.message}", error.pointer, outcome=outcome)
        yield with_condition(problem, error.condition)
