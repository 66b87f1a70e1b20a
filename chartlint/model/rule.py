"""The interface between a rule and the engine."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypedDict, TypeVar, Unpack

from chartlint.model.cluster import Cluster
from chartlint.model.finding import Finding, Level, Suppression
from chartlint.model.fix import Fix
from chartlint.model.location import Location
from chartlint.model.pointer import Pointer
from chartlint.model.release import Release, Requirement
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
    # Identifies the problem in another render or run. Set it if the message can differ there. Default: the message.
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


RuleResults = Iterable[Problem | Unchecked]
_Found = TypeVar("_Found", Problem, Finding)


def with_condition(found: _Found, condition: str) -> _Found:
    """Turns an error into a warning that states its condition. An empty condition changes nothing."""
    return as_warning(found, condition) if condition and found.level is Level.ERROR else found


def as_warning(found: _Found, condition: str) -> _Found:
    """Adds the condition to the message, and keeps it out of the finding's identity."""
    message = f"{found.message} ({condition})"
    return replace(found, level=Level.WARNING, message=message, gist=found.gist or found.message)


class Mode(StrEnum):
    """Where a rule runs."""

    CHARTS = "charts"
    MANIFESTS = "manifests"
    WEBHOOK = "webhook"
    CLUSTER = "cluster"


ALL_MODES = frozenset(Mode)
# For a failure that comes before Helm or Flux writes a release record, so that no cluster shows it.
FILES_ONLY = frozenset({Mode.CHARTS, Mode.MANIFESTS})
# For a failure that one admission request cannot show, or that is caught before the webhook is called.
FILES_AND_CLUSTER = FILES_ONLY | {Mode.CLUSTER}


@dataclass(frozen=True, kw_only=True, eq=False)
class _Rule:
    needs: Set[Requirement] = frozenset()  # without these, the rule does not run
    modes: Set[Mode] = ALL_MODES
    fixed_outside_chart: bool = False  # its help also suits a user who cannot edit the chart


@dataclass(frozen=True, eq=False)
class ObjectRule(_Rule):
    """Checks one object at a time, whether a release renders it or a file holds it."""

    id: str
    check: Callable[[Resource, Cluster], RuleResults]
    plain_only: bool = False  # skips the objects that a chart renders


@dataclass(frozen=True, eq=False)
class ReleaseRule(_Rule):
    """Checks a release as a whole."""

    id: str
    check: Callable[[Release, Cluster], RuleResults]


Rule = ObjectRule | ReleaseRule


@dataclass(frozen=True)
class SuppressionUse:
    """A comment or an annotation, and what it did in this run."""

    suppression: Suppression
    location: Location
    is_unused: bool  # every rule that it names ran, and it suppressed nothing
    names_rule_on_changes: bool  # such a rule compares with the `--base`
    known_rules: Sequence[str]  # the ids of all rules, custom ones too


@dataclass(frozen=True, eq=False)
class SuppressionRule(_Rule):
    """Checks the suppressions themselves, after all other rules have run."""

    id: str
    check: Callable[[Sequence[SuppressionUse]], Iterable[Problem]]


class RuleOptions(TypedDict, total=False):
    needs: Set[Requirement]
    modes: Set[Mode]
    fixed_outside_chart: bool


def rule(id: str, **options: Unpack[RuleOptions]) -> Callable[[Callable[[Release, Cluster], RuleResults]], ReleaseRule]:
    """Turns a function of a release and its cluster into a rule."""
    return lambda check: ReleaseRule(id, check, **options)


def object_rule(
    id: str, *, plain_only: bool = False, **options: Unpack[RuleOptions]
) -> Callable[[Callable[[Resource, Cluster], RuleResults]], ObjectRule]:
    """Turns a function of one object and its cluster into a rule."""
    return lambda check: ObjectRule(id, check, plain_only, **options)


def suppression_rule(id: str) -> Callable[[Callable[[Sequence[SuppressionUse]], Iterable[Problem]]], SuppressionRule]:
    """Turns a function of all the suppressions of a run into a rule."""
    return lambda check: SuppressionRule(id, check, modes=FILES_ONLY)
