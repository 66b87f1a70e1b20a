"""A value breaks the `values.schema.json` of the chart or of an enabled subchart."""

from collections.abc import Iterator

from chartlint.model.cluster import Cluster
from chartlint.model.data import dotted
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, rule, with_condition


@rule("chart/values-schema", needs={Requirement.RENDER})
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    for error in release.errors_of(BuildErrorKind.SCHEMA):
        outcome = error.outcome or "values don't meet the specifications of the schema(s)"
        message, key = f"Helm rejects the values: {error.message}", f"{dotted(error.value)} {error.keyword}"
        yield with_condition(Problem(Level.ERROR, message, error.pointer, outcome=outcome, key=key), error.condition)
