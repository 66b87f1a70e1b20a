"""A copy of all the objects of one kind, kept current by a watch."""

import logging
import threading
from dataclasses import dataclass
from enum import StrEnum

from chartlint.live.api import Api, ApiError, Body, path_of
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.resource import Origin, Resource

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # an audit keeps no log, and Python would then print each warning

_METADATA = ("name", "namespace", "labels", "annotations")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_GONE = 410


class State(StrEnum):
    STARTING = "starting"
    CURRENT = "current"
    ABSENT = "absent"  # the cluster has no such kind, but Flux may come later
    FORBIDDEN = "forbidden"
    STALE = "stale"  # the API server is away


_RETRY_SECONDS = {State.STARTING: 1, State.STALE: 1, State.ABSENT: 10, State.FORBIDDEN: 30}


@dataclass(frozen=True)
class Kind:
    group: str
    name: str
    plural: str
    version: str = ""  # if empty, the first that the server lists it in
    metadata_only: bool = False
    only_named: str = ""
    only_in: str = ""

    def api_version(self, api: Api) -> str:
        """A 404 if it is not served."""
        if self.version:
            return f"{self.group}/{self.version}".removeprefix("/")
        for version in list_at(api.get(f"/apis/{self.group}"), "versions"):
            api_version = text_at(version, "groupVersion")
            if any(dig(each, "name") == self.plural for each in list_at(api.get(path_of(api_version)), "resources")):
                return api_version
        raise ApiError(404)


class Mirror:
    def __init__(self, api: Api, kind: Kind) -> None:
        self.kind, self.state = kind, State.STARTING
        self._api = api
        self._query = {"fieldSelector": f"metadata.name={kind.only_named}"} if kind.only_named else {}
        self._api_version = self._path = self._seen = ""
        self._lock = threading.Lock()
        self._objects: dict[tuple[str, str], Resource] = {}
        self._views: tuple[list[Resource], dict[str, list[Resource]]] | None = None

    @property
    def knows_all(self) -> bool:
        return self.state is State.CURRENT and not (self.kind.only_named or self.kind.only_in)

    def objects(self) -> list[Resource]:
        return self._indexed()[0]

    def named(self, name: str) -> list[Resource]:
        return self._indexed()[1].get(name, [])

    def load(self) -> None:
        """List it all anew."""
        try:
            self._api_version = self.kind.api_version(self._api)
            self._path = path_of(self._api_version, self.kind.plural, self.kind.only_in)
            objects: dict[tuple[str, str], Resource] = {}
            for page in self._api.pages(self._path, metadata_only=self.kind.metadata_only, **self._query):
                objects |= {_key(each): self._slim(each) for each in list_at(page, "items") if self._counts(each)}
                self._seen = text_at(page, "metadata", "resourceVersion")
        except ApiError as error:
            self._fail(error)
        else:
            self._replace(objects)
            self._enter(State.CURRENT)

    def follow(self, stop: threading.Event) -> None:
        """Until `stop` is set."""
        while not stop.is_set():
            try:
                self.load()
                while self.state is State.CURRENT and not stop.is_set():
                    self._watch()
                    stop.wait(0.1)  # a server that is shutting down ends each watch at once
            except ApiError as error:
                if error.status != _GONE:
                    self._fail(error)
            except Exception as error:
                self._fail(ApiError(0, type(error).__name__))
            stop.wait(_RETRY_SECONDS.get(self.state, 0.1))

    def _watch(self) -> None:
        for event in self._api.events(self._path, self._seen, metadata_only=self.kind.metadata_only, **self._query):
            change, body = event["type"], event["object"]
            if change == "ERROR":
                raise ApiError(_GONE if dig(body, "code") == _GONE else 500)
            self._seen = text_at(body, "metadata", "resourceVersion")
            if change != "BOOKMARK":
                self._store(_key(body), self._slim(body) if change != "DELETED" and self._counts(body) else None)

    def _store(self, key: tuple[str, str], resource: Resource | None) -> None:
        with self._lock:
            if not resource:
                self._objects.pop(key, None)
            elif key in self._objects and self._objects[key].body == resource.body:
                return  # most events are about a status
            else:
                self._objects[key] = resource
            self._views = None

    def _replace(self, objects: dict[tuple[str, str], Resource]) -> None:
        with self._lock:
            self._objects, self._views = objects, None

    def _indexed(self) -> tuple[list[Resource], dict[str, list[Resource]]]:
        with self._lock:
            if not self._views:
                self._views = (list(self._objects.values()), {})
                for (_, name), resource in self._objects.items():
                    self._views[1].setdefault(name, []).append(resource)
            return self._views

    def _fail(self, error: ApiError) -> None:
        if not error.is_outage:
            self._replace({})
            self._enter(State.FORBIDDEN if error.status == 403 else State.ABSENT)
        elif self.state is not State.STARTING:
            self._enter(State.STALE, str(error))

    def _enter(self, state: State, cause: str = "") -> None:
        if state is not self.state:
            self.state = state
            level = logging.WARNING if state in (State.STALE, State.FORBIDDEN) else logging.INFO
            _log.log(level, "cache", extra={"fields": {"kind": self.kind.name, "state": state, "cause": cause}})

    def _counts(self, body: Body) -> bool:
        """What is being deleted is in nobody's way. A Namespace's label holds to its end."""
        return self.kind.name == "Namespace" or not dig(body, "metadata", "deletionTimestamp")

    def _slim(self, body: Body) -> Resource:
        """Without what is large or secret. The items of a list have no type of their own."""
        metadata = {key: value for key, value in map_at(body, "metadata").items() if key in _METADATA}
        map_at(metadata, "annotations").pop(_LAST_APPLIED, None)
        map_at(body, "spec").pop("values", None)
        body.pop("status", None)
        return live_resource(body | {"apiVersion": self._api_version, "kind": self.kind.name, "metadata": metadata})


def live_resource(body: Body) -> Resource:
    """In place of a file it has `namespace/Kind/name`."""
    namespace, name = _key(body)
    return Resource(body, Origin("/".join(filter(None, (namespace, text_at(body, "kind"), name)))))


def _key(body: Body) -> tuple[str, str]:
    return text_at(body, "metadata", "namespace"), text_at(body, "metadata", "name")
