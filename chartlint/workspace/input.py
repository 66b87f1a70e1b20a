"""One piece of work for the engine: something that builds into a release."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol, runtime_checkable

from chartlint.model.cluster import Cluster
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Pointer
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Rule, RuleResults
from chartlint.model.unchecked import Unchecked

Locate = Callable[[Sequence[Pointer]], list[Trace]]
Found = tuple[Rule, Problem]
Recheck = Callable[[Rule, Release], RuleResults]  # runs a rule on another render of the same release
# Gives the problems that no guess or unknown value explains, and what that leaves unchecked.
Confirm = Callable[[Release, list[Found], Recheck], tuple[list[Found], list[Unchecked]]]


class InputKind(Enum):
    RELEASE = auto()
    LIBRARY = auto()
    MANIFESTS = auto()  # a file of plain objects
    KUSTOMIZATION = auto()  # what one of Flux's, or of kustomize's, builds
    RENDERED = auto()  # the output of a render that happened elsewhere
    NOTHING = auto()  # it turned out to hold nothing for a cluster


@dataclass(frozen=True)
class BuildResult:
    sort: InputKind
    release: Release
    locate: Locate
    unchecked: tuple[Unchecked, ...] = ()
    wants_values: tuple[Unchecked, ...] = ()  # unchecked too, unless other values for the same subject render
    previous: Callable[[], "BuildResult | None"] = lambda: None
    inputs: frozenset[str] = frozenset()  # the directories and files of its chart, dependencies and values
    secrets: frozenset[str] = frozenset()  # texts out of Secrets that went into it
    temper: Callable[[Problem], Problem | None] = lambda problem: problem  # rewords a problem for its reader
    confirm: Confirm = lambda _release, found, _recheck: (found, [])
    crash: Exception | None = None  # chartlint's own, which the engine reports when it comes to this unit


class Input(Protocol):
    @property
    def subject(self) -> str:
        """The chart or file. Renders of one chart with different values share it."""

    @property
    def variant(self) -> str:
        """The values file that sets this render apart from the subject's plain one, if any."""

    def build(self) -> BuildResult: ...


@runtime_checkable
class ChartInput(Input, Protocol):
    """A chart with its values: a lone chart or a HelmRelease."""

    def fingerprint(self) -> str:
        """A digest of all that `build` reads, taken without a render. Empty if it cannot be told."""


class History(Protocol):
    """What the base revision adds to a cluster."""

    def attach(self, task_input: Input, built: BuildResult) -> BuildResult:
        """The same, with its previous revision."""

    def owner_of(self, resource: Resource) -> BuildResult | None:
        """The previous revision of the HelmRelease that holds the object."""

    def before(self, cluster: Cluster) -> Cluster | None:
        """What the cluster was."""

    def touches(self, location: Location) -> bool:
        """Whether the change wrote this line."""


class BuildableCluster(Cluster, Protocol):
    """A cluster as the engine needs it, whether it is made of files or of an API server."""

    @property
    def name(self) -> str: ...

    @property
    def history(self) -> History | None: ...

    def build(self, task_input: Input) -> BuildResult: ...

    def owner_of(self, resource: Resource) -> BuildResult | None:
        """What can trace an object of the cluster to its line."""


class Manifests(Input, Protocol):
    """Plain objects, which a cluster is made of."""

    def may_hold(self, kind: str) -> bool:
        """Much quicker than building it."""
