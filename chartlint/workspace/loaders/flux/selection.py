"""What the paths of a run touch. Everything is still built from the root, and stays in sight of the rules."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from chartlint.flux.variables import variable_holders
from chartlint.kustomize.tree import join, lies_in
from chartlint.model.data import list_at, text_at
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.manifest_set import Batch
from chartlint.workspace.loaders.flux.objects import Placed
from chartlint.workspace.loaders.flux.release import FluxRelease
from chartlint.workspace.loaders.flux.walk import Assembly, Node


@dataclass(frozen=True)
class Selection:
    files: Files
    assembly: Assembly
    is_everything: bool
    _whole: dict[Node, bool] = field(default_factory=dict)

    def of_batch(self, node: Node) -> Batch | None:
        """The part of it that is touched."""
        # A build that did not run may have read any file.
        if self._touches_all_of(node) or (node.batch.has_failed and not node.batch.files):
            return node.batch
        if not self._selects_any(node.batch.files):
            return None
        objects = tuple(filter(self._touches, node.batch.objects))
        # A build that fails keeps the selected files from the cluster too, wherever its fault lies.
        return replace(node.batch, objects=objects)

    def touches_release(self, node: Node, release: FluxRelease) -> bool:
        if self._touches_all_of(node):
            return True
        charts = self._with_dependencies(release.chart.local_path) if release.chart.local_path else ()
        if any(lies_in(path, chart) or lies_in(chart, path) for chart in charts for path in self.files.selected):
            return True
        return any(map(self._touches, release.inputs)) or self._selects_any(release.chart.local_values_files)

    def _with_dependencies(self, chart: str) -> list[str]:
        """The chart's folder, and those that it takes in by `file://`."""
        folders = [chart]
        for folder in folders:
            for document in self.files.source(join(folder, "Chart.yaml")).documents:
                urls = [text_at(each, "repository") for each in list_at(document.value, "dependencies")]
                named = {join(folder, url.removeprefix("file://")) for url in urls if url.startswith("file://")}
                folders += [each for each in named if each not in folders and self.files.tree.is_folder(each)]
        return folders

    def _touches_all_of(self, node: Node) -> bool:
        """A Kustomization, and what holds its variables, have a say in all that it applies."""
        if node not in self._whole:
            above = node.parent and self._touches_all_of(node.parent)
            self._whole[node] = self.is_everything or above or any(map(self._touches, self._settings_of(node)))
        return self._whole[node]

    def _settings_of(self, node: Node) -> list[Placed]:
        if not node.kustomization:
            return []
        index = self.assembly.sources(node.parent.destination if node.parent else "").index
        return [node.kustomization, *index.find_all(variable_holders(node.kustomization.resource))]

    def _touches(self, placed: Placed) -> bool:
        """To tell an object's files takes parsing them, which is spared where its whole build is untouched."""
        return placed not in self._apart and self._selects_any(placed.files())

    @cached_property
    def _apart(self) -> set[Placed]:
        batches = (node.batch for node in self.assembly.nodes if node.batch.files)
        return {each for batch in batches if not self._selects_any(batch.files) for each in batch.objects}

    def _selects_any(self, files: frozenset[str] | set[str]) -> bool:
        return any(map(self.files.selects, files))
