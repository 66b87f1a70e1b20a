"""Helm cannot load the chart."""

from collections.abc import Iterator

from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("chart/invalid-chart", needs={Requirement.CHART}, modes=FILES_ONLY)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    for error in release.errors_of(BuildErrorKind.INVALID_CHART):
        yield Problem(Level.ERROR, f"Helm cannot load the chart: {error.message}", error.sites[0], key=error.message)
