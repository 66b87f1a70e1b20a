"""An object uses a built-in API version that Kubernetes has removed, or will."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from chartlint.analysis.applying import applied
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.analysis.kubernetes_versions import allowing_for_older, problem_of
from chartlint.analysis.templates import actions_run
from chartlint.deployers import deployer_of
from chartlint.kube import apis
from chartlint.kube.apis import Availability
from chartlint.kube.serving import is_unserved
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, Trait, rule


@rule("skew/removed-api", traits=Trait.UNSERVED_API | Trait.REMOVED_API)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource in applied(release, cluster):
        yield from _removed(resource, release, cluster)


def _about_guard(resource: Resource, release: Release) -> str:
    """`helm template` lists each group and version that is built into Helm, but only the cluster's kinds."""
    deployer, api_version = deployer_of(release), resource.api_version
    actions = actions_run(release, resource) if release.rendered and deployer.renders_as_template else ()
    if not any(action.reads("APIVersions") and api_version in action.strings for action in actions):
        return ""
    return f'test for "{api_version}/{resource.kind}": under {deployer.name}, `Has "{api_version}"` is always true'


def _removed(resource: Resource, release: Release, cluster: Cluster) -> Iterator[Problem]:
    api, target = apis.find(resource.api_version, resource.kind), cluster.target
    if not api or api.removed is None:
        return
    answer = cluster.serves(api.api_version, api.kind)
    is_past = api.availability(target.minor) is Availability.REMOVED
    level, rejected = rejection_level(resource, release), f"{cannot_be_created(resource)} on {target}"
    if is_past and answer is Answer.NO:
        message = f"{rejected}: {api.api_version} was removed"
        problem = problem_of(resource, cluster, level, message, f"not served since 1.{api.removed}")
        problem = replace(problem, help=_about_guard(resource, release) or problem.help)
        yield allowing_for_older(problem, target, partial(is_unserved, api.api_version, api.kind))
    elif is_past and answer is Answer.UNKNOWN:
        problem = problem_of(resource, cluster, level, rejected, f"announced for removal in 1.{api.removed}")
        yield replace(problem, conditions=(f"if {api.api_version} was removed as announced",))
    elif not is_past and answer is Answer.YES:
        is_next = api.removed == target.minor + 1 and level is Level.ERROR
        # Helm reads the stored manifest back, so an object that was installed before the removal still blocks it.
        effect = "; a release that holds it can then be neither upgraded nor uninstalled"
        message = f"{resource} uses {api.api_version}, which Kubernetes 1.{api.removed} no longer serves"
        is_stored = resource.role is ResourceClass.ORDINARY and deployer_of(release).runs_helm
        message += effect if is_next and is_stored else ""
        level = Level.WARNING if is_next else Level.NOTE
        yield problem_of(resource, cluster, level, message, f"served until 1.{api.removed - 1}")
