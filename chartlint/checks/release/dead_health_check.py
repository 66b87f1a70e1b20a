"""A Kustomization's health check names an object that nothing creates."""

from collections.abc import Iterator
from difflib import get_close_matches

from chartlint.deployers import deployers_in
from chartlint.flux.helm_release import kube_config_of
from chartlint.flux.references import Reference, is_kustomization, references_in
from chartlint.kube import apis
from chartlint.kube.serving import is_third_party
from chartlint.model.cluster import ANY_KIND, Cluster, Scope
from chartlint.model.data import dig, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_ONLY, Problem, object_rule
from chartlint.model.unknown import is_unknown

_FLUX_KINDS = ("HelmRelease", "Kustomization")
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "Job")


@object_rule("release/dead-health-check", plain_only=True, modes=FILES_ONLY)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    # With `wait`, Flux ignores the health checks.
    is_used = is_kustomization(resource) and dig(resource.body, "spec", "wait") in (None, False)
    if not (is_used and cluster.is_closed) or kube_config_of(resource):
        return
    for reference in references_in(resource, "spec", "healthChecks"):
        if not reference.is_known or reference.kind not in (*_FLUX_KINDS, *_WORKLOADS):
            continue
        # Unlike other references, a health check does not default to the Kustomization's namespace.
        written = text_at(resource.body, *reference.path, "namespace")
        namespaces = _namespaces_of(reference, cluster)
        if written in namespaces or any(map(is_unknown, namespaces)):
            continue
        if not namespaces and _may_come_from_elsewhere(reference, cluster):
            continue
        names = [other.name for other in cluster.list(reference.kind) if other.namespace == written]
        near = [f"did you mean {name}?" for name in get_close_matches(reference.name, names, 1)]
        yield Problem(
            Level.ERROR,
            f"{title_of(resource)} never becomes ready: its health check waits for "
            + (
                f"{reference}, which nothing creates"
                if written
                else f"{reference.kind} {reference.name} in no namespace"
            ),
            Field(resource, (*reference.path, "name")),
            outcome="health check failed",
            help=f"write `namespace: {namespaces[0]}`" if namespaces else next(iter(near), "correct it, or remove it"),
            conditions=("unless it is created elsewhere",),
        )


def _namespaces_of(reference: Reference, cluster: Cluster) -> list[str]:
    """Those that have an object of this kind and name. The plain objects usually settle it."""
    plain = [other.namespace for other in cluster.list(reference.kind, reference.name)]
    if reference.namespace in plain:
        return plain
    owners = {
        other: cluster.release_of(other) for other in cluster.list(reference.kind, reference.name, Scope.RENDERED)
    }
    return [*plain, *(owner.namespace_of(other) for other, owner in owners.items() if owner)]


def _may_come_from_elsewhere(reference: Reference, cluster: Cluster) -> bool:
    if any(is_unknown(other.name) for other in cluster.list(reference.kind)):
        return True
    if reference.kind in _FLUX_KINDS:
        return reference.name == "flux-system"
    if reference.namespace in (*apis.BUILT_IN_NAMESPACES, "flux-system"):
        return True
    # A chart that is not rendered may have the workload, and so may an operator.
    if any(not release.rendered and release.namespace == reference.namespace for release in cluster.releases()):
        return True
    custom = (other for other in cluster.list(ANY_KIND, scope=Scope.ALL) if is_third_party(other.api_version))
    has_chart = any(reference.namespace in deployer.targets for deployer in deployers_in(cluster))
    is_defined = has_chart or cluster.list("Namespace", reference.namespace)
    return not is_defined or any(other.kind not in _FLUX_KINDS and other.name in reference.name for other in custom)
