"""Objects that are applied together: what one Kustomization builds, or one loose file holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from chartlint.model.errors import ChartlintError
from chartlint.model.location import Place, Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import Fault, Release
from chartlint.model.unchecked import CheckFailedError, Unchecked
from chartlint.workspace.input import Built, Sort
from chartlint.workspace.loaders.flux.objects import Placed


@dataclass(frozen=True, eq=False)
class Batch:
    subject: str
    objects: tuple[Placed, ...] = ()
    faults: tuple[Fault, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    files: frozenset[str] = frozenset()  # all that were read for it
    is_whole: bool = True  # False if it applies objects that are not among these
    sort: Sort = Sort.MANIFESTS
    crash: Exception | None = None  # chartlint's own, which the engine reports when it comes to this batch
    variant: str = ""
    folder: str = ""  # the repository's directory that was built for it

    @property
    def has_failed(self) -> bool:
        """Whether this machine failed to build it, so that what it holds is unknown."""
        return bool(self.crash) or any(gap.kind.is_failure for gap in self.unchecked)

    def may_hold(self, kind: str) -> bool:
        return kind in self._kinds

    def build(self) -> Built:
        if self.crash:
            raise self.crash
        release = Release(self.subject, resources=tuple(each.resource for each in self.objects), faults=self.faults)
        sort = self.sort if self.objects or self.faults else Sort.NOTHING
        secrets = frozenset(secret for each in self.objects for secret in each.secrets)
        return Built(sort, release, self._locate, self.unchecked, secrets=secrets)

    def _locate(self, pointers: Sequence[Pointer]) -> list[Trace]:
        placed = {each.resource: each for each in self.objects}
        return [
            Trace(placed[each.resource].spot(each.path).place if isinstance(each, Field) else each)
            for each in pointers
            if isinstance(each, Field | Place)
        ]

    @cached_property
    def _kinds(self) -> set[str]:
        return {each.resource.kind for each in self.objects}


def guarded(subject: str, make: Callable[[], Batch]) -> Batch:
    """A crash or a failed program costs this batch, and not the run."""
    try:
        return make()
    except CheckFailedError as error:
        return Batch(subject, unchecked=(error.unchecked(subject),), is_whole=False)
    except ChartlintError:
        raise
    except Exception as error:
        return Batch(subject, is_whole=False, crash=error)
