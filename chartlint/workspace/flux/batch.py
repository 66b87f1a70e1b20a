"""Objects that are applied together: what one Kustomization builds, or one loose file holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from chartlint.model.finding import Unchecked
from chartlint.model.place import Place, Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import Fault, Release
from chartlint.workspace.flux.objects import Placed
from chartlint.workspace.unit import Built, Sort


@dataclass(frozen=True, eq=False)
class Batch:
    subject: str
    objects: tuple[Placed, ...] = ()
    faults: tuple[Fault, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    files: frozenset[str] = frozenset()  # all that were read for it
    is_whole: bool = True  # False if it applies objects that are not among these
    secrets: frozenset[str] = frozenset()
    variant: str = ""

    def may_hold(self, kind: str) -> bool:
        return kind in self._kinds

    def build(self) -> Built:
        release = Release(self.subject, resources=tuple(each.resource for each in self.objects), faults=self.faults)
        sort = Sort.MANIFESTS if self.objects or self.faults else Sort.NOTHING
        return Built(sort, release, self._locate, self.unchecked, secrets=self.secrets)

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
