"""Limits on the size of one text. Reading stops with a `LimitError` if one is exceeded."""

from dataclasses import dataclass
from typing import Any

MAX_CHARACTERS = 64_000_000
# Each node but a root comes with one of these, so their number bounds time and memory before anything is parsed.
INDICATORS = ":-,[{?"
MAX_INDICATORS = 2_000_000
MAX_DOCUMENTS = 100_000
# Low enough that recursive code can walk any value that was read.
MAX_DEPTH = 128
# What aliases may add: a node counts one, and so does each hundred characters of a scalar.
MAX_ALIASED = 500_000
# Characters parsed anew after a repair (see `events.py`).
MAX_REPARSED = 16_000_000


def excess_of(text: str) -> str:
    """The limit that a text exceeds, if that can be seen without parsing it."""
    if len(text) > MAX_CHARACTERS:
        return f"the text is longer than {MAX_CHARACTERS:,} characters"
    if len(text) > MAX_INDICATORS and sum(map(text.count, INDICATORS)) > MAX_INDICATORS:
        return f"the text has more than {MAX_INDICATORS:,} colons, dashes, commas and brackets"
    if len(text) > MAX_DOCUMENTS and text.count("\n---") > MAX_DOCUMENTS:
        return f"the text has more than {MAX_DOCUMENTS:,} documents"
    return ""


def is_too_deep(value: Any) -> bool:
    """For JSON data that did not come through the reader."""
    level = [value]
    for _ in range(MAX_DEPTH):
        items = (node.values() if isinstance(node, dict) else node for node in level)
        level = [item for children in items for item in children if isinstance(item, dict | list)]
    return bool(level)


@dataclass
class YamlBudget:
    """The remaining limits. All documents of a text share them, so that many small ones cannot add up to a bomb."""

    aliased: int = MAX_ALIASED
    reparsed: int = MAX_REPARSED
