"""Where a task lies in the repository, which decides what the config says of it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, cast

from chartlint.config.patterns import Patterns
from chartlint.workspace.cluster import Task
from chartlint.workspace.loaders.chart.standalone import LoneChart
from chartlint.workspace.loaders.manifests import ManifestFile, NotDeployed, RenderedInput
from chartlint.workspace.repository import walk

if TYPE_CHECKING:
    from chartlint.workspace.loaders.flux.release import FluxRelease

_CHART_SUFFIXES = (".yaml", ".yml", ".tpl", ".txt", ".json", ".lock", ".tgz")


def homes_of(task: Task) -> tuple[str, ...]:
    """The chart or the file; for what Flux applies, the cluster's folders too. A folder's path ends in `/`."""
    return (*_cluster_folders(task), *_own_home(task))


def is_excluded(task: Task, exclude: Patterns) -> bool:
    folders = _cluster_folders(task)
    return exclude.match(*_own_home(task)) or (bool(folders) and all(map(exclude.match, folders)))


def _cluster_folders(task: Task) -> list[str]:
    return [] if isinstance(task.unit, LoneChart) else [f"{folder}/" for folder in task.cluster.folders]


def _own_home(task: Task) -> list[str]:
    unit = task.unit
    if isinstance(unit, LoneChart):
        return [f"{unit.subject}/" if unit.path.is_dir() else unit.subject]
    if isinstance(unit, NotDeployed):
        return [unit.home]
    if isinstance(unit, ManifestFile | RenderedInput):
        return [unit.subject]
    if release := _flux_release(task):
        return [release.placed.resource.origin.file]
    files = _files_of_batch(task)
    # What the first and the last have in common, all have.
    return list(files) if len(files) < 2 else [f"{os.path.commonpath([min(files), max(files)]) or '.'}/"]


def files_of(task: Task) -> Iterator[str]:
    """The files that have a say in it, and folders for charts."""
    if isinstance(task.unit, LoneChart | ManifestFile | RenderedInput):
        yield from _own_home(task)
    elif release := _flux_release(task):
        holders = (release.placed, release.chart.holder, *(part.holder for part in release.values.parts))
        yield from (file for holder in holders if holder for file in holder.files())
        yield from [f"{release.chart.local_path}/"] if release.chart.local_path else ()
    else:
        yield from _files_of_batch(task)


def files_in(root: Path, folder: str) -> Iterator[str]:
    """Those of a chart that can hold a finding."""
    files = (file for file in walk(root / folder, None) if file.name.endswith(_CHART_SUFFIXES))
    return (os.path.relpath(file, root) for file in files)


def _flux_release(task: Task) -> "FluxRelease | None":
    """Told by its shape, so that a run on charts alone imports nothing of Flux."""
    return cast("FluxRelease", task.unit) if hasattr(task.unit, "placed") else None


def _files_of_batch(task: Task) -> frozenset[str]:
    return getattr(task.unit, "files", frozenset())
