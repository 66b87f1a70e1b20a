"""The chart repositories that the `--base` names."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from chartlint.flux.references import is_legacy_release
from chartlint.helm.chart import outline
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.model.data import text_at
from chartlint.workspace.discovery import survey
from chartlint.workspace.workspace import Settings, open_workspace


def chart_repositories(copy: Path, settings: Settings) -> Iterator[str]:
    """Chart repository URLs, after patches and variables. Other URLs, as in values or a README, do not count."""
    settings = replace(settings, offline=True, jobs=1, changed=False, mirrors=(), values=())
    for cluster in dict.fromkeys(task.cluster for task in open_workspace([copy], None, settings).tasks):
        for source in (*cluster.list("HelmRepository"), *cluster.list("OCIRepository")):
            yield text_at(source.body, "spec", "url")
        for release in filter(is_legacy_release, cluster.list("HelmRelease")):
            yield text_at(release.body, "spec", "chart", "repository")
    _, (scan_root,) = survey([copy], ())
    for path in scan_root.charts:
        with contextlib.suppress(CannotRenderError, InvalidChartError):
            chart = outline(path, copy)
            yield from (entry.repository for entry in (*chart.dependencies, *(chart.locked or ())))
