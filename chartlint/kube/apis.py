"""The APIs built into Kubernetes, and which releases serve them. A minor is an int: 34 for 1.34."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from chartlint.model.catalog import read_facts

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
    return _table().newest_minor


def find(api_version: str, kind: str) -> BuiltinApi | None:
    return next((api for api in of_kind(kind) if api.api_version == api_version), None)


def of_kind(kind: str) -> tuple[BuiltinApi, ...]:
    """Every group version that ever had this kind."""
    return _table().by_kind.get(kind, ())


def of_plural(plural: str) -> tuple[BuiltinApi, ...]:
    """Every group version that ever had this resource."""
    return of_kind(_table().kinds.get(plural, ""))


def of_api_version(api_version: str) -> tuple[BuiltinApi, ...]:
    """Every kind that this group version ever had."""
    return tuple(api for api in _table().apis if api.api_version == api_version)


@cache
def served(minor: int) -> tuple[BuiltinApi, ...]:
    """What a default cluster serves, group by group, with a group's preferred version first."""
    return tuple(api for api in _table().apis if api.availability(minor) is Availability.SERVED)


def is_builtin_group(group: str) -> bool:
    """Whether any release had this group. The core group is ""."""
    return group in _table().groups


def replacement(api_version: str, kind: str, minor: int) -> BuiltinApi | None:
    """The most stable other API with this kind that a default cluster serves. The pair given need not exist."""

    def rank(api: BuiltinApi) -> tuple[int, bool, int]:
        # If two groups have the kind, it moved to the newer one.
        return _priority(api.api_version)[0], _group(api.api_version) != _group(api_version), -api.introduced

    others = (api for api in of_kind(kind) if api.api_version != api_version)
    return min((api for api in others if api.availability(minor) is Availability.SERVED), key=rank, default=None)


@dataclass(frozen=True)
class _Table:
    newest_minor: int
    apis: tuple[BuiltinApi, ...]
    by_kind: dict[str, tuple[BuiltinApi, ...]]
    kinds: dict[str, str]  # by plural
    groups: frozenset[str]


@cache
def _table() -> _Table:
    facts = read_facts("kubernetes-apis.json")
    apis = [
        BuiltinApi(**row | {"subresources": tuple(Subresource(**subresource) for subresource in row["subresources"])})
        for row in facts["apis"]
    ]
    apis.sort(key=lambda api: (_group(api.api_version), _priority(api.api_version), api.kind))
    by_kind: dict[str, tuple[BuiltinApi, ...]] = {}
    for api in apis:
        by_kind[api.kind] = (*by_kind.get(api.kind, ()), api)
    kinds, groups = {api.plural: api.kind for api in apis}, frozenset(_group(api.api_version) for api in apis)
    return _Table(facts["newest_minor"], tuple(apis), by_kind, kinds, groups)


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def _priority(api_version: str) -> tuple[int, ...]:
    """Sorts versions as Kubernetes does: stable, then beta, then alpha, and the highest numbers first."""
    version = api_version.rpartition("/")[2]
    stage = 2 if "alpha" in version else 1 if "beta" in version else 0
    return stage, *(-int(number) for number in re.findall(r"\d+", version))
