"""What is cached about a cluster between requests."""

import logging
import threading
import time
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Generic, TypeVar

from chartlint.flux import versions
from chartlint.flux.references import HELM_GROUP, SOURCE_GROUP
from chartlint.kube import apis
from chartlint.kube.policy.admission_policies import BINDING, POLICY
from chartlint.live.api import Api, ApiError, Body, path_of
from chartlint.live.informer import Informer, InformerState, WatchedKind
from chartlint.live.relevant import index_keys
from chartlint.model.data import list_at, text_at
from chartlint.model.facts import NO_EXTRA_FACTS, ExtraFacts
from chartlint.model.semver import Version, parse_version
from chartlint.model.target import Target

_log = logging.getLogger(__name__)

CRD_VERSION = "apiextensions.k8s.io/v1"
RBAC_GROUP = "rbac.authorization.k8s.io"
_FRESH_SECONDS = 30
_MAX_CACHE_ENTRIES = 4096
_SOURCES = dict.fromkeys((api.kind, api.plural) for api in versions.apis() if api.api_version.startswith(SOURCE_GROUP))
KINDS = (
    WatchedKind("", "Namespace", "namespaces", "v1", metadata_only=True),
    WatchedKind("", "ServiceAccount", "serviceaccounts", "v1", metadata_only=True),
    WatchedKind(HELM_GROUP, "HelmRelease", "helmreleases"),
    *(WatchedKind(SOURCE_GROUP, name, plural, metadata_only=True) for name, plural in _SOURCES),
    *(
        WatchedKind(RBAC_GROUP, name, f"{name.lower()}s", "v1")
        for name in ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
    ),
    WatchedKind("storage.k8s.io", "StorageClass", "storageclasses", "v1"),
    WatchedKind("admissionregistration.k8s.io", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", "v1"),
    WatchedKind("admissionregistration.k8s.io", "MutatingAdmissionPolicy", "mutatingadmissionpolicies"),
    WatchedKind("admissionregistration.k8s.io", POLICY, "validatingadmissionpolicies"),
    WatchedKind("admissionregistration.k8s.io", BINDING, "validatingadmissionpolicybindings"),
    WatchedKind("", "ResourceQuota", "resourcequotas", "v1"),
    WatchedKind("", "LimitRange", "limitranges", "v1"),
)
# Watched only in Flux's namespace, because any tenant can give a Deployment this name.
CONTROLLER = WatchedKind("apps", "Deployment", "deployments", "v1", only_named="helm-controller")
Value = TypeVar("Value")


class ExpiringCache(Generic[Value]):
    """Requests choose the keys, so the size is limited: the cache is cleared when full. Threads may share it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._entries: dict[Hashable, tuple[float, Value]] = {}

    def get(self, key: Hashable) -> Value | None:
        entry = self._entries.get(key)
        return entry[1] if entry and time.monotonic() < entry[0] else None

    def put(self, key: Hashable, value: Value) -> Value:
        if len(self._entries) >= _MAX_CACHE_ENTRIES:
            self._entries.clear()
        self._entries[key] = (time.monotonic() + self._seconds, value)
        return value


class Inventory:
    """Without `api`, nothing is known about the cluster."""

    def __init__(
        self, api: Api | None, flux_namespace: str, more: Sequence[WatchedKind] = (), facts: ExtraFacts = NO_EXTRA_FACTS
    ) -> None:
        self.api, self.facts = api, facts
        self.target = Target(Version(1, apis.newest_minor()), patch_known=False, assumed=True)
        kinds = (*KINDS, replace(CONTROLLER, only_in=flux_namespace), *more)
        self.informers = {kind.name: Informer(api, kind, index_keys) for kind in kinds} if api else {}
        self.served = ExpiringCache[dict[str, Body]](_FRESH_SECONDS)  # the kinds of each apiVersion
        self.permissions = ExpiringCache[bool](10)

    @property
    def unready(self) -> list[str]:
        """What has not been read yet. A later outage does not count: requests are then allowed with a warning."""
        starting = [name for name, informer in self.informers.items() if informer.state is InformerState.STARTING]
        if self.api and self.target.assumed:
            starting.append("version")
        return starting

    @property
    def is_interrupted(self) -> bool:
        """Whether the API server is down or starting. Its 403s, 404s and access denials are unreliable then."""
        return self.api is not None and self.informers["Namespace"].state is InformerState.STALE

    def load(self) -> None:
        """Read everything once."""
        self._read_versions()
        for informer in self.informers.values():
            informer.load()
        self._read_versions()  # again, because the helm-controller image may give the Flux version

    def start(self) -> None:
        """Keep the inventory current, in daemon threads."""
        for informer in self.informers.values():
            threading.Thread(target=informer.follow, args=[threading.Event()], daemon=True).start()
        if self.api:
            threading.Thread(target=self._follow_versions, daemon=True).start()

    def _follow_versions(self) -> None:
        logged_cause = ""
        while True:
            is_starting = bool(self.unready)
            try:
                self._read_versions()
            except Exception as error:
                cause = str(error) if isinstance(error, ApiError) else type(error).__name__
                if cause != logged_cause:
                    _log.warning("the cluster's version cannot be read", extra={"fields": {"cause": cause}})
                logged_cause = cause
            time.sleep(1 if is_starting else _FRESH_SECONDS)

    def _read_versions(self) -> None:
        assert self.api
        if kubernetes := parse_version(text_at(self.api.get("/version"), "gitVersion")):
            controllers = [controller.body for controller in self.informers[CONTROLLER.name].objects()]
            self.target = Target(kubernetes, flux=flux_version(self.api, controllers))


def flux_version(api: Api, controllers: Sequence[Body]) -> Version | None:
    """`flux install` labels the CRDs with the version. The image of a controller gives only the minor version."""
    with suppress(ApiError):
        crd = api.get(path_of(CRD_VERSION, "customresourcedefinitions", name=f"helmreleases.{HELM_GROUP}"))
        version = parse_version(text_at(crd, "metadata", "labels", "app.kubernetes.io/version"))
        if version and version.major == 2:
            return version
    for controller in controllers:
        for container in list_at(controller, "spec", "template", "spec", "containers"):
            if version := versions.flux_of_controller(text_at(container, "image")):
                return version
    return None
