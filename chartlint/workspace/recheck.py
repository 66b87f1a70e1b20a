"""Finds the same object or problem in another render of a release."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Rule
from chartlint.workspace.input import Recheck


@dataclass(frozen=True)
class OtherRender:
    """Another render of a release. Each rule runs on it at most once."""

    release: Release
    recheck: Recheck
    _problems: dict[str, list[Problem]] = field(default_factory=dict)

    def problems(self, rule: Rule) -> list[Problem]:
        if rule.id not in self._problems:
            self._problems[rule.id] = [x for x in self.recheck(rule, self.release) if isinstance(x, Problem)]
        return self._problems[rule.id]

    def same_as(self, rule: Rule, problem: Problem) -> list[Problem]:
        """The rule's problems in the same field of the same object, even if the object has another name here."""
        alike = [other for other in self.problems(rule) if _position(other.at) == _position(problem.at)]
        if not isinstance(problem.at, Field) or not (counterpart := self.counterpart(problem.at.resource)):
            return alike
        return [
            other for other in alike if isinstance(other.at, Field) and other.at.resource.origin == counterpart.origin
        ]

    def counterpart(self, resource: Resource) -> Resource | None:
        """The object that the same template produces in this render."""
        file, kind = resource.origin.file, resource.kind
        alike = [other for other in self.release.resources if (other.origin.file, other.kind) == (file, kind)]
        return min(
            alike, key=lambda other: (other.name != resource.name, other.origin != resource.origin), default=None
        )


def _position(pointer: Pointer) -> Hashable:
    if isinstance(pointer, Field):
        return pointer.resource.origin.file, pointer.resource.kind, pointer.path
    return pointer
