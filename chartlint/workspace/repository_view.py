"""Answers the chart resolver's questions about Git, such as which files are ignored."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from chartlint.helm.git_view import GitView
from chartlint.workspace.discovery import ScanRoot
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.work_tree import WorkTree
from chartlint.workspace.repository import files_below, matches_ignore_rules, root_of, untracked


@dataclass(eq=False)
class RepositoryView(GitView):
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
