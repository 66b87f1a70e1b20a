"""Roles by name, with aggregation worked out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from chartlint.kube.rbac.bindings import Key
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


class Roles:
    def __init__(self, roles: Iterable[tuple[Key, Resource]]) -> None:
        self._by_key: dict[Key, list[Resource]] = {}
        for key, role in roles:
            self._by_key.setdefault(key, []).append(role)

    def find(self, key: Key) -> ResolvedRole | None:
        """Files may define a role twice, for different clusters. It then holds what either gives."""
        roles = self._by_key.get(key)
        if not roles:
            return None
        return ResolvedRole(roles[0], tuple(rule for role in roles for rule in self._rules(role, {role})))

    def _rules(self, role: Resource, seen: set[Resource]) -> list[PolicyRule]:
        parts = [part for part in self._selected_by(role) if part not in seen]
        seen.update(parts)
        # The controller overwrites a role's own rules as soon as it has any others for it.
        return [rule for part in parts for rule in self._rules(part, seen)] or rules_of(role)

    def _selected_by(self, role: Resource) -> Iterator[Resource]:
        if selectors := selectors_of(role):
            for key, others in self._by_key.items():
                for other in others if key.kind == "ClusterRole" else ():
                    if any(_selects(selector, map_at(other.body, "metadata", "labels")) for selector in selectors):
                        yield other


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
