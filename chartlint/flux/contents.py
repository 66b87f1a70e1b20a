"""The entries of a ConfigMap or Secret that Flux reads variables or values from."""

import base64
import re
from dataclasses import dataclass

from chartlint.model.data import KeyPath, as_text, map_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import UNKNOWN, is_unknown

# Controllers that copy or generate the data of an object that carries their annotation.
_FILLING_ANNOTATIONS = re.compile(r"reflector\.|replicator\.|secret-generator\.|kubed\.|inject-ca|cabundle")


@dataclass(frozen=True)
class DataEntry:
    text: str
    path: KeyPath


def entries_of(holder: Resource) -> dict[str, DataEntry]:
    entries = {}
    is_secret = holder.kind == "Secret"
    for key, value in map_at(holder.body, "data").items():
        entries[key] = DataEntry(_decoded(as_text(value)) if is_secret else as_text(value), ("data", key))
    if is_secret:
        for key, value in map_at(holder.body, "stringData").items():
            entries[key] = DataEntry(as_text(value), ("stringData", key))
    return entries


def may_gain_entries(holder: Resource) -> bool:
    """Whether the object may be a placeholder that something in the cluster fills in."""
    is_left_alone = holder.annotations.get("kustomize.toolkit.fluxcd.io/ssa") in ("IfNotPresent", "Merge", "Ignore")
    return not entries_of(holder) or is_left_alone or is_copied(holder)


def is_copied(holder: Resource) -> bool:
    return any(map(_FILLING_ANNOTATIONS.search, holder.annotations))


def _decoded(text: str) -> str:
    try:
        return UNKNOWN if is_unknown(text) else base64.b64decode(text).decode()
    except ValueError:
        return UNKNOWN
