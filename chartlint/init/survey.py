"""What a repository shows about its clusters and charts. What is only likely is kept apart from what is certain."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from chartlint.config.versions import Versions
from chartlint.deployers import declared_by
from chartlint.init.versions import Mention, mentions_in, upgrades_in
from chartlint.model.errors import ChartlintError
from chartlint.model.target import SnapshotPath
from chartlint.model.unchecked import Unchecked
from chartlint.snapshot.file import is_snapshot, read
from chartlint.system.parallel import cores
from chartlint.system.paths import inside
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.discovery import find_scan_roots
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.objects import ManifestSet
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import open_workspace, root_path

_PLAIN_PATH = re.compile(r"\w[\w./ -]*")  # it means the same as a pattern


@dataclass(frozen=True)
class SurveyedCluster:
    name: str
    pattern: str  # selects this cluster and no other in an override; empty if no pattern does
    releases: int
    deployers: tuple[str, ...]
    uses_flux: bool
    runs_helm: bool  # a deployer other than Flux installs with Helm
    flux: str
    kubernetes: Mention | None = None
    snapshot: SnapshotPath | None = None


@dataclass(frozen=True)
class Survey:
    clusters: tuple[SurveyedCluster, ...]
    is_one_cluster: bool  # everything is checked in the same cluster, so the config needs no override
    charts: tuple[str, ...]  # a pattern for each standalone chart; empty where no pattern selects it alone
    mentions: tuple[Mention, ...]  # versions that may or may not be the target's
    snapshots: tuple[SnapshotPath, ...]  # those that do not show which cluster they are of
    failures: tuple[Unchecked, ...]  # builds that may hide a cluster or a version


def survey(root: Path, snapshot: SnapshotPath | None, *, offline: bool) -> Survey:
    """`snapshot` is the one that the user names. It takes precedence over the repository's others."""
    workspace = open_workspace([root], None, Settings(Versions().targets()[0], offline=offline, jobs=cores()))
    if not workspace.tasks:
        raise ChartlintError(f"there is no chart or manifest in {root}; run `chartlint init` in their repository")
    (scan_root,) = find_scan_roots([root], ())[1]
    candidates = (file for file in scan_root.listed if file.suffix == ".json" and inside(file, root))
    snapshots = [
        SnapshotPath(file, scan_root.listing.name_of(file))
        for file in candidates
        if is_snapshot(file) and not scan_root.evidence.is_sample(file)
    ]
    mentions, clusters = list(mentions_in(scan_root)), []
    is_one_cluster = len(workspace.clusters) == 1
    # A cluster that Flux reaches through a kubeconfig has the directories of the one that runs Flux.
    uses = Counter(cluster.directories for cluster in workspace.clusters)
    for cluster in workspace.clusters:
        is_declared = cluster.has_entry_point or cluster.is_destination
        is_distinct = is_declared and len(cluster.directories) == uses[cluster.directories] == 1
        upgrades = upgrades_in(cluster)
        found = _described(cluster, _pattern_of(cluster.directories[0], root) if is_distinct else "")
        if found.pattern or (is_distinct and is_one_cluster):
            own = [file for file in snapshots if _is_of(file, cluster)]
            own = [snapshot] if snapshot and (is_one_cluster or _is_of(snapshot, cluster)) else own
            found = replace(found, snapshot=own[0] if len(own) == 1 else None)
            if len({upgrade.version for upgrade in upgrades}) == 1:
                found, upgrades = replace(found, kubernetes=upgrades[0]), []
        mentions += upgrades
        if is_declared or found.deployers:
            clusters.append(found)
    taken = [snapshot, *(cluster.snapshot for cluster in clusters)]
    builds = (task.input for task in workspace.tasks if isinstance(task.input, ManifestSet))
    charts = {task.input.subject for task in workspace.tasks if isinstance(task.input, StandaloneChart)}
    return Survey(
        clusters=tuple(clusters),
        is_one_cluster=is_one_cluster,
        charts=tuple(_pattern_of(chart, root) for chart in sorted(charts)),
        mentions=tuple(dict.fromkeys(mentions)),
        snapshots=tuple(file for file in snapshots if file not in taken),
        failures=tuple(sorted({entry for build in builds for entry in build.unchecked if entry.kind.is_failure})),
    )


def _described(cluster: FileCluster, pattern: str) -> SurveyedCluster:
    deployers = list(filter(None, map(declared_by, cluster.declarations())))
    return SurveyedCluster(
        name=cluster.name,
        pattern=pattern,
        releases=len(cluster.declared_releases),
        deployers=tuple(sorted({deployer.name for deployer in deployers})),
        uses_flux=cluster.uses_flux,
        runs_helm=not cluster.uses_flux and any(deployer.runs_helm for deployer in deployers),
        flux=str(cluster.target.flux or ""),
    )


def _pattern_of(path: str, root: Path) -> str:
    if not _PLAIN_PATH.fullmatch(path):
        return ""
    if not (root / path).exists():  # a destination's name, which the config rejects if it looks like a path
        return "" if "/" in path else path
    return path if "/" in path else f"/{path}"


def _is_of(snapshot: SnapshotPath, cluster: FileCluster) -> bool:
    """Only the directory that Flux applies identifies a cluster."""
    return root_path(read(*snapshot).snapshot) == root_path(cluster) != PurePosixPath()
