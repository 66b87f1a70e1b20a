"""The settings of a run, and the programs and caches that it uses. Each is set up on first use."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from chartlint.config.config import Config
from chartlint.helm.program import Helm
from chartlint.helm.remote.downloader import Downloader
from chartlint.helm.remote.private_hosts import PrivateHosts
from chartlint.helm.remote.shared_state import SharedState
from chartlint.helm.renderer import Renderer
from chartlint.helm.resolver import ChartDirectory, ChartResolver
from chartlint.kube.crds import CustomApi
from chartlint.model.target import Target
from chartlint.system.cache import Cache
from chartlint.workspace.discovery import ScanRoot, charts_in_mirror
from chartlint.workspace.loaders.manifests import ManifestFile
from chartlint.workspace.repository import root_of
from chartlint.workspace.repository_view import RepositoryView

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
    mirrors: tuple[Path, ...] = ()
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
        return ChartResolver(
            self.base, tuple(directories), downloader, RepositoryView(self.scan_roots, self.base, self._base_copy_of)
        )

    @cached_property
    def crds(self) -> list[ManifestFile]:
        """The CRD files from the config. Every cluster has these CRDs."""
        files = self.settings.config.crds
        return [ManifestFile(os.path.relpath(file, self.base), file, file.parent) for file in files]

    def renderer(self, target: Target, custom: frozenset[CustomApi]) -> Renderer:
        return Renderer(self.helm, target, self.cache, self.settings.seconds, custom)

    def _base_copy_of(self, root: Path | None) -> Path | None:
        """The copy of the repository at `--base`. None without `--base`, or if `root` is another repository."""
        base_ref = self.settings.base_ref
        if not (root and base_ref and root == base_ref.root):
            return None
        from chartlint.workspace.base.revision import copy_of

        return copy_of(root, base_ref.ref)

    def _named_by_base(self) -> Iterable[str]:
        from chartlint.workspace.base.hosts import chart_repositories

        root = self.settings.base_ref.root if self.settings.base_ref else None
        copy = self._base_copy_of(root)
        return chart_repositories(copy, replace(self.settings, checkout=root)) if copy else ()
