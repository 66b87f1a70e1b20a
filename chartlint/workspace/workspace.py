"""The workspace: the tasks that a run checks, and the clusters that they are deployed to."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from chartlint.config.versions import in_order
from chartlint.flux.references import BOOTSTRAP_NAME
from chartlint.flux.urls import repository_of
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.values import read_values
from chartlint.kustomize.tree import KUSTOMIZATION_NAMES
from chartlint.model.data import text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.target import Target
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import is_unknown
from chartlint.snapshot.file import read
from chartlint.snapshot.snapshot import Snapshot
from chartlint.system import reads
from chartlint.workspace.cluster import ClusterSet, FileCluster, Task
from chartlint.workspace.discovery import ScanRoot, find_scan_roots
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.chart.deployments import Deployments
from chartlint.workspace.loaders.chart.standalone import Install, StandaloneChart
from chartlint.workspace.loaders.chart.values_files import variants_of
from chartlint.workspace.loaders.helmfile.discovery import find_helmfiles
from chartlint.workspace.loaders.manifests import ManifestFile, NotDeployed, RenderedInput
from chartlint.workspace.task_paths import config_paths_of, is_excluded
from chartlint.workspace.tools import Settings, Tools

if TYPE_CHECKING:
    from chartlint.workspace.base.history import BaseRevision

_UNINSTALLED = "if it is deployed: no {} here installs this chart"


@dataclass(frozen=True)
class Workspace:
    base: Path  # the directory that reported paths are relative to
    target: Target
    tasks: tuple[Task, ...]
    revision: str = ""  # the git revision that its releases are compared with
    paths: tuple[str, ...] = ()  # the paths to check, relative to `base`
    history: "BaseRevision | None" = None
    destinations: tuple[FileCluster, ...] = ()  # with or without a task, since a change may only remove from one

    @property
    def clusters(self) -> list[FileCluster]:
        return list(dict.fromkeys(task.cluster for task in self.tasks))

    def about_snapshots(self) -> list[Unchecked]:
        """Says that a snapshot is old, or has gaps."""
        paths = dict.fromkeys(filter(None, (cluster.target.snapshot for cluster in self.clusters)))
        return [entry for path in paths for entry in read(*path).snapshot.unchecked(path.name, date(*reads.today()))]

    def selects(self, file: str) -> bool:
        return any(
            f"{file}/".startswith(f"{path}/") or (path == "." and not file.startswith("../")) for path in self.paths
        )

    def with_tasks(self, tasks: Iterable[Task]) -> "Workspace":
        return replace(self, tasks=tuple(tasks))

    def without_builds(self) -> "Workspace":
        """A copy that can be kept without holding what was built in memory."""
        return replace(self, tasks=(), history=None, destinations=())


def open_workspace(paths: Sequence[Path], stdin: bytes | None, settings: Settings) -> Workspace:
    base, scan_roots = find_scan_roots(paths, settings.supplied, changed=settings.changed)
    tools = Tools(settings, base, scan_roots)
    checkouts = {repository_of(url): directory.resolve() for url, directory in settings.sources.items()}
    cluster_sets, files = [], []
    for scan_root in scan_roots:
        all_files = Files(scan_root, base, checkouts)
        helmfiles = _helmfiles(all_files, tools)
        rest = all_files.without(helmfiles.read) if helmfiles.read else all_files
        cluster_sets.append((scan_root, cluster_set := _cluster_set(rest, tools), helmfiles))
        loose = () if cluster_set else (path for path in scan_root.files if rest.name_of(path) not in helmfiles.read)
        files += [(scan_root, _manifest_file(path, scan_root, base)) for path in loose]
    plain = _cluster_of([file for _, file in files], tools)
    tasks: list[Task] = []
    for scan_root, cluster_set, helmfiles in cluster_sets:
        own = cluster_set or ClusterSet([plain])
        tasks += _standalone_charts(scan_root, replace(own, installed=own.installed | helmfiles.installed), tools)
        tasks += (*own.tasks, *helmfiles.tasks)
    tasks += [_task_for(file, scan_root, plain) for scan_root, file in files if scan_root.selects(file.path)]
    if stdin is not None:
        if settings.target.snapshot and not settings.namespace:
            raise ChartlintError("with a snapshot, standard input needs --namespace: the findings depend on it")
        deployer = settings.deployer or settings.config.deployer()
        tasks.append(Task(plain, RenderedInput(stdin, settings.namespace or "default", settings.installer, deployer)))
    selected = tuple(os.path.relpath(path, base) for scan_root in scan_roots for path in scan_root.selected)
    loaded = (cluster for _, *found in cluster_sets for own in found if own for cluster in own.clusters)
    destinations = tuple(cluster for cluster in loaded if cluster.is_destination)
    return Workspace(base, settings.target, tuple(tasks), paths=selected, destinations=destinations)


def _manifest_file(path: Path, scan_root: ScanRoot, base: Path) -> ManifestFile:
    is_deployed = partial(scan_root.evidence.is_deployed, path)
    return ManifestFile(os.path.relpath(path, base), path, scan_root.boundary, path in scan_root.named, is_deployed)


def _task_for(file: ManifestFile, scan_root: ScanRoot, cluster: FileCluster) -> Task:
    status = scan_root.evidence.about_file(file.path)
    checked = file if status.is_checked else NotDeployed(file.subject, file.subject, status.reason)
    return Task(cluster, checked, status.condition)


def _cluster_of(files: Sequence[ManifestFile], tools: Tools) -> FileCluster:
    """A cluster of plain manifests. It has the config's CRDs even if no file here deploys them."""
    configured = {file.path for file in tools.crds}
    paths = {file.path for file in files if file.path in configured and file.is_deployed()}
    manifests = [*files, *(file for file in tools.crds if file.path not in paths)]
    return FileCluster(
        tools.settings.target, manifests=manifests, apis=tools.settings.config.apis, facts=tools.settings.config.facts
    )


def _helmfiles(files: Files, tools: Tools) -> ClusterSet:
    if not (found := find_helmfiles(files)):
        return ClusterSet()
    from chartlint.workspace.loaders.helmfile.clusters import HelmfileLoader  # imported late, for a faster start

    return HelmfileLoader(files, tools, found).load()


def _cluster_set(files: Files, tools: Tools) -> ClusterSet | None:
    """The clusters that Argo CD, Flux, k3s or kustomize build. None if the repository uses none of them."""
    use_kustomize = any(file.rpartition("/")[2] in KUSTOMIZATION_NAMES for file in files.manifests)
    if not (files.use_flux or use_kustomize or files.use_argocd or files.use_k3s):
        return None
    # The loaders are imported late, for a faster start.
    from chartlint.workspace.loaders.flux.cluster_set import ClusterSetLoader

    if not files.use_argocd:
        return ClusterSetLoader(files, tools).load()
    from chartlint.workspace.loaders.argocd.cluster_set import ApplicationLoader

    return ApplicationLoader(files, tools).load()


def _standalone_charts(scan_root: ScanRoot, cluster_set: ClusterSet, tools: Tools) -> Iterator[Task]:
    """Tasks for the charts that no declaration installs. The others are checked through their declarations."""
    installed = {scan_root.boundary / path for path in cluster_set.installed}
    if tools.settings.values or tools.settings.sets:  # no declaration takes them, so they would go unchecked
        installed -= set(scan_root.named)
    charts = [chart for chart in scan_root.selected_charts if chart not in installed]
    if not charts:
        return
    # With several clusters, it is unknown which one the chart is installed in.
    cluster = cluster_set.clusters[0] if len(cluster_set.clusters) == 1 else _cluster_of((), tools)
    renderer, install = tools.renderer(cluster.target, cluster.custom), _install(tools.settings, tools.base)
    deployments = Deployments(scan_root, tools.settings.config)
    for chart in charts:
        is_named = any(path.is_relative_to(chart) for path in scan_root.named)
        status = scan_root.evidence.about_chart(chart)
        is_unused = cluster_set.installer and not is_named
        condition = status.condition or (_UNINSTALLED.format(cluster_set.installer) if is_unused else "")
        subject = os.path.relpath(chart, tools.base)
        config_path = f"{subject}/" if chart.is_dir() else subject
        if not status.is_checked:
            yield Task(cluster, NotDeployed(subject, config_path, status.reason))
            continue
        deployed = replace(install, deployer=tools.settings.deployer or tools.settings.config.deployer([config_path]))
        standalone = StandaloneChart(subject, chart, deployed, tools.resolver, renderer, deployments, cluster)
        variants = variants_of(chart, config_path, scan_root, tools.settings.config, bool(install.values))
        if cluster.target.snapshot:
            cluster.standalone_charts = (*cluster.standalone_charts, standalone.with_values(variants[0]))
        yield from (Task(cluster, standalone.with_values(variant), condition) for variant in variants)


def _install(settings: Settings, base: Path) -> Install:
    try:
        values = tuple(read_values(path, os.path.relpath(os.path.realpath(path), base)) for path in settings.values)
    except InvalidChartError as error:
        cause = str(error).removeprefix(f"{Path(error.location.file).name}: ")
        raise ChartlintError(f"{error.location}: {cause}") from None
    except CannotRenderError as error:
        raise ChartlintError(str(error)) from None
    return Install(settings.release_name, settings.namespace, values, settings.sets, settings.installer)


def _check_one_cluster(workspace: Workspace) -> None:
    """One cluster's snapshot would give false errors in another."""
    known = (cluster for cluster in workspace.clusters if cluster.has_entry_point or cluster.is_destination)
    clusters = (cluster for cluster in known if cluster.target.snapshot)
    names = sorted({cluster.name for cluster in clusters})
    if names[1:] and (snapshot := workspace.target.snapshot):
        raise ChartlintError(
            f"{snapshot.name} is the snapshot of one cluster, but the paths reach both {names[0]} and {names[1]}; "
            "check one cluster's directory, or give each cluster its snapshot under `overrides` in the config"
        )


def _check_same_cluster(workspace: Workspace) -> None:
    """Rejects the snapshot of a cluster that applies another directory, unless the change has moved that."""
    for cluster in workspace.clusters:
        if path := cluster.target.snapshot:
            ours, theirs = root_path(cluster), root_path(read(*path).snapshot)
            is_related = ours.is_relative_to(theirs) or theirs.is_relative_to(ours)
            if not (is_related or is_unknown(str(ours))) and (workspace.base / theirs).is_dir():
                raise ChartlintError(f"{path.name} is the snapshot of {theirs}, not of {ours}")


def root_path(objects: FileCluster | Snapshot) -> PurePosixPath:
    """The directory that the Kustomization of `flux bootstrap` applies, or `.` if that is unknown."""
    roots = (root for root in objects.list("Kustomization", BOOTSTRAP_NAME) if root.namespace == BOOTSTRAP_NAME)
    return PurePosixPath(next((text_at(root.body, "spec", "path").lstrip("/") for root in roots), ""))


@dataclass(frozen=True)
class RunOptions:
    """The options from the command line and the config. A workspace is opened from them for each target."""

    paths: tuple[Path, ...]
    stdin: bytes | None
    settings: Settings
    ref: str = ""  # the `--base`

    def workspaces(self) -> Iterator[Workspace]:
        """Yields a workspace for each target, one at a time, because each keeps all its builds in memory."""
        defaults = self.settings.config.targets()
        # The needed targets depend on the selected charts and clusters, which are known only in an open workspace.
        opened = {defaults[0]: self._open(defaults[0])}
        needed = in_order(target for task in opened[defaults[0]].tasks for target in self.targets_of(task))
        for target in needed or defaults:
            workspace = opened.pop(target, None) or self._open(target)
            if self.ref:
                from chartlint.workspace.base.history import with_base  # imported late, for a faster start

                workspace = with_base(workspace, self.paths, replace(self.settings, target=target), self.ref)
            workspace = workspace.with_tasks(task for task in workspace.tasks if target in self.targets_of(task))
            if target.snapshot == defaults[0].snapshot:
                _check_one_cluster(workspace)
            _check_same_cluster(workspace)
            yield workspace

    def targets_of(self, task: Task) -> tuple[Target, ...]:
        """The targets to check the task against. Empty if the config excludes the task."""
        config = self.settings.config
        return () if is_excluded(task, config.exclude) else config.targets(config_paths_of(task))

    def _open(self, target: Target) -> Workspace:
        return open_workspace(self.paths, self.stdin, replace(self.settings, target=target))
