"""Checks a finding again against the live object, which may have changed since the last revision."""

from collections.abc import Callable
from dataclasses import replace

from chartlint.admission.losses import was_never_bound
from chartlint.admission.mutation import condition_by_mutation
from chartlint.analysis.change_conditions import condition_by_a_hook
from chartlint.analysis.resource_policy import ANNOTATION
from chartlint.kube import apis, immutable
from chartlint.kube.stored import first_change
from chartlint.live.cluster import CRD, LiveCluster
from chartlint.model.cluster import Answer, LookupResult
from chartlint.model.data import list_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Rule, Trait, with_condition

_UNREAD = "unless it was fixed in the cluster, where it cannot be read"


def _changed_field(problem: Problem, cluster: LiveCluster) -> Problem | None:
    assert isinstance(problem.at, Field)
    new, path = problem.at.resource, problem.at.path
    found = _live(new, cluster)
    if not (live := found.resource):
        return None if found.exists is Answer.NO else with_condition(problem, _UNREAD)
    problem = _unless_by_a_hook(problem, live, cluster)
    # If the live field is not what the last revision sent, a webhook may have set it, and may do so again.
    sent = (pointer.resource for pointer, _ in problem.related if isinstance(pointer, Field))
    if any(first_change(live, old, path) for old in sent):
        problem = with_condition(problem, condition_by_mutation(new, cluster))
    if new.kind == CRD and path[:2] == ("spec", "versions"):
        versions = {text_at(version, "name") for version in list_at(new.body, "spec", "versions")}
        return None if versions.issuperset(list_at(live.body, "status", "storedVersions")) else problem
    if apis.is_builtin_group(new.group) and not any(immutable.rejections(live, new, cluster.target.minor)):
        return None
    if not (changed := first_change(live, new, path)):
        return None
    return problem if len(changed) == len(path) else with_condition(problem, "unless the live object has that already")


def _deletion(problem: Problem, cluster: LiveCluster) -> Problem | None:
    """Helm reads the resource policy from the live object during an upgrade."""
    old = problem.related[0][0]
    assert isinstance(old, Field)
    found = _live(old.resource, cluster)
    if not (live := found.resource):
        return None if found.exists is Answer.NO else with_condition(problem, _UNREAD)
    if live.annotations.get(ANNOTATION) == "keep" or was_never_bound(live):
        return None
    named = f"{live.kind.lower()}/{live.name}{live.namespace and f' -n {live.namespace}'}"
    advice = f"to keep it, run `kubectl annotate {named} {ANNOTATION}=keep`; if it is meant to go, delete it first"
    return _unless_by_a_hook(replace(problem, help=advice), live, cluster)


def _unless_by_a_hook(problem: Problem, live: Resource, cluster: LiveCluster) -> Problem:
    return with_condition(problem, condition_by_a_hook(cluster.subject, live, live.namespace, cluster))


def _live(resource: Resource, cluster: LiveCluster) -> LookupResult:
    namespace = cluster.subject.namespace_of(resource)
    return cluster.session.find_for_requester(resource.api_version, resource.kind, namespace, resource.name)


def confirmer_of(rule: Rule) -> Callable[[Problem, LiveCluster], Problem | None] | None:
    if Trait.DELETION in rule.traits:
        return _deletion
    return _changed_field if Trait.CHANGED_FIELD in rule.traits else None
