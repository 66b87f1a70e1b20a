"""Opens the `--base` revision as a whole: to compare its findings, and to list the chart repositories it names."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from chartlint.config.config import Config
from chartlint.config.find import NAMES, config_of
from chartlint.flux.references import is_legacy_release
from chartlint.helm.resolver import ChartDirectory
from chartlint.model.data import text_at
from chartlint.model.errors import ChartlintError
from chartlint.workspace.base.history import settings_for_base
from chartlint.workspace.base.revision import copy_of
from chartlint.workspace.discovery import find_scan_roots
from chartlint.workspace.options import RunOptions
from chartlint.workspace.repository import is_chart
from chartlint.workspace.task_paths import files_of
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import Workspace, open_workspace


def options_for_base(
    inputs: RunOptions, now: Workspace, subjects: Collection[str], rules: Collection[str]
) -> RunOptions:
    """Options for a run on all of the base, since a release may have moved. Given paths stay: they affect levels."""
    copy = copy_of(now.base, inputs.ref)
    named = [copy / path for path in now.paths if os.path.realpath(copy / path) == str(copy / path)]
    charts = [now.base / subject for subject in subjects if is_chart(now.base / subject)]
    settings = settings_for_base(inputs.settings, now.base, copy, charts)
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


def chart_repositories(copy: Path, settings: Settings) -> Iterator[str]:
    """The base's chart repository URLs, after patches and variables. URLs in values or a README do not count."""
    settings = replace(settings, offline=True, jobs=1, changed=False, mirrors=(), values=())
    for cluster in dict.fromkeys(task.cluster for task in open_workspace([copy], None, settings).tasks):
        for source in (*cluster.list("HelmRepository"), *cluster.list("OCIRepository")):
            yield text_at(source.body, "spec", "url")
        for release in filter(is_legacy_release, cluster.list("HelmRelease")):
            yield text_at(release.body, "spec", "chart", "repository")
    _, (scan_root,) = find_scan_roots([copy], ())
    for chart in ChartDirectory(copy, scan_root.charts).outlines.values():
        yield from (entry.repository for entry in (*chart.dependencies, *(chart.locked or ())))
