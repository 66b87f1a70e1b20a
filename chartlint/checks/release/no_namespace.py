"""A Kustomization applies a namespaced object that has no namespace."""

from collections.abc import Iterator

from chartlint.analysis.build_errors import build_problems
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import BuildErrorKind, Release
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("release/no-namespace", modes=FILES_ONLY)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    return build_problems(
        release,
        BuildErrorKind.NO_NAMESPACE,
        Level.ERROR,
        "namespace not specified",
        "set metadata.namespace, `namespace` in kustomization.yaml, or `targetNamespace` in the Kustomization",
    )
