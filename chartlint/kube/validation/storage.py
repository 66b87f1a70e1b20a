"""ConfigMaps, Secrets, PVCs, PersistentVolumes and StorageClasses."""

from collections.abc import Iterator

from chartlint.kube.objects import amount_of
from chartlint.kube.validation import formats
from chartlint.kube.validation.field import WHOLE, FieldNode, Table, ValidationError, every, required, since

MOST_BYTES = 1024 * 1024
_ACCOUNT = "kubernetes.io/service-account.name"
_KEYS_OF_SECRET_TYPES = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}


def _keys(data: FieldNode) -> Iterator[ValidationError]:
    for key in data.value or ():
        yield from formats.data_key(FieldNode(key, (*data.path, key), data.minor))


def _config_map_size(node: FieldNode) -> Iterator[ValidationError]:
    yield from _size(node, _sizes(node["binaryData"], encoded=True) | _sizes(node["data"]))


def _secret_size(node: FieldNode) -> Iterator[ValidationError]:
    yield from _size(node, _sizes(node["data"], encoded=True) | _sizes(node["stringData"]))


def _sizes(data: FieldNode, encoded: bool = False) -> dict[str, int]:
    texts = {key: node.value for key, node in data.entries() if isinstance(node.value, str)}
    if not encoded:
        return {key: formats.size_of(text) for key, text in texts.items()}
    return {key: (len(text) - sum(map(text.count, "=\r\n"))) * 3 // 4 for key, text in texts.items()}


def _size(node: FieldNode, sizes: dict[str, int]) -> Iterator[ValidationError]:
    if (size := sum(sizes.values())) > MOST_BYTES:
        yield node["data"].rejected(
            f"holds {size} bytes, and the limit is {MOST_BYTES}", f"Too long: … {MOST_BYTES} bytes"
        )


def _required_keys(secret: FieldNode) -> Iterator[ValidationError]:
    for key in _KEYS_OF_SECRET_TYPES.get(secret["type"].value, ()):
        if key not in secret["data"] and key not in secret["stringData"]:
            yield secret["type"].lacks(
                f"is {secret['type'].value}, which requires the key {key}", f"data[{key}]: Required value"
            )


def _credentials(secret: FieldNode) -> Iterator[ValidationError]:
    secret_type, plain, encoded = secret["type"], secret["stringData"], secret["data"]
    if secret_type.value == "kubernetes.io/basic-auth":
        if not any(key in data for key in ("username", "password") for data in (plain, encoded)):
            yield secret_type.lacks(
                f"is {secret_type.value}, which requires the key username or password", "data[…]: Required value"
            )
    elif secret_type.value == "kubernetes.io/service-account-token":
        if not secret["metadata"]["annotations"][_ACCOUNT]:
            yield secret_type.lacks(
                f"is {secret_type.value}, which requires the annotation {_ACCOUNT}",
                f"annotations[{_ACCOUNT}]: Required value",
            )
    elif secret_type.value == "kubernetes.io/dockerconfigjson":
        config = (plain if ".dockerconfigjson" in plain else encoded)[".dockerconfigjson"]
        if config.value == "":
            yield config.lacks("is empty, but must be JSON", "unexpected end of JSON input", "write at least {}")


def _asks_for_storage(resources: FieldNode) -> Iterator[ValidationError]:
    if "storage" not in resources["requests"]:
        yield resources["requests"]["storage"].lacks()
    elif amount_of(resources["requests"]["storage"].value) == 0:
        yield resources["requests"]["storage"].rejected("is zero", "must be greater than zero")


_ACCESS_MODES = (
    required,
    every(formats.chosen, formats.one_of("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")),
)

TABLE: Table = {
    "v1/ConfigMap": {"data": (_keys,), "binaryData": (_keys,), WHOLE: (_config_map_size,)},
    "v1/Secret": {"data": (_keys,), "stringData": (_keys,), WHOLE: (_secret_size, _required_keys, _credentials)},
    "v1/PersistentVolumeClaim": {"spec": (required,)},
    "v1/PersistentVolumeClaimSpec": {
        "accessModes": _ACCESS_MODES,
        "resources": (_asks_for_storage,),
        "volumeMode": (formats.one_of("Filesystem", "Block"), since(18, formats.unset_or("Filesystem", "Block"))),
        "storageClassName": (formats.subdomain,),
    },
    "v1/PersistentVolumeSpec": {
        "accessModes": _ACCESS_MODES,
        "capacity": (required,),
        "storageClassName": (formats.subdomain,),
        "persistentVolumeReclaimPolicy": (formats.one_of("Retain", "Delete", "Recycle"),),
    },
    "storage.k8s.io/v1/StorageClass": {
        "provisioner": (required,),
        "reclaimPolicy": (formats.one_of("Retain", "Delete"),),
        "volumeBindingMode": (formats.unset_or("Immediate", "WaitForFirstConsumer"),),
    },
}
