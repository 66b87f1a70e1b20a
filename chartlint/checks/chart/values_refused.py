"""The chart's own `required` or `fail` rejects the values that it was given."""

from collections.abc import Iterator

from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, Trait, rule


@rule("chart/values-refused", needs={Requirement.RENDER}, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    for error in release.errors_of(BuildErrorKind.REJECTION):
        yield Problem(
            Level.ERROR,
            f"the chart rejects these values: {error.message}",
            error.sites[0],
            label="`required` or `fail` stops the render here",
            outcome=f"execution error at (…): {error.message}",
            help="set what the chart asks for",
            key=error.message,
        )
