"""A patch's `target` names an API version that its object no longer has."""

from collections.abc import Iterator

from chartlint.analysis.build_errors import build_problems
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule


@rule("release/stale-patch", modes=FILES_ONLY, traits=Trait.STALE_PATCH)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    help = "remove the version from the patch's target"
    return build_problems(release, BuildErrorKind.STALE_PATCH, Level.WARNING, help=help)
