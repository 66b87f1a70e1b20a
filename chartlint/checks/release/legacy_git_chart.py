"""A Flux v1 HelmRelease takes its chart from Git."""

from collections.abc import Iterator

from chartlint.flux.references import is_legacy_release
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, object_rule


@object_rule("release/legacy-git-chart")
def check(resource: Resource, _cluster: Cluster) -> Iterator[Problem]:
    path = ("spec", "chart", "git")
    if is_legacy_release(resource) and text_at(resource.body, *path):
        yield Problem(
            Level.WARNING,
            f"{title_of(resource)} takes its chart from Git under Flux v1, "
            "so it reports ChartFetchFailed after each restart of helm-operator until the chart changes",
            Field(resource, path),
            outcome="no existing git mirror found",
            help="move to a helm.toolkit.fluxcd.io/v2 HelmRelease with a GitRepository; no helm-operator fixes it",
        )
