"""Runs the checks on every part of an object, and predicts the API server's error text."""

from collections.abc import Iterator, Mapping
from typing import Any

from chartlint.kube import apis, schemas
from chartlint.kube.decoding import Decoded, decode
from chartlint.kube.validation import combinations, containers, control, formats, network, pods, storage, workloads
from chartlint.kube.validation.field import WHOLE, Check, FieldNode, UnknowableError, ValidationError
from chartlint.model.data import KeyPath, dig, dotted, list_at, text_at

_STATEFUL_PODS_CHECKED = 34
_ALWAYS_CHECKED = (("restartPolicy",), ("activeDeadlineSeconds",))
_TABLE = {
    struct: checks
    for module in (containers, control, network, pods, storage, workloads)
    for struct, checks in module.TABLE.items()
}
# Betas that are validated as their successors are.
_SUCCESSORS = {"autoscaling/v2beta2": "autoscaling/v2", "batch/v1beta1": "batch/v1", "policy/v1beta1": "policy/v1"}
# These reasons need the field path to be understood.
_REASONS = {"Required value", "Invalid value", "Unsupported value", "Duplicate value", "Not found", "Forbidden"}
# Below these fields, the server's paths differ from the manifest's.
_RESPELLED = {
    *("labels", "annotations", "matchLabels", "nodeSelector", "selector", "data", "binaryData", "resources"),
    *("strategy", "updateStrategy", "volumeMounts", "topologySpreadConstraints", "downwardAPI", "accessModes"),
    *("clusterIP", "hostAliases", "LoadBalancerSourceRanges"),
}
_RENAMED: dict[str | int, str] = {"stringData": "data", "loadBalancerSourceRanges": "LoadBalancerSourceRanges"}


def rejections(decoded: Decoded) -> list[ValidationError]:
    """One error for each invalid field."""
    found: dict[KeyPath, ValidationError] = {}
    for rejection in sorted(_rejections(decoded), key=lambda error: error.affects_pods):
        if not _is_in_a_replaced_volume(decoded, rejection.path) and not _is_overwritten(decoded, rejection):
            found.setdefault(rejection.path, rejection)
    # If a whole struct is missing, do not report its fields too.
    return [
        error for error in found.values() if not (error.is_missing and _is_missing_struct(found.get(error.path[:-1])))
    ]


def is_deferred(decoded: Decoded, rejection: ValidationError) -> bool:
    """Whether the server accepts the object, and rejects only the Pods or PVCs that its controller creates."""
    if decoded.type != "apps/v1/StatefulSet" or decoded.minor >= _STATEFUL_PODS_CHECKED:
        return rejection.affects_pods
    is_in_pod = rejection.path[:3] == ("spec", "template", "spec") and rejection.path[3:] not in _ALWAYS_CHECKED
    return rejection.affects_pods or is_in_pod or rejection.path[:2] == ("spec", "volumeClaimTemplates")


def is_valid_as(body: Mapping[str, Any], api_version: str, minor: int) -> bool:
    """Whether the object, with nothing changed but its apiVersion, passes the schema and every check of that minor.

    The versions of a kind may still differ in their defaults: an empty selector of a PodDisruptionBudget selects
    no Pod in policy/v1beta1, and all of them in policy/v1.
    """
    decoded = decode({**body, "apiVersion": api_version}, minor)
    return bool(decoded.type) and not (decoded.undeclared or decoded.mistyped or rejections(decoded))


def _is_in_a_replaced_volume(decoded: Decoded, path: KeyPath) -> bool:
    """A StatefulSet's PVC template replaces the volume with the same name."""
    if path[:4] != ("spec", "template", "spec", "volumes"):
        return False
    pvcs = list_at(decoded.body, "spec", "volumeClaimTemplates")
    name = dig(decoded.body, *path[:5], "name")
    return bool(name) and any(dig(pvc, "metadata", "name") == name for pvc in pvcs)


def _is_overwritten(decoded: Decoded, rejection: ValidationError) -> bool:
    """A StatefulSet's controller gives each Pod its own host name and subdomain."""
    return rejection.path[3:] in (("hostname",), ("subdomain",)) and is_deferred(decoded, rejection)


def _is_missing_struct(rejection: ValidationError | None) -> bool:
    return rejection is not None and rejection.complaint == "is required"


def _rejections(decoded: Decoded) -> Iterator[ValidationError]:
    api_version, _, kind = decoded.type.rpartition("/")
    api = apis.find(api_version, kind)
    metadata_checks = {
        "name": formats.name_checks(kind),
        "namespace": (formats.dns_label,) if api and api.namespaced else (),
        "labels": (formats.own_labels,),
        "annotations": (formats.annotations,),
    }
    for struct, path, value in decoded.structs:
        if "status" in path:  # the server drops the status of a new object
            continue
        version, _, name = struct.rpartition("/")
        key = f"{_SUCCESSORS.get(version, version)}/{name}"
        tables = [metadata_checks] if path == ("metadata",) else [_TABLE.get(key), combinations.TABLE.get(key)]
        for checks in filter(None, tables):
            yield from _run(checks, FieldNode(value, path, decoded.minor))


def _run(checks: Mapping[str, tuple[Check, ...]], struct: FieldNode) -> Iterator[ValidationError]:
    for name, field_checks in checks.items():
        for check in field_checks:
            try:  # `suppress` would cost as much as most checks
                yield from check(struct if name == WHOLE else struct[name])
            except UnknowableError:
                continue


def server_error(decoded: Decoded, rejection: ValidationError) -> str:
    """The text has `…` for the parts that are not predicted."""
    if is_deferred(decoded, rejection):
        return f"is invalid: …{rejection.outcome}"  # of a Pod or PVC, which has another name and other paths
    name = text_at(decoded.body, "metadata", "name") or "…"
    field = f"{_field(decoded, rejection.path)}: " if rejection.outcome in _REASONS else ""
    return f'"{name}" is invalid: …{field}{rejection.outcome}'


def _field(decoded: Decoded, path: KeyPath) -> str:
    path = tuple(_RENAMED.get(step, step) for step in path)
    for length, step in enumerate(path, 1):
        if step in _RESPELLED:
            return f"{step if 'metadata' in path else dotted(path[:length])}…"
    # For a missing struct, the server names the fields within it.
    holder = next((struct for struct, at, _ in decoded.structs if at == path[:-1]), "")
    shape = schemas.fields(holder, decoded.minor).get(str(path[-1]))
    is_struct = not shape or ("/" in shape.type and not shape.type.startswith("[]"))
    return dotted(path) + ("…" if is_struct else "")
