"""A value breaks the `values.schema.json` of the chart or of an enabled subchart."""

from collections.abc import Iterator

from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Value
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, rule

_SCHEMA_ERROR = "values don't meet the specifications of the schema(s)"


@rule("chart/values-schema", needs={Requirement.RENDER})
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    for fault in release.errors_of(BuildErrorKind.SCHEMA):
        yield Problem(
            Level.WARNING if fault.condition else Level.ERROR,
            f"Helm refuses the values{f' {fault.condition}' if fault.condition else ''}: {fault.message}",
            Value(fault.value),
            outcome=f"type mismatch on {fault.value[-1]}"
            if fault.value and "values of a subchart" in fault.message
            else _SCHEMA_ERROR,
        )
