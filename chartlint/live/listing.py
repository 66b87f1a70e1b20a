"""Paged lists across a cluster, for a user who may not have access to all of it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from chartlint.live.api import Api, ApiError, Body, path_of
from chartlint.live.informer import live_resource
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.resource import Resource, group_of
from chartlint.model.unchecked import Unchecked, UncheckedKind

_THREADS = 8

Trim = Callable[[Body], Body | None]  # what to keep of an object, so that its page can be freed


@dataclass(frozen=True)
class ListedKind:
    api_version: str
    kind: str
    plural: str
    namespaced: bool = True
    metadata_only: bool = True


@dataclass(frozen=True)
class Listing:
    items: list[Body]
    namespaces: list[str] | None  # those that were read. None for the whole cluster
    forbidden: list[str]  # the namespaces that may not be read. An empty name stands for all that were not tried


@dataclass
class Lister:
    api: Api
    chosen_namespaces: Sequence[str]  # if empty, all
    all_namespaces: Sequence[str]  # empty if the user may not list them
    unchecked: list[Unchecked] = field(default_factory=list)

    def objects(self, kind: ListedKind, **query: str) -> tuple[list[Body], list[str]]:
        """The objects, and the namespaces that may not be read."""
        listing = self.listing(kind, lambda body: body, **query)
        return listing.items, listing.forbidden

    def listing(self, kind: ListedKind, trim: Trim, **query: str) -> Listing:
        if not (kind.namespaced and self.chosen_namespaces):
            if (found := self._list(kind, "", trim, query)) is not None:
                return Listing(found, None, [])
            if not kind.namespaced:
                return Listing([], [], [""])
        namespaces = self.chosen_namespaces or self.all_namespaces
        lists = {name: self._list(kind, name, trim, query) for name in namespaces or [self.api.namespace]}
        forbidden = [name for name, items in lists.items() if items is None]
        if not namespaces:
            forbidden.append("")
        read = [name for name, items in lists.items() if items is not None]
        return Listing([item for items in lists.values() for item in items or ()], read, forbidden)

    def report_forbidden(self, namespaces: Sequence[str], what: str) -> None:
        for name in namespaces:
            subject = f"namespace {name}" if name else f"namespaces other than {self.api.namespace}"
            remedy = "get that permission, or name your own namespaces with --namespace"
            self.unchecked.append(Unchecked(subject, f"you may not list {what} there", remedy))

    def discovery(self) -> dict[str, list[Body] | ApiError]:
        """The resources of each apiVersion, without subresources. A group's preferred version comes first."""
        groups = list_at(self.api.get("/apis"), "groups")
        api_versions = [
            "v1",
            *(text_at(entry, "groupVersion") for group in groups for entry in list_at(group, "versions")),
        ]
        with ThreadPoolExecutor(_THREADS) as pool:
            return dict(zip(api_versions, pool.map(self._resources_of, api_versions), strict=True))

    def kinds(self) -> list[ListedKind]:
        """All kinds that can be listed, each at the first version of its group that has it."""
        kinds: dict[tuple[str, str], ListedKind] = {}
        for api_version, entries in self.discovery().items():
            if isinstance(entries, ApiError):
                self._report_outage(api_version, api_version, entries)
                continue
            for entry in entries:
                if "list" in list_at(entry, "verbs") and entry["kind"] != "Event":
                    kind = ListedKind(api_version, entry["kind"], entry["name"], entry["namespaced"])
                    kinds.setdefault((group_of(api_version), kind.kind), kind)
        return list(kinds.values())

    def objects_of_helm(self, kinds: Sequence[ListedKind]) -> list[Resource]:
        """The metadata of each object that Helm created."""
        with ThreadPoolExecutor(_THREADS) as pool:
            bodies = [body for found in pool.map(self._objects_of_helm, kinds) for body in found]
        # Skip owned objects, because a ReplicaSet copies its Deployment's annotations.
        unowned = (body for body in bodies if not dig(body, "metadata", "ownerReferences"))
        by_uid = {dig(body, "metadata", "uid"): body for body in unowned}
        return [live_resource(body) for body in by_uid.values() if not dig(body, "metadata", "deletionTimestamp")]

    def _objects_of_helm(self, kind: ListedKind) -> list[Body]:
        try:
            found, forbidden = self.objects(kind, labelSelector="app.kubernetes.io/managed-by=Helm")
        except ApiError as error:
            self._report_outage(kind.api_version, kind.plural, error)
            return []
        if forbidden:
            self.unchecked.append(Unchecked(kind.plural, "not all can be listed, so kept orphans may be missed"))
        return found

    def _report_outage(self, api_version: str, subject: str, error: ApiError) -> None:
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

    def _resources_of(self, api_version: str) -> list[Body] | ApiError:
        try:
            entries = list_at(self.api.get(path_of(api_version)), "resources")
        except ApiError as error:
            return error
        return [entry for entry in entries if "/" not in entry["name"]]

    def _list(self, kind: ListedKind, namespace: str, trim: Trim, query: dict[str, str]) -> list[Body] | None:
        """None if listing is forbidden."""
        path = path_of(kind.api_version, kind.plural, namespace)
        type_fields = {"apiVersion": kind.api_version, "kind": kind.kind}
        try:
            pages = self.api.pages(path, metadata_only=kind.metadata_only, **query)
            return list(filter(None, (trim(item | type_fields) for page in pages for item in list_at(page, "items"))))
        except ApiError as error:
            if error.is_outage:
                raise
            return None if error.status == 403 else []
