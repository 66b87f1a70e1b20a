"""Objects that know where each of their fields is written, and sets of them that are applied together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ParamSpec

from chartlint.deployers import declared_by
from chartlint.documents.fragment import Fragment, SourceSpan
from chartlint.flux.references import Reference, is_helm_release, is_kustomization, is_legacy_release
from chartlint.kustomize.tree import KUSTOMIZATION_NAMES, FileStore, directory_of, lies_in
from chartlint.model.cluster import ANY_KIND
from chartlint.model.data import KeyPath, has
from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import ChartLine, Field, Pointer
from chartlint.model.release import BuildError, BuildErrorKind, Release
from chartlint.model.resource import Resource
from chartlint.model.unchecked import CheckFailedError, Unchecked
from chartlint.workspace.input import BuildResult, InputKind

if TYPE_CHECKING:  # a run on charts alone starts sooner without these
    from chartlint.kustomize.builder import BuildOutput
    from chartlint.kustomize.provenance import Provenance

_P = ParamSpec("_P")


@dataclass(frozen=True, eq=False)
class BuiltObject:
    """An object from a kustomize build."""

    resource: Resource
    output: "BuildOutput"
    provenance: "Provenance"
    secrets: frozenset[str] = frozenset()  # values from Secrets that may have been substituted into it

    def span(self, path: KeyPath) -> SourceSpan:
        """Where the field was last set."""
        return self.provenance.of_field(self.output, path)

    @cached_property
    def files(self) -> set[str]:
        """The files that affect the object."""
        return self.provenance.files_of(self.output)

    def is_shared(self, path: KeyPath) -> bool:
        """Whether a patch gives the field to every object of a kind."""
        return self.provenance.is_shared(self.output, path)


@dataclass(frozen=True, eq=False)
class LooseObject:
    """An object as a file has it, without a build."""

    resource: Resource
    file: str
    fragment: Fragment
    anchor: KeyPath | None = None  # for an object that is in no file: the field that causes its creation
    secrets: frozenset[str] = frozenset()

    def span(self, path: KeyPath) -> SourceSpan:
        return self.fragment.span(self.anchor or (*self.resource.origin.prefix, *path))

    @property
    def files(self) -> set[str]:
        return {self.file}

    def is_shared(self, _path: KeyPath) -> bool:
        return False


@dataclass(frozen=True, eq=False)
class DerivedObject:
    """An object that a chart renders, or that another object generates."""

    resource: Resource
    span: Callable[[KeyPath], SourceSpan]
    files: set[str]
    secrets: frozenset[str] = frozenset()

    def is_shared(self, _path: KeyPath) -> bool:
        """Its template gives many objects the same fields."""
        return True


SourceObject = BuiltObject | LooseObject | DerivedObject


def span_below(obj: SourceObject, prefix: KeyPath, path: KeyPath) -> SourceSpan:
    return obj.span((*prefix, *path))


@dataclass
class ObjectIndex:
    """The objects of one cluster, by kind and name."""

    _named: dict[str, dict[str, list[SourceObject]]] = field(default_factory=dict)

    def add(self, objects: Iterable[SourceObject]) -> None:
        for obj in objects:
            self._named.setdefault(obj.resource.kind, {}).setdefault(obj.resource.name, []).append(obj)

    def find(self, reference: Reference) -> SourceObject | None:
        """The one that was added last."""
        named = self._named.get(reference.kind, {}).get(reference.name, [])
        return next((obj for obj in reversed(named) if reference.names(obj.resource)), None)

    def find_all(self, references: Iterable[Reference]) -> list[SourceObject]:
        return list(filter(None, map(self.find, references)))

    def resource(self, reference: Reference) -> Resource | None:
        found = self.find(reference)
        return found.resource if found else None

    def of_kind(self, kind: str) -> list[Resource]:
        return [obj.resource for named in self._named.get(kind, {}).values() for obj in named]


@dataclass(frozen=True, eq=False)
class ManifestSet:
    """What one Kustomization or Application builds, or what one loose file holds."""

    subject: str
    objects: tuple[SourceObject, ...] = ()
    errors: tuple[BuildError, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    files: frozenset[str] = frozenset()  # all files that were read to build it
    is_complete: bool = True  # False if it applies objects that are not among these
    kind: InputKind = InputKind.MANIFESTS
    crash: Exception | None = None  # a bug in chartlint; the engine reports it when it reaches this set
    variant: str = ""
    directory: str = ""  # the repository's directory that was built for it
    declaration: SourceObject | None = None  # the Kustomization or Application that applies it
    path_key: KeyPath = ("spec", "path")  # the declaration's field that names the directory
    project: SourceObject | None = None
    store: FileStore | None = None  # reads `files`
    remote_bases: tuple[Location, ...] = ()
    provenance: "Provenance | None" = None  # of its build, if that has `helmCharts`, whose objects are not among these

    def __post_init__(self) -> None:
        """Its objects are as their deployer reads them. One that it reads as written stays the same object."""
        if self.declaration and (deployer := declared_by(self.declaration.resource)):
            read = ((obj, deployer.read(obj.resource)) for obj in self.objects)
            objects = (obj if new is obj.resource else replace(obj, resource=new) for obj, new in read if new)
            object.__setattr__(self, "objects", tuple(objects))

    @property
    def has_failed(self) -> bool:
        """Whether this machine failed to build it, so that what it holds is unknown."""
        return bool(self.crash) or any(entry.kind.is_failure for entry in self.unchecked)

    @property
    def resources(self) -> tuple[Resource, ...]:
        return tuple(obj.resource for obj in self.objects)

    @property
    def kustomizations(self) -> list[SourceObject]:
        """Its Flux Kustomizations, without patches, which have no source."""
        found = (obj for obj in self.objects if is_kustomization(obj.resource))
        return [obj for obj in found if has(obj.resource.body, ("spec", "sourceRef"))]

    @property
    def helm_releases(self) -> list[SourceObject]:
        return [obj for obj in self.objects if is_helm_release(obj.resource) or is_legacy_release(obj.resource)]

    def may_hold(self, kind: str) -> bool:
        return kind == ANY_KIND or kind in self._kinds

    def build(self) -> BuildResult:
        if self.crash:
            raise self.crash
        release = Release(
            self.subject,
            resources=self.resources,
            is_complete=self.is_complete and all(error.kind is BuildErrorKind.STALE_PATCH for error in self.errors),
            declaration=self.declaration.resource if self.declaration else None,
            project=self.project.resource if self.project else None,
            errors=self.errors,
            remote_bases=self.remote_bases,
        )
        kind = self.kind if self.objects or self.errors else InputKind.NOTHING
        secrets = frozenset(secret for obj in self.objects for secret in obj.secrets)
        return BuildResult(kind, release, self._locate, self.unchecked, secrets=secrets)

    def _locate(self, pointers: Sequence[Pointer]) -> list[Trace]:
        objects = {obj.resource: obj for obj in (*self.objects, self.declaration, self.project) if obj}

        def location(pointer: Pointer) -> Location:
            if isinstance(pointer, Field):
                return objects[pointer.resource].span(pointer.path).location
            if isinstance(pointer, ChartLine):
                return self._where_it_was(pointer.file)
            assert isinstance(pointer, Location)
            return pointer

        return [Trace(location(pointer)) for pointer in pointers]

    def _where_it_was(self, file: str) -> Location:
        """For an object of `file` that is gone: that file, or the nearest kustomization, or else the path."""
        assert self.store and self.declaration
        if file in self.files:
            return self.store.source(file).line(1)
        lists = (path for path in self.files if path.rpartition("/")[2] in KUSTOMIZATION_NAMES)
        if nearest := max((path for path in lists if lies_in(file, directory_of(path))), key=len, default=None):
            return self.store.source(nearest).field(("resources",))
        return self.declaration.span(self.path_key).location

    @cached_property
    def _kinds(self) -> set[str]:
        return {obj.resource.kind for obj in self.objects}


def try_build(subject: str, build: Callable[_P, ManifestSet], *args: _P.args, **kwargs: _P.kwargs) -> ManifestSet:
    """Calls `build`. A crash or a failed program fails only this manifest set, not the whole run."""
    try:
        return build(*args, **kwargs)
    except CheckFailedError as error:
        return ManifestSet(subject, unchecked=(error.unchecked(subject),), is_complete=False)
    except ChartlintError:
        raise
    except Exception as error:
        return ManifestSet(subject, is_complete=False, crash=error)
