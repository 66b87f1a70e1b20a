"""A private copy of the work tree, in which fixes are tried."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from chartlint.system.paths import inside
from chartlint.system.process import private_directory
from chartlint.workspace.discovery import ScanRoot, survey
from chartlint.workspace.options import RunOptions
from chartlint.workspace.repository import files_below, walk

_LOCAL_DEPENDENCY = re.compile(rb"""file://([^\s"',}]+)""")


@dataclass(frozen=True)
class Stage:
    """Each file has its whole path below `top`, so that reports name it as they do in the work tree."""

    top: Path
    base: Path
    scan_roots: Sequence[ScanRoot]
    original: RunOptions

    def counterpart(self, path: Path) -> Path:
        return self.top.joinpath(*Path(os.path.normpath(path)).parts[1:])

    def file(self, name: str) -> Path:
        return self.counterpart(self.base / name)

    def inputs(self, also: Sequence[str] = ()) -> RunOptions:
        """The run's options for the copy. Everything that the files in `also` affect is checked too."""
        settings = self.original.settings
        settings = replace(
            settings,
            values=tuple(map(self._in_copy, settings.values)),
            mirrors=tuple(map(self._in_copy, settings.mirrors)),
        )
        paths = [self._in_copy(path) for path in self.original.paths]
        if not all(scan_root.boundary in scan_root.selected for scan_root in self.scan_roots):
            paths += map(self.file, also)
        return replace(self.original, paths=tuple(paths), settings=settings)

    def _in_copy(self, path: Path) -> Path:
        real = Path(os.path.realpath(path))
        return self.counterpart(real) if self.counterpart(real).exists() else real

    def fill(self) -> None:
        for scan_root in self.scan_roots:
            self.counterpart(scan_root.boundary).mkdir(parents=True, exist_ok=True)
            for path in dict.fromkeys(_files_of(scan_root, self.original)):
                self._copy(path, scan_root)
            if git := _git_directory(scan_root.boundary):
                # Git only reads there: which files are tracked, the remotes, and the `--base`.
                (self.counterpart(scan_root.boundary) / ".git").write_bytes(b"gitdir: %b\n" % os.fsencode(git))

    def _copy(self, path: Path, scan_root: ScanRoot) -> None:
        # A path through a link to a directory would lead out of the copy.
        path = Path(os.path.realpath(path.parent)) / path.name
        counterpart = self.counterpart(path)
        if not path.is_relative_to(scan_root.boundary) or os.path.lexists(counterpart):
            return
        counterpart.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(PermissionError, FileNotFoundError):
            if path.is_symlink():
                real = inside(path, scan_root.boundary)
                counterpart.symlink_to(self.counterpart(real) if real else os.path.realpath(path))
                if real and real.is_file():
                    self._copy(real, scan_root)
            elif path.is_file():
                shutil.copyfile(path, counterpart)


@contextlib.contextmanager
def staged(inputs: RunOptions) -> Iterator[Stage]:
    """Creates the copy, and changes the working directory to it while the context is open."""
    mirrors = [mirror.resolve() for mirror in inputs.settings.mirrors]
    base, scan_roots = survey(inputs.paths, mirrors, changed=inputs.settings.changed)
    settings = replace(
        inputs.settings,
        values=tuple(path.absolute() for path in inputs.settings.values),
        mirrors=tuple(path.absolute() for path in inputs.settings.mirrors),
    )
    inputs = replace(inputs, paths=tuple(path.absolute() for path in inputs.paths), settings=settings)
    with private_directory() as top:
        stage = Stage(top.resolve(), base, scan_roots, inputs)
        stage.fill()
        here = stage.counterpart(Path.cwd().resolve())
        here.mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(here):
            yield stage


def _files_of(scan_root: ScanRoot, inputs: RunOptions) -> Iterator[Path]:
    """The files to copy. A chart is copied completely, including files that Git ignores."""
    if (scan_root.boundary / ".git").exists():
        yield from files_below(scan_root.boundary)
    yield from scan_root.files
    for path in scan_root.selected:
        yield from walk(path) if path.is_dir() else [path]
    named = [Path(os.path.realpath(path)) for path in (*inputs.settings.values, *inputs.settings.mirrors)]
    pending, seen = [*scan_root.charts, *named], set()
    while pending:
        if (path := pending.pop()) in seen or not path.is_relative_to(scan_root.boundary):
            continue
        seen.add(path)
        files = walk(path, None) if path.is_dir() else [path]
        for file in files:
            yield file
            if file.is_symlink():
                pending.append(Path(os.path.realpath(file)))
            elif file.name in ("Chart.yaml", "requirements.yaml") and file.is_file() and os.access(file, os.R_OK):
                directories = (file.parent / os.fsdecode(name) for name in _LOCAL_DEPENDENCY.findall(file.read_bytes()))
                pending += (Path(os.path.realpath(directory)) for directory in directories if directory.is_dir())


def _git_directory(root: Path) -> Path | None:
    git = root / ".git"
    if git.is_file():
        return root / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
    return git if git.exists() else None
