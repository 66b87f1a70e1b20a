"""Roles, with the rules that they get by aggregation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.kube.objects import selector_terms, term_holds
from chartlint.kube.rbac.rules import PolicyRule, rules_of
from chartlint.model.data import as_text, list_at, map_at, text_at
from chartlint.model.resource import Resource


@dataclass(frozen=True)
class ResolvedRole:
    resource: Resource
    rules: tuple[PolicyRule, ...]

    @property
    def is_aggregated(self) -> bool:
        return bool(selectors_of(self.resource))


def resolve(roles: Sequence[Resource], parts_of: Callable[[Resource], list[Resource]]) -> ResolvedRole | None:
    """Files may define a role twice, for different clusters. It then has the rules of both."""

    def rules(role: Resource, seen: set[Resource]) -> list[PolicyRule]:
        parts = [part for part in parts_of(role) if part not in seen] if selectors_of(role) else []
        seen.update(parts)
        # The controller overwrites a role's own rules once it has aggregated any.
        return [rule for part in parts for rule in rules(part, seen)] or rules_of(role)

    return ResolvedRole(roles[0], tuple(rule for role in roles for rule in rules(role, {role}))) if roles else None


def aggregates(role: Resource, other: Resource) -> bool:
    """Whether `role` takes over the rules of `other`."""
    labels = map_at(other.body, "metadata", "labels")
    return any(all(_holds(term, labels) for term in selector_terms(selector)) for selector in selectors_of(role))


def selectors_of(role: Resource) -> list[Any]:
    return list_at(role.body, "aggregationRule", "clusterRoleSelectors") if role.kind == "ClusterRole" else []


def _holds(term: Any, labels: dict[str, Any]) -> bool:
    key, values = text_at(term, "key"), [as_text(value) for value in list_at(term, "values")]
    return term_holds(text_at(term, "operator"), as_text(labels[key]) if key in labels else None, values)
