"""Values that exist only in the cluster, and so are never checked."""

import re
from typing import Any

from chartlint.model.data import KeyPath, leaves

UNKNOWN = "chartlint-unknown-value"
_PLACEHOLDER = re.compile(
    r"\{\{|\{%|<%|\$[{(A-Z]|^\$|@[\w.]+@|%\w+%|__[A-Z_]+__|\{[A-Z_]{2,}\}|<[\w -]+>|^<.*>$"
    r"|^[A-Z]+(_[A-Z]+)+$"  # NUM_NODES, for sed
)


def is_unknown(value: Any) -> bool:
    """Whether this is a string that holds the marker, or one that SOPS encrypted."""
    return isinstance(value, str) and (UNKNOWN in value or (value.startswith("ENC[") and value.endswith("]")))


def has_placeholder(text: str) -> bool:
    """Whether it looks like something that another tool, or a reader, is meant to fill in."""
    return bool(_PLACEHOLDER.search(text))


def legible(text: str) -> str:
    """The text with each unknown-value marker shown as `${…}`."""
    return text.replace(UNKNOWN, "${…}")


def unknowns_in(value: Any) -> list[KeyPath]:
    return [path for path, leaf in leaves(value) if is_unknown(leaf)]
