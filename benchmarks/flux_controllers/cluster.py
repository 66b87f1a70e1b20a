"""A control plane with Flux's three controllers, in which every workload becomes ready."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from chartlint.model.data import dig, list_at, text_at
from tests.support.control_plane import HOST, ApiError, ControlPlane, reserve_port

CONTROLLERS = ("source-controller", "kustomize-controller", "helm-controller")
_SOURCES = ("gitrepositories", "helmrepositories", "ocirepositories", "helmcharts")
_FLUX_OBJECTS = (
    *(f"/apis/source.toolkit.fluxcd.io/v1/{plural}" for plural in _SOURCES),
    "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations",
    "/apis/helm.toolkit.fluxcd.io/v2/helmreleases",
)
_WITH_DATA = (
    "/api/v1/persistentvolumeclaims",
    "/api/v1/namespaces",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
)
_REVISIONS = (("artifact", "revision"), ("lastAppliedRevision",), ("observedSourceArtifactRevision",))
# Nothing listens beyond loopback, and a failure is retried at once.
_FLAGS = ("--metrics-addr=0", "--health-addr=0", "--log-level=error", "--requeue-dependency=1s", "--max-retry-delay=2s")
_QUIET_WHEN_READY, _QUIET_WHEN_FAILING, _LONGEST = 3, 8, 240  # seconds


@dataclass(frozen=True)
class FluxCluster:
    plane: ControlPlane
    logs: Sequence[Path]

    def failures(self, commit: str = "") -> dict[str, str]:
        """The conditions of each Flux object that is not ready, once that commit is seen and nothing changes."""
        start = changed = time.monotonic()
        last: object = None
        while True:
            self._make_ready()
            objects = [obj for path in _FLUX_OBJECTS for obj in self.plane.get(path)["items"]]
            failing = {_title(obj): _messages(obj) for obj in objects if not _is_ready(obj)}
            now, state = time.monotonic(), (len(objects), sorted(failing))
            if state != last or any(_is_behind(obj, commit) for obj in objects):
                last, changed = state, now
            if now - changed > (_QUIET_WHEN_FAILING if failing else _QUIET_WHEN_READY) or now - start > _LONGEST:
                return failing
            time.sleep(0.4)

    def errors(self) -> str:
        """What the controllers have logged, and the warning events."""
        events = self.plane.get("/api/v1/events?fieldSelector=type=Warning")["items"]
        logs = (log.read_text().replace('\\"', '"') for log in self.logs)
        return "\n".join([*logs, *(event["message"] for event in events)])

    def objects_with_data(self) -> dict[str, str]:
        """The titles of the PVCs, Namespaces and CRDs that are not being deleted, by their uid."""
        lists = [self.plane.get(path) for path in _WITH_DATA]
        return {
            obj["metadata"]["uid"]: f"{found['kind'].removesuffix('List')} {obj['metadata']['name']}"
            for found in lists
            for obj in found["items"]
            if "deletionTimestamp" not in obj["metadata"]
        }

    def reconcile(self) -> None:
        mark = {"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": str(time.time())}}}
        for obj in self.plane.get(_FLUX_OBJECTS[0])["items"]:
            self.plane.request("PATCH", _path_of(_FLUX_OBJECTS[0], obj), mark)

    def _make_ready(self) -> None:
        """Writes the status that the missing controllers, kubelets and provisioners would."""
        for path, status_of in _READY.items():
            for obj in self.plane.get(path)["items"]:
                status = status_of(obj)
                if any(obj["status"].get(key) != value for key, value in status.items() if value):
                    with suppress(ApiError):  # it may be gone by now
                        self.plane.request("PATCH", f"{_path_of(path, obj)}/status", {"status": status})


@contextmanager
def flux_cluster(programs: Path, flags: Mapping[str, Sequence[str]]) -> Iterator[FluxCluster]:
    """`programs` holds the controllers and their CRDs. `flags` has more arguments for each controller."""
    with ExitStack() as stack:
        storage = stack.enter_context(TemporaryDirectory())
        plane = stack.enter_context(ControlPlane())
        plane.kubectl("apply", "--server-side", "--filename", programs).check_returncode()
        for path in _FLUX_OBJECTS:
            plane.wait_for(path, lambda path=path: plane.get(path))  # type: ignore[misc]
        address = f"{HOST}:{stack.enter_context(reserve_port()).getsockname()[1]}"
        serving = (f"--storage-path={storage}", f"--storage-addr={address}", f"--storage-adv-addr={address}")
        logs = [
            plane.run_controller(programs / name, *_FLAGS, *flags.get(name, ()), *(serving if "source" in name else ()))
            for name in CONTROLLERS
        ]
        yield FluxCluster(plane, logs)


def _title(obj: Any) -> str:
    return f"{obj['kind']} {obj['metadata']['namespace']}/{obj['metadata']['name']}"


def _path_of(collection: str, obj: Any) -> str:
    api, _, plural = collection.rpartition("/")
    return f"{api}/namespaces/{obj['metadata']['namespace']}/{plural}/{obj['metadata']['name']}"


def _is_ready(obj: Any) -> bool:
    if dig(obj, "spec", "suspend") or dig(obj, "spec", "type") == "oci":  # neither gets a status
        return True
    conditions = {condition["type"]: condition["status"] for condition in list_at(obj, "status", "conditions")}
    is_current = dig(obj, "status", "observedGeneration") == obj["metadata"]["generation"]
    return is_current and conditions.get("Ready") == "True"


def _is_behind(obj: Any, commit: str) -> bool:
    """Whether its controller has not looked at it yet, or it is ready only with an earlier commit."""
    if dig(obj, "spec", "suspend") or dig(obj, "spec", "type") == "oci":
        return False
    revisions = (text_at(obj, "status", *path) for path in _REVISIONS)
    is_old = any("@sha1:" in revision and not revision.endswith(commit) for revision in revisions)
    return not list_at(obj, "status", "conditions") or (is_old and _is_ready(obj))


def _messages(obj: Any) -> str:
    return "; ".join(dict.fromkeys(condition["message"] for condition in list_at(obj, "status", "conditions")))


def _replicas(obj: Any, *keys: str) -> dict[str, Any]:
    return dict.fromkeys(keys, obj["spec"].get("replicas", 1)) | {"observedGeneration": obj["metadata"]["generation"]}


_COUNTS = ("replicas", "readyReplicas", "updatedReplicas", "availableReplicas")
_AVAILABLE = [
    {"type": "Available", "status": "True"},
    {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
]
_NODES = (
    "desiredNumberScheduled",
    "currentNumberScheduled",
    "updatedNumberScheduled",
    "numberAvailable",
    "numberReady",
)
_READY: dict[str, Any] = {
    "/apis/apps/v1/deployments": lambda obj: _replicas(obj, *_COUNTS) | {"conditions": _AVAILABLE},
    "/apis/apps/v1/statefulsets": lambda obj: _replicas(obj, *_COUNTS, "currentReplicas"),
    "/apis/apps/v1/daemonsets": lambda obj: _replicas(obj, *_NODES),
    "/api/v1/persistentvolumeclaims": lambda obj: {"phase": "Bound", "capacity": obj["spec"]["resources"]["requests"]},
    "/api/v1/pods": lambda obj: {"phase": "Running" if obj["spec"]["restartPolicy"] == "Always" else "Succeeded"},
    "/api/v1/services": lambda obj: (
        {"loadBalancer": {"ingress": [{"hostname": "example.com"}]}} if obj["spec"]["type"] == "LoadBalancer" else {}
    ),
}
