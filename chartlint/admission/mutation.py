"""A record holds objects as they were rendered. The API server validates them as mutating webhooks leave them."""

from chartlint.checks.mutation import labels_of, webhook_condition
from chartlint.kube.webhooks import Labels, Request
from chartlint.live.cluster import LiveCluster
from chartlint.model.cluster import Answer
from chartlint.model.resource import Resource


def doubt_by_a_webhook(resource: Resource, cluster: LiveCluster) -> str:
    """Empty unless a mutating webhook may be called for the object."""
    endpoint = cluster.session.endpoint(resource.api_version, resource.kind)
    if isinstance(endpoint, Answer):
        return ""
    request = Request(
        ("CREATE", "UPDATE"),
        resource.group,
        resource.api_version.rpartition("/")[2],
        (),
        endpoint["name"],
        labels_of(resource),
        _namespace_labels(cluster.subject.namespace_of(resource), cluster) if endpoint["namespaced"] else None,
    )
    return webhook_condition(request, cluster.subject, cluster)


def _namespace_labels(name: str, cluster: LiveCluster) -> Labels:
    found = cluster.named("Namespace", name)
    return labels_of(found[0]) if found else Labels({}, is_complete=False)
