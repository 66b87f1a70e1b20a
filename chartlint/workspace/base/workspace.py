"""Repeats the run on the `--base` revision, to show which findings a change adds and which it fixes."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from chartlint.config.config import Config
from chartlint.config.find import NAMES, config_of
from chartlint.model.errors import ChartlintError
from chartlint.workspace.base.history import as_they_were
from chartlint.workspace.base.revision import copy_of
from chartlint.workspace.options import RunOptions
from chartlint.workspace.reach import files_of
from chartlint.workspace.workspace import Workspace


def as_it_was(inputs: RunOptions, now: Workspace, subjects: Collection[str], rules: Collection[str]) -> RunOptions:
    """Options for a run on all of the base, since a release may have moved. Given paths stay: they affect levels."""
    copy = copy_of(now.base, inputs.ref)
    named = [copy / path for path in now.paths if os.path.realpath(copy / path) == str(copy / path)]
    charts = [path for subject in subjects if os.path.isfile((path := now.base / subject) / "Chart.yaml")]  # noqa: PTH113
    settings = as_they_were(inputs.settings, now.base, copy, charts)
    settings = replace(settings, config=_config(inputs.settings.config, now.base, copy, rules))
    return replace(inputs, paths=(copy, *filter(Path.exists, named)), stdin=None, settings=settings, ref="")


def counterparts(then: Workspace, now: Workspace, subjects: Collection[str]) -> Workspace:
    """Keeps the base's tasks that the current run also checks, or would check if they still existed."""
    return then.with_tasks(
        task for task in then.tasks if task.input.subject in subjects or any(map(now.selects, files_of(task)))
    )


def _config(config: Config, root: Path, copy: Path, rules: Collection[str]) -> Config:
    """The base revision's config, so that findings from a raised target or a newly enabled rule count as new.

    If the base has no config, the current one is used.
    """
    if config.file and not config.file.is_relative_to(root):
        return config
    name = str(config.file.relative_to(root)) if config.file else NAMES[0]
    files = [copy / candidate for candidate in (NAMES if name in NAMES else [name])]
    try:
        earlier = next((config_of(copy, rules, file) for file in files if file.is_file()), config)
    except ChartlintError:
        return config
    return replace(earlier, versions=config.versions, select=config.select, ignore=config.ignore)
