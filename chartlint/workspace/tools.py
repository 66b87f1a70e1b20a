"""The settings of a run, and the programs and caches that it uses. Each is set up on first use."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from chartlint.config.config import Config
from chartlint.helm.program import Helm
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.private_hosts import PrivateHosts
from chartlint.helm.remote.store import SharedState
from chartlint.helm.renderer import Renderer
from chartlint.helm.resolver import ChartDirectory, ChartResolver, GitView
from chartlint.kube.crds import CustomApi
from chartlint.model.target import Target
from chartlint.system.cache import Cache
from chartlint.workspace.discovery import ScanRoot, charts_in_mirror
from chartlint.workspace.files import Files
from chartlint.workspace.git import WorkTree
from chartlint.workspace.loaders.manifests import ManifestFile
from chartlint.workspace.repository import files_below, matches_ignore_rules, root_of, untracked

if TYPE_CHECKING:
    from chartlint.kustomize.builder import Builder


@dataclass(frozen=True)
class BaseRef:
    """The `--base` revision. Unlike the work tree it was reviewed, so it decides what a change may access."""

    path: Path  # any path in the repository
    ref: str

    @property
    def root(self) -> Path | None:
        return root_of(Path(os.path.realpath(self.path)))


@dataclass(frozen=True)
class Settings:
    target: Target
    release_name: str = ""
    namespace: str = ""  # empty unless the user names one
    values: tuple[Path, ...] = ()
    sets: tuple[str, ...] = ()
    installer: str = ""
    deployer: str = ""  # of standalone charts. It overrides the config's
    mirrors: tuple[Path, ...] = ()
    sources: Mapping[str, Path] = field(default_factory=dict)  # checkouts of other repositories, by URL
    shows_secrets: bool = False  # the output has the generated keys themselves
    offline: bool = False
    seconds: float = 60
    use_cache: bool = True
    jobs: int = 1
    changed: bool = False  # the paths come from a change: they may be deleted, or not be manifests at all
    config: Config = field(default_factory=Config)
    checkout: Path | None = None  # for a copy of the base revision: the repository that it was copied from
    base_ref: BaseRef | None = None
    allowed_hosts: tuple[str, ...] = ()  # private hosts that may be called although the base does not name them
    # kustomize's results. Copies of these settings share them, so that other targets do not build again.
    builds: dict[str, tuple[str, str]] = field(default_factory=dict, compare=False, repr=False)
    # Shared by copies of these settings, and by the workers, because it is created before they start.
    downloads: SharedState = field(default_factory=SharedState, compare=False, repr=False)

    @property
    def supplied(self) -> tuple[Path, ...]:
        """The directories that stand in for something remote. They are not checked by themselves."""
        return (*self.mirrors, *self.sources.values())


@dataclass(frozen=True)
class Tools:
    settings: Settings
    base: Path  # the directory that reported paths are relative to
    scan_roots: Sequence[ScanRoot]

    @cached_property
    def cache(self) -> Cache:
        return Cache.of_user() if self.settings.use_cache else Cache()

    @cached_property
    def helm(self) -> Helm:
        return Helm.find(self.cache)

    @cached_property
    def builder(self) -> "Builder":
        from chartlint.kustomize.builder import Builder

        return Builder(self.cache, self.settings.seconds, self.settings.builds)

    @cached_property
    def resolver(self) -> ChartResolver:
        mirrors = [mirror.resolve() for mirror in self.settings.mirrors]
        directories = [ChartDirectory(mirror, charts_in_mirror(mirror), is_mirror=True) for mirror in mirrors]
        directories += [ChartDirectory(scan_root.boundary, scan_root.charts) for scan_root in self.scan_roots]
        settings = self.settings
        private_hosts = PrivateHosts(self._named_by_base, settings.allowed_hosts) if settings.base_ref else None
        downloader = Downloader(settings.offline, settings.use_cache, settings.downloads, private_hosts)
        view = _RepositoryView(self.scan_roots, self.base, self._base_copy_of)
        return ChartResolver(self.base, tuple(directories), downloader, view)

    @cached_property
    def crds(self) -> list[ManifestFile]:
        """The CRD files from the config. Every cluster has these CRDs."""
        files = self.settings.config.crds
        return [ManifestFile(os.path.relpath(file, self.base), file, file.parent) for file in files]

    def renderer(self, target: Target, custom: frozenset[CustomApi]) -> Renderer:
        return Renderer(self.helm, target, self.cache, self.settings.seconds, custom, self.settings.shows_secrets)

    def _base_copy_of(self, root: Path | None) -> Path | None:
        """The copy of the repository at `--base`. None without `--base`, or if `root` is another repository."""
        base_ref = self.settings.base_ref
        if not (root and base_ref and root == base_ref.root):
            return None
        from chartlint.workspace.base.revision import copy_of

        return copy_of(root, base_ref.ref)

    def _named_by_base(self) -> Iterable[str]:
        from chartlint.workspace.base.history import chart_repositories

        root = self.settings.base_ref.root if self.settings.base_ref else None
        copy = self._base_copy_of(root)
        return chart_repositories(copy, replace(self.settings, checkout=root)) if copy else ()


@dataclass(eq=False)
class _RepositoryView(GitView):
    """Answers the chart resolver's questions about Git, such as which files are ignored."""

    scan_roots: Sequence[ScanRoot]
    base: Path
    base_copy_of: Callable[[Path], Path | None]  # gives the copy of a repository at `--base`
    _roots: dict[Path, Path | None] = field(default_factory=dict)
    _visible: dict[Path, frozenset[str]] = field(default_factory=dict)

    def is_ignored(self, path: Path, boundary: Path) -> bool:
        # A directory outside git may hold repositories.
        if not (root := self._root_of(boundary) or self._root_of(path.parent)):
            return False
        if root not in self._visible:
            self._visible[root] = self._visible_paths(root)
        return str(path) not in self._visible[root] and os.path.lexists(path)

    def would_ignore(self, path: Path, boundary: Path) -> bool:
        return matches_ignore_rules(boundary, os.path.relpath(path / "Chart.yaml", boundary))

    def is_incomplete_at(self, path: Path, boundary: Path) -> bool:
        files = self._files.get(boundary)
        return not (files and files.absence(files.name_of(path / "Chart.yaml")).is_certain)

    def origins(self, boundary: Path) -> frozenset[str]:
        return self._work_trees[boundary].urls if boundary in self._work_trees else frozenset()

    @cached_property
    def _work_trees(self) -> dict[Path, WorkTree]:
        return {scan_root.boundary: WorkTree(scan_root.boundary) for scan_root in self.scan_roots}

    @cached_property
    def _files(self) -> dict[Path, Files]:
        return {scan_root.boundary: Files(scan_root, self.base) for scan_root in self.scan_roots}

    def _root_of(self, directory: Path) -> Path | None:
        if directory not in self._roots:
            self._roots[directory] = root_of(directory)
        return self._roots[directory]

    def _visible_paths(self, root: Path) -> frozenset[str]:
        """The files that Git does not ignore, and their directories. Uses strings: there may be 100,000."""
        files = set(map(str, files_below(root)))
        # A change could remove a secret file from .gitignore, so the base revision's ignore rules apply too.
        if copy := self.base_copy_of(root):
            files -= {str(root / name) for name in untracked(root) if matches_ignore_rules(copy, name)}
        visible = {str(root)}
        for path in files:
            while path not in visible:
                visible.add(path)
                path = path.rpartition("/")[0] or "/"
        return frozenset(visible)
