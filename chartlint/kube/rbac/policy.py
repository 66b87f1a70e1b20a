"""An authorizer made of manifests. Once they bind a user, those bindings are taken as all that the user has."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from chartlint.kube.rbac import builtin
from chartlint.kube.rbac.bindings import Binding, Key, key_of
from chartlint.kube.rbac.roles import ResolvedRole, Roles
from chartlint.kube.rbac.rules import GROUP, is_open
from chartlint.kube.rbac.users import account_of
from chartlint.kube.serving import is_third_party
from chartlint.model.access import Access, Doubt, Ruling
from chartlint.model.cluster import Cluster
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, Role

ROLE_KINDS = ("Role", "ClusterRole")
BINDING_KINDS = ("RoleBinding", "ClusterRoleBinding")
KINDS = (*ROLE_KINDS, *BINDING_KINDS, "ServiceAccount")

Placed = tuple[Key, Resource]


def placed(resources: Iterable[Resource], namespace: str = "") -> list[Placed]:
    """Those that bear on access, each under its key."""
    return [
        (key_of(each, namespace), each)
        for each in resources
        if each.kind in KINDS and each.group == ("" if each.kind == "ServiceAccount" else GROUP)
    ]


def plain_in(cluster: Cluster) -> list[Placed]:
    return placed(each for kind in KINDS for each in cluster.objects(kind))


def made_by(release: Release) -> list[Placed]:
    """Plain objects are not a Helm release, and have no namespace to fall back on."""
    return placed(release.resources, release.namespace if release.rendered else "")


def left_by_others(cluster: Cluster, release: Release) -> list[Placed]:
    """What the other releases put in the cluster to stay. This renders them."""
    others = (each for each in cluster.releases() if each.label != release.label)
    return [each for other in others for each in made_by(other) if not is_fleeting(each[1])]


def is_fleeting(resource: Resource) -> bool:
    return resource.role is Role.HOOK and "hook-succeeded" in str(
        resource.annotations.get("helm.sh/hook-delete-policy")
    )


@dataclass(frozen=True)
class _Grant:
    binding: Binding
    role: ResolvedRole | None
    is_sure: bool  # that the binding names the user


class Policy:
    def __init__(self, objects: Iterable[Placed], minor: int) -> None:
        self._objects, self._minor = list(objects), minor
        self._grants: dict[tuple[str, int], list[_Grant]] = {}

    def allows(self, user: str, access: Access) -> Ruling:
        first, *others = (self._ruling(user, access, minor) for minor in self._roles)
        return first if all(each.allowed == first.allowed for each in others) else Ruling(False, Doubt.VERSION)

    def role(self, key: Key) -> ResolvedRole | None:
        return next(filter(None, (roles.find(key) for roles in self._roles.values())), None)

    def may_hold(self, key: Key) -> bool:
        """Also by a name, or in a namespace, that only the cluster knows."""
        return self.role(key) is not None or any(
            all(ours == theirs or is_open(theirs) for ours, theirs in zip(key, other, strict=True))
            for other, _ in self._objects
        )

    def bindings_of(self, user: str) -> list[Binding]:
        """Those of the manifests that are meant for this user."""
        return [each for each in _bindings(self._objects) if each.singles_out(user)]

    @cached_property
    def _roles(self) -> dict[int, Roles]:
        return {
            minor: Roles(
                each for each in (*self._objects, *placed(builtin.objects(minor))) if each[0].kind in ROLE_KINDS
            )
            for minor in builtin.recorded_near(self._minor)
        }

    def _grants_to(self, user: str, minor: int) -> list[_Grant]:
        if (user, minor) not in self._grants:
            self._grants[user, minor] = [
                _Grant(binding, self._roles[minor].find(binding.role), binding.names(user))
                for binding in _bindings((*self._objects, *placed(builtin.objects(minor))))
                if binding.may_name(user)
            ]
        return self._grants[user, minor]

    def _ruling(self, user: str, access: Access, minor: int) -> Ruling:
        grants = self._grants_to(user, minor)
        sure = [each for each in grants if each.is_sure and each.binding.reaches(access.namespace)]
        if any(rule.matches(access) for each in sure if each.role for rule in each.role.rules):
            return Ruling(True)
        own = [
            each for each in grants if each.binding.singles_out(user) and not builtin.is_builtin(each.binding.resource)
        ]
        possible = [each for each in grants if each.binding.may_reach(access.namespace)]
        return Ruling(False, self._doubt(user, access, possible, is_bound=bool(own)), _nearest(own, access))

    def _doubt(self, user: str, access: Access, grants: list[_Grant], *, is_bound: bool) -> Doubt | None:
        if is_open(user) or any(
            not each.role or any(rule.may_match(access) for rule in each.role.rules) for each in grants
        ):
            return Doubt.UNREADABLE
        if not is_bound:
            return Doubt.UNBOUND if self._has_accounts_beside(user) else Doubt.STRANGER
        aggregated = [each.role.resource for each in grants if each.role and each.role.is_aggregated]
        if any(map(builtin.is_builtin, aggregated)) and builtin.may_have_joined(access, self._minor):
            return Doubt.VERSION
        # Operators add their own kinds to the built-in roles; a role of the user's own may be meant for anything.
        if any(is_third_party(f"{access.group}/v1") or not builtin.is_builtin(each) for each in aggregated):
            return Doubt.AGGREGATION
        return None

    def _has_accounts_beside(self, user: str) -> bool:
        account = account_of(user)
        return account is not None and any(key[:2] == ("ServiceAccount", account[0]) for key, _ in self._objects)


def _bindings(objects: Iterable[Placed]) -> Iterator[Binding]:
    return (Binding(resource, key.namespace) for key, resource in objects if key.kind in BINDING_KINDS)


def _nearest(grants: list[_Grant], access: Access) -> Field | None:
    within = [each for each in grants if each.binding.reaches(access.namespace)]
    editable = [each.role for each in within if each.role and not builtin.is_builtin(each.role.resource)]
    for rule in (rule for role in editable for rule in role.rules):
        if rule.concerns(access) and not builtin.is_builtin(rule.role):
            return Field(rule.role, ("rules", rule.index, "verbs"))
    if editable:
        return Field(editable[0].resource)
    if within:
        return Field(within[0].binding.resource, ("roleRef", "name"))
    return Field(grants[0].binding.resource) if grants else None
