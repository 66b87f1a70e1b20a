"""The changes to an existing object that the API server rejects."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from chartlint.kube.decoding import decode
from chartlint.kube.equality import Difference, decode_base64, differences, secret_data
from chartlint.kube.objects import amount_of
from chartlint.model.data import KeyPath, dig, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown

EXPANDABLE = "its StorageClass has allowVolumeExpansion"
CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"

_IMMUTABLE = "field is immutable"
_STATEFUL_SET = "updates to statefulset spec for fields other than … are forbidden"
_PVC_SPEC = "spec is immutable after creation except resources.requests"
_SET_ONCE = "may not change once set"
_STORAGE = ("spec", "resources", "requests", "storage")
_SELECTOR = ("spec", "selector")


def _within_spec(error: str, *names: str) -> dict[KeyPath, str]:
    return {("spec", name): error for name in names}


# The fields that can never change, each with the API server's words. Those with exceptions are functions below.
_FIXED: dict[tuple[str, str], dict[KeyPath, str]] = {
    **{("apps", kind): {_SELECTOR: _IMMUTABLE} for kind in ("Deployment", "DaemonSet", "ReplicaSet")},
    ("apps", "StatefulSet"): _within_spec(_STATEFUL_SET, "selector", "serviceName", "podManagementPolicy"),
    ("", "PersistentVolumeClaim"): _within_spec(_PVC_SPEC, "accessModes", "volumeMode", "selector"),
    ("", "PersistentVolume"): _within_spec(_IMMUTABLE, "volumeMode"),
    ("", "ResourceQuota"): _within_spec(_IMMUTABLE, "scopes"),
    **{
        ("rbac.authorization.k8s.io", kind): {("roleRef",): "cannot change roleRef"}
        for kind in ("RoleBinding", "ClusterRoleBinding")
    },
    ("storage.k8s.io", "StorageClass"): {
        **{(name,): f"updates to {name} are forbidden" for name in ("parameters", "provisioner", "reclaimPolicy")},
        ("volumeBindingMode",): _IMMUTABLE,
    },
    ("storage.k8s.io", "CSIDriver"): _within_spec(_IMMUTABLE, "attachRequired"),
    ("scheduling.k8s.io", "PriorityClass"): {
        ("value",): "may not be changed in an update",
        ("preemptionPolicy",): _IMMUTABLE,
    },
    ("networking.k8s.io", "IngressClass"): _within_spec(_IMMUTABLE, "controller"),
    ("node.k8s.io", "RuntimeClass"): {("handler",): _IMMUTABLE},
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _within_spec(_IMMUTABLE, "scope"),
}
_JOB_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")
_MUTABLE_IN_POD = {"image", "activeDeadlineSeconds", "tolerations", "schedulingGates", "terminationGracePeriodSeconds"}
_MUTABLE_IN_VOLUME = {"accessModes", "capacity", "claimRef", "mountOptions", "nodeAffinity", "storageClassName"}
_MUTABLE_IN_VOLUME |= {"persistentVolumeReclaimPolicy", "volumeAttributesClassName", "volumeMode"}


@dataclass(frozen=True)
class ImmutableFieldError:
    field: KeyPath  # what cannot change
    difference: Difference  # the first difference within that field
    error: str  # in the API server's words
    unless: str = ""  # a condition, known only to the cluster, that would allow the change


def rejections(old: Resource, new: Resource, minor: int) -> Iterator[ImmutableFieldError]:
    """The beta versions of workloads allowed more changes, so only `v1` is checked."""
    if new.api_version.rpartition("/")[2] != "v1":
        return
    # Decoding is slow and can only remove differences, so decode only if there is one.
    if any(_rejections(old, new)):
        yield from _rejections(_as_read(old, minor), _as_read(new, minor))


def _rejections(old: Resource, new: Resource) -> Iterator[ImmutableFieldError]:
    for path, error in _FIXED.get((new.group, new.kind), {}).items():
        # Before `apps/v1` a selector could be left to default.
        if old.api_version == new.api_version or dig(old.body, *path):
            yield from _fixed(old, new, path, error)
    if special := _SPECIAL.get((new.group, new.kind)):
        yield from special(old, new)


def _as_read(resource: Resource, minor: int) -> Resource:
    """Without the fields that this version does not know, which the server drops."""
    undeclared = [error.path for error in decode(resource.body, minor).undeclared]
    body = copy.deepcopy(resource.body) if undeclared else resource.body
    for *parents, name in undeclared:
        map_at(body, *parents).pop(str(name), None)
    return replace(resource, body=body)


def _fixed(old: Resource, new: Resource, path: KeyPath, error: str, unless: str = "") -> Iterator[ImmutableFieldError]:
    before, after = dig(old.body, *path), dig(new.body, *path)
    if path[-1] == "scopes":
        before, after = (sorted(set(map(str, list_at(scopes)))) for scopes in (before, after))
    yield from _first(path, differences(before, after, path), error, unless)


def _differences_at(old: Resource, new: Resource, path: KeyPath) -> Iterator[Difference]:
    return differences(dig(old.body, *path), dig(new.body, *path), path)


def _first(path: KeyPath, found: Iterator[Difference], error: str, unless: str = "") -> Iterator[ImmutableFieldError]:
    if difference := next(found, None):
        yield ImmutableFieldError(path, difference, error, unless)


def _stateful_set(old: Resource, new: Resource) -> Iterator[ImmutableFieldError]:
    path = ("spec", "volumeClaimTemplates")

    def templates(resource: Resource) -> list[dict[str, Any]]:
        return [{key: dig(template, key) for key in ("metadata", "spec")} for template in list_at(resource.body, *path)]

    if not any(is_unknown(dig(other.body, *path)) for other in (old, new)):
        yield from _first(path, differences(templates(old), templates(new), path), _STATEFUL_SET)
    # An unset strategy was defaulted to a `rollingUpdate` block that no manifest holds, so no patch removes it.
    strategy = ("spec", "updateStrategy")
    was_defaulted = not any(map_at(old.body, *strategy).values())
    if was_defaulted and map_at(new.body, *strategy) == {"type": "OnDelete"}:
        difference = Difference((*strategy, "type"), None, "OnDelete")
        yield ImmutableFieldError(strategy, difference, "only allowed for updateStrategy 'RollingUpdate'")


def _job(old: Resource, new: Resource) -> Iterator[ImmutableFieldError]:
    unless = ""
    if dig(old.body, "spec", "ttlSecondsAfterFinished") is not None:
        unless = "the old Job has expired by then"
    elif dig(old.body, "spec", "suspend") is True:
        unless = "the Job is still suspended and only its scheduling, or from 1.36 its resources, change"
    path = ("spec", "template")
    found = _differences_at(old, new, path)
    yield from _first(path, (change for change in found if not _is_set_by_server(change, new)), _IMMUTABLE, unless)
    for name in ("completionMode", "backoffLimitPerIndex"):
        yield from _fixed(old, new, ("spec", name), _IMMUTABLE, unless)
    if text_at(new.body, "spec", "completionMode") != "Indexed":
        yield from _first(("spec", "completions"), _completions(old, new), _IMMUTABLE, unless)


def _is_set_by_server(difference: Difference, job: Resource) -> bool:
    """The server labels the Pods with the Job's name, and keeps the account in two fields that restore each other."""
    if difference.path[-1] == "serviceAccountName":
        return not dig(job.body, *difference.path)
    return difference.path[-1] in _JOB_NAME_LABELS and (difference.old, difference.new) == (None, job.name)


def _completions(old: Resource, new: Resource) -> Iterator[Difference]:
    """`completions` defaults to 1 only in a Job with no parallelism, which the server then fills in too."""
    path = ("spec", "completions")
    had, wanted = dig(old.body, *path), dig(new.body, *path)
    was_parallel, is_parallel = (dig(resource.body, "spec", "parallelism") is not None for resource in (old, new))
    if had is None and not was_parallel:
        had, wanted = 1, 1 if wanted is None else wanted
    elif had is not None and wanted is None and was_parallel and not is_parallel:
        wanted = 1
    return differences(had, wanted, path)


def _pod(old: Resource, new: Resource) -> Iterator[ImmutableFieldError]:
    """Admission and the scheduler add to a Pod, so a field that is newly written may only repeat what the Pod has."""
    found = (
        difference
        for difference in _differences_at(old, new, ("spec",))
        if not _MUTABLE_IN_POD.intersection(difference.path) and difference.path[-1] != "imagePullPolicy"
        if None not in (difference.old, difference.new) or difference.path[-1] in ("env", "args", "command")
    )
    yield from _first(("spec",), found, "pod updates may not change fields other than")


def _service(old: Resource, new: Resource) -> Iterator[ImmutableFieldError]:
    types = [text_at(resource.body, "spec", "type") for resource in (old, new)]
    path = ("spec", "clusterIP")
    had, wanted = (
        text_at(resource.body, *path) or text_at(resource.body, "spec", "clusterIPs", 0) for resource in (old, new)
    )
    if "ExternalName" in types or any(map(is_unknown, (*types, had, wanted))):
        return
    # An address that is newly written may be the one that the Service was given.
    if wanted and wanted != had and (had or wanted == "None"):
        yield ImmutableFieldError(path, Difference(path, had or None, wanted), _SET_ONCE)
    elif had == "None" and not wanted and types[1] in ("LoadBalancer", "NodePort"):
        difference = Difference(("spec", "type"), types[0] or None, types[1])
        yield ImmutableFieldError(path, difference, f"may not be set to 'None' for {types[1]} services")
    if types == ["LoadBalancer"] * 2:
        path = ("spec", "loadBalancerClass")
        unless = "" if dig(old.body, *path) else "a webhook has already given it that class"
        yield from _fixed(old, new, path, _SET_ONCE, unless)


def _pvc(old: Resource, new: Resource) -> Iterator[ImmutableFieldError]:
    path = ("spec", "storageClassName")
    annotated, is_unset = old.annotations.get(CLASS_ANNOTATION), dig(old.body, *path) is None
    # The class may move from the old annotation to the field.
    if not (annotated and is_unset and dig(new.body, *path) == annotated):
        unless = "that is the class that it was given by default" if is_unset and not annotated else ""
        yield from _fixed(old, new, path, _PVC_SPEC, unless)
        yield from _fixed(old, new, ("metadata", "annotations", CLASS_ANNOTATION), _IMMUTABLE)
    if text_at(old.body, "spec", "volumeName"):
        yield from _fixed(old, new, ("spec", "volumeName"), _PVC_SPEC)
    sizes = Difference(_STORAGE, dig(old.body, *_STORAGE), dig(new.body, *_STORAGE))
    had, wanted = amount_of(sizes.old), amount_of(sizes.new)
    if had and wanted and wanted < had:
        yield ImmutableFieldError(_STORAGE, sizes, "field can not be less than")
    elif had and wanted and wanted > had:
        yield ImmutableFieldError(_STORAGE, sizes, "only dynamically provisioned pvc can be resized", EXPANDABLE)


def _volume(old: Resource, new: Resource) -> Iterator[ImmutableFieldError]:
    sources = {key for key, value in map_at(new.body, "spec").items() if isinstance(value, dict)}
    for source in sorted(sources - _MUTABLE_IN_VOLUME):
        path = ("spec", source)
        found = _differences_at(old, new, path)
        if isinstance(dig(old.body, *path), dict):
            # Each kind of source has defaults of its own, so a field counts only where both sides write it.
            found = (change for change in found if None not in (change.old, change.new))
        yield from _first(path, found, "is immutable after creation")


def _config_map_or_secret(old: Resource, new: Resource) -> Iterator[ImmutableFieldError]:
    """Check a ConfigMap or Secret. The differences contain no data, which may be secret."""
    if new.kind == "Secret":
        had, wanted = (text_at(resource.body, "type") or "Opaque" for resource in (old, new))
        yield from _first(("type",), differences(had, wanted, ("type",)), _IMMUTABLE)
    if old.body.get("immutable") is not True:
        return
    error = "field is immutable when `immutable` is set"
    yield from _fixed(old, new, ("immutable",), error)
    before, after = _entries(old), _entries(new)
    for key in after | before:
        (was, data), (section, other) = before.get(key, ("", "")), after.get(key, ("", ""))
        # The server merges `stringData` into `data`, where no later patch removes it.
        is_changed = data != other and (section or was != "stringData")
        if is_changed and not (_holds_unknown(old, key) or _holds_unknown(new, key)):
            yield ImmutableFieldError((section or was,), Difference((section or was, key), None, None), error)
            return


def _entries(holder: Resource) -> dict[str, tuple[str, Any]]:
    sections = ("data", "binaryData", "stringData")
    entries = {key: (name, data or "") for name in sections for key, data in map_at(holder.body, name).items()}
    encoded = secret_data(holder) if holder.kind == "Secret" else {}
    return {key: (section, encoded.get(key, data)) for key, (section, data) in entries.items()}


def _holds_unknown(resource: Resource, key: str) -> bool:
    if any(is_unknown(dig(resource.body, section, key)) for section in ("data", "stringData")):
        return True
    return resource.kind == "Secret" and is_unknown(decode_base64(secret_data(resource).get(key, "")))


_SPECIAL: dict[tuple[str, str], Callable[[Resource, Resource], Iterator[ImmutableFieldError]]] = {
    ("apps", "StatefulSet"): _stateful_set,
    ("batch", "Job"): _job,
    ("", "Pod"): _pod,
    ("", "Service"): _service,
    ("", "PersistentVolumeClaim"): _pvc,
    ("", "PersistentVolume"): _volume,
    ("", "ConfigMap"): _config_map_or_secret,
    ("", "Secret"): _config_map_or_secret,
}
