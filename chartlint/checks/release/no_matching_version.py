"""No version of the chart matches the release's range."""

from collections.abc import Iterator

from chartlint.analysis.build_errors import build_problems
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("release/no-matching-version", modes=FILES_ONLY)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    return build_problems(release, BuildErrorKind.NO_SUCH_VERSION, Level.ERROR)
