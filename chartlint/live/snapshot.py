"""Takes a snapshot of a cluster. It sends only GET requests, and holds one page of whole objects at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, partial

from chartlint.helm.record import SECRET_TYPE, RecordError, label_of, read_record
from chartlint.kube.crds import CustomApi
from chartlint.kube.references import referenced_kinds
from chartlint.live.api import Api, ApiError, Body, path_of
from chartlint.live.informer import live_resource
from chartlint.live.inventory import CONTROLLER, KINDS, flux_version
from chartlint.live.listing import ListedKind, Lister, Listing
from chartlint.live.records import revision_of
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.resource import Resource, group_of
from chartlint.model.semver import parse_version
from chartlint.snapshot.content import entry_of, has_content
from chartlint.snapshot.snapshot import Listed, Snapshot, StoredRelease, Unread

_THREADS = 4
_SMALL_PAGE, _LARGE_PAGE = 25, 500  # a Secret or a CRD may have 1 MiB
_LARGE_KINDS = ("Secret", "ConfigMap", "CustomResourceDefinition")
_NAMESPACES = ListedKind("v1", "Namespace", "namespaces", namespaced=False)
_SECRETS = ListedKind("v1", "Secret", "secrets")
# These come and go by themselves, and would make every snapshot differ from the last.
_TRANSIENT = (
    *("Pod", "ReplicaSet", "ControllerRevision", "Endpoints", "EndpointSlice", "Event", "Lease", "IPAddress"),
    *("Node", "CSINode", "VolumeAttachment", "CSIStorageCapacity", "ResourceSlice", "CertificateSigningRequest"),
    *("CiliumEndpoint", "CiliumIdentity", "CiliumNode"),
)


def take_snapshot(api: Api, namespaces: Sequence[str], flux_namespace: str) -> Snapshot:
    """With `namespaces`, the objects of other namespaces stay unknown."""
    try:
        kubernetes = text_at(api.get("/version"), "gitVersion")
        if not parse_version(kubernetes):
            raise ChartlintError("the cluster cannot be read: the server gives no version of Kubernetes")
        existing = [text_at(body, "metadata", "name") for body in Lister(api, (), ()).objects(_NAMESPACES)[0]]
        if absent := [name for name in namespaces if existing and name not in existing]:
            raise ChartlintError(f"the cluster has no namespace {absent[0]}")
        return _Reader(Lister(api, sorted(set(namespaces)), existing)).snapshot(kubernetes, flux_namespace)
    except ApiError as error:
        raise ChartlintError(f"the cluster cannot be read: {error}") from None


@dataclass
class _Reader:
    lister: Lister
    listed: list[Listed] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)

    def snapshot(self, kubernetes: str, flux_namespace: str) -> Snapshot:
        apis, unknown_apis = [], []
        kinds: dict[tuple[str, str], ListedKind] = {}
        for api_version, entries in self.lister.discovery().items():
            if isinstance(entries, ApiError):
                self._report(api_version, entries)
                unknown_apis.append(api_version)
                continue
            for entry in entries:
                kind, group = entry["kind"], group_of(api_version)
                apis.append(CustomApi(api_version, kind, entry["name"], entry["namespaced"]))
                if {"list", "create"} <= set(list_at(entry, "verbs")) and kind not in _TRANSIENT:
                    listed = ListedKind(
                        api_version, kind, entry["name"], entry["namespaced"], not has_content(group, kind)
                    )
                    kinds.setdefault((group, kind), listed)
        with ThreadPoolExecutor(_THREADS) as pool:
            releases = pool.submit(self._releases)
            objects = [resource for found in pool.map(self._objects, kinds.values()) for resource in found]
        return Snapshot(
            taken=datetime.now(UTC).date(),
            kubernetes=kubernetes,
            flux=self._flux(flux_namespace),
            apis=apis,
            unknown_apis=unknown_apis,
            releases=releases.result(),
            listed=self.listed,
            unread=list(set(self.unread)),
            objects=objects,
        )

    def _objects(self, kind: ListedKind) -> list[Resource]:
        left_out = []

        def entry(body: Body) -> Body | None:
            if dig(body, "metadata", "deletionTimestamp"):
                return None
            # What a controller creates, such as the Job of a CronJob, matters only if other objects can name it.
            if kind.metadata_only and dig(body, "metadata", "ownerReferences") and kind.kind not in _nameable():
                left_out.append(True)
                return None
            return entry_of(body)

        is_secret = (kind.api_version, kind.kind) == ("v1", "Secret")
        listing = self._list(kind, entry, **({"fieldSelector": f"type!={SECRET_TYPE}"} if is_secret else {}))
        if not left_out and (listing.namespaces is None or listing.namespaces):
            self.listed.append(Listed(group_of(kind.api_version), kind.kind, tuple(listing.namespaces or ())))
        return list(map(live_resource, listing.items))

    def _releases(self) -> list[StoredRelease]:
        """The labels of the records give the status. Only the deployed records are read whole, for their charts."""
        records = partial(self._list, fieldSelector=f"type={SECRET_TYPE}")
        latest = _latest(records(_SECRETS, _summary_of, labelSelector="owner=helm").items)
        whole = replace(_SECRETS, metadata_only=False)
        deployed = _latest(records(whole, self._with_chart, labelSelector="owner=helm,status=deployed").items)
        return [StoredRelease(**deployed.get(key, {}) | summary) for key, summary in latest.items() if all(key)]

    def _with_chart(self, secret: Body) -> Body:
        summary = _summary_of(secret)
        try:
            metadata = read_record(secret).chart_metadata
        except RecordError as error:
            self.unread.append(Unread(str(error), f"the release {summary['namespace']}/{summary['name']}"))
            return summary
        return summary | {"chart": text_at(metadata, "name"), "version": text_at(metadata, "version")}

    def _list(self, kind: ListedKind, trim: Callable[[Body], Body | None], **query: str) -> Listing:
        what = f"{kind.plural}.{group_of(kind.api_version)}".removesuffix(".")
        limit = _SMALL_PAGE if kind.kind in _LARGE_KINDS and not kind.metadata_only else _LARGE_PAGE
        try:
            listing = self.lister.listing(kind, trim, limit=str(limit), **query)
        except ApiError as error:
            self._report(what, error)
            return Listing([], [], [])
        if listing.forbidden:
            where = " in some namespaces" if listing.namespaces else ""
            self.unread.append(Unread(f"you may not list them{where}", what))
        return listing

    def _report(self, what: str, error: ApiError) -> None:
        """One API may fail, as when its conversion webhook is down. If the server itself is down, this raises."""
        self.lister.api.get("/version")
        self.unread.append(Unread(str(error), what))

    def _flux(self, namespace: str) -> str:
        controllers = []
        with suppress(ApiError):
            controllers.append(self.lister.api.get(path_of("apps/v1", "deployments", namespace, CONTROLLER.only_named)))
        return str(flux_version(self.lister.api, controllers) or "")


@cache
def _nameable() -> set[str]:
    return {*referenced_kinds(), *(kind.name for kind in KINDS), "Kustomization"}


def _summary_of(secret: Body) -> Body:
    return {
        "namespace": text_at(secret, "metadata", "namespace"),
        "name": label_of(secret, "name"),
        "revision": revision_of(secret),
        "status": label_of(secret, "status"),
    }


def _latest(summaries: Sequence[Body]) -> dict[tuple[str, str], Body]:
    in_order = sorted(summaries, key=lambda summary: summary["revision"])
    return {(summary["namespace"], summary["name"]): summary for summary in in_order}
