"""Which release of the base revision each release of the work tree follows on from."""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from chartlint.flux.helm_release import HelmRelease
from chartlint.helm.chart import outline
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.model.resource import Resource
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.lone_chart import LoneChart
from chartlint.workspace.unit import Unit

Item = TypeVar("Item")


def pair_charts(new: Sequence[LoneChart], old: Sequence[LoneChart], root: Path) -> list[tuple[LoneChart, LoneChart]]:
    """By folder, else by name. A chart that is still in its folder has not moved, selected or not."""
    in_place = _pair(new, old, lambda chart: (chart.subject, chart.variant))
    folders = {chart.subject for chart in old}
    arrived = [chart for chart in new if chart.subject not in folders]
    left = [chart for chart in old if not _holds_a_chart(root / chart.subject)] if arrived else []
    moved = _pair(arrived, left, lambda chart: (name, chart.variant) if (name := _name_of(chart)) else None)
    # A ci/ file that changed stands for another user of the chart, not for the same one later.
    return [(now, then) for now, then in (*in_place, *moved) if _ci_values(now) == _ci_values(then)]


def pair_clusters(new: Sequence[FileCluster], old: Sequence[FileCluster]) -> list[tuple[FileCluster, FileCluster]]:
    """By name. A repository's only cluster may also have moved."""
    sole = [[cluster for cluster in side if cluster.helm_releases] for side in (new, old)]
    named = _pair(new, sole[1], lambda cluster: cluster.name)
    return named or ([(sole[0][0], sole[1][0])] if list(map(len, sole)) == [1, 1] else [])


def pair_helm_releases(new: FileCluster, old: FileCluster) -> list[tuple[Unit, Unit]]:
    """By namespace and name, else by the Helm release that they stand for."""
    same = _pair(new.helm_releases, old.helm_releases, lambda unit: unit.subject)
    names = {unit.subject for unit, _ in same}
    clusters = {id(unit): cluster for cluster in (new, old) for unit in cluster.helm_releases}

    def identity(unit: Unit) -> Hashable:
        if not (resource := resource_of(unit, clusters[id(unit)])):
            return None
        spec = HelmRelease(resource)
        return spec.kube_config, spec.storage_namespace, spec.release_name

    arrived, left = ([unit for unit in side.helm_releases if unit.subject not in names] for side in (new, old))
    return same + _pair(arrived, left, identity)


def resource_of(unit: Unit, cluster: FileCluster) -> Resource | None:
    """The HelmRelease of a unit, which this finds without rendering its chart."""
    return next((each for each in cluster.objects("HelmRelease") if str(HelmRelease(each)) == unit.subject), None)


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


def _name_of(chart: LoneChart) -> str:
    with contextlib.suppress(CannotRenderError, InvalidChartError):
        return outline(chart.path, chart.boundary).name
    return ""


def _ci_values(chart: LoneChart) -> bytes:
    with contextlib.suppress(OSError):
        return (chart.path / chart.variant).read_bytes() if chart.variant else b""
    return b""
