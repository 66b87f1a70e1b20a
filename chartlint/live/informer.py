"""A copy of all the objects of one kind, kept current by a watch."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from chartlint.live.api import Api, ApiError, Body, path_of
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.resource import Origin, Resource

_log = logging.getLogger(__name__)

_METADATA = ("name", "namespace", "labels", "annotations")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_GONE = 410
# An API server that is starting answers 403 until it has read its roles, and 404 until it has read its CRDs.
_STARTUP_SECONDS = 60
_FIRST_RETRY_SECONDS = 0.05

_Key = tuple[str, str]  # a namespace and a name
IndexKeys = Callable[[Resource], Iterable[Hashable]]


class InformerState(StrEnum):
    STARTING = "starting"
    CURRENT = "current"
    ABSENT = "absent"  # the cluster has no such kind, but Flux may come later
    FORBIDDEN = "forbidden"
    STALE = "stale"  # the API server is unreachable, and the last good copy is kept


_LONGEST_RETRY_SECONDS = {InformerState.ABSENT: 10, InformerState.FORBIDDEN: 30}


@dataclass(frozen=True)
class WatchedKind:
    group: str
    name: str
    plural: str
    version: str = ""  # if empty, the first version in which the server lists the kind
    metadata_only: bool = False
    only_named: str = ""
    only_in: str = ""

    def api_version(self, api: Api) -> str:
        """Raises a 404 `ApiError` if the kind is not served."""
        if self.version:
            return f"{self.group}/{self.version}".removeprefix("/")
        for version in list_at(api.get(f"/apis/{self.group}"), "versions"):
            api_version = text_at(version, "groupVersion")
            resources = list_at(api.get(path_of(api_version)), "resources")
            if any(dig(resource, "name") == self.plural for resource in resources):
                return api_version
        raise ApiError(404)


class _ObjectStore:
    """The index is updated one object at a time, so a review takes no longer in a large cluster."""

    def __init__(self, index_keys: IndexKeys) -> None:
        self._index_keys = index_keys
        self.objects: dict[_Key, Resource] = {}
        self.index: dict[Hashable, dict[_Key, Resource]] = {}

    def put(self, key: _Key, resource: Resource) -> None:
        self.remove(key)
        self.objects[key] = resource
        for index_key in self._index_keys(resource):
            self.index.setdefault(index_key, {})[key] = resource

    def remove(self, key: _Key) -> None:
        old = self.objects.pop(key, None)
        if not old:
            return
        for index_key in set(self._index_keys(old)):
            del self.index[index_key][key]
            if not self.index[index_key]:
                del self.index[index_key]


class Informer:
    def __init__(self, api: Api, kind: WatchedKind, index_keys: IndexKeys = lambda _: ()) -> None:
        self.kind, self.state, self.api_version = kind, InformerState.STARTING, ""
        self._api, self._index_keys = api, index_keys
        self._query = {"fieldSelector": f"metadata.name={kind.only_named}"} if kind.only_named else {}
        self._path = ""
        self._version = ""  # the last resourceVersion that was seen
        self._lock = threading.Lock()
        self._store = _ObjectStore(index_keys)
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._rejected_since: float | None = None

    @property
    def is_complete(self) -> bool:
        return self.state is InformerState.CURRENT and not (self.kind.only_named or self.kind.only_in)

    def get(self, namespace: str, name: str) -> Resource | None:
        with self._lock:
            return self._store.objects.get((namespace, name))

    def objects(self) -> list[Resource]:
        with self._lock:
            return list(self._store.objects.values())

    def indexed(self, index_key: Hashable, limit: int | None = None) -> list[Resource]:
        with self._lock:
            return list(islice(self._store.index.get(index_key, {}).values(), limit))

    def load(self) -> None:
        """List all objects again."""
        store = _ObjectStore(self._index_keys)
        try:
            self.api_version = self.kind.api_version(self._api)
            self._path = path_of(self.api_version, self.kind.plural, self.kind.only_in)
            for page in self._api.pages(self._path, metadata_only=self.kind.metadata_only, **self._query):
                for body in filter(self._is_relevant, list_at(page, "items")):
                    store.put(_key(body), self._trimmed(body))
                self._version = text_at(page, "metadata", "resourceVersion")
        except ApiError as error:
            self._fail(error)
        else:
            self._store = store
            self._enter(InformerState.CURRENT)

    def follow(self, stop: threading.Event) -> None:
        """List and watch until `stop` is set."""
        while not stop.is_set():
            try:
                self.load()
                while self.state is InformerState.CURRENT and not stop.is_set():
                    self._watch()
                    stop.wait(0.1)  # a server that is shutting down ends each watch at once
            except ApiError as error:
                if error.status != _GONE:
                    self._fail(error)
            except Exception as error:
                self._fail(ApiError(0, type(error).__name__))
            stop.wait(self._retry_seconds)
            self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS.get(self.state, 0.5))

    def _watch(self) -> None:
        with self._api.watch(self._path, self._version, metadata_only=self.kind.metadata_only, **self._query) as events:
            self._retry_seconds, self._rejected_since = _FIRST_RETRY_SECONDS, None
            for event in events:
                change, body = event["type"], event["object"]
                if change == "ERROR":
                    raise ApiError(_GONE if dig(body, "code") == _GONE else 500)
                self._version = text_at(body, "metadata", "resourceVersion")
                with self._lock:
                    if change == "DELETED" or not self._is_relevant(body):
                        self._store.remove(_key(body))
                    elif change != "BOOKMARK":
                        self._store.put(_key(body), self._trimmed(body))

    def _fail(self, error: ApiError) -> None:
        now = time.monotonic()
        self._rejected_since = None if error.is_outage else self._rejected_since or now
        may_be_restarting = now - (self._rejected_since or now) < _STARTUP_SECONDS
        if self.state in (InformerState.CURRENT, InformerState.STALE) and may_be_restarting:
            self._enter(InformerState.STALE, str(error))
        elif not error.is_outage:
            self._store = _ObjectStore(self._index_keys)
            self._enter(InformerState.FORBIDDEN if error.status == 403 else InformerState.ABSENT)

    def _enter(self, state: InformerState, cause: str = "") -> None:
        if state is not self.state:
            self.state = state
            level = logging.WARNING if state in (InformerState.STALE, InformerState.FORBIDDEN) else logging.INFO
            _log.log(level, "cache", extra={"fields": {"kind": self.kind.name, "state": state, "cause": cause}})

    def _is_relevant(self, body: Body) -> bool:
        """Ignore objects that are being deleted. Keep Namespaces, whose labels apply until they are gone."""
        return self.kind.name == "Namespace" or not dig(body, "metadata", "deletionTimestamp")

    def _trimmed(self, body: Body) -> Resource:
        """Drop large and secret fields. Add apiVersion and kind, which the items of a list lack."""
        metadata = {key: value for key, value in map_at(body, "metadata").items() if key in _METADATA}
        map_at(metadata, "annotations").pop(_LAST_APPLIED, None)
        # Inline values are needed only to distinguish them from values that came from a Secret.
        if not any(dig(source, "kind") == "Secret" for source in list_at(body, "spec", "valuesFrom")):
            map_at(body, "spec").pop("values", None)
        body.pop("status", None)
        return live_resource(body | {"apiVersion": self.api_version, "kind": self.kind.name, "metadata": metadata})


def live_resource(body: Body) -> Resource:
    """A resource whose file name is `namespace/Kind/name`."""
    namespace, name = _key(body)
    return Resource(body, Origin("/".join(filter(None, (namespace, text_at(body, "kind"), name)))))


def _key(body: Body) -> _Key:
    return text_at(body, "metadata", "namespace"), text_at(body, "metadata", "name")
