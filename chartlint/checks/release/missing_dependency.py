"""`dependsOn` names something that is not in the cluster."""

from collections.abc import Iterator

from chartlint.analysis.flux.references import check_exists
from chartlint.flux.references import dependencies_of, is_helm_release, is_kustomization
from chartlint.model.cluster import Cluster
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, object_rule
from chartlint.model.unchecked import Unchecked


@object_rule("release/missing-dependency", plain_only=True, traits=Trait.MISSING_OBJECT)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    if not (is_helm_release(resource) or is_kustomization(resource)):
        return
    for reference in dependencies_of(resource):
        outcome = f"unable to get '{reference.namespace}/{reference.name}' dependency"
        yield from check_exists(resource, reference, cluster, "waits forever", outcome)
