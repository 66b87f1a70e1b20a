"""Roles, with aggregation worked out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.kube.rbac.rules import PolicyRule, rules_of
from chartlint.model.data import as_text, dig, list_at, map_at, text_at
from chartlint.model.resource import Resource


@dataclass(frozen=True)
class ResolvedRole:
    resource: Resource
    rules: tuple[PolicyRule, ...]

    @property
    def is_aggregated(self) -> bool:
        return bool(selectors_of(self.resource))


def resolve(roles: Sequence[Resource], parts_of: Callable[[Resource], list[Resource]]) -> ResolvedRole | None:
    """Files may define a role twice, for different clusters. It then holds what either gives."""

    def rules(role: Resource, seen: set[Resource]) -> list[PolicyRule]:
        parts = [part for part in parts_of(role) if part not in seen] if selectors_of(role) else []
        seen.update(parts)
        # The controller overwrites a role's own rules as soon as it has any others for it.
        return [rule for part in parts for rule in rules(part, seen)] or rules_of(role)

    return ResolvedRole(roles[0], tuple(rule for role in roles for rule in rules(role, {role}))) if roles else None


def aggregates(role: Resource, others: Sequence[Resource]) -> list[Resource]:
    selectors = selectors_of(role)
    return [
        resource
        for resource in others
        if any(_selects(selector, map_at(resource.body, "metadata", "labels")) for selector in selectors)
    ]


def selectors_of(role: Resource) -> list[Any]:
    return list_at(role.body, "aggregationRule", "clusterRoleSelectors") if role.kind == "ClusterRole" else []


def _selects(selector: Any, labels: dict[str, Any]) -> bool:
    def meets(requirement: Any) -> bool:
        key, operator = text_at(requirement, "key"), text_at(requirement, "operator")
        if operator in ("Exists", "DoesNotExist"):
            return (key in labels) == (operator == "Exists")
        is_listed = key in labels and as_text(labels[key]) in map(as_text, list_at(requirement, "values"))
        return is_listed == (operator == "In")

    exact = map_at(selector, "matchLabels").items()
    return all(key in labels and as_text(dig(labels, key)) == as_text(value) for key, value in exact) and all(
        map(meets, list_at(selector, "matchExpressions"))
    )
