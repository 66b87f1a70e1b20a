"""The paths that belong to a task. They decide which parts of the config apply to it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, cast

from chartlint.config.patterns import Patterns
from chartlint.workspace.cluster import Task
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.manifests import ManifestFile, NotDeployed, RenderedInput
from chartlint.workspace.repository import walk

if TYPE_CHECKING:
    from chartlint.workspace.loaders.declared.release import DeclaredRelease

_CHART_SUFFIXES = (".yaml", ".yml", ".tpl", ".txt", ".json", ".lock", ".tgz")


def config_paths_of(task: Task) -> tuple[str, ...]:
    """The task's chart or file and, for Flux, its cluster's directories. A directory's path ends in `/`."""
    return (*_cluster_directories(task), *_own_paths(task))


def is_excluded(task: Task, exclude: Patterns) -> bool:
    directories = _cluster_directories(task)
    return exclude.match(*_own_paths(task)) or (bool(directories) and all(map(exclude.match, directories)))


def _cluster_directories(task: Task) -> list[str]:
    if isinstance(task.input, StandaloneChart):
        return []
    return [f"{directory}/" for directory in task.cluster.directories]


def _own_paths(task: Task) -> list[str]:
    if isinstance(task.input, StandaloneChart):
        return [f"{task.input.subject}/" if task.input.path.is_dir() else task.input.subject]
    if isinstance(task.input, NotDeployed):
        return [task.input.config_path]
    if isinstance(task.input, ManifestFile | RenderedInput):
        return [task.input.subject]
    if release := _declared_release(task):
        return [release.source_object.resource.origin.file]
    files = _files_of_manifest_set(task)
    # The common directory of the first and last path in sorted order is common to all of them.
    return list(files) if len(files) < 2 else [f"{os.path.commonpath([min(files), max(files)]) or '.'}/"]


def files_of(task: Task) -> Iterator[str]:
    """The files that affect the task. A chart is given as its directory."""
    if isinstance(task.input, StandaloneChart | ManifestFile | RenderedInput):
        yield from _own_paths(task)
    elif release := _declared_release(task):
        holders = (release.source_object, release.chart.holder, *(origin.holder for origin in release.values.origins))
        yield from (file for holder in holders for file in holder.files)
        yield from release.values_files
        if release.chart.local_path:
            yield f"{release.chart.local_path}/"
    else:
        yield from _files_of_manifest_set(task)


def files_in(root: Path, directory: str) -> Iterator[str]:
    """The files of a chart that a finding can point to."""
    files = (file for file in walk(root / directory, None) if file.name.endswith(_CHART_SUFFIXES))
    return (os.path.relpath(file, root) for file in files)


def _declared_release(task: Task) -> "DeclaredRelease | None":
    """Tests for an attribute instead of the class, so that a run on charts alone does not import its loader."""
    return cast("DeclaredRelease", task.input) if hasattr(task.input, "source_object") else None


def _files_of_manifest_set(task: Task) -> frozenset[str]:
    return getattr(task.input, "files", frozenset())
