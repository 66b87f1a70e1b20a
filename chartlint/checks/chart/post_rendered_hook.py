"""A hook that kustomize cannot tell from another object, where the deployer post-renders hooks."""

from collections.abc import Iterator

from chartlint.analysis.applying import nearest
from chartlint.analysis.post_rendering import in_post_renderer
from chartlint.deployers import behaviors_of, deployer_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import FILES_ONLY, Problem, rule
from chartlint.model.unknown import unknowns_in

_NAME = ("metadata", "name")
_SETTING = "set `postRenderStrategy: nohooks` in the HelmRelease"


@rule("chart/post-rendered-hook", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if not deployer_of(release).uses_kustomize:
        return
    is_one_stream = all(behavior.post_renders_together for behavior in behaviors_of(release, cluster))
    ordinary = (resource for resource in release.resources if resource.role is ResourceClass.ORDINARY)
    seen = {_id_of(resource): resource for resource in ordinary} if is_one_stream else {}
    for hook in (resource for resource in release.resources if resource.role is ResourceClass.HOOK):
        if not hook.name:
            message = f"the hook {hook} cannot be post-rendered: it has no name"
            at, outcome = nearest(hook, _NAME), "missing metadata.name"
            problem = Problem(Level.ERROR, message, at, outcome=outcome, help=f"give it a name, or {_SETTING}")
        elif (first := seen.setdefault(_id_of(hook), hook)) is not hook and not unknowns_in(list(_id_of(hook))):
            problem = Problem(
                Level.ERROR,
                f"the hook {hook} cannot be post-rendered: the release has another object of that name",
                Field(hook, _NAME),
                related=((Field(first, _NAME), "the other one"),),
                outcome="may not add resource with an already registered id",
                help=f"give it a name of its own, or {_SETTING}",
            )
        else:
            continue
        yield from filter(None, [in_post_renderer(problem, hook, release, cluster)])


def _id_of(resource: Resource) -> tuple[str, ...]:
    """kustomize knows only the namespace that is written, and takes none for `default`."""
    return resource.api_version, resource.kind, resource.namespace or "default", resource.name
