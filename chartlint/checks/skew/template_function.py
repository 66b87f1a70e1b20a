"""A template calls a function that the deploying Helm does not have."""

from collections.abc import Iterator

from chartlint.analysis.build_errors import build_problems
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("skew/template-function", modes=FILES_ONLY)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    help = (
        "upgrade the deployer first, or do without the function. A test of the version does not hide it from the parser"
    )
    return build_problems(release, BuildErrorKind.MISSING_FUNCTION, Level.ERROR, help=help)
