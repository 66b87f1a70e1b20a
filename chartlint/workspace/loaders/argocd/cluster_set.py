"""The clusters that a repository's Applications deploy to, and the tasks that a run has to check in them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from chartlint.argocd.application import APIS, IN_CLUSTER, Destination
from chartlint.kustomize.tree import KUSTOMIZATION_NAMES, lies_in
from chartlint.model.unknown import legible
from chartlint.workspace.cluster import ClusterSet, FileCluster, Task
from chartlint.workspace.files import Files
from chartlint.workspace.git import WorkTree
from chartlint.workspace.input import Manifests
from chartlint.workspace.loaders.argocd.installations import Installation, installations_of
from chartlint.workspace.loaders.argocd.overriding import Overriding
from chartlint.workspace.loaders.argocd.release import ApplicationRelease
from chartlint.workspace.loaders.argocd.repositories import Repositories
from chartlint.workspace.loaders.argocd.roots import find_roots
from chartlint.workspace.loaders.argocd.source import ApplicationSource
from chartlint.workspace.loaders.argocd.walk import Node, Walker
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.cluster_set import ClusterSetLoader
from chartlint.workspace.loaders.manifests import may_hold_objects
from chartlint.workspace.loaders.objects import ManifestSet
from chartlint.workspace.loaders.releases import releases_in
from chartlint.workspace.task_paths import files_of
from chartlint.workspace.tools import Tools

_UNAPPLIED = "if it is deployed: no Application here is known to apply it"


@dataclass
class ApplicationLoader:
    files: Files
    tools: Tools
    cluster_set: ClusterSet = field(default_factory=ClusterSet)
    _touched: dict[Node, bool] = field(default_factory=dict)

    @cached_property
    def walker(self) -> Walker:
        repositories = Repositories(self.files, WorkTree(self.tools.settings.checkout or self.files.root))
        return Walker(self.files, self.tools, Builds(self.tools.builder, self.files), repositories)

    def load(self) -> ClusterSet:
        roots, clusters = find_roots(self.walker), self.cluster_set
        nodes = [node for root in roots.values() for node in root.contents.nodes]
        rest, installations = self._rest(nodes), list(installations_of(roots, self.walker))
        clusters.installed = rest.installed.union(*(root.contents.local_releases.values() for root in roots.values()))
        clusters.installer = rest.installer or ("Application" if any(map(_deploys_own_files, nodes)) else "")
        # What no Application applies is in Argo CD's own cluster, unless that could be one of several.
        is_one = len(installations) == len(rest.clusters) == 1 and not self.files.use_flux
        for installation in installations:
            self._add_home(installation, rest if is_one else ClusterSet())
            for destination in sorted(installation.nodes.keys() - {IN_CLUSTER}):
                self._add(installation, destination, legible(f"{installation.name}/{destination}".removeprefix("/")))
        if not is_one:
            clusters.clusters += rest.clusters
            clusters.tasks += rest.tasks
        return clusters

    def _rest(self, nodes: Sequence[Node]) -> ClusterSet:
        """It includes the roots' own files, and the HelmReleases that an Application applies."""
        builds = (node.content for node in nodes if isinstance(node.content, ManifestSet))
        applied = {file for build in builds if not build.helm_releases for file in build.files}
        applied.update(link for link, file in self.files.tree_with_links.files.items() if file in applied)
        releases = (node.content for node in nodes if isinstance(node.content, ApplicationRelease))
        settings = {file for release in releases for file in release.values_files}
        settings.update(file for node in nodes for file in node.source.holder.files)
        applied.update(file for file in settings if not self._may_be_applied(file))
        rest = ClusterSetLoader(self.files.without(applied), self.tools).load()
        if any(map(_deploys_own_files, nodes)) and not self.files.use_flux:
            rest.tasks = [task if self._is_meant(task) else task._replace(condition=_UNAPPLIED) for task in rest.tasks]
        return rest

    def _may_be_applied(self, file: str) -> bool:
        return file.rpartition("/")[2] in KUSTOMIZATION_NAMES or may_hold_objects(self.files.source(file).text)

    def _is_meant(self, task: Task) -> bool:
        """Whether the task has a condition already, holds a root, or has a file that the user has named."""
        files, named = list(files_of(task)), self.files.scan_root.named
        return bool(task.condition) or any(
            self.files.holds_argocd_object(file) or self.files.root / file in named for file in files
        )

    def _add_home(self, installation: Installation, rest: ClusterSet) -> None:
        """The cluster that Argo CD runs in."""
        if not (IN_CLUSTER in installation.nodes or installation.gaps or rest.clusters):
            return
        beside = [item for other in rest.clusters for item in other.manifests if item not in self.tools.crds]
        home = self._add(installation, IN_CLUSTER, installation.name or IN_CLUSTER.name, beside)
        home.declared_releases = (
            *home.declared_releases,
            *(item for other in rest.clusters for item in other.declared_releases),
        )
        gaps = (gap for gap in installation.gaps if gap.unchecked and any(map(self.files.selects, gap.files)))
        self.cluster_set.tasks += (Task(home, gap) for gap in gaps)
        self.cluster_set.tasks += (
            task._replace(cluster=home) if task.cluster in rest.clusters else task for task in rest.tasks
        )

    def _add(
        self, installation: Installation, destination: Destination, name: str, beside: Sequence[Manifests] = ()
    ) -> FileCluster:
        nodes, config = installation.nodes.get(destination, []), self.tools.settings.config
        projects = {node: installation.project_of(node) for node in nodes}
        overriding = _overriding(nodes)
        builds = {
            node: replace(_without(node.content, overriding[node]), project=projects[node])
            for node in nodes
            if isinstance(node.content, ManifestSet)
        }
        cluster = FileCluster(
            self.tools.settings.target,
            name=name,
            manifests=(*builds.values(), *installation.gaps, *beside, *self.tools.crds),
            has_entry_point=installation.has_one_root and not self.files.use_flux,
            is_destination=bool(nodes),
            apis=config.apis | APIS if destination == IN_CLUSTER else config.apis,
            facts=config.facts,
            directories=(name,),
            applied_by={own: node.source.holder.resource for node in builds for own in builds[node].resources},
        )
        charts = {node: node.content for node in nodes if isinstance(node.content, ApplicationRelease)}
        shared = frozenset(_shared_files(charts.values()))
        releases = {
            node: replace(
                release, project=projects[node], custom=cluster.custom, shared_files=shared, overriding=overriding[node]
            )
            for node, release in charts.items()
        }
        cluster.declared_releases = tuple(releases.values())
        self.cluster_set.clusters.append(cluster)
        for node, project in projects.items():
            if self._touches(node) or (project and any(map(self.files.selects, project.files))):
                item = releases[node] if node in releases else builds[node]
                self.cluster_set.tasks.append(Task(cluster, item, node.condition or node.build_condition))
        self._add_declared(cluster, {build: node for node, build in builds.items()})
        return cluster

    def _add_declared(self, cluster: FileCluster, nodes: dict[ManifestSet, Node]) -> None:
        """The charts that the Applications' own manifests declare."""
        for build, release in releases_in(list(nodes), cluster, self.files, self.tools):
            node = nodes[build]
            cluster.declared_releases = (*cluster.declared_releases, release)
            self.cluster_set.installed.update(filter(None, [release.chart.local_path]))
            files = (file for obj in (*release.inputs, build.project) if obj for file in obj.files)
            if (
                self._touches(node)
                or release.is_affected_by(self.files.selected)
                or any(map(self.files.selects, files))
            ):
                self.cluster_set.tasks.append(Task(cluster, release, node.condition or node.build_condition))

    def _touches(self, node: Node) -> bool:
        """Whether the run's paths affect it. A chart decides the Applications that it renders."""
        if node not in self._touched:
            parent, content, selected = node.parent, node.content, self.files.selected
            if isinstance(content, ApplicationRelease):
                is_own = content.is_affected_by(selected)
            else:
                is_own = any(map(self.files.selects, content.files))
            # A deleted file is no longer among its files.
            is_below = node.source.tree and any(lies_in(path, node.source.real_path) for path in selected)
            is_rendered = parent and isinstance(parent.content, ApplicationRelease) and self._touches(parent)
            is_declared = any(map(self.files.selects, node.source.holder.files))
            self._touched[node] = bool(is_own or is_below or is_rendered or is_declared)
        return self._touched[node]


def _deploys_own_files(node: Node) -> bool:
    return bool(node.source.tree and node.source.tree.is_directory(node.source.real_path) and not node.condition)


def _overriding(nodes: Sequence[Node]) -> dict[Node, Overriding]:
    siblings: dict[object, list[tuple[ApplicationSource, object]]] = {}
    for node in nodes:
        siblings.setdefault(node.source.holder, []).append((node.source, node.content))
    return {node: Overriding.after(node.source, siblings[node.source.holder]) for node in nodes}


def _without(build: ManifestSet, overriding: Overriding) -> ManifestSet:
    return replace(build, objects=tuple(obj for obj in build.objects if not overriding.replaces(obj.resource)))


def _shared_files(releases: Iterable[ApplicationRelease]) -> Iterator[str]:
    uses = {(file, release.chart.name) for release in releases for file in release.values.files}
    return (file for file, count in Counter(file for file, _ in uses).items() if count > 1)
