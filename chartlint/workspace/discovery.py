"""Finding the charts and manifests that a run covers, and those around them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from chartlint.config.find import BASELINE_NAME, NAMES
from chartlint.helm.files import is_chart_archive
from chartlint.model.errors import ChartlintError
from chartlint.system.paths import inside
from chartlint.workspace.deployed.evidence import DeploymentEvidence
from chartlint.workspace.deployed.listing import Listing
from chartlint.workspace.repository import files_below, root_of, walk

_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
_OWN_FILES = (*NAMES, BASELINE_NAME)  # they may name Flux's APIs, which must not pass for a use of Flux
_ARCHIVE_SUFFIXES = (".tgz", ".tar.gz")


@dataclass(frozen=True)
class ScanRoot:
    """A repository, or outside one a path that was named. Nothing beyond `boundary` is read for its sake."""

    boundary: Path
    selected: tuple[Path, ...]
    charts: tuple[Path, ...]  # all of them, selected or not, but no subcharts
    files: tuple[Path, ...]  # those outside charts that may hold objects
    named: tuple[Path, ...] = ()  # those of `selected` that the user means to be charts or manifests
    listed: tuple[Path, ...] = ()  # all its files, of any type

    def selects(self, path: Path) -> bool:
        return str(path) in self._selected or _lies_in(str(path), self._selected)

    @cached_property
    def _selected(self) -> set[str]:
        return set(map(str, self.selected))

    @cached_property
    def available(self) -> DeploymentEvidence:
        """Of what is deployed."""
        return DeploymentEvidence(Listing(self.boundary, self.listed), self.named)

    @property
    def selected_charts(self) -> list[Path]:
        """A path inside a chart stands for that chart, and one inside a subchart for its parent."""
        owners = {max(filter(path.is_relative_to, self.charts), default=None) for path in self.selected}
        return [chart for chart in self.charts if chart in owners or self.selects(chart)]


def survey(paths: Sequence[Path], mirrors: Sequence[Path], *, changed: bool = False) -> tuple[Path, list[ScanRoot]]:
    """The folder that files are named from, and an area for each repository that `paths` reach."""
    here = Path.cwd().resolve()
    by_root: dict[Path | None, list[Path]] = {}
    for given in paths:
        if not (changed or given.exists()):
            raise ChartlintError(f"{given}: no such file or folder")
        path = Path(os.path.realpath(given))
        by_root.setdefault(root_of(path), []).append(path)

    scan_roots = []
    for root, selected in by_root.items():
        if root:
            scan_roots.append(_scan_root(root, selected, files_below(root), mirrors, changed))
        else:
            # Without a repository there is no telling how far the project reaches, so only what was named is listed.
            named = [_outermost_chart(path, None) or path for path in selected]
            tops = [path.parent if path.is_file() or _is_chart(path) else path for path in named]
            boundary = Path(
                os.path.commonpath([*tops, *([here] if all(p.is_relative_to(here) for p in named) else [])])
            )
            scan_roots.append(_scan_root(boundary, selected, [], mirrors))
    only_root = next(iter(by_root)) if len(by_root) == 1 else None
    return only_root or (root_of(here) if not paths else None) or here, scan_roots


def charts_in_mirror(mirror: Path) -> tuple[Path, ...]:
    files = [file for file in walk(mirror, None) if inside(file, mirror)]
    return _sort_out(files, mirror, named=())[0]


def _scan_root(
    boundary: Path, selected: list[Path], listed: list[Path], mirrors: Sequence[Path], changed: bool = False
) -> ScanRoot:
    files, named = dict.fromkeys(listed), () if changed else tuple(selected)
    for path in named:
        # What was named is checked even if it is ignored.
        if chart := _outermost_chart(path, boundary):
            files[chart / "Chart.yaml"] = None
        if not any(file.is_relative_to(path) for file in listed):
            files |= dict.fromkeys(walk(path) if path.is_dir() else [path])
    hidden = [mirror for mirror in mirrors if not any(path.is_relative_to(mirror) for path in named)]
    visible = [file for file in files if not any(map(file.is_relative_to, hidden))]
    return ScanRoot(boundary, tuple(selected), *_sort_out(visible, boundary, named), named, tuple(visible))


def _sort_out(files: list[Path], boundary: Path, named: Iterable[Path]) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    directories = {str(file.parent) for file in files if file.name == "Chart.yaml"}
    charts = [
        Path(directory) for directory in directories if not _lies_in(directory, directories, ("charts", "templates"))
    ]
    others = []
    for file in files:
        name = file.name.lower()
        if _lies_in(str(file), directories) or name in _OWN_FILES:
            continue
        if name.endswith(_ARCHIVE_SUFFIXES):
            if file in named or (inside(file, boundary) and is_chart_archive(file)):
                charts.append(file)
        elif name.endswith(_MANIFEST_SUFFIXES) or file in named or (file.is_dir() and not file.is_symlink()):
            others.append(file)
    return tuple(sorted(charts)), tuple(sorted(others))


def _lies_in(path: str, charts: set[str], subfolders: tuple[str, ...] | None = None) -> bool:
    """Whether a chart holds `path`, anywhere or in one of `subfolders`. On strings, as there may be 100,000 files."""
    while path:
        path, _, name = path.rpartition("/")
        if (path or "/") in charts and (subfolders is None or name in subfolders):
            return True
    return False


def _outermost_chart(path: Path, boundary: Path | None) -> Path | None:
    """The chart that holds `path`, and if that is a subchart, the parent through which it is installed."""
    directories = [
        directory for directory in (path, *path.parents) if not boundary or directory.is_relative_to(boundary)
    ]
    chart = next(filter(_is_chart, directories), None)
    while (
        chart
        and chart.parent.name == "charts"
        and chart.parent.parent in directories
        and _is_chart(chart.parent.parent)
    ):
        chart = chart.parent.parent
    return chart


def _is_chart(directory: Path) -> bool:
    return os.path.isfile(directory / "Chart.yaml")  # noqa: PTH113 - Path.is_file raises where access is denied
