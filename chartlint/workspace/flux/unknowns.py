"""Telling the problems of a release from those that only its unknown values bring about."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from chartlint.model.data import KeyPath, dig, dotted, has
from chartlint.model.pointer import Field
from chartlint.model.release import Cause, Fault, Release, Variation
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, doubted
from chartlint.model.unknown import unknowns_in
from chartlint.workspace.flux.values import Values

# In place of the marker: a number for what is computed with, and false for what switches something on.
_STAND_INS = (7919, False)
_WHATEVER_THE_VALUES = (Cause.INVALID_CHART, Cause.TEMPLATE_SYNTAX)


@dataclass(frozen=True)
class Unknowns:
    values: Values
    variant: Callable[[Variation], Release | None] = field(default=lambda _variation: None)

    @cached_property
    def paths(self) -> list[KeyPath]:
        return unknowns_in(self.values.data)

    @property
    def description(self) -> str:
        """Empty if everything is known."""
        hidden = f"the values in {' and '.join(self.values.hidden)}" if self.values.hidden else ""
        return hidden or (f"the value {dotted(self.paths[0])}" if self.paths else "")

    def may_mend(self, fault: Fault) -> bool:
        if not self.description or fault.cause in _WHATEVER_THE_VALUES:
            return False
        if fault.cause is not Cause.SCHEMA:
            return True
        # Inline values win, so one that is wrong in itself stays wrong.
        inline = self.values.parts[-1].data
        is_settled = has(inline, fault.value) and not isinstance(dig(inline, *fault.value), dict)
        holds_unknown = bool(unknowns_in(dig(self.values.data, *fault.value)))
        return holds_unknown or (bool(self.values.hidden) and not is_settled)

    def temper(self, problem: Problem, own: tuple[Resource, ...]) -> Problem | None:
        """None if the problem is in what an unknown value gives; no error if such a value may take it away."""
        if not self.description or not isinstance(problem.at, Field) or problem.at.resource not in own:
            return problem
        resource, path = problem.at.resource, problem.at.path
        twins = [_twin(resource, other) for other in self._others]
        if any(twin and dig(twin.body, *path) != dig(resource.body, *path) for twin in twins):
            return None
        if all(twins) and not self.values.hidden:
            return problem
        return doubted(problem, f"unless that changes with {self.description}, which no file shows")

    @cached_property
    def _others(self) -> list[Release]:
        variations = [Variation(values=dict.fromkeys(self.paths, each)) for each in _STAND_INS if self.paths]
        return list(filter(None, map(self.variant, variations)))


def _twin(resource: Resource, other: Release) -> Resource | None:
    alike = [each for each in other.resources if (each.origin.file, each.kind) == (resource.origin.file, resource.kind)]
    return min(alike, key=lambda each: (each.name != resource.name, each.origin != resource.origin), default=None)
