"""Escalation prevention: to write a role or a binding, a user needs the permissions that it grants, or an exemption."""

from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.analysis.hooks import is_there, moments_of
from chartlint.analysis.rbac.required_permissions import step_of, written_by
from chartlint.deployers.interface import Behavior
from chartlint.kube.rbac.authorizer import Authorizer
from chartlint.kube.rbac.bindings import Binding, Key
from chartlint.kube.rbac.index import (
    BINDING_KINDS,
    ROLE_KINDS,
    RbacIndex,
    given_objects_index,
    other_releases_index,
    rbac_objects_in,
)
from chartlint.kube.rbac.rules import GROUP, ResolvedRole, rules_of, selectors_of
from chartlint.model.access import Access
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import APPLY, Resource

_EVERYTHING = (Access("*", "*", "*"), Access("*", url="*"))


@dataclass(frozen=True)
class RoleGrant:
    resource: Resource
    step: Operation
    role: Key
    exemption: Access  # `escalate` or `bind`
    permissions: dict[Access, Field] | None  # each with where it is written; None if the role is not available
    is_listed: bool = False  # the release itself lists the permissions, so they change only with it
    is_early: bool = False  # a binding that Helm writes while its role does not exist
    condition: str = ""

    @property
    def is_binding(self) -> bool:
        return self.resource.kind in BINDING_KINDS


def role_grants_of(release: Release, cluster: Cluster, behavior: Behavior) -> Iterator[RoleGrant]:
    own = rbac_objects_in(written_by(release, behavior), release.namespace)
    yield from (_of_role(key, role, behavior) for key, role in own if key.kind in ROLE_KINDS)
    own_index, minor = RbacIndex.of(own), cluster.target.minor
    for binding in (Binding(resource, key.namespace) for key, resource in own if key.kind in BINDING_KINDS):
        if binding.role.kind in ROLE_KINDS:
            role = Authorizer([own_index, given_objects_index(cluster, release)], minor).role(binding.role)
            role = role or Authorizer([other_releases_index(cluster, release)], minor).role(binding.role)
            yield _of_binding(binding, role, own_index.find(binding.role), cluster, behavior)


def _of_role(key: Key, role: Resource, behavior: Behavior) -> RoleGrant:
    name = key.name if behavior.server_side else ""
    exemption = Access("escalate", GROUP, f"{key.kind.lower()}s", key.namespace, name)
    if selectors_of(role):
        permissions = dict.fromkeys(_EVERYTHING, Field(role, ("aggregationRule",)))
    else:
        permissions = {
            access: Field(role, ("rules", rule.index, "verbs"))
            for rule in reversed(rules_of(role))
            for access in rule.permissions(key.namespace)
        }
    return RoleGrant(role, step_of(role, behavior), key, exemption, permissions, is_listed=not selectors_of(role))


def _of_binding(
    binding: Binding, role: ResolvedRole | None, own_roles: list[Resource], cluster: Cluster, behavior: Behavior
) -> RoleGrant:
    at, is_own = Field(binding.resource, ("roleRef", "name")), bool(own_roles)
    is_early = is_own and _is_early(binding.resource, own_roles, behavior)
    is_early = is_early and cluster.find(*binding.role).exists is not Answer.YES
    # Flux tries all objects in a dry run before it applies any, so the binding comes before its Role.
    is_tried_first = is_own and not behavior.helm and binding.role.kind == "Role"
    is_early = is_early or is_tried_first
    is_filled_later = is_own and role is not None and role.is_aggregated
    return RoleGrant(
        binding.resource,
        step_of(binding.resource, behavior),
        binding.role,
        Access("bind", GROUP, f"{binding.role.kind.lower()}s", binding.namespace, binding.role.name),
        {access: at for rule in role.rules for access in rule.permissions(binding.namespace)} if role else None,
        is_listed=is_own and not is_early and not is_filled_later,
        is_early=is_early,
        condition="once the rules of the role are aggregated"
        if is_filled_later
        else "unless the Role exists already" * is_tried_first,
    )


def _is_early(binding: Resource, roles: list[Resource], behavior: Behavior) -> bool:
    moments = [moment for moment in moments_of(binding) if moment == APPLY or moment in behavior.events]
    # Helm sorts a List as a kind of its own, after every kind that it knows.
    in_order = [role for role in roles if not role.origin.prefix or binding.origin.prefix or moments != [APPLY]]
    return not all(any(is_there(role, binding, moment) for role in in_order) for moment in moments)
