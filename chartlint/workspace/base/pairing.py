"""Which release of the base revision each release of the work tree follows on from."""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from chartlint.helm.chart import outline
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.system.paths import read_bounded
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.flux.manifest_set import ManifestSet
from chartlint.workspace.loaders.flux.release import FluxRelease

Item = TypeVar("Item")


def pair_charts(
    new: Sequence[StandaloneChart], old: Sequence[StandaloneChart], root: Path
) -> list[tuple[StandaloneChart, StandaloneChart]]:
    """By folder, else by name. A chart that is still in its folder has not moved, selected or not."""
    in_place = _pair(new, old, lambda chart: (chart.subject, chart.variant))
    directories = {chart.subject for chart in old}
    arrived = [chart for chart in new if chart.subject not in directories]
    left = [chart for chart in old if not _holds_a_chart(root / chart.subject)] if arrived else []
    moved = _pair(arrived, left, lambda chart: (name, chart.variant) if (name := _name_of(chart)) else None)
    # A ci/ file that changed stands for another user of the chart, not for the same one later.
    pairs = [(now, then) for now, then in (*in_place, *moved) if _ci_values(now) == _ci_values(then)]
    return [(now, then) for now, then in pairs if then.has_values_files]


def pair_clusters(
    new: Sequence[FileCluster], old: Sequence[FileCluster], root: Path
) -> list[tuple[FileCluster, FileCluster]]:
    """By name. A repository's only cluster may also have moved."""
    now, then = ([cluster for cluster in side if cluster.manifests] for side in (new, old))
    has_moved = len(now) == len(then) == 1 and not (then[0].name and (root / then[0].name).exists())
    return [(now[0], then[0])] if has_moved else _pair(now, then, lambda cluster: cluster.name)


def pair_helm_releases(new: FileCluster, old: FileCluster) -> list[tuple[FluxRelease, FluxRelease]]:
    """By namespace and name; else by the Helm release that they stand for; else as one that is renamed."""
    keys: list[Callable[[FluxRelease], Hashable]] = [
        lambda task_input: (task_input.spec.storage_namespace, task_input.spec.release_name),
        lambda task_input: (task_input.chart.name, task_input.source_object.resource.name),
        lambda task_input: (task_input.chart.name, task_input.source_object.resource.origin.file),
        lambda task_input: (
            task_input.chart.name,
            task_input.source_object.resource.namespace,
            repr(task_input.spec.spec.get("values")),
        ),
    ]
    pairs = _pair(_releases(new), _releases(old), lambda task_input: task_input.subject)
    arrived, left = only_in(new, old), only_in(old, new)
    for key in keys:
        pairs += _pair(arrived, left, key)
        paired = {task_input for pair in pairs for task_input in pair}
        arrived, left = ([task_input for task_input in side if task_input not in paired] for side in (arrived, left))
    return pairs


def only_in(one: FileCluster, other: FileCluster) -> list[FluxRelease]:
    """None at all if the other has a build of its own that falls short, and so may hide them."""
    if _short_builds(other) - _short_builds(one):
        return []
    subjects = {task_input.subject for task_input in other.helm_releases}
    return [task_input for task_input in _releases(one) if task_input.subject not in subjects]


def _releases(cluster: FileCluster) -> list[FluxRelease]:
    return [task_input for task_input in cluster.helm_releases if isinstance(task_input, FluxRelease)]


def _short_builds(cluster: FileCluster) -> set[tuple[str, bool]]:
    manifest_sets = (task_input for task_input in cluster.manifests if isinstance(task_input, ManifestSet))
    return {
        (manifest_set.subject, bool(manifest_set.objects))
        for manifest_set in manifest_sets
        if not manifest_set.is_whole
    }


def _pair(new: Iterable[Item], old: Iterable[Item], key: Callable[[Item], Hashable]) -> list[tuple[Item, Item]]:
    """A key that is None, or that two items of one side share, pairs nothing."""

    def by_key(items: Iterable[Item]) -> dict[Hashable, Item]:
        groups: dict[Hashable, list[Item]] = {}
        for item in items:
            groups.setdefault(key(item), []).append(item)
        return {its: group[0] for its, group in groups.items() if its is not None and len(group) == 1}

    earlier = by_key(old)
    return [(item, earlier[its]) for its, item in by_key(new).items() if its in earlier] if earlier else []


def _holds_a_chart(path: Path) -> bool:
    return path.is_file() or (path / "Chart.yaml").is_file()


def _name_of(chart: StandaloneChart) -> str:
    with contextlib.suppress(CannotRenderError, InvalidChartError):
        return outline(chart.path, chart.boundary).name
    return ""


def _ci_values(chart: StandaloneChart) -> bytes:
    with contextlib.suppress(OSError):
        return read_bounded(chart.path / chart.variant) if chart.variant else b""
    return b""
