"""Whether anything creates a namespace."""

import re

from chartlint.analysis.matching import title
from chartlint.deployers import deployers_in
from chartlint.flux.references import title_of
from chartlint.kube.apis import BUILT_IN_NAMESPACES
from chartlint.model.cluster import Answer, Cluster, Scope, once_a_cluster
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown

_ALWAYS_THERE = (*BUILT_IN_NAMESPACES, "flux-system")


def is_missing(namespace: str, cluster: Cluster, too_late: Resource | None = None) -> bool:
    """Only where the files show all that Flux applies."""
    if not namespace or namespace in _ALWAYS_THERE or is_unknown(namespace):
        return False
    if not (cluster.is_closed or cluster.find("Namespace", "", namespace).exists is Answer.NO):
        return False
    made = _made_before_any_chart(cluster)
    if made is None or namespace in made:
        return False
    makers = filter(None, map(cluster.release_of, cluster.list("Namespace", namespace, Scope.RENDERED)))
    return all(too_late and title(maker) == title_of(too_late) for maker in makers)


@once_a_cluster
def _made_before_any_chart(cluster: Cluster) -> set[str] | None:
    """None if it may be any. A repository that holds no Namespace at all leaves them to something else."""
    made = {other.name for other in cluster.list("Namespace")}
    if not made or any(map(is_unknown, made)):
        return None
    return made.union(*(deployer.namespaces for deployer in deployers_in(cluster)))


def is_in_no_file(namespace: str, cluster: Cluster) -> bool:
    """A name that is not valid is for chart/invalid-field to report."""
    is_valid = re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace)
    if not is_valid or namespace in _ALWAYS_THERE or cluster.find("Namespace", "", namespace).exists is Answer.YES:
        return False
    created = cluster.list("Namespace", namespace, Scope.RENDERED)
    return namespace not in (_made_before_any_chart(cluster) or ()) and not created
