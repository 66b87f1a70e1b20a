"""The engine's inputs. An input is anything that builds into a release."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from chartlint.model.cluster import Cluster
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Pointer
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Rule, RuleResults
from chartlint.model.unchecked import Unchecked, UncheckedKind

if TYPE_CHECKING:
    from chartlint.workspace.loaders.objects import SourceObject
    from chartlint.workspace.loaders.rendering import RenderAttempt

Locate = Callable[[Sequence[Pointer]], list[Trace]]
Found = tuple[Rule, Problem]
Recheck = Callable[[Rule, Release], RuleResults]  # runs a rule on another render of the same release
# Returns the problems that do not depend on a guessed or unknown value, and what could not be checked.
Confirm = Callable[[Release, list[Found], Recheck], tuple[list[Found], list[Unchecked]]]


class InputKind(Enum):
    RELEASE = auto()
    LIBRARY = auto()
    MANIFESTS = auto()  # a file of plain objects
    KUSTOMIZATION = auto()  # the output of a Flux Kustomization or of a kustomization.yaml
    RENDERED = auto()  # the output of a render that happened elsewhere
    NOTHING = auto()  # the input has no objects for a cluster


@dataclass(frozen=True)
class BuildResult:
    kind: InputKind
    release: Release
    locate: Locate = lambda pointers: [Trace(pointer) for pointer in pointers if isinstance(pointer, Location)]
    unchecked: tuple[Unchecked, ...] = ()
    needs_values: tuple[Unchecked, ...] = ()  # reported as unchecked, unless the chart renders with other values
    previous: Callable[[], "BuildResult | None"] = lambda: None
    inputs: frozenset[str] = frozenset()  # the directories and files of its chart, dependencies and values
    secrets: Set[str] = frozenset()  # the values from Secrets that the render used
    is_live: bool = False  # a release record does not show which values came from a Secret, so any of them may have
    check_deadline: Callable[[], None] = lambda: None  # raises if the time for an admission review is over
    confirm: Confirm = lambda _release, found, _recheck: (found, [])
    assumption: str = ""  # chartlint chose the values, so this is the condition of every failure
    attempt: "RenderAttempt | None" = None  # of a standalone chart: the render that `--explore` starts from
    crash: Exception | None = None  # a bug in chartlint; the engine reports it when it reaches this input


def as_previous(built: BuildResult) -> BuildResult:
    """The build as another one's previous revision, which says why it did not render."""
    blocker = next((entry for entry in built.unchecked if entry.kind is not UncheckedKind.INVALID), None)
    return (
        built
        if built.release.rendered
        else replace(built, release=replace(built.release, not_rendered_because=blocker))
    )


class Input(Protocol):
    @property
    def subject(self) -> str:
        """The chart or file. Renders of one chart with different values share it."""

    @property
    def variant(self) -> str:
        """The values file that makes this render differ from the default one, if any."""

    def build(self) -> BuildResult: ...


@runtime_checkable
class ChartInput(Input, Protocol):
    """A chart with its values: a standalone chart or a declared release."""

    def fingerprint(self) -> str:
        """A digest of everything that `build` reads, computed without rendering. Empty if that is not possible."""


@runtime_checkable
class Declared(Protocol):
    """An input that an object asks a deployer for."""

    @property
    def declaration(self) -> "SourceObject | None": ...


class History(Protocol):
    """What the base revision adds to a cluster."""

    def attach(self, item: Input, built: BuildResult) -> BuildResult:
        """Returns `built` with its previous revision attached."""

    def owner_of(self, resource: Resource) -> BuildResult | None:
        """The previous revision of the release that holds the object."""

    def before(self, cluster: Cluster) -> Cluster | None:
        """The same cluster in the base revision."""

    def touches(self, location: Location) -> bool:
        """Whether the change added or edited this line."""


class BuildableCluster(Cluster, Protocol):
    """A cluster as the engine needs it, backed by files or by an API server."""

    @property
    def name(self) -> str: ...

    @property
    def history(self) -> History | None: ...

    def build(self, item: Input) -> BuildResult: ...

    def owner_of(self, resource: Resource) -> BuildResult | None:
        """The build that produced the object, and that can trace it to its line."""


class Manifests(Input, Protocol):
    """An input of plain objects, which become part of a cluster."""

    def may_hold(self, kind: str) -> bool:
        """Whether the input may contain this kind. Much faster than building it."""
