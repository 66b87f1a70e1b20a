"""What a run on some paths has to check, and the cluster that it all goes to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from chartlint.helm.dependencies import Shelf, Supplier
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.program import Helm
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.renderer import Renderer
from chartlint.helm.values import read_values
from chartlint.model.errors import ChartlintError
from chartlint.model.target import Target
from chartlint.system.cache import Cache
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.discovery import charts_in_mirror, survey
from chartlint.workspace.lone_chart import Install, LoneChart, ci_values
from chartlint.workspace.manifests import ManifestFile, RenderedInput
from chartlint.workspace.unit import Unit


@dataclass(frozen=True)
class Settings:
    target: Target
    release_name: str = ""
    namespace: str = "default"
    values: tuple[Path, ...] = ()
    sets: tuple[str, ...] = ()
    installer: str = ""
    mirrors: tuple[Path, ...] = ()
    offline: bool = False
    seconds: float = 60
    use_cache: bool = True


class Task(NamedTuple):
    cluster: FileCluster
    unit: Unit


@dataclass(frozen=True)
class Workspace:
    base: Path  # the folder that files are named from
    target: Target
    tasks: tuple[Task, ...]
    revision: str = ""  # the git revision that its releases are compared with


def open_workspace(paths: Sequence[Path], stdin: bytes | None, settings: Settings) -> Workspace:
    mirrors = [mirror.resolve() for mirror in settings.mirrors]
    base, areas = survey(paths, mirrors)
    files = [
        (area, ManifestFile(os.path.relpath(path, base), path, area.boundary, named=path in area.selected))
        for area in areas
        for path in area.files
    ]
    cluster = FileCluster(settings.target, manifests=[file for _, file in files])
    units: list[Unit] = []
    if charts := [(area, chart) for area in areas for chart in area.selected_charts]:
        shelves = [Shelf(mirror, charts_in_mirror(mirror), is_mirror=True) for mirror in mirrors]
        shelves += [Shelf(area.boundary, area.charts) for area in areas]
        supplier = Supplier(base, tuple(shelves), Downloader(settings.offline, settings.use_cache))
        cache = Cache.of_user() if settings.use_cache else Cache()
        renderer = Renderer(Helm.find(), settings.target, cache, settings.seconds, cluster.custom)
        install = _install(settings, base)
        units += [
            LoneChart(os.path.relpath(chart, base), variant, chart, area.boundary, install, supplier, renderer)
            for area, chart in charts
            for variant in ("", *ci_values(chart, area.boundary))
        ]
    units += [file for area, file in files if area.selects(file.path)]
    if stdin is not None:
        units.append(RenderedInput(stdin, settings.namespace, settings.installer))
    return Workspace(base, settings.target, tuple(Task(cluster, unit) for unit in units))


def _install(settings: Settings, base: Path) -> Install:
    try:
        values = tuple(read_values(path, os.path.relpath(os.path.realpath(path), base)) for path in settings.values)
    except InvalidChartError as error:
        raise ChartlintError(f"{error.place}: {error}") from None
    except CannotRenderError as error:
        raise ChartlintError(str(error)) from None
    return Install(settings.release_name, settings.namespace, values, settings.sets, settings.installer)
