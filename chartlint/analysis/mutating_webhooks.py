"""Mutating webhooks, which may change an object before the API server validates it."""

from collections.abc import Iterator

from chartlint.deployers import deployer_of
from chartlint.kube.webhooks import Labels, WebhookRequest, may_match
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import leaves, map_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown

_KIND = "MutatingWebhookConfiguration"
# Policy engines register their webhooks when they start, so only their policies are in the files.
_MUTATING_POLICIES = ("MutatingAdmissionPolicy", "MutatingPolicy", "Assign", "ModifySet")
_KYVERNO_POLICIES = ("ClusterPolicy", "Policy")
_NAME_LABEL = "kubernetes.io/metadata.name"


def webhook_condition(request: WebhookRequest, release: Release, cluster: Cluster) -> str:
    """Names a webhook that may be called for the request, as the condition of a finding. Empty if there is none."""
    own = (resource for resource in release.resources if resource.kind == _KIND)
    for configuration in (*own, *cluster.list(_KIND, scope=Scope.ALL)):
        if may_match(configuration, request):
            return f"unless the mutating webhook {configuration.name} fixes it"
    return ""


def mutation_condition(request: WebhookRequest, release: Release, cluster: Cluster) -> str:
    """As `webhook_condition`, but a mutating policy counts too, whatever it selects."""
    policy = next(_mutating_policies(cluster), None)
    return f"unless {policy} fixes it" if policy else webhook_condition(request, release, cluster)


def _mutating_policies(cluster: Cluster) -> Iterator[Resource]:
    for kind in _MUTATING_POLICIES:
        yield from cluster.list(kind, scope=Scope.ALL)
    for kind in _KYVERNO_POLICIES:
        policies = cluster.list(kind, scope=Scope.ALL)
        yield from (policy for policy in policies if any("mutate" in path for path, _ in leaves(policy.body)))


def operations_on(resource: Resource, release: Release, cluster: Cluster) -> tuple[str, ...]:
    """An object that is already deployed is updated, or created again on a new cluster."""
    if release.rendered:
        deployed = (release.previous() or Release("")).resources
    else:
        deployed = tuple(before.list(resource.kind, resource.name)) if (before := cluster.before()) else ()
    return ("CREATE", "UPDATE") if str(resource) in map(str, deployed) else ("CREATE",)


def labels_of(resource: Resource) -> Labels:
    return Labels(map_at(resource.body, "metadata", "labels"))


def namespace_labels(resource: Resource, release: Release, cluster: Cluster) -> Labels:
    """The namespace is known only if the object or the release's declaration names it. Otherwise it is a guess."""
    is_declared = deployer_of(release).declaration is not None
    name = resource.namespace or (release.namespace if is_declared else "")
    if not name or is_unknown(name) or (name == release.namespace and release.rendered and not is_declared):
        return Labels({}, is_complete=False)
    written = [labels_of(other).known for other in cluster.list("Namespace", name, Scope.ALL)]
    if len(written) != 1:
        return Labels({_NAME_LABEL: name}, is_complete=False)
    return Labels({**written[0], _NAME_LABEL: name})
