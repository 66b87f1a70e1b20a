"""Dependencies that Helm or Flux cannot resolve, or leaves out."""

from collections.abc import Iterator
from dataclasses import replace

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
        key = f"{broken.name} {broken.effect.name}"
        problem = Problem(level, broken.message, broken.location, outcome=broken.outcome, help=broken.help, key=key)
        failures = release.errors_of(BuildErrorKind.TEMPLATE_EXECUTION)
        if failure := next((failure for failure in failures if explains(broken, failure)), None):
            related = ((failure.sites[0], "needs one of its templates"),)
            yield with_condition(replace(problem, related=related, outcome=failure.message), broken.condition)
            continue
        states = [switch.is_on(release.values) for switch in broken.switches]
        if False in states or (broken.effect is Effect.OMITTED and broken.has_objects is False):
            continue
        condition = broken.condition
        if None in states or (states and release.hidden_values):
            condition = condition or "if the dependency is enabled"
        if broken.effect is Effect.OMITTED and broken.has_objects is None:
            condition = condition or "unless the dependency is a library that nothing uses"
        yield with_condition(problem, condition)
