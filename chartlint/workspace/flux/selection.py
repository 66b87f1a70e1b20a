"""What the paths of a run touch. Everything is still built from the root, and stays in sight of the rules."""

from dataclasses import dataclass, field, replace

from chartlint.kustomize.tree import lies_in
from chartlint.workspace.flux.batch import Batch
from chartlint.workspace.flux.files import Files
from chartlint.workspace.flux.objects import Placed
from chartlint.workspace.flux.release import FluxRelease
from chartlint.workspace.flux.walk import Node


@dataclass(frozen=True)
class Selection:
    files: Files
    is_everything: bool
    _whole: dict[Node, bool] = field(default_factory=dict)

    def of_batch(self, node: Node) -> Batch | None:
        """The part of it that is touched."""
        if self._touches_all_of(node):
            return node.batch
        if not self._selects_any(node.batch.files):
            return None
        objects = tuple(filter(self._touches, node.batch.objects))
        # A build that fails keeps the selected files from the cluster too, wherever its fault lies.
        return replace(node.batch, objects=objects)

    def touches_release(self, node: Node, release: FluxRelease) -> bool:
        if self._touches_all_of(node):
            return True
        chart = release.chart.local_path
        if chart and any(lies_in(path, chart) or lies_in(chart, path) for path in self.files.selected):
            return True
        holders = (
            release.placed,
            release.chart.holder,
            release.chart.source,
            *(x.holder for x in release.values.parts),
        )
        return any(map(self._touches, filter(None, holders))) or self._selects_any(release.chart.local_values_files)

    def _touches_all_of(self, node: Node) -> bool:
        """A Kustomization has a say in all that it applies."""
        if node not in self._whole:
            above = node.parent and self._touches_all_of(node.parent)
            self._whole[node] = bool(
                self.is_everything or above or (node.kustomization and self._touches(node.kustomization))
            )
        return self._whole[node]

    def _touches(self, placed: Placed) -> bool:
        return self._selects_any(placed.files())

    def _selects_any(self, files: frozenset[str] | set[str]) -> bool:
        return any(map(self.files.selects, files))
