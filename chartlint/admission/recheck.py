"""Re-checks a finding against the live object and against mutating admission, which a record does not show."""

from dataclasses import replace

from chartlint.admission.uninstall import was_never_bound
from chartlint.analysis.change_conditions import condition_by_a_hook
from chartlint.analysis.mutating_webhooks import labels_of, webhook_condition
from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.kube import apis, immutable
from chartlint.kube.equality import first_change
from chartlint.kube.webhooks import Labels, WebhookRequest, may_match
from chartlint.live.cluster import CRD, LiveCluster
from chartlint.model.cluster import Answer
from chartlint.model.data import list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Rule, Trait, with_condition


def rechecked(rule: Rule, problem: Problem, cluster: LiveCluster) -> Problem | None:
    """The live object may have changed since the last revision. None if it shows that the problem is gone."""
    is_deletion = Trait.DELETION in rule.traits
    pointer = problem.related[0][0] if is_deletion else problem.at
    assert isinstance(pointer, Field)
    resource, namespace = pointer.resource, cluster.subject.namespace_of(pointer.resource)
    found = cluster.session.find_for_requester(resource.api_version, resource.kind, namespace, resource.name)
    if found.exists is Answer.NO:
        return None
    if not (live := found.resource):
        return with_condition(problem, "unless it was fixed in the cluster, where it cannot be read")
    # Helm reads the resource policy from the live object during an upgrade.
    if is_deletion and (live.annotations.get(RESOURCE_POLICY) == "keep" or was_never_bound(live)):
        return None
    problem = with_condition(problem, condition_by_a_hook(cluster.subject, live, live.namespace, cluster))
    if not is_deletion:
        return _changed_field(problem, pointer, live, cluster)
    named = f"{live.kind.lower()}/{live.name}" + (f" -n {live.namespace}" if live.namespace else "")
    advice = f"to keep it, run `kubectl annotate {named} {RESOURCE_POLICY}=keep`; if it is meant to go, delete it first"
    return replace(problem, help=advice)


def _changed_field(problem: Problem, at: Field, live: Resource, cluster: LiveCluster) -> Problem | None:
    new, path = at.resource, at.path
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


def condition_by_mutation(resource: Resource, cluster: LiveCluster) -> str:
    """Empty unless a mutating webhook or policy may fix the object before the API server validates it."""
    endpoint = cluster.session.endpoint(resource.api_version, resource.kind)
    if isinstance(endpoint, Answer):
        return ""
    namespace_labels = None
    if endpoint["namespaced"]:
        found = cluster.list("Namespace", cluster.subject.namespace_of(resource))
        namespace_labels = labels_of(found[0]) if found else Labels({}, is_complete=False)
    version, labels = resource.api_version.rpartition("/")[2], labels_of(resource)
    request = WebhookRequest(
        ("CREATE", "UPDATE"), resource.group, version, (), endpoint["name"], labels, namespace_labels
    )
    return webhook_condition(request, cluster.subject, cluster) or _policy_condition(request, cluster)


def _policy_condition(request: WebhookRequest, cluster: LiveCluster) -> str:
    """A MutatingAdmissionPolicy selects objects as a webhook does. Its bindings can only narrow that."""
    informer = cluster.session.inventory.informers.get("MutatingAdmissionPolicy")
    if not informer:
        return ""
    for policy in informer.objects():
        constraints = map_at(policy.body, "spec", "matchConstraints")
        webhook = constraints | {"rules": constraints.get("resourceRules")}
        if may_match(replace(policy, body={"webhooks": [webhook]}), request):
            return f"unless the MutatingAdmissionPolicy {policy.name} fixes it"
    return ""
