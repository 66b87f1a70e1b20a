"""The APIs built into Kubernetes, and which releases serve them. A minor is an int: 34 for 1.34."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from typing import Any

from chartlint.model.catalog import read_facts
from chartlint.model.resource import group_of

OLDEST_MINOR = 16
BUILT_IN_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")


class Availability(Enum):
    SERVED = auto()
    OFF_BY_DEFAULT = auto()  # an alpha or a new beta: it exists, but a cluster has to switch it on
    REMOVED = auto()
    NOT_YET = auto()


@dataclass(frozen=True)
class Subresource:
    """A subresource with a kind other than its parent's. Helm lists it under the parent's version: `apps/v1/Scale`."""

    name: str
    kind: str
    since: int  # 0 if it is as old as its parent
    removed: int | None
    api_version: str | None  # of the kind, where discovery names one

    def is_served(self, minor: int) -> bool:
        """Whether a default cluster that serves the parent serves this too."""
        return self.since <= minor and (self.removed is None or minor < self.removed)


@dataclass(frozen=True)
class BuiltinApi:
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    introduced: int
    removed: int | None  # the first minor without it; past `newest_minor()` it is only announced, and may move
    on_by_default: bool
    subresources: tuple[Subresource, ...]  # of every minor

    def availability(self, minor: int) -> Availability:
        if minor < self.introduced:
            return Availability.NOT_YET
        if self.removed is not None and minor >= self.removed:
            return Availability.REMOVED
        return Availability.SERVED if self.on_by_default else Availability.OFF_BY_DEFAULT


def newest_minor() -> int:
    return int(_facts()["newest_minor"])


def find(api_version: str, kind: str) -> BuiltinApi | None:
    return next((api for api in of_kind(kind) if api.api_version == api_version), None)


@lru_cache(maxsize=1024)
def of_kind(kind: str) -> tuple[BuiltinApi, ...]:
    """Every group version that ever had this kind."""
    return tuple(api for api in _table() if api.kind == kind)


@lru_cache(maxsize=1024)
def of_plural(plural: str) -> tuple[BuiltinApi, ...]:
    """Every group version that ever had this resource."""
    return tuple(api for api in _table() if api.plural == plural)


def of_api_version(api_version: str) -> tuple[BuiltinApi, ...]:
    """Every kind that this group version ever had."""
    return tuple(api for api in _table() if api.api_version == api_version)


@cache
def served(minor: int) -> tuple[BuiltinApi, ...]:
    """What a default cluster serves, group by group, with a group's preferred version first."""
    return tuple(api for api in _table() if api.availability(minor) is Availability.SERVED)


@lru_cache(maxsize=1024)
def is_builtin_group(group: str) -> bool:
    """Whether any release had this group. The core group is ""."""
    return any(group_of(api.api_version) == group for api in _table())


def replacement(api_version: str, kind: str, minor: int) -> BuiltinApi | None:
    """The most stable other API with this kind that a default cluster serves. The pair given need not exist."""

    def rank(api: BuiltinApi) -> tuple[int, bool, int]:
        # If two groups have the kind, it moved to the newer one.
        return _priority(api.api_version)[0], group_of(api.api_version) != group_of(api_version), -api.introduced

    others = (api for api in of_kind(kind) if api.api_version != api_version)
    return min((api for api in others if api.availability(minor) is Availability.SERVED), key=rank, default=None)


@cache
def _table() -> tuple[BuiltinApi, ...]:
    apis = [
        BuiltinApi(**row | {"subresources": tuple(Subresource(**subresource) for subresource in row["subresources"])})
        for row in _facts()["apis"]
    ]
    return tuple(sorted(apis, key=lambda api: (group_of(api.api_version), _priority(api.api_version), api.kind)))


@cache
def _facts() -> Any:
    return read_facts("kubernetes-apis.json")


def _priority(api_version: str) -> tuple[int, ...]:
    """Sorts versions as Kubernetes does: stable, then beta, then alpha, and the highest numbers first."""
    version = api_version.rpartition("/")[2]
    stage = 2 if "alpha" in version else 1 if "beta" in version else 0
    return stage, *(-int(number) for number in re.findall(r"\d+", version))
