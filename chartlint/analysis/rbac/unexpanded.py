"""Bindings that the files hold in a form that cannot be expanded here."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chartlint.kube.rbac.rules import is_open
from chartlint.kube.rbac.users import account_of, groups_of
from chartlint.model.access import Access, AccessDecision, UnknownReason
from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.data import children, list_at, text_at
from chartlint.model.release import Release

# Of the Flux Operator, rbac-manager and Kyverno.
_GENERATORS = ("ResourceSet", "RBACDefinition", "ClusterPolicy")
_GRANTS = {"roleRef", "roleBindings", "clusterRoleBindings"}
_ANYBODY = ""
_SUBJECTS = re.compile(r"\bsubjects:((?:(?!---|roleRef:).)*+)", re.S)
_NAME = re.compile(r"\bname: *+[\"']?([^\s\"',}]++)")


def decision_on(user: str, access: Access, release: Release, cluster: Cluster) -> AccessDecision:
    """The cluster's, with a doubt if such a binding may name the user."""
    decision = cluster.allows(user, access, release)
    if decision.allowed or not (subjects := _subjects(cluster)):
        return decision
    names = {_ANYBODY, user, *groups_of(user), *(account_of(user) or ())[1:]}
    return decision if subjects.isdisjoint(names) else replace(decision, condition=UnknownReason.UNREADABLE)


@once_a_cluster
def _subjects(cluster: Cluster) -> set[str]:
    """By name, in what an operator expands and in the values of the releases that do not render."""
    holders = [resource for kind in _GENERATORS for resource in cluster.list(kind)]
    holders += [release.helm_release for release in cluster.releases() if release.helm_release and not release.rendered]
    names = {name for holder in holders for name in _named_in(holder.body)}
    return {_ANYBODY if is_open(name) or "<<" in name or "{{" in name else name for name in names}


def _named_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and not _GRANTS.isdisjoint(value):
        yield from filter(None, (text_at(subject, "name") for subject in list_at(value, "subjects")))
    elif isinstance(value, str) and "RoleBinding" in value:
        yield from (name for subjects in _SUBJECTS.findall(value) for name in _NAME.findall(subjects))
    for _, child in children(value):
        yield from _named_in(child)
