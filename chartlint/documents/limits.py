"""What one text may cost. Past any of these, reading stops with a `LimitError`."""

from dataclasses import dataclass

MAX_CHARACTERS = 64_000_000
# Low enough that recursive code can walk any value that was read.
MAX_DEPTH = 128
# What aliases may add: a node counts one, and so does each hundred characters of a scalar.
MAX_ALIASED = 500_000
# Characters parsed anew after a repair (see `yaml_events`).
MAX_REPARSED = 16_000_000


@dataclass
class Budget:
    """What is left. The documents of a text share it, so that many small ones cannot add up to a bomb."""

    aliased: int = MAX_ALIASED
    reparsed: int = MAX_REPARSED
