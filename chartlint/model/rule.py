"""The interface between a rule and the engine."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from chartlint.model.cluster import Cluster
from chartlint.model.finding import Finding, Level
from chartlint.model.fix import Fix
from chartlint.model.pointer import Pointer
from chartlint.model.release import Evidence, Release
from chartlint.model.resource import Resource
from chartlint.model.unchecked import Unchecked


@dataclass(frozen=True)
class Problem:
    """A finding before its pointers are traced to lines."""

    level: Level
    message: str
    at: Pointer
    label: str = ""  # written under the line
    related: tuple[tuple[Pointer, str], ...] = ()
    outcome: str = ""  # what the user would meet, in Helm's or the cluster's words
    help: str = ""
    # What makes it the same problem in another render, if the message holds a name that may differ there.
    gist: str = ""
    fix: Fix | None = None

    def reworded(self, change: Callable[[str], str]) -> "Problem":
        """With each text that a user sees changed."""
        return replace(
            self,
            message=change(self.message),
            label=change(self.label),
            related=tuple((at, change(label)) for at, label in self.related),
            outcome=change(self.outcome),
            help=change(self.help),
        )


Verdicts = Iterable[Problem | Unchecked]
_Found = TypeVar("_Found", Problem, Finding)


def doubted(found: _Found, why: str) -> _Found:
    """An error becomes a warning that says on what it hangs. With no reason, it stays."""
    if not why or found.level is not Level.ERROR:
        return found
    return replace(found, level=Level.WARNING, message=f"{found.message} ({why})")


@dataclass(frozen=True)
class ObjectRule:
    """Judges one object at a time, whether a release renders it or a file holds it."""

    id: str
    check: Callable[[Resource, Cluster], Verdicts]
    needs: frozenset[Evidence] = frozenset()
    plain_only: bool = False  # not for what a chart renders, whose neighbours are not among the cluster's objects


@dataclass(frozen=True)
class ReleaseRule:
    """Judges a release as a whole. Where it lacks evidence that the rule needs, the rule is listed as unchecked."""

    id: str
    check: Callable[[Release, Cluster], Verdicts]
    needs: frozenset[Evidence] = frozenset()


Rule = ObjectRule | ReleaseRule
