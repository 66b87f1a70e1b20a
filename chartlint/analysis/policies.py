"""The policies that an object meets on its way into the cluster, and the request that they see."""

from collections.abc import Iterator

from chartlint.analysis.crds.definitions import version_of
from chartlint.analysis.existing import existing_beside
from chartlint.analysis.hooks import is_there, moments_of
from chartlint.analysis.matching import identity
from chartlint.analysis.mutating_webhooks import labels_of, operations_on
from chartlint.deployers import deployer_of
from chartlint.kube import apis
from chartlint.kube.crds import plural_of
from chartlint.kube.objects import NAME_LABEL
from chartlint.kube.webhooks import Labels, WebhookRequest
from chartlint.model.cluster import Answer, Cluster, Scope
from chartlint.model.memo import once_a_release
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown, unknowns_in


def in_force(kind: str, release: Release, cluster: Cluster, name: str | None = None) -> Iterator[tuple[Resource, str]]:
    """The objects of a kind that the release finds in the cluster, each with its namespace."""
    if deployer_of(release).destination:
        return
    yield from ((resource, resource.namespace) for resource in cluster.list(kind, name))
    existing = existing_beside(release, kind, cluster, name)
    yield from ((resource, resource.namespace) for resource in existing if _is_whole(resource))
    # This renders every release of the cluster, which is too much for a chart that is checked by itself.
    if release.rendered and deployer_of(release).declaration:
        for resource in cluster.list(kind, name, Scope.RENDERED):
            owner = cluster.release_of(resource)
            if owner and owner.label != release.label and not resource.hook_events and _is_installed(owner):
                yield resource, owner.namespace_of(resource)


def _is_whole(resource: Resource) -> bool:
    """A snapshot has no values of a ConfigMap, and no spec of most kinds."""
    return not unknowns_in([resource.body.get("spec"), resource.body.get("data")])


def _is_installed(release: Release) -> bool:
    """Whether it goes to this cluster as it was rendered."""
    deployer = deployer_of(release)
    return not (deployer.destination or deployer.is_suspended or release.hidden_values)


@once_a_release
def _core_objects(release: Release) -> dict[str, list[Resource]]:
    by_kind: dict[str, list[Resource]] = {}
    for resource in release.resources:
        if not resource.group:
            by_kind.setdefault(resource.kind, []).append(resource)
    return by_kind


def namespace_objects(kind: str, user: Resource, release: Release, cluster: Cluster) -> list[Resource]:
    """The objects of a core kind that are in the namespace of `user` when it is created, or that namespace itself."""
    namespace = release.namespace_of(user) if release.rendered else user.namespace
    if not namespace or is_unknown(namespace):
        return []
    own = _core_objects(release).get(kind, [])
    if kind == "Namespace":
        found = [resource for resource in own if resource.name == namespace]
        others = [resource for resource, _ in in_force(kind, release, cluster, namespace)]
        if not (others or deployer_of(release).destination):
            others = list(filter(None, [cluster.find(kind, "", namespace).resource]))
    else:
        found = [resource for resource in own if release.namespace_of(resource) == namespace]
        others = [resource for resource, where in in_force(kind, release, cluster) if where == namespace]
    found = [resource for resource in found if any(is_there(resource, user, moment) for moment in moments_of(user))]
    return [*found, *(resource for resource in others if resource not in own and not resource.group)]


def request_to_create(resource: Resource, release: Release, cluster: Cluster) -> WebhookRequest:
    api, of_namespace = apis.find(resource.api_version, resource.kind), None
    if resource.kind == "Namespace":  # a namespaceSelector selects a Namespace by its own labels
        of_namespace = Labels({**labels_of(resource).known, NAME_LABEL: resource.name})
    elif namespace := identity(resource, release, cluster).namespace:
        copies = [labels_of(copy).known for copy in namespace_objects("Namespace", resource, release, cluster)]
        is_known = bool(copies) and all(labels == copies[0] for labels in copies)
        of_namespace = Labels({**(copies[0] if is_known else {}), NAME_LABEL: namespace}, is_known)
    plural = api.plural if api else plural_of(resource.kind)
    return WebhookRequest(
        ("CREATE",), resource.group, version_of(resource), (), plural, labels_of(resource), of_namespace
    )


def is_new(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """Whether it is certain to be created, and not updated: it is a hook, or the change adds it."""
    if cluster.current(resource.kind, release.namespace_of(resource), resource.name).exists is Answer.NO:
        return True
    has_base = release.previous() if release.rendered else cluster.before()
    return bool(resource.hook_events or (has_base and "UPDATE" not in operations_on(resource, release, cluster)))
