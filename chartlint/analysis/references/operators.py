"""Custom resources of operators that the fact tables do not know. They may create any object."""

import re
from functools import partial

from chartlint.flux.versions import is_flux_group
from chartlint.kube.creators import is_known_creator
from chartlint.kube.references import ObjectReference, holds_references
from chartlint.kube.serving import is_third_party
from chartlint.model.cluster import ANY_KIND, Cluster, Scope, once_a_cluster
from chartlint.model.data import dotted, leaves
from chartlint.model.facts import NO_EXTRA_FACTS, ExtraFacts
from chartlint.model.release import Release
from chartlint.model.resource import Resource

# These configure a controller, and nothing is created from them.
_PASSIVE_KINDS = ("ServiceMonitor", "PodMonitor", "PrometheusRule", "SecretStore", "ClusterSecretStore")
_REFERENCE_FIELD = re.compile(r"secret(?!store)|configmap|existing|claimName|From\b|repository$|backend", re.I)


def has_custom_resources(release: Release) -> bool:
    """Whether it has any from which an operator may create Pods or Services."""
    return any(
        _is_opaque(resource, NO_EXTRA_FACTS) or resource.kind in ("Cluster", "Prometheus")
        for resource in release.resources
    )


def may_be_created(reference: ObjectReference, release: Release, cluster: Cluster, scope: Scope) -> bool:
    """Operators name what they create after the custom resource, or as one of its fields says."""
    return any(
        (resource.name and resource.name in reference.name) or mentions(resource, reference.name)
        for resource in _opaque_beside(reference, release, cluster, scope)
    )


def may_be_filled(reference: ObjectReference, release: Release, cluster: Cluster) -> bool:
    """An operator may write to a Secret or ConfigMap that its custom resource refers to."""
    return any(refers_to(other, reference.name) for other in _opaque_beside(reference, release, cluster, Scope.PLAIN))


def mentions(resource: Resource, name: str) -> bool:
    return any(value == name for _, value in leaves(resource.body))


def refers_to(resource: Resource, name: str) -> bool:
    """An application's name is in many fields, so only those count that are named like a reference."""
    paths = (dotted(path) for path, value in leaves(resource.body) if value == name)
    return any(_REFERENCE_FIELD.search(path) for path in paths)


def _opaque_beside(reference: ObjectReference, release: Release, cluster: Cluster, scope: Scope) -> list[Resource]:
    known, is_opaque = _by_scope(cluster), partial(_is_opaque, extra=cluster.facts)
    if scope not in known:
        known[scope] = list(filter(is_opaque, cluster.list(ANY_KIND, scope=scope)))
    candidates = (*filter(is_opaque, release.resources), *known[scope])
    return [other for other in candidates if not reference.namespace or other.namespace in ("", reference.namespace)]


def _is_opaque(resource: Resource, extra: ExtraFacts) -> bool:
    if not is_third_party(resource.api_version) or is_flux_group(resource.group):
        return False
    return not (
        resource.kind in _PASSIVE_KINDS or is_known_creator(resource, extra) or holds_references(resource, extra)
    )


@once_a_cluster
def _by_scope(_cluster: Cluster) -> dict[Scope, list[Resource]]:
    return {}
