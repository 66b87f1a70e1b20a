"""Reads a repository's files, each only once, by their path from the repository root."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from chartlint.argocd.application import CHART_OF_APPLICATIONS
from chartlint.documents.fragment import Fragment, fragments_of
from chartlint.documents.source import Source
from chartlint.kube.objects import objects_in
from chartlint.kustomize.tree import Absence, FileTree, join, lies_in
from chartlint.model.data import text_at
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.system import reads
from chartlint.system.paths import inside
from chartlint.workspace.deployed.status import DeploymentStatus
from chartlint.workspace.discovery import ScanRoot
from chartlint.workspace.repository import LFS_POINTER, files_below, left_out, read_file, walk

_FLUX_API = re.compile(r"(toolkit\.fluxcd\.io|helm\.fluxcd\.io|flux\.weave\.works|fluxcd\.controlplane\.io)/v")
_FLUX_DOCUMENT = re.compile(rf"^apiVersion: \S*{_FLUX_API.pattern}", re.M)
_ARGOCD_KIND = re.compile(r"""kind["']?: *["']?(Application|ApplicationSet|AppProject)\b""")
_SUBMODULE = re.compile(r"^\s*path\s*=\s*(.+?)\s*$", re.M)
# The first bytes of files whose real content needs a Git filter.
_FILTERED = {
    LFS_POINTER: "it is a Git LFS pointer",
    b"\0GITCRYPT\0": "it is encrypted with git-crypt",
}
# Most files are the same in the base revision and for every target, so parse them once.
_shared_source = lru_cache(maxsize=20_000)(Source.of)


@dataclass(eq=False)
class Files:
    scan_root: ScanRoot
    base: Path  # the directory that reported paths are relative to
    checkouts: Mapping[str, Path] = field(default_factory=dict)  # of other repositories, by `repository_of` their URL
    _data: dict[str, tuple[bytes, set[str]]] = field(default_factory=dict)  # with the file that was opened
    _is_searching: bool = False
    _unreadable: dict[str, Unchecked] = field(default_factory=dict)
    _sources: dict[str, Source] = field(default_factory=dict)

    @property
    def root(self) -> Path:
        return self.scan_root.boundary

    def name_of(self, path: Path) -> str:
        return self.scan_root.listing.name_of(path)

    def path_of(self, file: str) -> Path:
        return Path(os.path.normpath(self.root / file))

    def shown(self, file: str) -> str:
        return file if self.root == self.base else os.path.relpath(self.root / file, self.base)

    @cached_property
    def manifests(self) -> list[str]:
        """The files outside charts that may contain objects."""
        return [self.name_of(path) for path in self.scan_root.files]

    @cached_property
    def use_flux(self) -> bool:
        with self.searching():
            return self.any_uses_flux(self.manifests)

    def any_uses_flux(self, files: Iterable[str]) -> bool:
        """A file that only mentions a Flux API, or that is an example, does not count."""
        return any(self.holds_flux_object(file) and not self.is_sample(file) for file in files)

    def is_sample(self, path: str) -> bool:
        return self.scan_root.evidence.is_sample(self.root / path)

    def status_of(self, file: str) -> DeploymentStatus:
        """Whether a file that no kustomization lists is deployed."""
        return self.scan_root.evidence.about_file(self.root / file)

    def holds_flux_object(self, file: str) -> bool:
        source = self.source(file)
        if "flux" not in source.text or not _FLUX_API.search(source.text):
            return False
        # The usual spelling is found without parsing, which also works in a file with invalid YAML.
        if _FLUX_DOCUMENT.search(source.text):
            return True
        bodies = (body for document in source.documents for _, body in objects_in(document.value))
        return any(_FLUX_API.search(text_at(body, "apiVersion")) and "metadata" in body for body in bodies)

    def holds_argocd_object(self, file: str) -> bool:
        """Judged by its text, so that it also holds for a template."""
        text = self.source(file).text
        return "argoproj.io/v" in text and bool(_ARGOCD_KIND.search(text))

    def may_render_applications(self, chart: str) -> bool:
        """For a chart's directory. It only reads text, so that no other chart is rendered before it is needed."""
        is_wrapper = CHART_OF_APPLICATIONS.encode() in self.read(join(chart, "Chart.yaml"))
        return is_wrapper or any(map(self.holds_argocd_object, self.templates_of(chart)))

    def templates_of(self, chart: str) -> Iterator[str]:
        return (join(chart, name) for name in self.scan_root.listed_below(self.root / chart) if "templates/" in name)

    @cached_property
    def use_argocd(self) -> bool:
        charts = map(self.name_of, self.scan_root.charts)
        with self.searching():
            return any(map(self.holds_argocd_object, self.manifests)) or any(map(self.may_render_applications, charts))

    @property
    def use_k3s(self) -> bool:
        return any("helm.cattle.io/v" in self.source(file).text for file in self.manifests)

    def without(self, applied: Set[str]) -> "Files":
        """For the loader of the manifests that are left."""
        rest = copy(self)
        rest.manifests = [file for file in self.manifests if file not in applied]
        return rest

    @cached_property
    def tree(self) -> FileTree:
        """The repository's files without symbolic links, which Flux leaves out of an artifact."""
        regular = (name for name in self._names if not self._is_link(name))
        is_complete = (self.root / ".git").exists() or self.root in self.scan_root.selected
        return FileTree(self, {name: name for name in regular}, is_complete=is_complete)

    @cached_property
    def tree_with_links(self) -> FileTree:
        """A link to one of those files stands for it. A chart stays where its Chart.yaml is linked from."""
        files = self.tree.files
        targets = {name: self.real(name) for name in self._names if name not in files}
        links = {name: name if name.endswith("Chart.yaml") else to for name, to in targets.items() if to in files}
        return replace(self.tree, files={**files, **links}) if links else self.tree

    def real(self, file: str) -> str:
        """The path that its links lead to. Unchanged if they leave the repository."""
        real = inside(self.root / file, self.root)
        return self.name_of(real) if real else file

    @cached_property
    def _names(self) -> list[str]:
        named = (file for path in self.scan_root.selected for file in (walk(path) if path.is_dir() else [path]))
        names = map(self.name_of, files_below(self.root) if (self.root / ".git").exists() else named)
        return list(dict.fromkeys([*names, *self.manifests]))

    @cached_property
    def other_trees(self) -> dict[str, FileTree]:
        """The files of each checkout. They too are named by their path from this repository's root."""
        trees = {}
        for repository, directory in self.checkouts.items():
            prefix = os.path.relpath(directory, self.root)
            paths = (os.path.relpath(file, directory) for file in files_below(directory) if not file.is_symlink())
            trees[repository] = FileTree(self, {path: join(prefix, path) for path in paths}, prefix)
        return trees

    def boundary_of(self, file: str) -> Path:
        """The repository or checkout that holds the file. No link may leave it."""
        return next(filter(self.path_of(file).is_relative_to, self.checkouts.values()), self.root)

    @cached_property
    def left_out(self) -> frozenset[str]:
        return left_out(self.root)

    @cached_property
    def selected(self) -> list[str]:
        return [self.name_of(path) for path in self.scan_root.selected]

    def selects(self, file: str) -> bool:
        return self.scan_root.selects(self.root / file)

    def read(self, file: str) -> bytes:
        """Returns no bytes for a link that leaves the repository, or for a file that `unreadable` reports."""
        if file not in self._data:
            with reads.collecting() as opened:
                self._data[file] = self._content(file), opened
        data, opened = self._data[file]
        if not self._is_searching:
            reads.use(opened)
        return data

    @contextmanager
    def searching(self) -> Iterator[None]:
        """For a search that only decides which clusters and tasks there are. No task uses a file because of it."""
        before, self._is_searching = self._is_searching, True
        try:
            yield
        finally:
            self._is_searching = before

    def unreadable(self, files: Iterable[str]) -> dict[str, Unchecked]:
        empty = (file for file in sorted(files) if not self.read(file))
        return {file: self._unreadable[file] for file in empty if file in self._unreadable}

    def source(self, file: str) -> Source:
        data = self.read(file)
        if file not in self._sources:
            self._sources[file] = _shared_source(self.shown(file), data)
        return self._sources[file]

    def absence(self, file: str) -> Absence:
        is_in_checkout = self.checkouts and self.boundary_of(file) != self.root and (self.root / file).exists()
        if file in self.tree.files or self.tree.is_directory(file) or (is_in_checkout and not self._is_link(file)):
            return Absence("is left out of the source by .sourceignore or `ignore`")
        if any(lies_in(file, module) for module in _SUBMODULE.findall(self.source(".gitmodules").text)):
            return Absence("lies in a Git submodule that is not checked out", is_certain=False)
        if any(lies_in(path, file) for path in self.left_out):
            return Absence("is left out of this sparse checkout", is_certain=False)
        if any(self._is_link(str(path)) for path in (file, *Path(file).parents[:-1])):
            why = "and Flux does not follow those" if self.use_flux else "which is not followed"
            return Absence(f"is a symbolic link or lies behind one, {why}", False, is_link=True)
        if os.path.lexists(self.root / file):
            return Absence("is empty or ignored by Git", is_certain=False)
        return Absence()

    def documents_with(self, pattern: re.Pattern[str]) -> Iterator[tuple[str, Fragment]]:
        """The documents of the files that match `pattern`. Other files are not parsed."""
        for file in self.manifests:
            if pattern.search(self.source(file).text):
                yield from ((file, fragment) for fragment in fragments_of(self.source(file)))

    def _content(self, file: str) -> bytes:
        try:
            data = read_file(self.root / file, self.boundary_of(file) if self.checkouts else self.root)
        except OSError as error:
            if error.errno:
                reason = f"it cannot be read: {error.strerror}"
                self._unreadable[file] = Unchecked(self.shown(file), reason, kind=UncheckedKind.FILE)
            return b""
        for start, reason in _FILTERED.items():
            if data.startswith(start):
                self._unreadable[file] = Unchecked(self.shown(file), reason, kind=UncheckedKind.UNKNOWN)
                return b""
        return data

    def _is_link(self, file: str) -> bool:
        return os.path.islink(f"{self.root}/{file}")  # noqa: PTH114 - faster, and called for every file
