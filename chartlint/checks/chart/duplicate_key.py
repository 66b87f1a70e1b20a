"""A rendered object has a key twice in one map. Helm takes the last one, and kustomize rejects it."""

from collections.abc import Iterator

from chartlint.analysis.applying import nearest
from chartlint.analysis.post_rendering import in_post_renderer
from chartlint.model.cluster import Cluster
from chartlint.model.data import dotted
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("chart/duplicate-key", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource in release.resources:
        for path in dict.fromkeys(resource.written_keys.repeated):
            within = f" in {dotted(path[:-1])}" if path[:-1] else ""
            problem = Problem(
                Level.ERROR,
                f"{resource} cannot be post-rendered: it has the key {path[-1]} twice{within}",
                nearest(resource, path),
                "the second time",
                outcome=f'mapping key "{path[-1]}" already defined',
                help="write it once. If it comes from a value, the template has it already",
            )
            yield from filter(None, [in_post_renderer(problem, resource, release, cluster)])
