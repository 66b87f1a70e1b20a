"""A change after which a chart needs values that it did without before."""

from collections.abc import Iterator

from chartlint.model.cluster import Cluster
from chartlint.model.data import dotted
from chartlint.model.finding import Level
from chartlint.model.pointer import BrokenOutput, ChartLine, Pointer, Value
from chartlint.model.release import BuildError, BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, rule, with_condition


@rule("chart/no-longer-renders", needs={Requirement.PREVIOUS, Requirement.RENDER})
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    old = release.previous() if release.missing_values else None
    if not old or not old.rendered or old.errors or (old.missing_values and old.missing_values()):
        return
    for fault in release.missing_values() if release.missing_values else ():
        problem = Problem(
            Level.ERROR,
            f"the chart rendered with its defaults in the base revision, and now fails: {fault.message}",
            _pointer(fault),
            related=tuple((site, "part of the same call") for site in fault.sites[1:]),
            help="give the value a default in values.yaml, or make the template read the name that the default has",
            key=dotted(fault.value) if fault.kind is BuildErrorKind.SCHEMA else fault.message,
        )
        yield with_condition(problem, fault.condition)


def _pointer(fault: BuildError) -> Pointer:
    if fault.kind is BuildErrorKind.SCHEMA:
        return Value(fault.value)
    site = fault.sites[0]
    if fault.kind is BuildErrorKind.TEMPLATE_OUTPUT and isinstance(site, ChartLine):
        return BrokenOutput(site.file)
    return site
