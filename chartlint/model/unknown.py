"""Values that exist only in the cluster, and so are never judged."""

from typing import Any

from chartlint.model.data import KeyPath, leaves

UNKNOWN = "chartlint-unknown-value"


def is_unknown(value: Any) -> bool:
    """Whether this is a string that holds the marker, or one that SOPS encrypted."""
    return isinstance(value, str) and (UNKNOWN in value or (value.startswith("ENC[") and value.endswith("]")))


def unknowns_in(value: Any) -> list[KeyPath]:
    return [path for path, leaf in leaves(value) if is_unknown(leaf)]
