"""The clusters that a repository describes, and the tasks that a run has to check in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from chartlint.flux.helm_release import kube_config_of
from chartlint.flux.references import is_helm_release, is_legacy_release, title_of
from chartlint.flux.versions import helm_inside
from chartlint.kustomize.tree import SCANNED
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.cluster import ClusterSet, FileCluster, Task
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.flux_version import flux_version
from chartlint.workspace.loaders.flux.layout import find_clusters
from chartlint.workspace.loaders.flux.manifest_set import ManifestSet
from chartlint.workspace.loaders.flux.objects import SourceObject
from chartlint.workspace.loaders.flux.release import FluxRelease
from chartlint.workspace.loaders.flux.selection import Selection
from chartlint.workspace.loaders.flux.sources import Trees
from chartlint.workspace.loaders.flux.walk import Assembly, FoundCluster, KustomizationNode, Walker
from chartlint.workspace.loaders.flux.work_tree import WorkTree
from chartlint.workspace.tools import Tools

_OBJECT = re.compile(r"^kind: (?!Kustomization|Component)", re.M)


def assemble(files: Files, tools: Tools) -> ClusterSet:
    return _Assembler(files, tools).run()


@dataclass
class _Assembler:
    files: Files
    tools: Tools
    cluster_set: ClusterSet = field(default_factory=ClusterSet)

    @cached_property
    def walker(self) -> Walker:
        settings = self.tools.settings
        flux = settings.target.flux
        trees = Trees(self.files, WorkTree(settings.checkout or self.files.root))
        return Walker(trees, Builds(self.tools.builder, self.files, flux.minor if flux else None), settings.jobs)

    def run(self) -> ClusterSet:
        reached: set[str] = set()
        for found in find_clusters(self.walker):
            self._add(found)
            self.cluster_set.has_entry_point |= bool(found.root)
            reached |= found.assembly.files | (found.root.files() if found.root else set())
        if gaps := (*self._unreported_failures(), *self._unreached(reached)):
            self.cluster_set.tasks.append(Task(self.cluster_set.clusters[0], ManifestSet("", unchecked=gaps)))
        return self.cluster_set

    def _add(self, found: FoundCluster) -> None:
        name, assembly, target = found.name, found.assembly, self.tools.settings.target
        pending = assembly.sources("").pending_ref
        condition = found.condition or (f"once this is in the {pending}, which the cluster follows" if pending else "")
        # The name of a cluster without an entry point is not a path.
        selection = Selection(self.files, assembly, self.files.selects(name if found.root else "."))
        flux = target.flux or found.flux or flux_version(self.files, assembly.files, assembly.sources("").index)
        target = replace(target, flux=flux, helm=target.helm or (flux and helm_inside(flux)))
        releases = dict(_helm_releases(assembly))
        applied_by = {
            applied.resource: node.kustomization.resource
            for node in assembly.nodes
            if node.kustomization
            for applied in node.manifest_set.objects
        }
        clusters, crds, apis = {}, self.tools.crds, self.tools.settings.config.apis
        for destination in dict.fromkeys(
            ["", *(node.destination for node in assembly.nodes), *(to for to, _ in releases)]
        ):
            manifest_sets = [node.manifest_set for node in assembly.nodes if node.destination == destination]
            is_partial = pending or destination or self.files.left_out or not found.root
            is_closed = not is_partial and all(map(_shows_all, manifest_sets))
            title = f"{name} through {destination}".strip() if destination else name
            clusters[destination] = FileCluster(
                target,
                title,
                (*manifest_sets, *crds),
                (),
                is_closed,
                self.files.any_uses_flux(assembly.files) if found.is_sample else self.files.use_flux,
                apis,
                found.directories,
                applied_by=applied_by,
            )
        self.cluster_set.clusters += () if found.is_sample else clusters.values()

        for node in assembly.nodes:
            if node not in found.background and (manifest_set := selection.of_manifest_set(node)):
                self.cluster_set.tasks.append(
                    Task(clusters[node.destination], manifest_set, node.condition or condition)
                )
        for (destination, _), (node, source_object) in releases.items():
            cluster = clusters[destination]
            release = FluxRelease(source_object, assembly.sources(node.destination), self.tools, target, cluster.custom)
            cluster.helm_releases = (*cluster.helm_releases, release)
            if release.chart.local_path and not found.is_sample:
                self.cluster_set.installed.add(release.chart.local_path)
            if node not in found.background and selection.touches_release(node, release):
                paused = f"once {release.subject} is resumed" if release.spec.is_suspended else ""
                self.cluster_set.tasks.append(Task(cluster, release, node.condition or paused or condition))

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
            if not (
                is_for_flux or files.root / file in files.scan_root.named or _OBJECT.search(files.source(file).text)
            ):
                continue
            if not (self.cluster_set.has_entry_point or files.verdict(file).is_checked):
                yield files.verdict(file).unchecked(files.shown(file))
            else:
                is_misnamed = is_for_flux and not file.endswith(SCANNED)
                remedy = "end its name in .yaml, or list it in a kustomization.yaml" if is_misnamed else ""
                yield Unchecked(
                    files.shown(file), "no Kustomization applies it", remedy, kind=UncheckedKind.NOT_DEPLOYED
                )


def _helm_releases(assembly: Assembly) -> Iterator[tuple[tuple[str, str], tuple[KustomizationNode, SourceObject]]]:
    """HelmReleases by destination and name. One that two Kustomizations apply counts once."""
    for node in assembly.nodes:
        for source_object in node.manifest_set.objects:
            resource = source_object.resource
            if is_helm_release(resource) or is_legacy_release(resource):
                key = f"{resource.group} {title_of(resource)} {node.condition}"
                yield (kube_config_of(resource) or node.destination, key), (node, source_object)


def _shows_all(manifest_set: ManifestSet) -> bool:
    return manifest_set.is_whole and not manifest_set.may_hold("ResourceSet")
