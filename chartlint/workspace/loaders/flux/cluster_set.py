"""The clusters that a repository describes, and the tasks that a run has to check in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from chartlint.flux.controllers import feature_gate
from chartlint.flux.helm_release import kube_config_of
from chartlint.flux.variables import variable_holders
from chartlint.flux.versions import helm_inside
from chartlint.kustomize.tree import SCANNED, directory_of
from chartlint.model.resource import title_of
from chartlint.model.semver import parse_version
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.snapshot.file import read
from chartlint.system import reads
from chartlint.workspace.cluster import ClusterSet, FileCluster, Task
from chartlint.workspace.deployed.status import NAME_IT
from chartlint.workspace.files import Files
from chartlint.workspace.git import WorkTree
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.loaders.flux.artifact import Artifacts
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.clusters import find_clusters
from chartlint.workspace.loaders.flux.flux_version import flux_version
from chartlint.workspace.loaders.flux.release import FluxRelease
from chartlint.workspace.loaders.flux.top_level import build_top_level
from chartlint.workspace.loaders.flux.walk import (
    ClusterContents,
    FoundCluster,
    KustomizationNode,
    Walker,
    condition_if_paused,
)
from chartlint.workspace.loaders.objects import ManifestSet, SourceObject
from chartlint.workspace.loaders.releases import releases_in
from chartlint.workspace.tools import Tools

_OBJECT = re.compile(r"^kind: (?!Kustomization|Component)", re.M)


@dataclass
class ClusterSetLoader:
    files: Files
    tools: Tools
    cluster_set: ClusterSet = field(default_factory=ClusterSet)

    @cached_property
    def walker(self) -> Walker:
        settings = self.tools.settings
        flux = settings.target.flux
        artifacts = Artifacts(self.files, WorkTree(settings.checkout or self.files.root))
        return Walker(artifacts, Builds(self.tools.builder, self.files, flux.minor if flux else None), settings.jobs)

    def load(self) -> ClusterSet:
        reached: set[str] = set()
        with self.files.searching():
            clusters = find_clusters(self.walker)
        for found in clusters:
            with reads.on_behalf_of(found.directories):
                self._add(found)
                for file in found.contents.files | (found.root.files if found.root else set()):
                    self.files.read(file)  # so that an edit to it checks this cluster again
                    reached.add(file)
            if found.root:
                self.cluster_set.installer = "HelmRelease"
        unlisted = self._unlisted(reached) if self.cluster_set.installer else []
        for cluster in self.cluster_set.clusters:
            cluster.unlisted = unlisted
        if unchecked := (*self._unreported_failures(), *self._unreached(reached)):
            self.cluster_set.tasks.append(Task(self.cluster_set.clusters[0], ManifestSet("", unchecked=unchecked)))
        return self.cluster_set

    def _add(self, found: FoundCluster) -> None:
        name, contents, target = found.name, found.contents, self.tools.settings.target
        pending = contents.sources("").pending_ref
        condition = found.condition or (f"once this is in the {pending}, which the cluster follows" if pending else "")
        # The name of a cluster without an entry point is not a path.
        selection = _Selection(self.files, contents, self.files.selects(name if found.root else "."))
        with self.files.searching():  # the target is a part of each task's key
            flux = target.flux or found.flux or flux_version(self.files, contents.files, contents.sources("").index)
        flux = flux or (target.snapshot and parse_version(read(*target.snapshot).snapshot.flux)) or None
        target = replace(target, flux=flux, helm=target.helm or (flux and helm_inside(flux)))
        releases = dict(_helm_releases(contents))
        applied_by = {
            resource: node.kustomization.resource
            for node in contents.nodes
            if node.kustomization
            for resource in node.manifest_set.resources
        }
        uses_flux = self.files.any_uses_flux(contents.files) if found.is_sample else self.files.use_flux
        destinations = ["", *(node.destination for node in contents.nodes), *(to for to, _ in releases)]
        clusters = {}
        for destination in dict.fromkeys(destinations):
            manifest_sets = [node.manifest_set for node in contents.nodes if node.destination == destination]
            is_partial = pending or destination or self.files.left_out or not found.root
            clusters[destination] = FileCluster(
                replace(target, snapshot=None) if destination else target,
                name=f"{name} through {destination}".strip() if destination else name,
                manifests=(*manifest_sets, *self.tools.crds),
                is_closed=not is_partial and all(map(_shows_all, manifest_sets)),
                has_entry_point=bool(found.root),
                uses_flux=uses_flux,
                apis=self.tools.settings.config.apis,
                facts=self.tools.settings.config.facts,
                directories=found.directories,
                applied_by=applied_by,
            )
        if not found.is_sample:
            self.cluster_set.clusters += clusters.values()

        tasks = self.cluster_set.tasks

        def add(cluster: FileCluster, node: KustomizationNode, release: DeclaredRelease, paused: str = "") -> None:
            cluster.declared_releases = (*cluster.declared_releases, release)
            if release.chart.local_path and not found.is_sample:
                self.cluster_set.installed.add(release.chart.local_path)
            if node not in found.background and selection.touches_release(node, release):
                tasks.append(Task(cluster, release, node.condition or paused or condition))

        for node in contents.nodes:
            if node not in found.background and (manifest_set := selection.of_manifest_set(node)):
                tasks.append(Task(clusters[node.destination], manifest_set, node.condition or condition))
        for (destination, _), (node, obj) in releases.items():
            cluster = clusters[destination]
            tracks_digest = not feature_gate("HelmRelease", "DisableChartDigestTracking", cluster)
            release = FluxRelease(
                source_object=obj,
                files=self.files,
                tools=self.tools,
                target=cluster.target,
                custom=cluster.custom,
                sources=contents.sources(node.destination),
                tracks_digest=tracks_digest,
            )
            add(cluster, node, release, condition_if_paused(obj.resource))
        for destination, cluster in clusters.items():
            nodes = {node.manifest_set: node for node in contents.nodes if node.destination == destination}
            for manifest_set, declared in releases_in(list(nodes), cluster, self.files, self.tools):
                add(cluster, nodes[manifest_set], declared)

    def _unlisted(self, reached: set[str]) -> list[ManifestSet]:
        """The manifests that the kustomization.yaml in their directory leaves out."""
        unreached = (file for file in self.files.manifests if file not in reached)
        beside = (file for file in unreached if self.files.tree.kustomization_in(directory_of(file)) in reached)
        return [build_top_level(file, self.walker.builds) for file in beside]

    def _unreported_failures(self) -> list[Unchecked]:
        """Failures of builds that only ran to find the clusters. No task reports them."""
        is_reported = any(
            isinstance(task.input, ManifestSet) and task.input.has_failed for task in self.cluster_set.tasks
        )
        return [] if is_reported else self.walker.builds.failures

    def _unreached(self, reached: set[str]) -> Iterator[Unchecked]:
        """Lists the files that no cluster applies as unchecked, so that nobody assumes that they passed."""
        files = self.files
        unreached = [file for file in files.manifests if file not in reached and files.selects(file)]
        ignore_lists = [file for file in files.tree.files if file.endswith(".sourceignore")]
        yield from files.unreadable([*unreached, *ignore_lists]).values()
        if self.walker.builds.failures:  # such a build may apply any of them
            return
        for file in unreached:
            is_for_flux = files.holds_flux_object(file)
            is_named = files.root / file in files.scan_root.named
            if not (is_for_flux or is_named or _OBJECT.search(files.source(file).text)):
                continue
            reason, remedy = "no Kustomization applies it", ""
            if not (self.cluster_set.installer or files.status_of(file).is_checked):
                reason, remedy = files.status_of(file).reason, NAME_IT
            elif is_for_flux and not file.endswith(SCANNED):
                remedy = "end its name in .yaml, or list it in a kustomization.yaml"
            yield Unchecked(files.shown(file), reason, remedy, kind=UncheckedKind.NOT_DEPLOYED)


def _helm_releases(
    contents: ClusterContents,
) -> Iterator[tuple[tuple[str, str], tuple[KustomizationNode, SourceObject]]]:
    """HelmReleases by destination and name. One that two Kustomizations apply counts once."""
    for node in contents.nodes:
        for obj in node.manifest_set.helm_releases:
            key = f"{obj.resource.group} {title_of(obj.resource)} {node.condition}"
            yield (kube_config_of(obj.resource) or node.destination, key), (node, obj)


def _shows_all(manifest_set: ManifestSet) -> bool:
    return manifest_set.is_complete and not manifest_set.may_hold("ResourceSet")


@dataclass(frozen=True)
class _Selection:
    """What the run's paths affect. Everything is still built from the root, and rules can see all of it."""

    files: Files
    contents: ClusterContents
    is_everything: bool
    _touches_all: dict[KustomizationNode, bool] = field(default_factory=dict)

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

    def touches_release(self, node: KustomizationNode, release: DeclaredRelease) -> bool:
        if self._touches_all_of(node) or release.is_affected_by(self.files.selected):
            return True
        return any(map(self._touches, release.inputs))

    def _touches_all_of(self, node: KustomizationNode) -> bool:
        """A change to a Kustomization, or to an object with its variables, affects everything that it applies."""
        if node not in self._touches_all:
            above = node.parent and self._touches_all_of(node.parent)
            self._touches_all[node] = self.is_everything or above or any(map(self._touches, self._settings_of(node)))
        return self._touches_all[node]

    def _settings_of(self, node: KustomizationNode) -> list[SourceObject]:
        if not node.kustomization:
            return []
        index = self.contents.sources(node.parent.destination if node.parent else "").index
        return [node.kustomization, *index.find_all(variable_holders(node.kustomization.resource))]

    def _touches(self, obj: SourceObject) -> bool:
        """Finding an object's files needs parsing, so that is skipped if no file of its build is selected."""
        return obj not in self._in_unselected_builds and self._selects_any(obj.files)

    @cached_property
    def _in_unselected_builds(self) -> set[SourceObject]:
        builds = (node.manifest_set for node in self.contents.nodes if node.manifest_set.files)
        return {obj for build in builds if not self._selects_any(build.files) for obj in build.objects}

    def _selects_any(self, files: frozenset[str] | set[str]) -> bool:
        return any(map(self.files.selects, files))
