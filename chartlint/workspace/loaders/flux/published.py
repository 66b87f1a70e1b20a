"""Finds a chart that this repository publishes and that a HelmRelease installs from the published location."""

from functools import lru_cache
from pathlib import Path

from chartlint.flux.urls import repository_of
from chartlint.helm.chart import Chart
from chartlint.helm.publisher import Publisher, publisher_of
from chartlint.helm.remote.query import ChartQuery, is_pinned
from chartlint.helm.resolver import ChartDirectory, by_version
from chartlint.model.data import text_at
from chartlint.model.semver import parse_range
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.sources import Sources


def published_chart(wanted: ChartQuery, sources: Sources) -> str | None:
    """The chart's directory. A version range needs more evidence than the chart's current version does."""
    files, asked = sources.trees.files, by_version(wanted)
    if not asked or wanted.digest or wanted.semver_filter or not parse_range(asked.version):
        return None
    needed = Publisher.UNKNOWN if is_pinned(asked.version) else Publisher.THIS_REPOSITORY
    matches = [
        path
        for path, chart in _directories(files).items()
        if chart.name == asked.name and not chart.is_library and asked.choose([chart.version])
        if publisher_of(chart, wanted.repository, _origins(sources)) >= needed
    ]
    return files.name_of(matches[0]) if len(matches) == 1 else None


@lru_cache(maxsize=4)
def _directories(files: Files) -> dict[Path, Chart]:
    return ChartDirectory(files.root, tuple(filter(Path.is_dir, files.scan_root.charts))).outlines


def _origins(sources: Sources) -> frozenset[str]:
    """The repository's remotes, and the URL from which its cluster takes it."""
    root = sources.index.resource(sources.home.source) if sources.home else None
    of_root = repository_of(text_at(root.body, "spec", "url")) if root else ""
    return sources.trees.work_tree.urls | ({of_root} - {""})
