"""A Kustomization's `path`, a chart's path or a `valuesFiles` entry is not in the source."""

from collections.abc import Iterator

from chartlint.analysis.build_errors import build_problems
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("release/missing-path", modes=FILES_ONLY)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    return build_problems(release, BuildErrorKind.MISSING_PATH, Level.ERROR)
