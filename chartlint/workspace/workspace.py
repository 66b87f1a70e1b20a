"""What a run on some paths has to check, and the clusters that it all goes to."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from chartlint.config.config import DEFAULT_VALUES
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.values import read_values
from chartlint.model.errors import ChartlintError
from chartlint.model.target import Target
from chartlint.workspace.cluster import FileCluster, Fleet, Task
from chartlint.workspace.discovery import Area, survey
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.chart.deployments import Deployments
from chartlint.workspace.loaders.chart.standalone import Install, LoneChart, ci_values
from chartlint.workspace.loaders.manifests import ManifestFile, NotDeployed, RenderedInput
from chartlint.workspace.tools import Settings, Tools

__all__ = ["Settings", "Task", "Workspace", "open_workspace"]

_UNINSTALLED = "if it is deployed: no HelmRelease here installs this chart"


@dataclass(frozen=True)
class Workspace:
    base: Path  # the folder that files are named from
    target: Target
    tasks: tuple[Task, ...]
    revision: str = ""  # the git revision that its releases are compared with
    paths: tuple[str, ...] = ()  # those of the run, from `base`

    def selects(self, file: str) -> bool:
        return any(
            f"{file}/".startswith(f"{path}/") or (path == "." and not file.startswith("../")) for path in self.paths
        )

    def with_tasks(self, tasks: Iterable[Task]) -> "Workspace":
        return replace(self, tasks=tuple(tasks))


def open_workspace(paths: Sequence[Path], stdin: bytes | None, settings: Settings) -> Workspace:
    base, areas = survey(paths, [mirror.resolve() for mirror in settings.mirrors], changed=settings.changed)
    tools = Tools(settings, base, areas)
    fleets = [(area, _fleet(Files(area, base), tools)) for area in areas]
    files = [(area, _manifest_file(path, area, base)) for area, fleet in fleets if not fleet for path in area.files]
    plain = _cluster_of([file for _, file in files], tools)
    tasks: list[Task] = []
    for area, fleet in fleets:
        tasks += _lone_charts(area, fleet or Fleet([plain]), tools)
        tasks += fleet.tasks if fleet else ()
    tasks += [_task_for(file, area, plain) for area, file in files if area.selects(file.path)]
    if stdin is not None:
        tasks.append(Task(plain, RenderedInput(stdin, settings.namespace or "default", settings.installer)))
    selected = tuple(os.path.relpath(path, base) for area in areas for path in area.selected)
    return Workspace(base, settings.target, tuple(tasks), paths=selected)


def _manifest_file(path: Path, area: Area, base: Path) -> ManifestFile:
    is_deployed = partial(area.evidence.is_deployed, path)
    return ManifestFile(os.path.relpath(path, base), path, area.boundary, path in area.named, is_deployed)


def _task_for(file: ManifestFile, area: Area, cluster: FileCluster) -> Task:
    verdict = area.evidence.about_file(file.path)
    return Task(
        cluster, file if verdict.is_checked else NotDeployed(file.subject, file.subject, verdict), verdict.doubt
    )


def _cluster_of(files: Sequence[ManifestFile], tools: Tools) -> FileCluster:
    """The config's CRDs are in the cluster whether or not anything here deploys them."""
    configured = {file.path for file in tools.crds}
    paths = {file.path for file in files if file.path in configured and file.is_deployed()}
    manifests = [*files, *(file for file in tools.crds if file.path not in paths)]
    return FileCluster(tools.settings.target, manifests=manifests, apis=tools.settings.config.apis)


def _fleet(files: Files, tools: Tools) -> Fleet | None:
    """None for plain manifests, of which nothing has to be built."""
    if not (files.use_flux or files.use_kustomize):
        return None
    from chartlint.workspace.loaders.flux.cluster_set import assemble  # a run on charts alone starts sooner without it

    return assemble(files, tools)


def _lone_charts(area: Area, fleet: Fleet, tools: Tools) -> Iterator[Task]:
    """A chart that a HelmRelease installs is judged through that release alone."""
    installed = {area.boundary / path for path in fleet.installed}
    charts = [chart for chart in area.selected_charts if chart not in installed]
    if not charts:
        return
    # Of several clusters, none is known to be the chart's.
    cluster = fleet.clusters[0] if len(fleet.clusters) == 1 else _cluster_of((), tools)
    renderer, install = tools.renderer(cluster.target, cluster.custom), _install(tools.settings, tools.base)
    deployments = Deployments(area, tools.settings.config)
    for chart in charts:
        is_named = any(path.is_relative_to(chart) for path in area.named)
        verdict = area.evidence.about_chart(chart)
        doubt = verdict.doubt or (_UNINSTALLED if fleet.has_entry_point and not is_named else "")
        subject = os.path.relpath(chart, tools.base)
        home = f"{subject}/" if chart.is_dir() else subject
        if not verdict.is_checked:
            yield Task(cluster, NotDeployed(subject, home, verdict))
            continue
        sets = tools.settings.config.values_sets(home)
        variants = {"": sets.pop(DEFAULT_VALUES, ()), **dict.fromkeys(ci_values(chart, area.boundary), ()), **sets}
        for variant, files in variants.items():
            unit = LoneChart(
                subject, variant, chart, area.boundary, install, tools.supplier, renderer, files, deployments, cluster
            )
            yield Task(cluster, unit, doubt)


def _install(settings: Settings, base: Path) -> Install:
    try:
        values = tuple(read_values(path, os.path.relpath(os.path.realpath(path), base)) for path in settings.values)
    except InvalidChartError as error:
        raise ChartlintError(f"{error.place}: {str(error).removeprefix(f'{Path(error.place.file).name}: ')}") from None
    except CannotRenderError as error:
        raise ChartlintError(str(error)) from None
    return Install(settings.release_name, settings.namespace, values, settings.sets, settings.installer)
