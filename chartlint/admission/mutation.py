"""Mutating admission may fix a rendered object before the API server validates it."""

from dataclasses import replace

from chartlint.analysis.mutating_webhooks import labels_of, webhook_condition
from chartlint.kube.webhooks import Labels, WebhookRequest, may_match
from chartlint.live.cluster import LiveCluster
from chartlint.model.cluster import Answer
from chartlint.model.data import map_at
from chartlint.model.resource import Resource


def condition_by_mutation(resource: Resource, cluster: LiveCluster) -> str:
    """Empty unless a mutating webhook or policy may apply to the object."""
    endpoint = cluster.session.endpoint(resource.api_version, resource.kind)
    if isinstance(endpoint, Answer):
        return ""
    request = WebhookRequest(
        ("CREATE", "UPDATE"),
        resource.group,
        resource.api_version.rpartition("/")[2],
        (),
        endpoint["name"],
        labels_of(resource),
        _namespace_labels(cluster.subject.namespace_of(resource), cluster) if endpoint["namespaced"] else None,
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


def _namespace_labels(name: str, cluster: LiveCluster) -> Labels:
    found = cluster.list("Namespace", name)
    return labels_of(found[0]) if found else Labels({}, is_complete=False)
