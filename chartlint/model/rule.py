"""The interface between a rule and the engine."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import KW_ONLY, dataclass, replace
from enum import Flag, StrEnum, auto
from typing import TypedDict, Unpack

from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level, Suppression
from chartlint.model.fix import Fix
from chartlint.model.location import Location
from chartlint.model.pointer import Pointer
from chartlint.model.release import Operation, Release, Requirement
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
    outcome: str = ""  # the error that Helm or the cluster would give
    help: str = ""
    # Identifies the problem in another run. The default is the object and the field that `at` points to.
    # Set it if the rule can find different problems there. Build it from data, not from the message or the target.
    key: str = ""
    operation: Operation | None = None  # the first one that fails, if the earlier ones work
    conditions: tuple[str, ...] = ()  # the failure is certain only if these hold, so the engine reports a warning
    fix: Fix | None = None
    is_in_pod: bool = False  # as `Trait.RUNTIME`, for a rule that also finds failures of the operation itself

    @property
    def is_certain(self) -> bool:
        return self.level is Level.ERROR and not self.conditions

    def reworded(self, change: Callable[[str], str]) -> "Problem":
        """With each text that a user sees changed."""
        return replace(
            self,
            message=change(self.message),
            label=change(self.label),
            related=tuple((at, change(label)) for at, label in self.related),
            outcome=change(self.outcome),
            help=change(self.help),
            conditions=tuple(map(change, self.conditions)),
        )


RuleResults = Iterable[Problem | Unchecked]


def with_condition(problem: Problem, condition: str) -> Problem:
    """Adds a condition to a certain failure. One condition is enough to state, and an empty one changes nothing."""
    return replace(problem, conditions=(condition,)) if condition and problem.is_certain else problem


class Mode(StrEnum):
    """Where a rule runs."""

    CHARTS = "charts"
    MANIFESTS = "manifests"
    WEBHOOK = "webhook"
    CLUSTER = "cluster"


ALL_MODES = frozenset(Mode)
# For a failure that comes before Helm writes a release record, so that no cluster shows it.
FILES_ONLY = frozenset({Mode.CHARTS, Mode.MANIFESTS})
# For a failure that one admission request cannot show, or that is caught before the webhook is called.
FILES_AND_CLUSTER = FILES_ONLY | {Mode.CLUSTER}


class Trait(Flag):
    """What kind of failure a rule finds. The engine, the webhook and the audit adapt a rule by its traits."""

    NONE = 0
    # What is wrong.
    UNSERVED_API = auto()  # the cluster does not serve the object's apiVersion
    REMOVED_API = auto()  # Kubernetes removed the API, so no CRD can provide it
    WRONG_TYPE = auto()  # a field has a value of the wrong type
    INVALID_VALUE = auto()  # a mutating webhook may fix it, and an update may keep a value that is already stored
    CRD_SCHEMA = auto()  # a hook may change the CRD before the object is applied
    MISSING_OBJECT = auto()  # an object that may not be read looks the same as a missing one
    INSTALLER = auto()  # the installer lacks a permission
    REQUESTS = auto()  # one of Helm's own requests fails. Helm also sends requests for unchanged objects
    CHANGED_FIELD = auto()  # `at` is the field that cannot change. The live object may have the new value already
    DELETION = auto()  # the first related pointer is the object that is lost. The live object may be protected
    UNINSTALL = auto()  # the change uninstalls the release, whose objects may be gone already
    DUPLICATE = auto()  # two HelmReleases manage one release, as they also do for a moment during a rename
    CYCLE = auto()  # the related objects are part of a cycle, so a change to any of them fixes it
    MISSING_VALUES = auto()  # a ConfigMap or Secret of values is missing, or lacks a key
    LITERAL_NAMESPACE = auto()  # a template names a namespace, which may be the one that the chart is meant for
    STALE_PATCH = auto()  # a patch no longer applies
    STORED_VERSION = auto()  # the cluster stores Flux objects at a version that is dropped
    STATUS = auto()  # the object's own status says that it fails
    ORPHAN = auto()  # an object is left from a release that is uninstalled
    AS_WRITTEN = auto()  # it is in the chart's files, whatever the values, the release name and the namespace are
    # When it fails.
    FAILS_APPLY = auto()  # after Helm has recorded the revision, so that a deployer sees a failed release
    ON_CREATE = auto()  # only while the object does not exist yet
    RUNTIME = auto()  # in a Pod, after Helm has applied everything
    LATER = auto()  # not in the operation that applies the object
    HELM_MINOR = auto()  # only on some minor versions of Helm 4, which a release record does not show
    # How it is fixed.
    FIXED_OUTSIDE_CHART = auto()  # its help also suits a user who cannot edit the chart
    FIXED_BY_VALUES = auto()  # the chart generates a secret only if the values do not set one
    FIXED_BY_OTHER_OBJECTS = auto()  # Flux may apply the fix together with the object
    FIXED_BEFORE_MERGE = auto()  # any commit of the branch may fix it, so a check of one commit leaves out its notes


@dataclass(frozen=True, eq=False)
class _Rule:
    id: str
    _: KW_ONLY
    needs: Set[Requirement] = frozenset()  # without these, the rule does not run
    modes: Set[Mode] = ALL_MODES
    traits: Trait = Trait.NONE
    anonymous: str = ""  # the message for a requester who may not read the other objects that a problem names

    @property
    def family(self) -> str:
        return self.id.partition("/")[0]


@dataclass(frozen=True, eq=False)
class ObjectRule(_Rule):
    """Checks one object at a time, whether a release renders it or a file holds it."""

    check: Callable[[Resource, Cluster], RuleResults]
    plain_only: bool = False  # skips the objects that a chart renders


@dataclass(frozen=True, eq=False)
class ReleaseRule(_Rule):
    """Checks a release as a whole."""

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

    check: Callable[[Sequence[SuppressionUse]], Iterable[Problem]]


class RuleOptions(TypedDict, total=False):
    needs: Set[Requirement]
    modes: Set[Mode]
    traits: Trait
    anonymous: str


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
