"""Dependencies that Helm or Flux cannot resolve, or leaves out."""

from collections.abc import Iterator

from chartlint.analysis.build_errors import explains
from chartlint.model.cluster import Cluster
from chartlint.model.dependency import Effect
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import FILES_ONLY, Problem, rule, with_condition


@rule("chart/broken-dependency", needs={Requirement.CHART}, modes=FILES_ONLY)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    for broken in release.dependency_problems:
        level = Level.WARNING if broken.effect is Effect.OTHER_VERSION else Level.ERROR
        failures = release.errors_of(BuildErrorKind.TEMPLATE_EXECUTION)
        if failure := next((failure for failure in failures if explains(broken, failure)), None):
            related = ((failure.sites[0], "needs one of its templates"),)
            problem = Problem(level, broken.message, broken.location, "", related, failure.message, broken.help)
            yield with_condition(problem, broken.condition)
            continue
        states = [switch.is_on(release.values) for switch in broken.switches]
        if False in states or (broken.effect is Effect.OMITTED and broken.has_objects is False):
            continue
        condition = broken.condition
        if None in states or (states and release.hidden_values):
            condition = condition or "which matters if it is enabled"
        if broken.effect is Effect.OMITTED and broken.has_objects is None:
            condition = condition or "which matters unless it is a library that nothing uses"
        problem = Problem(level, broken.message, broken.location, outcome=broken.outcome, help=broken.help)
        yield with_condition(problem, condition)
