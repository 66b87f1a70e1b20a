"""The rules of a role, with aggregation, and the requests that they match."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from chartlint.kube.objects import selector_terms, term_holds
from chartlint.model.access import Access
from chartlint.model.data import as_text, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown

GROUP = "rbac.authorization.k8s.io"
_KEYS = ("verbs", "apiGroups", "resources", "resourceNames", "nonResourceURLs")


@dataclass(frozen=True)
class PolicyRule:
    role: Resource
    index: int
    verbs: tuple[str, ...]
    groups: tuple[str, ...]
    resources: tuple[str, ...]
    names: tuple[str, ...]
    urls: tuple[str, ...]

    def matches(self, access: Access) -> bool:
        if not _has(self.verbs, access.verb):
            return False
        if access.url:
            return any(
                url == access.url or (url.endswith("*") and access.url.startswith(url.rstrip("*"))) for url in self.urls
            )
        return self.concerns(access) and (not self.names or access.name in self.names)

    def concerns(self, access: Access) -> bool:
        """Whether the rule is about that resource, whatever the verb and the name."""
        subresource = access.resource.partition("/")[2]
        by_pattern = bool(subresource) and f"*/{subresource}" in self.resources
        return _has(self.groups, access.group) and (by_pattern or _has(self.resources, access.resource))

    def may_match(self, access: Access) -> bool:
        """Whether the rule matches for some value of the unknown parts of the rule or the request."""
        if access.url:
            return self.matches(access) or (_may_have(self.verbs, access.verb) and any(map(is_open, self.urls)))
        return (
            _may_have(self.verbs, access.verb)
            and _may_have(self.groups, access.group)
            and (self.concerns(access) or _may_have(self.resources, access.resource))
            and (not self.names or access.name in self.names or any(map(is_open, (*self.names, access.name))))
        )

    def permissions(self, namespace: str) -> Iterator[Access]:
        """Each single permission in the rule. To create or bind the role, a user must have them all."""
        for group, resource, verb, name in product(self.groups, self.resources, self.verbs, self.names or ("",)):
            yield Access(verb, group, resource, namespace, name)
        for url, verb in product(self.urls, self.verbs):
            yield Access(verb, namespace=namespace, url=url)


def rules_of(role: Resource) -> list[PolicyRule]:
    return [
        PolicyRule(role, index, *(tuple(map(as_text, list_at(rule, key))) for key in _KEYS))
        for index, rule in enumerate(list_at(role.body, "rules"))
    ]


def is_open(value: Any) -> bool:
    """Whether the cluster will see another value: it is encrypted, or a variable that nothing here fills in."""
    return is_unknown(value) or (isinstance(value, str) and "${" in value)


def _has(entries: tuple[str, ...], wanted: str) -> bool:
    return wanted in entries or "*" in entries


def _may_have(entries: Iterable[str], wanted: str) -> bool:
    return any(entry in (wanted, "*") or is_open(entry) or is_open(wanted) for entry in entries)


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
