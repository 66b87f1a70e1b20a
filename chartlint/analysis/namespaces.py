"""Whether anything creates a namespace."""

import re

from chartlint.analysis.matching import title
from chartlint.deployers import deployers_in
from chartlint.kube.apis import BUILT_IN_NAMESPACES
from chartlint.model.cluster import Answer, Cluster, Scope, is_certainly_absent, once_a_cluster
from chartlint.model.data import list_at
from chartlint.model.resource import Resource, title_of
from chartlint.model.unknown import is_unknown, unknowns_in

ALWAYS_THERE = (*BUILT_IN_NAMESPACES, "flux-system", "argocd")


def is_missing(namespace: str, cluster: Cluster, too_late: Resource | None = None) -> bool:
    """True only where the files show all that Flux applies."""
    if not namespace or namespace in ALWAYS_THERE or is_unknown(namespace):
        return False
    if not (cluster.is_closed or cluster.find("Namespace", "", namespace).exists is Answer.NO):
        return False
    created = _created_before_any_chart(cluster)
    if created is None or namespace in created:
        return False
    creators = filter(None, map(cluster.release_of, cluster.list("Namespace", namespace, Scope.RENDERED)))
    return all(too_late and title(creator) == title_of(too_late) for creator in creators)


def is_never_created(namespace: str, cluster: Cluster) -> bool:
    """Unlike `is_missing`, this does not assume that the namespace of a HelmRelease exists."""
    given = cluster.list("Namespace", scope=Scope.GIVEN)
    created = [other.name for other in given if other.name not in ALWAYS_THERE]
    if not (namespace and created) or unknowns_in([namespace, *created]) or namespace in (*ALWAYS_THERE, *created):
        return False
    unrendered = (release.declaration for release in cluster.releases() if not release.rendered)
    may_render = any(declaration and namespace in str(declaration.body.get("spec")) for declaration in unrendered)
    return not (may_render or cluster.list("Namespace", namespace, Scope.RENDERED))


def is_left_out(namespace: str, declaration: Resource, cluster: Cluster) -> bool:
    """Whether the files create the namespaces of others, and not the one that only this declaration deploys into.

    Another declaration, or another source of this one, may bring the Namespace in objects that are not known.
    """
    created, users = _created_and_users(cluster)
    if namespace in (*ALWAYS_THERE, *created) or unknowns_in([namespace, *created]):
        return False
    is_alone = (
        users.get(namespace, set()) <= {title_of(declaration)} and len(list_at(declaration.body, "spec", "sources")) < 2
    )
    exists = cluster.find("Namespace", "", namespace).exists
    is_suspect = exists is Answer.NO or (exists is Answer.UNKNOWN and is_alone and bool(created - set(ALWAYS_THERE)))
    return is_suspect and not cluster.list("Namespace", namespace, Scope.RENDERED)


@once_a_cluster
def _created_and_users(cluster: Cluster) -> tuple[set[str], dict[str, set[str]]]:
    """The namespaces that exist without a chart's help, and the declarations that deploy into each namespace."""
    created, users = {other.name for other in cluster.list("Namespace", scope=Scope.GIVEN)}, dict[str, set[str]]()
    for deployer in deployers_in(cluster):
        created.update(deployer.namespaces)
        if declaration := deployer.declaration:
            for target in deployer.targets:
                users.setdefault(target, set()).add(title_of(declaration))
    return created, users


@once_a_cluster
def _created_before_any_chart(cluster: Cluster) -> set[str] | None:
    """None if any name is possible. If a repository has no Namespace at all, something else creates them."""
    created = {other.name for other in cluster.list("Namespace", scope=Scope.GIVEN)}
    if not created or any(map(is_unknown, created)):
        return None
    return created.union(*(deployer.namespaces for deployer in deployers_in(cluster)))


def unless_it_exists(namespace: str, cluster: Cluster) -> str:
    """The condition of a finding about a namespace that nothing creates."""
    return "" if is_certainly_absent(cluster, "Namespace", "", namespace) else "unless it exists already"


def is_not_in_repository(namespace: str, cluster: Cluster) -> bool:
    """False for an invalid name, which chart/invalid-field reports."""
    is_valid = re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace)
    if not is_valid or namespace in ALWAYS_THERE or cluster.find("Namespace", "", namespace).exists is Answer.YES:
        return False
    created = cluster.list("Namespace", namespace, Scope.RENDERED)
    return namespace not in (_created_before_any_chart(cluster) or ()) and not created
