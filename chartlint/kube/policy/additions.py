"""What is added to an object between its manifest and an admission policy.

The files do not show all of it. So an object has two forms: with the least that is added, and with the most.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from chartlint.kube.webhooks import Labels
from chartlint.model.data import list_at, map_at
from chartlint.model.unknown import UNKNOWN, is_unknown

Body = dict[str, Any]

_ANY = "added"
_BY_DEPLOYERS = {
    "labels": (
        "app.kubernetes.io/managed-by",
        *(f"{tool}.toolkit.fluxcd.io/{key}" for tool in ("helm", "kustomize") for key in ("name", "namespace")),
    ),
    "annotations": (
        *("meta.helm.sh/release-name", "meta.helm.sh/release-namespace"),
        *("argocd.argoproj.io/tracking-id", "kubectl.kubernetes.io/last-applied-configuration"),
    ),
}
_BY_CONTROLLERS = {
    "labels": (
        *("pod-template-hash", "controller-revision-hash", "pod-template-generation", "apps.kubernetes.io/pod-index"),
        *("statefulset.kubernetes.io/pod-name", "batch.kubernetes.io/job-completion-index"),
        *(prefix + key for prefix in ("", "batch.kubernetes.io/") for key in ("job-name", "controller-uid")),
    ),
    "annotations": ("kubernetes.io/limit-ranger", "batch.kubernetes.io/job-completion-index"),
}
# A workload's controller or an admission plugin sets these fields of a Pod, to values that the files do not show.
SET_IN_PODS = frozenset(
    {"affinity", "generateName", "hostname", "imagePullSecrets", "ownerReferences", "priorityClassName"}
    | {"serviceAccountName", "subdomain", "tolerations"}
)
_TOKEN = "kube-api-access"


def forms_of(body: Body, *, is_from_template: bool, maps: Iterable[str]) -> tuple[Body, Body]:
    """`maps` has `labels` or `annotations` if something is certain to add to that map, so that the object has it."""
    metadata, added = map_at(body, "metadata"), _BY_CONTROLLERS if is_from_template else _BY_DEPLOYERS
    least: Body = body | {"metadata": {field: {} for field in maps} | metadata}
    filled = {field: map_at(metadata, field) | dict.fromkeys(keys, _ANY) for field, keys in added.items()}
    most = body | {"metadata": {"name": _ANY} | metadata | filled}
    if body.get("kind") != "Pod":
        return least, most
    return _as_pod(least, {}), _as_pod(most, {"name": _TOKEN, "projected": {"sources": []}})


def labels_of_pods(written: Mapping[str, Any]) -> Labels:
    return Labels({**written, **dict.fromkeys(_BY_CONTROLLERS["labels"], UNKNOWN)}, not any(map(is_unknown, written)))


def maps_with_added_keys(text: str, *, is_from_template: bool) -> set[str]:
    """`labels` or `annotations`, if the text names one of the keys that are added there. Their values are unknown."""
    added = _BY_CONTROLLERS if is_from_template else _BY_DEPLOYERS
    return {field for field, keys in added.items() if any(key in text for key in keys)}


def _as_pod(pod: Body, token: Body) -> Body:
    """A request that is left out equals the limit. The account's token, if there is one, is mounted everywhere."""

    def completed(container: Any) -> Any:
        if limits := map_at(container, "resources", "limits"):
            requests = limits | map_at(container, "resources", "requests")
            container = container | {"resources": container["resources"] | {"requests": requests}}
        mount = {"name": _TOKEN, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": True}
        return (
            map_at(container) | {"volumeMounts": [*list_at(container, "volumeMounts"), mount]} if token else container
        )

    spec = map_at(pod, "spec")
    lists = {key: list(map(completed, list_at(spec, key))) for key in ("initContainers", "containers") if key in spec}
    return pod | {"spec": spec | lists | ({"volumes": [*list_at(spec, "volumes"), token]} if token else {})}
