"""What a run on some paths has to check, and the clusters that it all goes to."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.values import read_values
from chartlint.model.errors import ChartlintError
from chartlint.model.target import Target
from chartlint.workspace.cluster import FileCluster, Fleet, Task
from chartlint.workspace.discovery import Area, survey
from chartlint.workspace.flux.files import Files
from chartlint.workspace.lone_chart import Install, LoneChart, ci_values
from chartlint.workspace.manifests import ManifestFile, RenderedInput
from chartlint.workspace.tools import Settings, Tools

__all__ = ["Settings", "Task", "Workspace", "open_workspace"]

_UNINSTALLED = "if it is deployed: no HelmRelease here installs this chart"


@dataclass(frozen=True)
class Workspace:
    base: Path  # the folder that files are named from
    target: Target
    tasks: tuple[Task, ...]
    revision: str = ""  # the git revision that its releases are compared with


def open_workspace(paths: Sequence[Path], stdin: bytes | None, settings: Settings) -> Workspace:
    base, areas = survey(paths, [mirror.resolve() for mirror in settings.mirrors], changed=settings.changed)
    tools = Tools(settings, base, areas)
    fleets = [(area, _fleet(Files(area, base), tools)) for area in areas]
    files = [
        (area, ManifestFile(os.path.relpath(path, base), path, area.boundary, named=path in area.named))
        for area, fleet in fleets
        if not fleet
        for path in area.files
    ]
    plain = FileCluster(settings.target, manifests=[file for _, file in files])
    tasks: list[Task] = []
    for area, fleet in fleets:
        tasks += _lone_charts(area, fleet or Fleet([plain]), tools)
        tasks += fleet.tasks if fleet else ()
    tasks += [Task(plain, file) for area, file in files if area.selects(file.path)]
    if stdin is not None:
        tasks.append(Task(plain, RenderedInput(stdin, settings.namespace, settings.installer)))
    return Workspace(base, settings.target, tuple(tasks))


def _fleet(files: Files, tools: Tools) -> Fleet | None:
    """None for plain manifests, of which nothing has to be built."""
    if not (files.use_flux or files.use_kustomize):
        return None
    from chartlint.workspace.flux.fleet import assemble  # a run on charts alone starts sooner without it

    return assemble(files, tools)


def _lone_charts(area: Area, fleet: Fleet, tools: Tools) -> Iterator[Task]:
    """A chart that a HelmRelease installs is judged through that release alone."""
    installed = {area.boundary / path for path in fleet.installed}
    charts = [chart for chart in area.selected_charts if chart not in installed]
    if not charts:
        return
    # Of several clusters, none is known to be the chart's.
    cluster = fleet.clusters[0] if len(fleet.clusters) == 1 else FileCluster(tools.settings.target)
    renderer, install = tools.renderer(cluster.target, cluster.custom), _install(tools.settings, tools.base)
    for chart in charts:
        is_named = any(path.is_relative_to(chart) for path in area.named)
        doubt = _UNINSTALLED if fleet.has_entry_point and not is_named else ""
        subject = os.path.relpath(chart, tools.base)
        for variant in ("", *ci_values(chart, area.boundary)):
            unit = LoneChart(subject, variant, chart, area.boundary, install, tools.supplier, renderer)
            yield Task(cluster, unit, doubt)


def _install(settings: Settings, base: Path) -> Install:
    try:
        values = tuple(read_values(path, os.path.relpath(os.path.realpath(path), base)) for path in settings.values)
    except InvalidChartError as error:
        raise ChartlintError(f"{error.place}: {str(error).removeprefix(f'{Path(error.place.file).name}: ')}") from None
    except CannotRenderError as error:
        raise ChartlintError(str(error)) from None
    return Install(settings.release_name, settings.namespace, values, settings.sets, settings.installer)
