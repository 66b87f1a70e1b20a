"""The permissions, roles and accounts that a release's Pods and bindings have once it is installed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chartlint.analysis.hooks import events_of
from chartlint.deployers import deployer_of
from chartlint.kube.rbac.authorizer import Authorizer
from chartlint.kube.rbac.bindings import Binding, Key, account_of, groups_of
from chartlint.kube.rbac.index import (
    BINDING_KINDS,
    given_objects_index,
    other_releases_index,
    own_rbac_index,
    rbac_objects_of,
)
from chartlint.kube.rbac.rules import is_open
from chartlint.kube.workloads import Workload
from chartlint.model.access import Access, AccessDecision, UnknownReason
from chartlint.model.cluster import Answer, Cluster, once_a_cluster
from chartlint.model.data import children, dig, dotted, leaves, list_at, text_at
from chartlint.model.release import Release

SYSTEM = "kube-system"  # where Kubernetes and its distributions create many accounts
UNDECIDED = (UnknownReason.UNREADABLE, UnknownReason.VERSION)  # a role that cannot be read may allow the request
# The Flux Operator, rbac-manager and Kyverno generate bindings from these kinds.
_GENERATORS = ("ResourceSet", "RBACDefinition", "ClusterPolicy")
_GRANTS = {"roleRef", "roleBindings", "clusterRoleBindings"}
_ANYBODY = ""
_SUBJECTS = re.compile(r"\bsubjects:((?:(?!---|roleRef:).)*+)", re.S)
_NAME = re.compile(r"\bname: *+[\"']?([^\s\"',}]++)")


def authorizer_after(release: Release, cluster: Cluster) -> Authorizer:
    return Authorizer([own_rbac_index(release), given_objects_index(cluster, release)], cluster.target.minor)


def pod_may(workload: Workload, access: Access, release: Release, cluster: Cluster) -> AccessDecision:
    decision = authorizer_after(release, cluster).allows(workload.user, access)
    if decision.allowed:
        return decision
    outside = decision_on(workload.user, access, release, cluster)
    return outside if outside.allowed or outside.condition in UNDECIDED else decision


def is_awaited(workload: Workload, release: Release) -> bool:
    """Whether it is a hook whose Pod Helm waits for."""
    return workload.resource.kind in ("Job", "Pod") and bool(events_of(workload.resource, release))


def is_unbound(workload: Workload, decision: AccessDecision) -> bool:
    """A named account that the files do not know is probably bound outside them."""
    return decision.condition is UnknownReason.UNBOUND or (
        decision.condition is UnknownReason.STRANGER and workload.account.name == "default"
    )


def is_never_created(key: Key, release: Release, cluster: Cluster) -> bool:
    """Whether no file has the object, and the files show enough of the cluster for that to matter."""
    if any(map(is_open, key)) or not (release.rendered or cluster.is_closed):
        return False
    if authorizer_after(release, cluster).may_hold(key) or cluster.find(*key).exists is Answer.YES:
        return False
    if (unseen := _namespaces_of_unrendered(cluster)) and (not key.namespace or key.namespace in unseen):
        return False
    return not other_releases_index(cluster, release).may_hold(key)


@once_a_cluster
def _namespaces_of_unrendered(cluster: Cluster) -> set[str]:
    return {release.namespace for release in cluster.releases() if not release.rendered}


def values_say_it_exists(key: Key, release: Release) -> bool:
    """Whether the values name it, or switch its creation off: both say that it is created elsewhere."""
    topic = "account" if key.kind == "ServiceAccount" else "role"
    names = re.compile(f"{topic}|rbac|psp|scc", re.I)
    switches = re.compile(rf"({topic}s?|^rbac)\.(create|enabled?)$|create\w*{topic}s?$", re.I)

    for path, value in leaves(release.values):
        if value is False and switches.search(dotted(path)):
            return True
        if value == key.name and names.search(dotted(path)):
            is_created_by_chart = path[-1] == "name" and dig(release.values, *path[:-1], "create") is True
            if not is_created_by_chart:
                return True
    return False


def bindings_of(release: Release) -> list[Binding]:
    return [Binding(resource, key.namespace) for key, resource in rbac_objects_of(release) if key.kind in BINDING_KINDS]


def title(key: Key) -> str:
    return f"{key.kind} {key.namespace}/{key.name}" if key.namespace else f"{key.kind} {key.name}"


def decision_on(user: str, access: Access, release: Release, cluster: Cluster) -> AccessDecision:
    """The cluster's decision. It is unknown if a binding that cannot be expanded here may name the user."""
    decision = cluster.allows(user, access, release)
    if decision.allowed or not (subjects := _subjects(cluster)):
        return decision
    names = {_ANYBODY, user, *groups_of(user), *(account_of(user) or ())[1:]}
    return decision if subjects.isdisjoint(names) else replace(decision, condition=UnknownReason.UNREADABLE)


@once_a_cluster
def _subjects(cluster: Cluster) -> set[str]:
    """The subjects in what an operator expands, and in the values of the releases that do not render."""
    holders = [resource for kind in _GENERATORS for resource in cluster.list(kind)]
    unrendered = (release for release in cluster.releases() if not release.rendered)
    holders += filter(None, (deployer_of(release).declaration for release in unrendered))
    names = {name for holder in holders for name in _named_in(holder.body)}
    return {_ANYBODY if is_open(name) or "<<" in name or "{{" in name else name for name in names}


def _named_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and not _GRANTS.isdisjoint(value):
        yield from filter(None, (text_at(subject, "name") for subject in list_at(value, "subjects")))
    elif isinstance(value, str) and "RoleBinding" in value:
        yield from (name for subjects in _SUBJECTS.findall(value) for name in _NAME.findall(subjects))
    for _, child in children(value):
        yield from _named_in(child)
