"""An object uses a built-in API that the target does not have yet, has switched off, or never had."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.applying import applied, is_final
from chartlint.analysis.crds.definitions import Definitions
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.analysis.kubernetes_versions import problem_of
from chartlint.deployers import declared_by
from chartlint.flux.versions import is_flux_group
from chartlint.kube import apis
from chartlint.kube.apis import Availability
from chartlint.kube.crds import custom_apis
from chartlint.kube.serving import is_third_party
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.unchecked import Unchecked


@rule("skew/unserved-api", traits=Trait.UNSERVED_API)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    own = {(api.api_version, api.kind) for api in custom_apis(release.resources)}
    definitions = Definitions(release, cluster)
    for resource in applied(release, cluster):
        pair = (resource.api_version, resource.kind)
        if not all(pair) or pair in own or (answer := cluster.serves(*pair)) is Answer.YES:
            continue
        # skew/flux-api checks Flux's own APIs.
        if not is_flux_group(resource.group) and not definitions.has_crd_for(resource):
            yield from _unserved(resource, release, cluster, answer)


def _unserved(resource: Resource, release: Release, cluster: Cluster, answer: Answer) -> Iterator[Problem | Unchecked]:
    api_version, target = resource.api_version, cluster.target
    api = apis.find(api_version, resource.kind)
    availability = api.availability(target.minor) if api else None
    level, rejected = rejection_level(resource, release), f"{cannot_be_created(resource)} on {target}"
    if availability is Availability.OFF_BY_DEFAULT:
        problem = problem_of(resource, cluster, level, rejected, "off by default")
        is_certain = answer is Answer.NO and not cluster.is_live
        yield replace(problem, conditions=() if is_certain else (f"unless the cluster switches {api_version} on",))
    elif api and availability is Availability.NOT_YET:
        message = f"{rejected}: {api_version} does not have that kind yet"
        yield problem_of(resource, cluster, level, message, f"new in 1.{api.introduced}")
    elif not api and answer is Answer.NO and not _may_be_a_request(resource, release, cluster):
        message = f"{rejected}: there is no {resource.kind} in {api_version}"
        yield problem_of(resource, cluster, level, message, "not served")
    elif not api and is_third_party(api_version) and not declared_by(resource):  # a deployer brings its own CRD
        reason = f"its CRD is not in {cluster.source}, so the API may not be served"
        yield Unchecked(api_version, reason, "keep its CRDs in the repository")


def _may_be_a_request(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """A loose Eviction or Scale is the body of a request to a subresource, and is never applied."""
    kinds = (subresource.kind for api in apis.served(cluster.target.minor) for subresource in api.subresources)
    return not is_final(resource, release, cluster) and resource.kind in kinds
