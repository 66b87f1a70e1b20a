"""An authorizer based on manifests. If they bind a user, it assumes that the user has no other bindings."""

from collections.abc import Sequence
from dataclasses import dataclass

from chartlint.kube.rbac.bindings import Binding, Key, account_of
from chartlint.kube.rbac.builtin import is_builtin, may_have_been_added, recorded_near
from chartlint.kube.rbac.index import ROLE_KINDS, RbacIndex, built_in
from chartlint.kube.rbac.rules import ResolvedRole, is_open, resolve
from chartlint.kube.serving import is_third_party
from chartlint.model.access import Access, AccessDecision, UnknownReason
from chartlint.model.pointer import Field


@dataclass(frozen=True)
class _Grant:
    binding: Binding
    role: ResolvedRole | None
    is_certain: bool  # whether the binding certainly names the user


class Authorizer:
    def __init__(self, indexes: Sequence[RbacIndex], minor: int) -> None:
        self._indexes, self._minor, self._recorded = indexes, minor, recorded_near(minor)
        self._grants: dict[tuple[str, int], list[_Grant]] = {}

    def allows(self, user: str, access: Access) -> AccessDecision:
        first, *others = (self._decision(user, access, minor) for minor in self._recorded)
        if any(decision.allowed != first.allowed for decision in others):
            return AccessDecision(False, UnknownReason.VERSION)
        return first

    def role(self, key: Key) -> ResolvedRole | None:
        return next(filter(None, (self._role(key, minor) for minor in self._recorded)), None)

    def may_hold(self, key: Key) -> bool:
        """Whether the object may exist, even under a name or namespace that only the cluster knows."""
        return self.role(key) is not None or any(index.may_hold(key) for index in self._indexes)

    def bindings_of(self, user: str) -> list[Binding]:
        """The bindings in the manifests that name this user specifically."""
        return [binding for index in self._indexes for binding in index.bindings_for(user) if binding.singles_out(user)]

    def _role(self, key: Key, minor: int) -> ResolvedRole | None:
        if key.kind not in ROLE_KINDS:
            return None
        indexes = (*self._indexes, built_in(minor))
        roles = [resource for index in indexes for resource in index.find(key)]
        return resolve(roles, lambda role: [part for index in indexes for part in index.parts_of(role)])

    def _grants_to(self, user: str, minor: int) -> list[_Grant]:
        if (user, minor) not in self._grants:
            self._grants[user, minor] = [
                _Grant(binding, self._role(binding.role, minor), binding.names(user))
                for index in (*self._indexes, built_in(minor))
                for binding in index.bindings_for(user)
            ]
        return self._grants[user, minor]

    def _decision(self, user: str, access: Access, minor: int) -> AccessDecision:
        grants = self._grants_to(user, minor)
        certain = [grant for grant in grants if grant.is_certain and grant.binding.reaches(access.namespace)]
        if any(rule.matches(access) for grant in certain if grant.role for rule in grant.role.rules):
            return AccessDecision(True)
        own = [grant for grant in grants if grant.binding.singles_out(user) and not is_builtin(grant.binding.resource)]
        possible = [grant for grant in grants if grant.binding.may_reach(access.namespace)]
        return AccessDecision(
            False, self._unknown_reason(user, access, possible, is_bound=bool(own)), _field_to_edit(own, access)
        )

    def _unknown_reason(
        self, user: str, access: Access, grants: list[_Grant], *, is_bound: bool
    ) -> UnknownReason | None:
        if is_open(user) or any(
            not grant.role or any(rule.may_match(access) for rule in grant.role.rules) for grant in grants
        ):
            return UnknownReason.UNREADABLE
        if not is_bound:
            return UnknownReason.UNBOUND if self._has_accounts_in_namespace_of(user) else UnknownReason.STRANGER
        aggregated = [grant.role.resource for grant in grants if grant.role and grant.role.is_aggregated]
        if any(map(is_builtin, aggregated)) and may_have_been_added(access, self._minor):
            return UnknownReason.VERSION
        # Operators add their own kinds to the built-in roles; a custom aggregated role may gain any rule.
        if any(is_third_party(f"{access.group}/v1") or not is_builtin(resource) for resource in aggregated):
            return UnknownReason.AGGREGATION
        return None

    def _has_accounts_in_namespace_of(self, user: str) -> bool:
        account = account_of(user)
        return account is not None and any(index.has_accounts_in(account[0]) for index in self._indexes)


def _field_to_edit(grants: list[_Grant], access: Access) -> Field | None:
    within = [grant for grant in grants if grant.binding.reaches(access.namespace)]
    editable = [grant.role for grant in within if grant.role and not is_builtin(grant.role.resource)]
    for rule in (rule for role in editable for rule in role.rules):
        if rule.concerns(access) and not is_builtin(rule.role):
            return Field(rule.role, ("rules", rule.index, "verbs"))
    if editable:
        return Field(editable[0].resource)
    if within:
        return Field(within[0].binding.resource, ("roleRef", "name"))
    return Field(grants[0].binding.resource) if grants else None
