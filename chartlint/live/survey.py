"""Paged lists across a cluster, for a user who may not have access to all of it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from chartlint.live.api import Api, ApiError, Body, path_of
from chartlint.live.informer import live_resource
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unchecked import Unchecked, UncheckedKind

_THREADS = 8


@dataclass(frozen=True)
class Listable:
    api_version: str
    kind: str
    plural: str
    namespaced: bool = True


@dataclass
class Survey:
    api: Api
    chosen: Sequence[str]  # the namespaces to look at; if empty, all
    known: Sequence[str]  # all namespaces of the cluster, if the user may list them
    unchecked: list[Unchecked] = field(default_factory=list)

    def everywhere(self, what: Listable, *, metadata_only: bool = False, **query: str) -> tuple[list[Body], list[str]]:
        """The objects, and the namespaces that may not be read. An empty name stands for all that were not tried."""
        if not (what.namespaced and self.chosen):
            found = self._list(what, "", metadata_only, query)
            if found is not None or not what.namespaced:
                return ([], [""]) if found is None else (found, [])
        namespaces = self.chosen or self.known or [self.api.namespace]
        lists = {namespace: self._list(what, namespace, metadata_only, query) for namespace in namespaces}
        forbidden = [name for name, items in lists.items() if items is None]
        if not (self.chosen or self.known):
            forbidden.append("")
        return [item for items in lists.values() for item in items or ()], forbidden

    def told(
        self, what: Listable, called: str, *, metadata_only: bool = False, **query: str
    ) -> tuple[list[Body], bool]:
        """Like `everywhere`, but reports forbidden namespaces as unchecked. Also says whether the list is complete."""
        found, forbidden = self.everywhere(what, metadata_only=metadata_only, **query)
        for name in forbidden:
            subject = f"namespace {name}" if name else f"namespaces other than {self.api.namespace}"
            reason = f"you may not list {called} there"
            self.unchecked.append(Unchecked(subject, reason, "get that right, or name your own with --namespace"))
        return found, not (forbidden or self.chosen)

    def kinds(self) -> list[Listable]:
        """All kinds that can be listed, each at the first version of its group that has it."""
        groups = [["v1"]] + [
            [text_at(version, "groupVersion") for version in list_at(group, "versions")]
            for group in list_at(self.api.get("/apis"), "groups")
        ]
        with ThreadPoolExecutor(_THREADS) as pool:
            return [kind for kinds in pool.map(self._kinds_of, groups) for kind in kinds]

    def of_releases(self, kinds: Sequence[Listable]) -> list[Resource]:
        """The metadata of each object that Helm created."""

        def of_kind(what: Listable) -> tuple[list[Body], list[str]]:
            try:
                return self.everywhere(what, metadata_only=True, labelSelector="app.kubernetes.io/managed-by=Helm")
            except ApiError as error:
                self._add_outage(what.api_version, what.plural, error)
                return [], []

        with ThreadPoolExecutor(_THREADS) as pool:
            lists = list(pool.map(of_kind, kinds))
        for what, (_, forbidden) in zip(kinds, lists, strict=True):
            if forbidden:
                self.unchecked.append(Unchecked(what.plural, "not all can be listed, so kept orphans may be missed"))
        # Skip owned objects, because a ReplicaSet copies its Deployment's annotations.
        own = (item for items, _ in lists for item in items if not dig(item, "metadata", "ownerReferences"))
        lasting = {dig(item, "metadata", "uid"): item for item in own if not dig(item, "metadata", "deletionTimestamp")}
        return list(map(live_resource, lasting.values()))

    def _add_outage(self, api_version: str, subject: str, error: ApiError) -> None:
        """An aggregated API that is down, such as metrics-server, is no failure: it stores no Helm objects."""
        is_failure = error.is_outage and not (error.status == 503 and self._is_aggregated(api_version))
        kind = UncheckedKind.NETWORK if is_failure else UncheckedKind.UNKNOWN
        self.unchecked.append(Unchecked(subject, str(error), kind=kind))

    def _is_aggregated(self, api_version: str) -> bool:
        """Call this after a 503. If the API server itself responds, the 503 came from an aggregated API."""
        try:
            return api_version != "v1" and bool(self.api.get("/api/v1"))
        except ApiError:
            return False

    def _kinds_of(self, api_versions: list[str]) -> list[Listable]:
        kinds: dict[str, Listable] = {}
        for api_version in api_versions:
            for listable in self._listables(api_version):
                kinds.setdefault(listable.kind, listable)
        return list(kinds.values())

    def _listables(self, api_version: str) -> Iterator[Listable]:
        try:
            entries = list_at(self.api.get(path_of(api_version)), "resources")
        except ApiError as error:
            self._add_outage(api_version, api_version, error)
            return
        for entry in entries:
            if "list" in list_at(entry, "verbs") and "/" not in entry["name"] and entry["kind"] != "Event":
                yield Listable(api_version, entry["kind"], entry["name"], entry["namespaced"])

    def _list(self, what: Listable, namespace: str, metadata_only: bool, query: dict[str, str]) -> list[Body] | None:
        """None if listing is forbidden."""
        path, typed = path_of(what.api_version, what.plural, namespace), {"apiVersion": what.api_version}
        try:
            items = self.api.items(path, metadata_only=metadata_only, **query)
            return [item | typed | {"kind": what.kind} for item in items]
        except ApiError as error:
            if error.is_outage:
                raise
            return None if error.status == 403 else []
