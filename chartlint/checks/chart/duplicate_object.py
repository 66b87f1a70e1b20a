"""A release has the same object twice."""

from collections.abc import Iterator

from chartlint.analysis.applying import is_server_side
from chartlint.analysis.change import delete_policies
from chartlint.analysis.hooks import cannot_be_created, events_of
from chartlint.deployers import deployer_of
from chartlint.kube import apis
from chartlint.kube.crds import custom_apis
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, Trait, rule, with_condition
from chartlint.model.unknown import is_unknown

_NAME = ("metadata", "name")
_CUT_LENGTHS = (62, 63)  # after `trunc 63`, and `trimSuffix "-"`


@rule("chart/duplicate-object", traits=Trait.ON_CREATE)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if not release.rendered:
        return
    seen: dict[tuple[str, str, str, str], Resource] = {}
    hooks = [other for other in release.resources if _outlives_pre_install(other, release)]
    own = {(api.api_version, api.kind): api for api in custom_apis(release.resources)}
    for resource in (*hooks, *(other for other in release.resources if other.role is ResourceClass.ORDINARY)):
        api = apis.find(resource.api_version, resource.kind) or own.get((resource.api_version, resource.kind))
        namespace = "" if api and not api.namespaced else release.namespace_of(resource)
        first = seen.setdefault((resource.group, resource.kind, namespace, resource.name), resource)
        is_known = resource.name and not is_unknown(resource.name) and not is_unknown(namespace)
        if first is not resource and resource.role is ResourceClass.ORDINARY and is_known:
            yield _problem(first, resource, release, cluster)


def _outlives_pre_install(resource: Resource, release: Release) -> bool:
    return "pre-install" in events_of(resource, release) and "hook-succeeded" not in delete_policies(resource)


def _fails_in_kustomize(first: Resource, second: Resource, release: Release) -> bool:
    """Flux labels manifests with kustomize, which identifies an object by its apiVersion and written namespace."""
    ids = {(resource.role, resource.api_version, resource.namespace or "default") for resource in (first, second)}
    return deployer_of(release).uses_kustomize and len(ids) == 1


def _problem(first: Resource, second: Resource, release: Release, cluster: Cluster) -> Problem:
    is_synced = deployer_of(release).syncs_charts  # it applies only the last of the two
    is_early = first.role is ResourceClass.HOOK and not is_synced
    twice = "a pre-install hook creates it first" if is_early else "the release has it twice"
    level, message = Level.ERROR, f"{cannot_be_created(second)}: {twice}"
    outcome, condition, server_side = f'"{second.name}" already exists', "", is_server_side(second, release, cluster)
    if _fails_in_kustomize(first, second, release):
        outcome = "may not add resource with an already registered id"
    elif server_side is Answer.YES or is_synced:
        level = Level.NOTE if first.body == second.body else Level.WARNING
        message, outcome = f"one {second} overwrites another: {twice}", ""
    elif server_side is Answer.UNKNOWN:
        condition = "with Helm 3"
    advice = "give each its own name, or render only one"
    if len(second.name) in _CUT_LENGTHS:
        advice = "the names were probably cut to the same 63 characters: shorten the start, as with fullnameOverride"
    at, related = Field(second, _NAME), ((Field(first, _NAME), "the other one"),)
    problem = Problem(level, message, at, related=related, outcome=outcome, help=advice, key=second.kind)
    return with_condition(problem, condition)
