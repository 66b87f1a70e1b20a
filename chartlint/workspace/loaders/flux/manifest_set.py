"""Objects that are applied together: what one Kustomization builds, or one loose file holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import BuildError, Release
from chartlint.model.unchecked import CheckFailedError, Unchecked
from chartlint.workspace.input import BuildResult, InputKind
from chartlint.workspace.loaders.flux.objects import SourceObject


@dataclass(frozen=True, eq=False)
class ManifestSet:
    subject: str
    objects: tuple[SourceObject, ...] = ()
    faults: tuple[BuildError, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    files: frozenset[str] = frozenset()  # all files that were read to build it
    is_whole: bool = True  # False if it applies objects that are not among these
    sort: InputKind = InputKind.MANIFESTS
    crash: Exception | None = None  # a bug in chartlint; the engine reports it when it reaches this set
    variant: str = ""
    directory: str = ""  # the repository's directory that was built for it

    @property
    def has_failed(self) -> bool:
        """Whether this machine failed to build it, so that what it holds is unknown."""
        return bool(self.crash) or any(gap.kind.is_failure for gap in self.unchecked)

    def may_hold(self, kind: str) -> bool:
        return kind in self._kinds

    def build(self) -> BuildResult:
        if self.crash:
            raise self.crash
        release = Release(
            self.subject, resources=tuple(source_object.resource for source_object in self.objects), faults=self.faults
        )
        sort = self.sort if self.objects or self.faults else InputKind.NOTHING
        secrets = frozenset(secret for source_object in self.objects for secret in source_object.secrets)
        return BuildResult(sort, release, self._locate, self.unchecked, secrets=secrets)

    def _locate(self, pointers: Sequence[Pointer]) -> list[Trace]:
        source_object = {item.resource: item for item in self.objects}
        return [
            Trace(
                source_object[pointer.resource].span(pointer.path).location if isinstance(pointer, Field) else pointer
            )
            for pointer in pointers
            if isinstance(pointer, Field | Location)
        ]

    @cached_property
    def _kinds(self) -> set[str]:
        return {source_object.resource.kind for source_object in self.objects}


def guarded(subject: str, make: Callable[[], ManifestSet]) -> ManifestSet:
    """Calls `make`. A crash or a failed program fails only this manifest set, not the whole run."""
    try:
        return make()
    except CheckFailedError as error:
        return ManifestSet(subject, unchecked=(error.unchecked(subject),), is_whole=False)
    except ChartlintError:
        raise
    except Exception as error:
        return ManifestSet(subject, is_whole=False, crash=error)
