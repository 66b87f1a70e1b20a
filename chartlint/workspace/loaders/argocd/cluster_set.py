"""The clusters that a repository's Applications deploy to, and the tasks that a run has to check in them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from chartlint.argocd.application import APIS, IN_CLUSTER, Destination
from chartlint.flux.variables import DataEntry, entries_of
from chartlint.kube.crds import CustomApi
from chartlint.kustomize.tree import lies_in
from chartlint.model.unknown import legible
from chartlint.workspace.cluster import ClusterSet, FileCluster, Task
from chartlint.workspace.files import Files
from chartlint.workspace.git import WorkTree
from chartlint.workspace.input import Manifests
from chartlint.workspace.loaders.argocd.release import ApplicationRelease
from chartlint.workspace.loaders.argocd.repositories import Repositories
from chartlint.workspace.loaders.argocd.roots import Root, find_roots
from chartlint.workspace.loaders.argocd.walk import Node, Walker
from chartlint.workspace.loaders.branches import branches_of, split_by_branch
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.cluster_set import ClusterSetLoader
from chartlint.workspace.loaders.objects import ManifestSet, SourceObject
from chartlint.workspace.loaders.releases import releases_in
from chartlint.workspace.tools import Tools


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
        """Roots that define the same Application belong to different installations of Argo CD."""
        roots = find_roots(self.walker)
        installations = split_by_branch(
            roots, branches_of({file: root.contents.titles for file, root in roots.items()})
        )
        rest = self._rest(roots.values())
        self.cluster_set.installed = rest.installed.union(
            *(root.contents.local_releases.values() for root in roots.values())
        )
        self.cluster_set.has_entry_point = rest.has_entry_point
        # What no Application applies is in Argo CD's own cluster, unless that could be one of several.
        is_one = len(installations) == len(rest.clusters) == 1 and not self.files.use_flux
        for name, files in installations:
            self._add(name, [roots[file] for file in files], rest if is_one else ClusterSet())
        if not is_one:
            self.cluster_set.clusters += rest.clusters
            self.cluster_set.tasks += rest.tasks
        return self.cluster_set

    def _rest(self, roots: Iterable[Root]) -> ClusterSet:
        """It includes the roots' own files, and the HelmReleases that an Application applies."""
        contents = (node.content for root in roots for node in root.contents.nodes)
        builds = (build for build in contents if isinstance(build, ManifestSet) and not build.helm_releases)
        applied = {file for build in builds for file in build.files}
        return ClusterSetLoader(self.files.without(applied), self.tools).load()

    def _add(self, installation: str, roots: Sequence[Root], rest: ClusterSet) -> None:
        projects, gaps = self._projects(roots), [gap for root in roots for gap in root.contents.gaps]
        by_destination: dict[Destination, list[Node]] = {}
        for node in (node for root in roots for node in root.contents.nodes):
            by_destination.setdefault(self._registered(node.source.application.destination), []).append(node)
        beside = [item for cluster in rest.clusters for item in cluster.manifests if item not in self.tools.crds]
        own, name = by_destination.pop(IN_CLUSTER, []), installation or IN_CLUSTER.name
        if own or gaps or rest.clusters:
            home = self._cluster(name, own, projects, [*gaps, *beside], APIS)
            home.helm_releases = (
                *home.helm_releases,
                *(item for other in rest.clusters for item in other.helm_releases),
            )
            tasks = self.cluster_set.tasks
            tasks += (Task(home, gap) for gap in gaps if gap.unchecked and any(map(self.files.selects, gap.files)))
            tasks += (task._replace(cluster=home) if task.cluster in rest.clusters else task for task in rest.tasks)
        for destination, nodes in by_destination.items():
            self._cluster(legible(f"{installation}/{destination}".removeprefix("/")), nodes, projects, gaps)

    def _cluster(
        self,
        name: str,
        nodes: list[Node],
        projects: dict[str, SourceObject],
        others: Sequence[Manifests],
        apis: frozenset[CustomApi] = frozenset(),
    ) -> FileCluster:
        config, project_of = (
            self.tools.settings.config,
            {node: projects.get(node.source.application.project) for node in nodes},
        )
        builds = {
            node: replace(node.content, project=project_of[node])
            for node in nodes
            if isinstance(node.content, ManifestSet)
        }
        cluster = FileCluster(
            self.tools.settings.target,
            name=name,
            manifests=(*builds.values(), *others, *self.tools.crds),
            is_destination=bool(nodes),
            apis=config.apis | apis,
            facts=config.facts,
            directories=(name,),
            applied_by={own: node.source.holder.resource for node in builds for own in builds[node].resources},
        )
        charts = {node: node.content for node in nodes if isinstance(node.content, ApplicationRelease)}
        shared = frozenset(_shared_files(charts.values()))
        releases = {
            node: replace(release, project=project_of[node], custom=cluster.custom, shared_files=shared)
            for node, release in charts.items()
        }
        cluster.helm_releases = tuple(releases.values())
        self.cluster_set.clusters.append(cluster)
        for node, project in project_of.items():
            if self._touches(node) or (project and any(map(self.files.selects, project.files))):
                item = releases[node] if node in releases else builds[node]
                self.cluster_set.tasks.append(Task(cluster, item, node.condition or node.build_condition))
        self._add_declared(cluster, {build: node for node, build in builds.items()})
        return cluster

    def _add_declared(self, cluster: FileCluster, nodes: dict[ManifestSet, Node]) -> None:
        """The charts that the Applications' own manifests declare."""
        for build, release in releases_in(list(nodes), cluster, self.files, self.tools):
            node = nodes[build]
            cluster.helm_releases = (*cluster.helm_releases, release)
            self.cluster_set.installed.update(filter(None, [release.chart.local_path]))
            files = (file for obj in (*release.inputs, build.project) if obj for file in obj.files)
            if (
                self._touches(node)
                or release.is_affected_by(self.files.selected)
                or any(map(self.files.selects, files))
            ):
                self.cluster_set.tasks.append(Task(cluster, release, node.condition or node.build_condition))

    def _projects(self, roots: Sequence[Root]) -> dict[str, SourceObject]:
        """Those whose own spec says all that they permit. Global projects and scoped Secrets can add to that."""
        if self._has_global_projects:
            return {}
        widened = {entries["project"].text for entries in self._secrets if "project" in entries}
        by_name: dict[str, list[SourceObject]] = {}
        has_certain_root = any(root.contents.nodes and not root.condition for root in roots)
        for root in (root for root in roots if not (root.condition and has_certain_root)):
            for project in root.contents.projects:
                by_name.setdefault(project.resource.name, []).append(project)
        return {
            name: first
            for name, (first, *others) in by_name.items()
            if name not in widened
            and all(other.resource.body.get("spec") == first.resource.body.get("spec") for other in others)
        }

    @cached_property
    def _has_global_projects(self) -> bool:
        yaml_files = self.files.scan_root.listing.yaml_files
        return any("globalProjects" in self.files.scan_root.listing.text(file) for file in yaml_files)

    @cached_property
    def _secrets(self) -> list[dict[str, DataEntry]]:
        return [entries_of(secret.resource) for secret in self.walker.secrets]

    def _registered(self, destination: Destination) -> Destination:
        """With both its name and its server, if a Secret in the repository gives them."""
        for entries in self._secrets:
            known = Destination(*(entries[key].text if key in entries else "" for key in Destination._fields))
            if all(known) and set(known) & set(destination):
                return IN_CLUSTER if known.server == IN_CLUSTER.server else known
        return destination

    def _touches(self, node: Node) -> bool:
        """Whether the run's paths affect it. A chart decides the Applications that it renders."""
        if node not in self._touched:
            parent, content, selected = node.parent, node.content, self.files.selected
            if isinstance(content, ApplicationRelease):
                is_own = content.is_affected_by(selected)
            else:
                is_own = any(map(self.files.selects, content.files))
            # A deleted file is no longer among its files.
            is_below = node.source.tree and any(lies_in(path, node.source.path) for path in selected)
            is_rendered = parent and isinstance(parent.content, ApplicationRelease) and self._touches(parent)
            is_declared = any(map(self.files.selects, node.source.holder.files))
            self._touched[node] = bool(is_own or is_below or is_rendered or is_declared)
        return self._touched[node]


def _shared_files(releases: Iterable[ApplicationRelease]) -> Iterator[str]:
    uses = {(file, release.chart.name) for release in releases for file in release.values.files}
    return (file for file, count in Counter(file for file, _ in uses).items() if count > 1)
