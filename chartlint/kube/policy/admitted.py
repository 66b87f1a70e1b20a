"""An object as an admission policy sees it, as far as the files tell: after decoding and defaults."""

from dataclasses import dataclass
from typing import Any

from chartlint.kube import schemas
from chartlint.kube.decoding import OPAQUE, Decoded
from chartlint.kube.objects import NAME_LABEL, amount_of
from chartlint.model.data import as_text, leaves, map_at
from chartlint.model.unknown import UNKNOWN

# The API server or an admission plugin may set these where the object does not. Each is a field of some built-in type.
_DEFAULTED = frozenset(
    [
        "accessModes",
        "allocateLoadBalancerNodePorts",
        "apiGroup",
        "apiVersion",
        "backoffLimit",
        "clusterIP",
        "clusterIPs",
        "completionMode",
        "completions",
        "concurrencyPolicy",
        "creationTimestamp",
        "defaultMode",
        "dnsPolicy",
        "enableServiceLinks",
        "expirationSeconds",
        "externalTrafficPolicy",
        "failedJobsHistoryLimit",
        "failurePolicy",
        "failureThreshold",
        "finalizers",
        "generation",
        "imagePullPolicy",
        "ingressClassName",
        "internalTrafficPolicy",
        "ipFamilies",
        "ipFamilyPolicy",
        "managedFields",
        "manualSelector",
        "matchPolicy",
        "maxSurge",
        "maxUnavailable",
        "metrics",
        "minReplicas",
        "nodePort",
        "parallelism",
        "partition",
        "path",
        "periodSeconds",
        "persistentVolumeClaimRetentionPolicy",
        "persistentVolumeReclaimPolicy",
        "podManagementPolicy",
        "podReplacementPolicy",
        "policyTypes",
        "preemptionPolicy",
        "priority",
        "progressDeadlineSeconds",
        "protocol",
        "reclaimPolicy",
        "replicas",
        "restartPolicy",
        "revisionHistoryLimit",
        "rollingUpdate",
        "schedulerName",
        "scheme",
        "selectPolicy",
        "serviceAccount",
        "sessionAffinity",
        "stabilizationWindowSeconds",
        "status",
        "storageClassName",
        "strategy",
        "successThreshold",
        "successfulJobsHistoryLimit",
        "suspend",
        "targetPort",
        "terminationGracePeriodSeconds",
        "terminationMessagePath",
        "terminationMessagePolicy",
        "timeoutSeconds",
        "type",
        "uid",
        "updateStrategy",
        "volumeBindingMode",
        "volumeMode",
    ]
)
# The server drops these when they are false or zero, because their Go type is not a pointer.
_DROPPED_IF_ZERO = frozenset(
    [
        "hostIPC",
        "hostNetwork",
        "hostPID",
        "hostPort",
        "initialDelaySeconds",
        "minReadySeconds",
        "nodePort",
        "paused",
        "readOnly",
        "stdin",
        "tty",
    ]
)
_ALWAYS_THERE = {"v1/Container": "resources", "v1/PodSpec": "securityContext", "v1/PodTemplateSpec": "metadata"}


@dataclass(frozen=True)
class Admitted:
    body: dict[str, Any]
    unknown_fields: frozenset[str]  # the names of the fields whose real value the body may not show


def admitted(decoded: Decoded) -> Admitted:
    """For a built-in kind."""
    unknown: set[str] = set()
    structs = {id(kept): struct for struct, _, kept in decoded.structs}
    for struct, _, kept in decoded.structs:
        unknown |= _DEFAULTED.intersection(schemas.fields(struct, decoded.minor)) - kept.keys()
        unknown |= {name for name, value in kept.items() if value == ""}

    def converted(value: Any, shape: str = "") -> Any:
        if isinstance(value, list):
            return [converted(item, shape.removeprefix("[]")) for item in value]
        if not isinstance(value, dict):
            return UNKNOWN if value is OPAQUE else _canonical(value) if shape == "quantity" else value
        if not (struct := structs.get(id(value))):
            return {key: converted(item, shape.removeprefix("{}")) for key, item in value.items()}
        fields = schemas.fields(struct, decoded.minor)
        kept = {name: converted(item, fields[name].type) for name, item in value.items()}
        kept = {name: item for name, item in kept.items() if item or not _is_dropped(name, fields[name].type)}
        return {_ALWAYS_THERE[struct]: {}} | kept if struct in _ALWAYS_THERE else kept

    body = converted(decoded.body)
    if decoded.type == "v1/Namespace" and (metadata := map_at(body, "metadata")):
        metadata["labels"] = map_at(metadata, "labels") | {NAME_LABEL: metadata.get("name")}
    if any(path[:1] == ("stringData",) for path, _ in leaves(body)):
        unknown |= {"data", "stringData"}
    return Admitted(body, frozenset(unknown - {"apiVersion"} | _generated(body)))


def _generated(body: dict[str, Any]) -> set[str]:
    """The server gives a Job a selector. A Job or ReplicationController without labels gets those of its Pods."""
    if body.get("kind") not in ("Job", "ReplicationController"):
        return set()
    inherits = map_at(body, "spec", "template", "metadata", "labels") and not map_at(body, "metadata", "labels")
    return {"selector", "labels"} if inherits else {"selector"}


def _canonical(quantity: Any) -> str:
    """As the server writes it: a whole number with the largest suffix of its own family, so `0.5` is `500m`."""
    text, amount = as_text(quantity), amount_of(quantity)
    if amount is None or amount < 0 or "e" in text.lower().rstrip("ei"):
        return UNKNOWN
    binary = [f"{letter}i" for letter in "EPTGMK"] + [""] * (amount >= 1024) if text.endswith("i") else []
    for suffix in (*binary, *"EPTGMk", "", "m") if amount else ("",):
        if (count := amount / (amount_of(f"1{suffix}") or 1)) == count.to_integral():
            return f"{count.to_integral():f}{suffix}"
    return UNKNOWN


def _is_dropped(name: str, shape: str) -> bool:
    """Whether the server leaves the field out if it is empty."""
    return name in _DROPPED_IF_ZERO or shape.startswith(("[]", "{}"))
