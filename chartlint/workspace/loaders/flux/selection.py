"""Selects what the run's paths affect. Everything is still built from the root, and rules can see all of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from chartlint.flux.variables import variable_holders
from chartlint.kustomize.tree import join, lies_in
from chartlint.model.data import list_at, text_at
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.manifest_set import ManifestSet
from chartlint.workspace.loaders.flux.objects import SourceObject
from chartlint.workspace.loaders.flux.release import FluxRelease
from chartlint.workspace.loaders.flux.walk import Assembly, KustomizationNode


@dataclass(frozen=True)
class Selection:
    files: Files
    assembly: Assembly
    is_everything: bool
    _whole: dict[KustomizationNode, bool] = field(default_factory=dict)

    def of_manifest_set(self, node: KustomizationNode) -> ManifestSet | None:
        """The part of the manifest set that the selected paths affect."""
        # A build that did not run may have read any file.
        if self._touches_all_of(node) or (node.manifest_set.has_failed and not node.manifest_set.files):
            return node.manifest_set
        if not self._selects_any(node.manifest_set.files):
            return None
        objects = tuple(filter(self._touches, node.manifest_set.objects))
        # A failed build also keeps the selected files from being applied, wherever the error is.
        return replace(node.manifest_set, objects=objects)

    def touches_release(self, node: KustomizationNode, release: FluxRelease) -> bool:
        if self._touches_all_of(node):
            return True
        charts = self._with_dependencies(release.chart.local_path) if release.chart.local_path else ()
        if any(lies_in(path, chart) or lies_in(chart, path) for chart in charts for path in self.files.selected):
            return True
        return any(map(self._touches, release.inputs)) or self._selects_any(release.chart.local_values_files)

    def _with_dependencies(self, chart: str) -> list[str]:
        """The chart's directory, and those of its `file://` dependencies."""
        directories = [chart]
        for directory in directories:
            for document in self.files.source(join(directory, "Chart.yaml")).documents:
                urls = [text_at(dependency, "repository") for dependency in list_at(document.value, "dependencies")]
                named = {join(directory, url.removeprefix("file://")) for url in urls if url.startswith("file://")}
                directories += [
                    path for path in named if path not in directories and self.files.tree.is_directory(path)
                ]
        return directories

    def _touches_all_of(self, node: KustomizationNode) -> bool:
        """A change to a Kustomization, or to an object with its variables, affects everything that it applies."""
        if node not in self._whole:
            above = node.parent and self._touches_all_of(node.parent)
            self._whole[node] = self.is_everything or above or any(map(self._touches, self._settings_of(node)))
        return self._whole[node]

    def _settings_of(self, node: KustomizationNode) -> list[SourceObject]:
        if not node.kustomization:
            return []
        index = self.assembly.sources(node.parent.destination if node.parent else "").index
        return [node.kustomization, *index.find_all(variable_holders(node.kustomization.resource))]

    def _touches(self, source_object: SourceObject) -> bool:
        """Finding an object's files needs parsing, so that is skipped if no file of its build is selected."""
        return source_object not in self._apart and self._selects_any(source_object.files())

    @cached_property
    def _apart(self) -> set[SourceObject]:
        manifest_sets = (node.manifest_set for node in self.assembly.nodes if node.manifest_set.files)
        return {
            source_object
            for manifest_set in manifest_sets
            if not self._selects_any(manifest_set.files)
            for source_object in manifest_set.objects
        }

    def _selects_any(self, files: frozenset[str] | set[str]) -> bool:
        return any(map(self.files.selects, files))
