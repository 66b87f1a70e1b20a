"""The rules of a role, and the requests that they match."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from chartlint.model.access import Access
from chartlint.model.data import as_text, list_at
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
