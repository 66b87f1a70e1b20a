"""`lookup` calls into an API that the target does not serve."""

from collections.abc import Iterator
from functools import partial

from chartlint.analysis.flux.installation import server_of
from chartlint.analysis.kubernetes_versions import allowing_for_older
from chartlint.kube.serving import is_unserved
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release, Requirement
from chartlint.model.rule import Problem, rule


@rule("skew/unserved-lookup", needs={Requirement.RENDER})
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for error in release.errors_of(BuildErrorKind.UNSERVED_LOOKUP):
        is_certain = cluster.serves(error.api_version) is Answer.NO
        why = ", which does not serve it" if is_certain else ""
        problem = Problem(
            Level.ERROR,
            f"a lookup in {error.api_version} fails the render on {server_of(error.api_version, cluster)}{why}",
            error.sites[0],
            label="plain `helm template` never makes this call",
            related=tuple((site, "part of the same call") for site in error.sites[1:]),
            outcome="the server could not find the requested resource",
            help=f'use a served version, or guard the call with .Capabilities.APIVersions.Has "{error.api_version}"',
            key=error.api_version,
            conditions=() if is_certain else ("unless the cluster switches it on",),
        )
        yield allowing_for_older(problem, cluster.target, partial(is_unserved, error.api_version, ""))
