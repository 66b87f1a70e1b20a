"""Objects that are applied together: a chart with its values, or a set of plain objects."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from chartlint.model.data import KeyPath
from chartlint.model.dependency import DependencyProblem
from chartlint.model.fix import Fix
from chartlint.model.location import Location
from chartlint.model.pointer import BrokenOutput, ChartLine, Pointer, Value
from chartlint.model.resource import Resource
from chartlint.model.unchecked import Unchecked


class Operation(StrEnum):
    """In the order of a release's life."""

    INSTALL = "install"
    UPGRADE = "upgrade"
    ROLLBACK = "rollback"
    UNINSTALL = "uninstall"
    TEST = "test"

    @property
    def hook_events(self) -> tuple[str, ...]:
        name = "delete" if self is Operation.UNINSTALL else self.value
        return (name,) if self is Operation.TEST else (f"pre-{name}", f"post-{name}")


class Requirement(StrEnum):
    """What a rule may need beyond the objects. Not every way of building a release has it."""

    CHART = "the chart"
    RENDER = "the render"
    VARIANTS = "variants of the render"
    PREVIOUS = "the previous revision"
    LIVE = "a live cluster"


class BuildErrorKind(StrEnum):
    INVALID_CHART = "invalid chart"
    INVALID_MANIFEST = "invalid manifest"  # a file of plain objects that does not parse
    TEMPLATE_SYNTAX = "template syntax"
    MISSING_FUNCTION = "missing function"  # in the Helm that deploys
    TEMPLATE_EXECUTION = "template execution"
    TEMPLATE_OUTPUT = "template output"
    REJECTION = "rejection"  # the chart's own `required` or `fail`
    SCHEMA = "schema"
    UNSERVED_LOOKUP = "unserved lookup"
    BUILD = "build"  # kustomize fails, for a Kustomization or a post-renderer
    STALE_PATCH = "stale patch"
    MISSING_PATH = "missing path"
    NO_NAMESPACE = "no namespace"
    NO_SUCH_VERSION = "no such version"
    PULL = "pull"  # the chart is there, and Flux cannot get it
    UNDEFINED_VARIABLE = "undefined variable"
    BAD_SUBSTITUTION = "bad substitution"


@dataclass(frozen=True)
class BuildError:
    """One reason why the deployer stops before it applies anything."""

    kind: BuildErrorKind
    message: str
    sites: tuple[ChartLine | Location, ...] = ()  # the line to edit, then those that lead to it or from it
    value: KeyPath = ()  # the value that breaks the schema, or the variable that is undefined
    api_version: str = ""  # the one that a `lookup` asked for
    condition: str = ""  # when it occurs, if not always: "on Helm 3.18.5 and later"
    fix: Fix | None = field(default=None, compare=False)
    key: str = ""  # identifies the same error in another build, if the message names this build
    keyword: str = ""  # the rule of the values schema that is broken, such as `type`
    outcome: str = ""  # Helm's own error, if it is not the usual one for this kind

    @property
    def pointer(self) -> Pointer:
        """What a finding about this error points at."""
        if self.kind is BuildErrorKind.SCHEMA:
            return Value(self.value)
        site = self.sites[0]
        is_output = self.kind is BuildErrorKind.TEMPLATE_OUTPUT
        return BrokenOutput(site.file) if is_output and isinstance(site, ChartLine) else site

    def is_same_as(self, other: "BuildError") -> bool:
        """In another render of the chart, where the message may quote other values."""
        return (self.kind, self.sites, self.value) == (other.kind, other.sites, other.value)


@dataclass(frozen=True)
class Lookup:
    """A `lookup` call that a template made."""

    api_version: str
    plural: str
    namespace: str = ""
    name: str = ""


@dataclass(frozen=True)
class RenderOverrides:
    """Inputs to change for a variant render. With none, the same render is repeated, which shows what is random."""

    chart_version: Callable[[str], str] | None = None  # applied to subcharts too
    app_version: Callable[[str], str] | None = None
    revision: int = 1
    values: Mapping[KeyPath, Any] = field(default_factory=dict)
    live: tuple[Resource, ...] = ()  # what `lookup` finds in the cluster. From revision 2 on, the render is an upgrade


@dataclass(frozen=True)
class UnreadValue:
    """A key that the user gives and that no template can reach."""

    path: KeyPath
    meant: KeyPath | None = None  # the parent of `path`, where the keys below it belong one level up
    candidates: tuple[KeyPath, ...] = ()  # in place of `meant`, where several keys fit equally well
    is_declared: bool = False  # the chart's own values.yaml has it
    # The chart looks up keys here by a computed name, so only renders can tell whether it finds this one.
    is_looked_up: bool = False


@dataclass(frozen=True)
class ChartSource:
    """A chart's directory in the repository as it is written, before its dependencies are resolved."""

    directory: str
    files: Mapping[str, bytes] = field(repr=False)  # its own, without those that Helm ignores
    metadata: Mapping[str, Any]  # Chart.yaml, with requirements.yaml
    subcharts: Mapping[str, str]  # a digest of each chart in `charts/` that git does not ignore, by its name


@dataclass(frozen=True)
class ReleaseStatus:
    """The state of a release in a live cluster."""

    revision: int = 0  # the latest
    status: str = ""
    seconds: float = 0  # since that revision started
    last: "Release | None" = None
    before_last: "Release | None" = None  # where `helm rollback` goes
    kept: tuple[Resource, ...] = ()  # the metadata of the live objects that have its name and the keep policy
    find: Callable[[Resource], Resource | None] = lambda _resource: None  # the live version of one of its objects


@dataclass(frozen=True)
class Release:
    label: str  # what reports call it
    name: str = ""
    namespace: str = "default"
    resources: tuple[Resource, ...] = ()
    rendered: bool = False  # if false, `resources` does not show the release's objects
    is_complete: bool = False  # a build of plain objects that its deployer can apply, with nothing left unknown
    declaration: Resource | None = None  # the object that asks a controller to deploy it, such as a HelmRelease
    project: Resource | None = None  # the object that limits what its declaration may deploy, if that is known
    deployer: str = ""  # the tool that the user names for a release with no declaration, as for --deployer
    installer: str = ""  # the user who runs helm, if no declaration decides that
    first_operation: Operation = Operation.INSTALL  # the next thing that the deployer does with it
    available: frozenset[Requirement] = frozenset()
    metadata: Mapping[str, Any] = field(default_factory=dict)  # Chart.yaml
    values: Mapping[str, Any] = field(default_factory=dict)  # as Helm merged them
    hidden_values: str = ""  # names the Secrets and ConfigMaps of values that are not in the repository
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # the chart's own, not its subcharts'
    errors: tuple[BuildError, ...] = ()
    # The errors that are not reported because they come only from missing values.
    missing_values: Callable[[], Sequence[BuildError]] | None = None
    dependency_problems: tuple[DependencyProblem, ...] = ()
    not_rendered_because: Unchecked | None = None  # of a previous revision: why it could not be rendered here
    remote_bases: tuple[Location, ...] = ()  # where its kustomizations name one
    lookups: tuple[Lookup, ...] = ()
    template: Callable[[str], str] = lambda _file: ""
    templates: Callable[[], Iterable[bytes]] = tuple  # every template file, those of subcharts too
    helpers: Callable[[], Mapping[str, str]] = dict  # the text of each `define`, by its name
    variant: Callable[[RenderOverrides], "Release | None"] = lambda _overrides: None  # None if it does not render
    # The chart's own `fail` or `required` that stops a variant.
    rejection: Callable[[RenderOverrides], BuildError | None] = lambda _overrides: None
    previous: Callable[[], "Release | None"] = lambda: None  # None if it is new, or the change leaves it alone
    is_removed: bool = False  # the change removes its declaration, so only `previous` is set
    package: str = ""  # a digest of the chart as Flux packages it, if it comes from this repository
    source: Callable[[], ChartSource | None] = lambda: None  # None unless the user edits the chart
    unread_values: Callable[[], Sequence[UnreadValue]] = lambda: ()
    live_status: ReleaseStatus = ReleaseStatus()

    @property
    def helm_release(self) -> Resource | None:
        """For code that is about Flux. General rules ask the deployer."""
        return self.declaration if self.declaration and self.declaration.kind == "HelmRelease" else None

    def namespace_of(self, resource: Resource) -> str:
        return resource.namespace or self.namespace

    def errors_of(self, kind: BuildErrorKind) -> list[BuildError]:
        return [error for error in self.errors if error.kind is kind]
