"""The rows that the config adds to the fact tables."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ExtraFacts:
    """Each row has the form of its table in `rules/facts`. What is computed from a table is cached by this object."""

    references: tuple[Any, ...] = field(default=(), hash=False)
    creators: tuple[Any, ...] = field(default=(), hash=False)


NO_EXTRA_FACTS = ExtraFacts()
