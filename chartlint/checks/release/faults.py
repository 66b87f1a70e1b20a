"""What stops Flux before it has anything to apply."""

from collections.abc import Callable, Iterator

from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Cause, Release
from chartlint.model.rule import Problem, doubted


def _reporting(
    cause: Cause, level: Level, outcome: str = "", help: str = ""
) -> Callable[[Release, Cluster], Iterator[Problem]]:
    def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
        for fault in release.faults_of(cause):
            problem = Problem(
                level, fault.message, fault.sites[0], outcome=outcome, help=help, gist=fault.gist, fix=fault.fix
            )
            yield doubted(problem, fault.condition)

    return check


build_fails = _reporting(Cause.BUILD, Level.ERROR)
missing_path = _reporting(Cause.MISSING_PATH, Level.ERROR)
no_matching_version = _reporting(Cause.NO_SUCH_VERSION, Level.ERROR)
no_namespace = _reporting(
    Cause.NO_NAMESPACE,
    Level.ERROR,
    "namespace not specified",
    "set metadata.namespace, `namespace` in kustomization.yaml, or `targetNamespace` in the Kustomization",
)
stale_patch = _reporting(Cause.STALE_PATCH, Level.WARNING, help="take the version out of the patch's target")
