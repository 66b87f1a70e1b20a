"""An index of RBAC objects. The authorizers of all releases share it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from weakref import WeakKeyDictionary

from chartlint.kube.rbac import builtin
from chartlint.kube.rbac.bindings import Binding, Key, key_of
from chartlint.kube.rbac.rules import GROUP, aggregates, is_open
from chartlint.model.cluster import Cluster, Scope, once_a_cluster
from chartlint.model.memo import once_a_release
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass

ROLE_KINDS = ("Role", "ClusterRole")
BINDING_KINDS = ("RoleBinding", "ClusterRoleBinding")
_KINDS = (*ROLE_KINDS, *BINDING_KINDS, "ServiceAccount")

KeyedObject = tuple[Key, Resource]


def rbac_objects_in(resources: Iterable[Resource], namespace: str = "") -> list[KeyedObject]:
    """The RBAC objects and ServiceAccounts among `resources`, each with its key."""
    return [
        (key_of(resource, namespace), resource)
        for resource in resources
        if resource.kind in _KINDS and resource.group == ("" if resource.kind == "ServiceAccount" else GROUP)
    ]


@once_a_release
def rbac_objects_of(release: Release) -> list[KeyedObject]:
    """Plain objects are not a Helm release, and have no namespace to fall back on."""
    return rbac_objects_in(release.resources, release.namespace if release.rendered else "")


def _is_deleted_after_hook(resource: Resource) -> bool:
    policy = resource.delete_policies or str(resource.annotations.get("helm.sh/hook-delete-policy"))
    return resource.role is ResourceClass.HOOK and "hook-succeeded" in policy


class _Lookups:
    def __init__(self, objects: Iterable[KeyedObject]) -> None:
        self.by_key: dict[Key, list[Resource]] = defaultdict(list)
        self.accounts: dict[str, list[Resource]] = defaultdict(list)  # by namespace
        self.bindings: list[Binding] = []
        # The parts of aggregated roles. The keys are weak, because the built-in index outlives a webhook request.
        self.parts: WeakKeyDictionary[Resource, list[Resource]] = WeakKeyDictionary()
        for key, resource in objects:
            self.by_key[key].append(resource)
            if key.kind == "ServiceAccount":
                self.accounts[key.namespace].append(resource)
            elif key.kind in BINDING_KINDS:
                self.bindings.append(Binding(resource, key.namespace))

    @cached_property
    def open_keys(self) -> list[Key]:
        return [key for key in self.by_key if any(map(is_open, key))]

    @cached_property
    def cluster_roles(self) -> list[Resource]:
        return [role for key, roles in self.by_key.items() if key.kind == "ClusterRole" for role in roles]

    @cached_property
    def by_user(self) -> dict[str, set[int]]:
        """Positions in `bindings`. The empty name has the bindings that may name anybody."""
        positions = defaultdict(set)
        for position, binding in enumerate(self.bindings):
            for user in binding.users:
                positions[user].add(position)
        return positions


@dataclass(frozen=True)
class RbacIndex:
    _index: _Lookups
    _creators: Mapping[Resource, str] = field(default_factory=dict)  # the label of the release that creates each object
    _excluded_release: str | None = None

    @classmethod
    def of(cls, objects: Iterable[KeyedObject]) -> "RbacIndex":
        return cls(_Lookups(objects))

    def find(self, key: Key) -> list[Resource]:
        return list(filter(self._has, self._index.by_key.get(key, ())))

    def may_hold(self, key: Key) -> bool:
        """Whether the object may exist, even under a name or namespace that only the cluster knows."""
        return any(
            all(ours == theirs or is_open(theirs) for ours, theirs in zip(key, other, strict=True)) and self.find(other)
            for other in (key, *self._index.open_keys)
        )

    def has_accounts_in(self, namespace: str) -> bool:
        return any(map(self._has, self._index.accounts.get(namespace, ())))

    def bindings_for(self, user: str) -> list[Binding]:
        """The bindings that may name the user, in the order of the files."""
        index = self._index
        positions = sorted({*index.by_user.get(user, ()), *index.by_user.get("", ())})
        candidates = (index.bindings[position] for position in positions)
        return [binding for binding in candidates if self._has(binding.resource) and binding.may_name(user)]

    def parts_of(self, role: Resource) -> list[Resource]:
        """The ClusterRoles that it aggregates."""
        index = self._index
        if role not in index.parts:
            index.parts[role] = [other for other in index.cluster_roles if aggregates(role, other)]
        return list(filter(self._has, index.parts[role]))

    def _has(self, resource: Resource) -> bool:
        return self._creators.get(resource, "") != self._excluded_release


@cache
def built_in(minor: int) -> RbacIndex:
    return RbacIndex.of(rbac_objects_in(builtin.objects(minor)))


@once_a_release
def own_rbac_index(release: Release) -> RbacIndex:
    return RbacIndex.of(rbac_objects_of(release))


@once_a_cluster
def plain_objects_index(cluster: Cluster) -> RbacIndex:
    """Also has the objects that exist in the cluster, each with the Helm release that it belongs to."""
    objects = rbac_objects_in(resource for kind in _KINDS for resource in cluster.list(kind, scope=Scope.GIVEN))
    existing = (resource for kind in _KINDS for resource in cluster.list(kind, scope=Scope.EXISTING))
    return RbacIndex(_Lookups(objects), {resource: _helm_owner(resource) for resource in existing})


def given_objects_index(cluster: Cluster, release: Release) -> RbacIndex:
    """As `plain_objects_index`, without the objects of the release's deployed revision, which it replaces."""
    return replace(plain_objects_index(cluster), _excluded_release=f"{release.namespace}/{release.name}")


def _helm_owner(resource: Resource) -> str:
    return "/".join(resource.owning_release) if resource.owning_release else ""


def other_releases_index(cluster: Cluster, release: Release) -> RbacIndex:
    """The RBAC objects that other releases leave in the cluster. This renders those releases."""
    return replace(_all_releases_index(cluster), _excluded_release=release.label)


@once_a_cluster
def _all_releases_index(cluster: Cluster) -> RbacIndex:
    objects, creators = [], {}
    for release in cluster.releases():
        for key, resource in rbac_objects_of(release):
            if not _is_deleted_after_hook(resource):
                objects.append((key, resource))
                creators[resource] = release.label
    return RbacIndex(_Lookups(objects), creators)
