"""Finds the charts and manifests that a run checks, and the other files of their repository."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from chartlint.config.config import BASELINE_NAME, NAMES
from chartlint.helm.files import is_chart_archive
from chartlint.model.errors import ChartlintError
from chartlint.snapshot.file import is_snapshot
from chartlint.system.paths import inside
from chartlint.workspace.deployed.evidence import DeploymentEvidence
from chartlint.workspace.deployed.listing import Listing
from chartlint.workspace.repository import MANIFEST_SUFFIXES, files_below, is_chart, root_of, walk

_OWN_FILES = (*NAMES, BASELINE_NAME)  # these can mention Flux APIs, which is not a use of Flux
_ARCHIVE_SUFFIXES = (".tgz", ".tar.gz")


@dataclass(frozen=True)
class ScanRoot:
    """A repository, or a path given outside any repository. Nothing outside `boundary` is read for it."""

    boundary: Path
    selected: tuple[Path, ...]
    charts: tuple[Path, ...]  # all charts, selected or not, without subcharts
    files: tuple[Path, ...]  # the files outside charts that may contain objects
    named: tuple[Path, ...] = ()  # the selected paths that the user gave as charts or manifests
    listed: tuple[Path, ...] = ()  # all its files, of any type

    def selects(self, path: Path) -> bool:
        return str(path) in self._selected or _lies_in(str(path), self._selected)

    @cached_property
    def _selected(self) -> set[str]:
        return set(map(str, self.selected))

    def listed_below(self, directory: Path) -> list[str]:
        """The listed files at any depth, in order and relative to the directory."""
        prefix, names = str(directory).rstrip("/"), self._listed_names
        start, end = (bisect_left(names, prefix + bound) for bound in "/0")  # "0" is the character after "/"
        return [name[len(prefix) + 1 :] for name in names[start:end]]

    @cached_property
    def _listed_names(self) -> list[str]:
        return sorted(map(str, self.listed))

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.boundary, self.listed)

    @cached_property
    def evidence(self) -> DeploymentEvidence:
        """The evidence of which files and charts are deployed."""
        return DeploymentEvidence(self.listing, self.named)

    @property
    def selected_charts(self) -> list[Path]:
        """A path inside a chart selects that chart. A path inside a subchart selects the parent chart."""
        owners = {max(filter(path.is_relative_to, self.charts), default=None) for path in self.selected}
        return [chart for chart in self.charts if chart in owners or self.selects(chart)]


def find_scan_roots(
    paths: Sequence[Path], mirrors: Sequence[Path], *, changed: bool = False
) -> tuple[Path, list[ScanRoot]]:
    """Returns the directory that reported paths are relative to, and a scan root for each repository in `paths`."""
    here, mirrors = Path.cwd().resolve(), [mirror.resolve() for mirror in mirrors]
    by_root: dict[Path | None, list[Path]] = {}
    for given in paths:
        if not (changed or given.exists()):
            raise ChartlintError(f"{given}: no such file or directory")
        path = Path(os.path.realpath(given))
        by_root.setdefault(root_of(path), []).append(path)

    scan_roots = []
    for root, selected in by_root.items():
        if root:
            scan_roots.append(_scan_root(root, selected, files_below(root), mirrors, changed))
        else:
            # Outside a repository the project's root is unknown, so list only the given paths.
            named = [_outermost_chart(path, None) or path for path in selected]
            tops = [path.parent if path.is_file() or is_chart(path) else path for path in named]
            if all(path.is_relative_to(here) for path in named):
                tops.append(here)
            scan_roots.append(_scan_root(Path(os.path.commonpath(tops)), selected, [], mirrors))
    only_root = next(iter(by_root)) if len(by_root) == 1 else None
    return only_root or (root_of(here) if not paths else None) or here, scan_roots


def charts_in_mirror(mirror: Path) -> tuple[Path, ...]:
    files = [file for file in walk(mirror, None) if inside(file, mirror)]
    return _charts_and_manifests(files, mirror, named=())[0]


def _scan_root(
    boundary: Path, selected: list[Path], listed: list[Path], mirrors: Sequence[Path], changed: bool = False
) -> ScanRoot:
    files, named = dict.fromkeys(listed), () if changed else tuple(selected)
    for path in named:
        # A path that the user gave is checked even if Git ignores it.
        if chart := _outermost_chart(path, boundary):
            files[chart / "Chart.yaml"] = None
        if not any(file.is_relative_to(path) for file in listed):
            files |= dict.fromkeys(walk(path) if path.is_dir() else [path])
    hidden = [mirror for mirror in mirrors if not any(path.is_relative_to(mirror) for path in named)]
    visible = [file for file in files if not any(map(file.is_relative_to, hidden))]
    return ScanRoot(boundary, tuple(selected), *_charts_and_manifests(visible, boundary, named), named, tuple(visible))


def _charts_and_manifests(
    files: list[Path], boundary: Path, named: Iterable[Path]
) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    directories = {str(file.parent) for file in files if file.name == "Chart.yaml"}
    charts = [Path(chart) for chart in directories if not _lies_in(chart, directories, ("charts", "templates"))]
    others = []
    for file in files:
        name = file.name.lower()
        if _lies_in(str(file), directories) or name in _OWN_FILES:
            continue
        if (name.endswith(".json") or "snapshot" in name) and is_snapshot(file):
            continue
        if name.endswith(_ARCHIVE_SUFFIXES):
            if file in named or (inside(file, boundary) and is_chart_archive(file)):
                charts.append(file)
        elif name.endswith(MANIFEST_SUFFIXES) or file in named or (file.is_dir() and not file.is_symlink()):
            others.append(file)
    return tuple(sorted(charts)), tuple(sorted(others))


def _lies_in(path: str, charts: set[str], subdirectories: tuple[str, ...] | None = None) -> bool:
    """Whether `path` is in a chart, or in one of its `subdirectories`. Uses strings: there may be 100,000 files."""
    while path:
        path, _, name = path.rpartition("/")
        if (path or "/") in charts and (subdirectories is None or name in subdirectories):
            return True
    return False


def _outermost_chart(path: Path, boundary: Path | None) -> Path | None:
    """The chart that contains `path`. For a subchart, the top-level chart that installs it."""
    parents = [parent for parent in (path, *path.parents) if not boundary or parent.is_relative_to(boundary)]
    chart = next(filter(is_chart, parents), None)
    while chart and chart.parent.name == "charts" and chart.parent.parent in parents and is_chart(chart.parent.parent):
        chart = chart.parent.parent
    return chart
