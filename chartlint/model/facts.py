"""The rows that the config adds to the fact tables."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class ExtraFacts:
    """Each row has the form of its table in `rules/facts`. What is computed from a table is cached by this object."""

    references: tuple[Any, ...] = ()
    creators: tuple[Any, ...] = ()


NO_EXTRA_FACTS = ExtraFacts()
