"""Objects as the API server stores and compares them: with defaults, and with quantities as numbers."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chartlint.kube.objects import amount_of, split_image
from chartlint.model.data import KeyPath, as_text, dig, leaves, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown

# By the field's own name, which is enough within the parts of objects that cannot change.
_DEFAULTS: dict[str, Any] = {
    "apiGroup": "rbac.authorization.k8s.io",
    "attachRequired": True,
    "completionMode": "NonIndexed",
    "defaultMode": 0o644,
    "divisor": "0",
    "dnsPolicy": "ClusterFirst",
    "enableServiceLinks": True,
    "expirationSeconds": 3600,
    "failureThreshold": 3,
    "periodSeconds": 10,
    "podManagementPolicy": "OrderedReady",
    "preemptionPolicy": "PreemptLowerPriority",
    "protocol": "TCP",
    "reclaimPolicy": "Delete",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "scheme": "HTTP",
    "successThreshold": 1,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "timeoutSeconds": 1,
    "volumeBindingMode": "Immediate",
    "volumeMode": "Filesystem",
    **dict.fromkeys(("hostIPC", "hostNetwork", "hostPID", "readOnly", "stdin", "stdinOnce", "tty"), False),
    **dict.fromkeys(("hostPort", "initialDelaySeconds"), 0),
}
_DEFAULTS_WITHIN = {("fieldRef", "apiVersion"): "v1", ("httpGet", "path"): "/", ("status", "phase"): "Pending"}
_FREE_FORM = {"labels", "annotations", "matchLabels", "nodeSelector", "parameters", "data", "binaryData"}


@dataclass(frozen=True)
class Difference:
    path: KeyPath
    old: Any  # None where it is not set
    new: Any


def differences(old: Any, new: Any, path: KeyPath = ()) -> Iterator[Difference]:
    """An empty map or list counts as unset. That misses a change in a few pointer fields, but reports no false one."""
    if is_unknown(old) or is_unknown(new):
        return
    if isinstance(old, dict | None) and isinstance(new, dict | None):
        old, new = _with_derived(old or {}), _with_derived(new or {})
        if not any(map(is_unknown, (*old, *new))):
            for key in new | old:
                yield from differences(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*path, index))
    elif _meaning(old, path) != _meaning(new, path) and not any(is_unknown(leaf) for _, leaf in leaves([old, new])):
        yield Difference(path, old, new)


def _meaning(value: Any, path: KeyPath) -> Any:
    """The value as the server compares it: with its default, and as a number if it is a quantity."""
    parent, key = map(str, ("", "", *path)[-2:])
    if parent in _FREE_FORM:
        return as_text(value) or None  # a null is stored as "", and a patch takes it for a removal
    if value in (None, []) or (value == "" and key != "storageClassName"):
        value = _DEFAULTS_WITHIN.get((parent, key), _DEFAULTS.get(key))
    if parent in ("requests", "limits", "overhead") or key in ("sizeLimit", "divisor"):
        return value if amount_of(value) is None else amount_of(value)
    return value


def _with_derived(fields: dict[str, Any]) -> dict[str, Any]:
    """The defaults that depend on another field."""
    if (image := text_at(fields, "image")) and not fields.get("imagePullPolicy") and "name" in fields:
        tag = split_image(image)[2] or ("" if "@" in image else "latest")
        policy = image if is_unknown(image) else "Always" if tag == "latest" else "IfNotPresent"
        return fields | {"imagePullPolicy": policy}
    if "containers" in fields:
        account = fields.get("serviceAccountName") or fields.get("serviceAccount")
        return fields | {"serviceAccountName": account, "serviceAccount": None}
    return fields


def as_stored(resource: Resource, namespace: str) -> dict[str, Any]:
    """`namespace` is for an object that names none. Defaults are not filled in."""
    metadata = map_at(resource.body, "metadata") | {"namespace": resource.namespace or namespace}
    body = resource.body | {"metadata": metadata}
    if resource.kind == "Secret":
        body.pop("stringData", None)
        body["data"] = secret_data(resource)
    return body


def first_change(live: Resource, new: Resource, path: KeyPath) -> KeyPath:
    """Where `new` differs from the live object, at or below `path`; elsewhere the server adds fields of its own."""
    path = ("data", *path[1:]) if path[0] == "stringData" else path
    found = differences(dig(live.body, *path), dig(as_stored(new, live.namespace), *path), path)
    return next((difference.path for difference in found), ())


def secret_data(secret: Resource) -> dict[str, str]:
    """In base64, with `stringData` merged in."""
    data = {key: "".join(as_text(value).split()) for key, value in map_at(secret.body, "data").items()}
    plain = map_at(secret.body, "stringData").items()
    return data | {key: base64.b64encode(as_text(value).encode(errors="replace")).decode() for key, value in plain}


def decode_base64(data: str) -> str:
    try:
        return base64.b64decode(data).decode(errors="replace")
    except ValueError:
        return data
