"""Matches each release of the work tree with the same release in the base revision."""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from chartlint.deployers import declared_by
from chartlint.helm.chart import outline
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.model.resource import title_of
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.loaders.objects import ManifestSet
from chartlint.workspace.repository import is_chart, read_or_empty

Item = TypeVar("Item")


def pair_charts(
    new: Sequence[StandaloneChart], old: Sequence[StandaloneChart], root: Path
) -> list[tuple[StandaloneChart, StandaloneChart]]:
    """Matches charts by directory, then by name. A chart whose old directory still has a chart has not moved."""
    in_place = _pair(new, old, lambda chart: (chart.subject, chart.variant))
    directories = {chart.subject for chart in old}
    added = [chart for chart in new if chart.subject not in directories]
    removed = [chart for chart in old if not _holds_a_chart(root / chart.subject)] if added else []
    moved = _pair(added, removed, lambda chart: (name, chart.variant) if (name := _name_of(chart)) else None)
    # A changed ci/ values file describes a different installation, not an upgrade of the same one.
    pairs = [(now, then) for now, then in (*in_place, *moved) if _ci_values(now) == _ci_values(then)]
    return [(now, then) for now, then in pairs if then.has_values_files]


def pair_clusters(
    new: Sequence[FileCluster], old: Sequence[FileCluster], root: Path
) -> list[tuple[FileCluster, FileCluster]]:
    """Matches clusters by name. If there is only one cluster, it may also have moved."""
    now, then = ([cluster for cluster in side if cluster.manifests or cluster.is_destination] for side in (new, old))
    has_moved = len(now) == len(then) == 1 and not (then[0].name and (root / then[0].name).exists())
    return [(now[0], then[0])] if has_moved else _pair(now, then, lambda cluster: cluster.name)


def emptied_destinations(new: Sequence[FileCluster], old: Sequence[FileCluster], root: Path) -> list[FileCluster]:
    """A cluster is still there after the last release in it is removed. None if a failed build may hide releases."""
    now, then = ({build for cluster in side for build in _incomplete_builds(cluster)} for side in (new, old))
    paired = {cluster for _, cluster in pair_clusters(new, old, root)}
    gone = (cluster for cluster in old if cluster.is_destination and cluster not in paired and now <= then)
    return [
        FileCluster(cluster.target, cluster.name, is_destination=True, directories=cluster.directories)
        for cluster in gone
    ]


def relocated_subjects(new: Sequence[FileCluster], old: Sequence[FileCluster]) -> set[str]:
    """What comes to a destination. If it was in another, its objects there are left behind, not deleted."""

    def placed(clusters: Sequence[FileCluster]) -> set[tuple[str, str]]:
        return {
            (cluster.name, item.subject)
            for cluster in clusters
            for item in (*cluster.declared_releases, *kustomizations_of(cluster).values())
        }

    return {subject for _, subject in placed(new) - placed(old)} - {subject for _, subject in placed(new) & placed(old)}


def pair_declared_releases(new: FileCluster, old: FileCluster) -> list[tuple[DeclaredRelease, DeclaredRelease]]:
    """Matches releases by namespace and name, then by Helm release name, then by signs of a rename."""
    keys: list[Callable[[DeclaredRelease], Hashable]] = [
        lambda release: (release.storage_namespace, release.release_name),
        lambda release: (release.chart.name, release.source_object.resource.name),
        lambda release: (release.chart.name, release.source_object.resource.origin.file),
        lambda release: (release.chart.name, release.source_object.resource.namespace, repr(release.values.data)),
    ]
    pairs = _pair(_releases(new), _releases(old), lambda release: release.subject)
    added, removed = only_in(new, old), only_in(old, new)
    for key in keys:
        pairs += _pair(added, removed, partial(_with_owner, key))
        paired = {release for pair in pairs for release in pair}
        added, removed = ([release for release in side if release not in paired] for side in (added, removed))
    return pairs


def _with_owner(key: Callable[[DeclaredRelease], Hashable], release: DeclaredRelease) -> Hashable:
    """Helm knows a release by its name. Where the declaration owns the objects, another one upgrades nothing."""
    declaration = release.source_object.resource
    deployer = declared_by(declaration)
    return key(release), title_of(declaration) if deployer and deployer.owns_by_declaration else ""


def only_in(one: FileCluster, other: FileCluster) -> list[DeclaredRelease]:
    """The releases that only `one` has. Empty if a build that may contain them is incomplete only in `other`."""
    if _incomplete_builds(other) - _incomplete_builds(one):
        return []
    subjects = {release.subject for release in other.declared_releases}
    return [release for release in _releases(one) if release.subject not in subjects]


def kustomizations_of(cluster: FileCluster) -> dict[str, ManifestSet]:
    """What each Flux Kustomization or Application applies, by its title."""
    return {build.subject: build for build in manifest_sets_of(cluster) if build.declaration}


def removed_kustomizations(old: FileCluster, new: FileCluster) -> list[ManifestSet]:
    """Empty if a build that may contain them is incomplete only in `new`."""
    if _incomplete_builds(new) - _incomplete_builds(old):
        return []
    remaining = kustomizations_of(new)
    return [build for subject, build in kustomizations_of(old).items() if subject not in remaining]


def manifest_sets_of(cluster: FileCluster) -> list[ManifestSet]:
    return [manifests for manifests in cluster.manifests if isinstance(manifests, ManifestSet)]


def _releases(cluster: FileCluster) -> list[DeclaredRelease]:
    return [release for release in cluster.declared_releases if isinstance(release, DeclaredRelease)]


def _incomplete_builds(cluster: FileCluster) -> set[tuple[str, bool]]:
    return {(build.subject, bool(build.objects)) for build in manifest_sets_of(cluster) if not build.is_complete}


def _pair(new: Iterable[Item], old: Iterable[Item], key: Callable[[Item], Hashable]) -> list[tuple[Item, Item]]:
    """Matches items by key. A key that is None, or that is not unique on its side, matches nothing."""

    def by_key(items: Iterable[Item]) -> dict[Hashable, Item]:
        groups: dict[Hashable, list[Item]] = {}
        for item in items:
            groups.setdefault(key(item), []).append(item)
        return {item_key: group[0] for item_key, group in groups.items() if item_key is not None and len(group) == 1}

    if not (earlier := by_key(old)):
        return []
    return [(item, earlier[item_key]) for item_key, item in by_key(new).items() if item_key in earlier]


def _holds_a_chart(path: Path) -> bool:
    return path.is_file() or is_chart(path)


def _name_of(chart: StandaloneChart) -> str:
    with contextlib.suppress(CannotRenderError, InvalidChartError):
        return outline(chart.path, chart.boundary).name
    return ""


def _ci_values(chart: StandaloneChart) -> bytes:
    return read_or_empty(chart.path / chart.variant, chart.boundary) if chart.variant.startswith("ci/") else b""
