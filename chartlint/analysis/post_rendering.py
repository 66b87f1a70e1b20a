"""Flux passes a release through kustomize to add its labels, so what kustomize cannot read fails."""

from chartlint.deployers import behaviors_of, deployer_of
from chartlint.deployers.interface import agreed
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, with_condition

_IF_HOOKS = "if Flux post-renders hooks, as it does from 2.9"


def is_post_rendered(resource: Resource, release: Release, cluster: Cluster) -> Answer:
    """A hook that never runs is post-rendered all the same."""
    if resource.role is ResourceClass.HOOK:
        return agreed(behavior.post_renders_hooks for behavior in behaviors_of(release, cluster))
    return agreed([resource.role is ResourceClass.ORDINARY and deployer_of(release).uses_kustomize])


def in_post_renderer(problem: Problem, resource: Resource, release: Release, cluster: Cluster) -> Problem | None:
    """A problem that only kustomize has with the object. A chart that nobody declares may be deployed by Flux too."""
    if not (deployer_of(release).declaration or release.deployer):
        is_read = release.rendered and resource.role is ResourceClass.ORDINARY
        return with_condition(problem, "if Flux deploys it, or a post-renderer uses kustomize") if is_read else None
    answer = is_post_rendered(resource, release, cluster)
    return None if answer is Answer.NO else with_condition(problem, _IF_HOOKS if answer is Answer.UNKNOWN else "")
