"""A rendered object has a key that is no string. Helm converts it, and kustomize may not."""

from collections.abc import Iterator

from chartlint.analysis.applying import nearest
from chartlint.analysis.post_rendering import in_post_renderer
from chartlint.deployers import behaviors_of
from chartlint.deployers.interface import agreed
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.rule import FILES_ONLY, Problem, rule, with_condition


@rule("chart/unquoted-key", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource in release.resources:
        for path in resource.written_keys.not_strings:
            is_number = path[-1] not in ("true", "false")
            takes_numbers = agreed(behavior.takes_number_keys for behavior in behaviors_of(release, cluster))
            if is_number and takes_numbers is Answer.YES:
                continue
            problem = Problem(
                Level.ERROR,
                f"{resource} cannot be post-rendered: its key {path[-1]} is a {'number' if is_number else 'boolean'}",
                nearest(resource, path),
                outcome="error while running post render",
                help="quote the key",
            )
            if found := in_post_renderer(problem, resource, release, cluster):
                yield with_condition(found, "before Flux 2.10" if is_number and takes_numbers is Answer.UNKNOWN else "")
                break
