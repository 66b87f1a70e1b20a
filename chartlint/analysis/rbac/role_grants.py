"""Escalation prevention: to write a role or a binding, one must hold what it confers, or be exempt."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from chartlint.analysis.hooks import APPLY, is_there, moments_of
from chartlint.analysis.rbac.required_permissions import step_of, written_by
from chartlint.deployers.interface import Behavior
from chartlint.kube.rbac.authorizer import Authorizer
from chartlint.kube.rbac.bindings import Binding, Key
from chartlint.kube.rbac.index import (
    BINDING_KINDS,
    ROLE_KINDS,
    RbacIndex,
    other_releases_index,
    plain_objects_index,
    rbac_objects_in,
)
from chartlint.kube.rbac.rules import GROUP, ResolvedRole, rules_of, selectors_of
from chartlint.model.access import Access
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource

_EVERYTHING = (Access("*", "*", "*"), Access("*", url="*"))


@dataclass(frozen=True)
class RoleGrant:
    resource: Resource
    step: Operation
    role: Key
    exemption: Access  # `escalate` or `bind`
    permissions: dict[Access, Field] | None  # each with where it is written; None if the role is not at hand
    is_spelt_out: bool = False  # the release itself lists the rights, so they change only with it
    is_early: bool = False  # a binding that Helm writes while its role is not there
    condition: str = ""

    @property
    def is_binding(self) -> bool:
        return self.resource.kind in BINDING_KINDS


def role_grants_of(release: Release, cluster: Cluster, behavior: Behavior) -> Iterator[RoleGrant]:
    own = rbac_objects_in(written_by(release, behavior), release.namespace)
    rbac_index = RbacIndex.of(own)
    near = cache(lambda: Authorizer([rbac_index, plain_objects_index(cluster)], cluster.target.minor))
    far = cache(lambda: Authorizer([other_releases_index(cluster, release)], cluster.target.minor))
    for key, resource in own:
        if key.kind in ROLE_KINDS:
            yield _of_role(key, resource, behavior)
    for key, resource in own:
        binding = Binding(resource, key.namespace)
        if key.kind not in BINDING_KINDS or binding.role.kind not in ROLE_KINDS:
            continue
        role = near().role(binding.role) or far().role(binding.role)
        made = rbac_index.find(binding.role)
        is_early = (
            bool(made) and _is_early(resource, made, behavior) and cluster.find(*binding.role).exists is not Answer.YES
        )
        yield _of_binding(binding, role, behavior, is_own=bool(made), is_early=is_early)


def _of_role(key: Key, role: Resource, behavior: Behavior) -> RoleGrant:
    exemption = Access(
        "escalate", GROUP, f"{key.kind.lower()}s", key.namespace, key.name if behavior.server_side else ""
    )
    if selectors_of(role):
        permissions = dict.fromkeys(_EVERYTHING, Field(role, ("aggregationRule",)))
    else:
        permissions = {
            right: Field(role, ("rules", rule.index, "verbs"))
            for rule in reversed(rules_of(role))
            for right in rule.permissions(key.namespace)
        }
    return RoleGrant(role, step_of(role, behavior), key, exemption, permissions, is_spelt_out=not selectors_of(role))


def _of_binding(
    binding: Binding, role: ResolvedRole | None, behavior: Behavior, *, is_own: bool, is_early: bool
) -> RoleGrant:
    at = Field(binding.resource, ("roleRef", "name"))
    is_filled_later = is_own and role is not None and role.is_aggregated
    return RoleGrant(
        binding.resource,
        step_of(binding.resource, behavior),
        binding.role,
        Access("bind", GROUP, f"{binding.role.kind.lower()}s", binding.namespace, binding.role.name),
        {right: at for rule in role.rules for right in rule.permissions(binding.namespace)} if role else None,
        is_spelt_out=is_own and not is_early and not is_filled_later,
        is_early=is_early,
        condition="once its rules have been aggregated" if is_filled_later else "",
    )


def _is_early(binding: Resource, roles: list[Resource], behavior: Behavior) -> bool:
    moments = [moment for moment in moments_of(binding) if moment == APPLY or moment in behavior.events]
    # Helm sorts a List as a kind of its own, after every kind that it knows.
    in_order = [role for role in roles if not role.origin.prefix or binding.origin.prefix or moments != [APPLY]]
    return not all(any(is_there(role, binding, moment) for role in in_order) for moment in moments)
