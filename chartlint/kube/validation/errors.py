"""The API server's error for an invalid field, with `…` for the parts that are not predicted."""

from chartlint.kube import schemas
from chartlint.kube.decoding import Decoded
from chartlint.kube.validation.field import ValidationError
from chartlint.kube.validation.objects import is_put_off
from chartlint.model.data import KeyPath, dotted, text_at

# These reasons need the field path to be understood.
_REASONS = {"Required value", "Invalid value", "Unsupported value", "Duplicate value", "Not found", "Forbidden"}
# Below these fields, the server's paths differ from the manifest's.
_RESPELLED = {
    *("labels", "annotations", "matchLabels", "nodeSelector", "selector", "data", "binaryData", "resources"),
    *("strategy", "updateStrategy", "volumeMounts", "topologySpreadConstraints", "downwardAPI", "accessModes"),
    *("clusterIP", "hostAliases", "LoadBalancerSourceRanges"),
}
_RENAMED: dict[str | int, str] = {"stringData": "data", "loadBalancerSourceRanges": "LoadBalancerSourceRanges"}


def server_error(decoded: Decoded, rejection: ValidationError) -> str:
    if is_put_off(decoded, rejection):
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
