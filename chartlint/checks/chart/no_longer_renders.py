"""A change after which a chart needs values that it did not need before."""

from collections.abc import Iterator

from chartlint.model.cluster import Cluster
from chartlint.model.data import dotted
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, rule, with_condition


@rule("chart/no-longer-renders", needs={Requirement.PREVIOUS, Requirement.RENDER})
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    if not release.missing_values or not (old := release.previous()):
        return
    if not old.rendered or old.errors or (old.missing_values and old.missing_values()):
        return
    for error in release.missing_values():
        problem = Problem(
            Level.ERROR,
            f"the chart rendered with its defaults in the base revision, and now fails: {error.message}",
            error.pointer,
            related=tuple((site, "part of the same call") for site in error.sites[1:]),
            help="give the value a default in values.yaml, or make the template read the key that has the default",
            key=dotted(error.value) if error.kind is BuildErrorKind.SCHEMA else error.message,
        )
        yield with_condition(problem, error.condition)
