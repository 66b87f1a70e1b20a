"""The roles and bindings that every cluster starts with."""

from functools import cache
from typing import Any

from chartlint.kube import apis
from chartlint.kube.rbac.rules import GROUP
from chartlint.model.access import Access
from chartlint.model.catalog import read_facts
from chartlint.model.resource import Origin, Resource, group_of

_ORIGIN = Origin("<built in>")
# Added to `view` and `edit` after 1.34: kubernetes/kubernetes#133740.
_ADDED_SINCE = {("events.k8s.io", "events")}


def recorded_near(minor: int) -> tuple[int, ...]:
    """The minor itself if its roles are recorded, otherwise the nearest recorded minor on each side."""
    recorded = _table()["minors"]
    below = [known for known in recorded if known <= minor]
    above = [known for known in recorded if known >= minor]
    return tuple(dict.fromkeys(below[-1:] + above[:1]))


@cache
def objects(recorded_minor: int) -> tuple[Resource, ...]:
    rows = (row for row in _table()["objects"] if recorded_minor in row["minors"])
    return tuple(Resource({"apiVersion": f"{GROUP}/v1", **row["object"]}, _ORIGIN) for row in rows)


def is_builtin(resource: Resource) -> bool:
    return resource.origin is _ORIGIN


def may_have_been_added(access: Access, minor: int) -> bool:
    """Whether a Kubernetes newer than any on record may have added the resource to its built-in roles."""
    newest = _table()["minors"][-1]
    wanted = (access.group, access.resource.partition("/")[0])
    return minor > newest and (wanted in _ADDED_SINCE or wanted in _resources(minor) - _resources(newest))


@cache
def _resources(minor: int) -> frozenset[tuple[str, str]]:
    return frozenset((group_of(api.api_version), api.plural) for api in apis.served(minor))


@cache
def _table() -> Any:
    return read_facts("builtin-roles.json")
