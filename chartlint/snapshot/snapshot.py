"""What a snapshot knows about a cluster. What it does not record is unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from chartlint.kube.crds import CustomApi
from chartlint.model.cluster import ANY_KIND, Answer, LookupResult
from chartlint.model.resource import Resource, group_of
from chartlint.model.unchecked import Unchecked

FRESH_DAYS = 30


@dataclass(frozen=True, order=True)
class Listed:
    """A kind of which the snapshot has every object, so that any other does not exist."""

    group: str
    kind: str
    namespaces: tuple[str, ...] = ()  # if empty, the whole cluster


@dataclass(frozen=True, order=True)
class Unread:
    reason: str
    what: str  # a resource such as `deployments.apps`, an apiVersion, or a release


@dataclass(frozen=True, order=True)
class StoredRelease:
    namespace: str  # where Helm stores its records
    name: str
    revision: int  # the latest
    status: str  # of that revision
    chart: str = ""  # empty if no revision is deployed
    version: str = ""


@dataclass(frozen=True, eq=False)
class Snapshot:
    taken: date
    kubernetes: str
    flux: str  # empty if the cluster has none, or does not show its version
    apis: Sequence[CustomApi]  # all that it serves, built in or not
    unknown_apis: Sequence[str]  # the apiVersions whose kinds could not be read
    listed: Sequence[Listed]
    unread: Sequence[Unread]
    releases: Sequence[StoredRelease]
    objects: Sequence[Resource]

    def serves(self, api_version: str, kind: str = "") -> Answer:
        if (api_version, kind) in self._served:
            return Answer.YES
        return Answer.UNKNOWN if api_version in self.unknown_apis else Answer.NO

    def list(self, kind: str, name: str | None = None) -> Sequence[Resource]:
        return self.objects if kind == ANY_KIND else self._index.get((kind, name), ())

    def find(self, kind: str, namespace: str, name: str) -> LookupResult:
        for resource in self.list(kind, name):
            if resource.namespace in ("", namespace):
                return LookupResult(Answer.YES, resource)
        return LookupResult(Answer.NO if self.has_all(kind, namespace) else Answer.UNKNOWN)

    def has_all(self, kind: str, namespace: str = "") -> bool:
        """Whether it has every object of that kind, in each API group that serves one."""
        scopes = [self._scopes.get((group, kind)) for group in self._groups.get(kind, ())]
        return bool(scopes) and all(scope is not None and (not scope or namespace in scope) for scope in scopes)

    def release(self, namespace: str, name: str) -> StoredRelease | None:
        return self._releases.get((namespace, name))

    def unchecked(self, file: str, today: date) -> Iterator[Unchecked]:
        """What a report has to say about the snapshot itself."""
        subject = f"the snapshot {file}"
        if (today - self.taken).days > FRESH_DAYS:
            reason = f"it is old: it was taken on {self.taken}, and what has changed in the cluster since is unknown"
            yield Unchecked(subject, reason, "run `chartlint snapshot` again")
        if self.unread:
            reason = "some of the cluster could not be read, and stays unknown"
            yield Unchecked(subject, reason, "see `unread` in the file")

    @cached_property
    def _served(self) -> set[tuple[str, str]]:
        return {(api.api_version, kind) for api in self.apis for kind in ("", api.kind)}

    @cached_property
    def _groups(self) -> dict[str, set[str]]:
        groups: dict[str, set[str]] = {}
        for api in self.apis:
            groups.setdefault(api.kind, set()).add(group_of(api.api_version))
        return groups

    @cached_property
    def _scopes(self) -> dict[tuple[str, str], frozenset[str]]:
        return {(entry.group, entry.kind): frozenset(entry.namespaces) for entry in self.listed}

    @cached_property
    def _index(self) -> dict[tuple[str, str | None], Sequence[Resource]]:
        index: dict[tuple[str, str | None], list[Resource]] = {}
        for resource in self.objects:
            for name in (None, resource.name):
                index.setdefault((resource.kind, name), []).append(resource)
        return dict(index)

    @cached_property
    def _releases(self) -> dict[tuple[str, str], StoredRelease]:
        return {(release.namespace, release.name): release for release in self.releases}
