"""What goes wrong when Helm or Flux resolves a chart's dependencies."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from chartlint.model.data import KeyPath, dig
from chartlint.model.location import Location


class Effect(Enum):
    BUILD_FAILS = auto()
    OTHER_VERSION = auto()  # the chart is built with a version that Chart.yaml does not ask for
    OMITTED = auto()  # the chart is built, and was rendered, without the dependency


@dataclass(frozen=True)
class Switch:
    """The `condition` and the `tags` of a dependency, as paths in the release's values."""

    conditions: tuple[KeyPath, ...]
    tags: tuple[KeyPath, ...]

    def is_on(self, values: Mapping[str, Any]) -> bool | None:
        """The first condition that is set decides. Without one, any true tag enables it. None if nothing is set."""
        conditions, tags = (
            [value for path in paths if isinstance(value := dig(values, *path), bool)]
            for paths in (self.conditions, self.tags)
        )
        if conditions:
            return conditions[0]
        return any(tags) if tags else None


@dataclass(frozen=True)
class DependencyProblem:
    name: str  # of the dependency
    message: str
    location: Location
    outcome: str = ""  # Helm's or source-controller's error
    help: str = ""
    condition: str = ""  # when the problem occurs, if it is not certain
    effect: Effect = Effect.BUILD_FAILS
    switches: tuple[Switch, ...] = ()  # the problem is harmless if one of these is off
    # What an omitted dependency contains. Both are None if the dependency was not available.
    helpers: frozenset[str] | None = None
    has_objects: bool | None = None
