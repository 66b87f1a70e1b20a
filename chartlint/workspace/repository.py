"""Lists a repository's files as git sees them, with or without git, and reads them."""

import contextlib
import os
import stat
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from chartlint.config.patterns import Patterns
from chartlint.documents.limits import MAX_DEPTH
from chartlint.model.errors import ChartlintError
from chartlint.model.unchecked import CheckFailedError
from chartlint.system.paths import inside, read_bounded
from chartlint.workspace.git import can_ask_git, git

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_Rules = tuple[tuple[Path, "GitIgnoreSpec"], ...]


def root_of(path: Path) -> Path | None:
    return next((directory for directory in (path, *path.parents) if (directory / ".git").exists()), None)


def read_file(path: Path, boundary: Path) -> bytes:
    """Raises `OSError`. Its `errno` is 0 for a path that chartlint does not read on purpose."""
    if not (real := inside(path, boundary)):
        raise OSError(0, "it is a link that leaves the repository")
    if not real.is_file():
        if real.is_dir():
            os.scandir(real).close()  # raises for a directory that was listed as a file because it is unreadable
        raise OSError(0, "it is not a regular file")
    return read_bounded(real)


def read_or_empty(path: Path, boundary: Path) -> bytes:
    try:
        return read_file(path, boundary)
    except OSError:
        return b""


def is_chart(directory: Path) -> bool:
    return os.path.isfile(directory / "Chart.yaml")  # noqa: PTH113 - Path.is_file raises where access is denied


def files_below(directory: Path) -> list[Path]:
    """All files that are not ignored. Git is asked first, because a tracked file can match an ignore pattern."""
    names = _ask_git(directory, "--cached", "--others", "--exclude-standard")
    if names is None:
        return list(walk(directory))
    files = []
    for path in map(directory.joinpath, names):
        with contextlib.suppress(OSError):  # git lists a deleted file too
            # A submodule or a repository within this one is a single entry.
            files += files_below(path) if stat.S_ISDIR(path.lstat().st_mode) else [path]
    return files


def walk(directory: Path, rules: _Rules | None = ()) -> Iterator[Path]:
    """Lists ignored files too if `rules` is None. It does not follow a link to a directory."""
    if len(directory.parts) > MAX_DEPTH:
        yield directory  # the caller fails to read it, and reports that
        return
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
        rules = None if rules is None else _with_rules_of(directory, rules)
    except OSError:
        yield directory
        return
    for entry in entries:
        path, is_directory = Path(entry.path), entry.is_dir(follow_symlinks=False)
        if entry.name != ".git" and not (rules and _is_ignored(path, is_directory, rules)):
            yield from walk(path, rules) if is_directory else [path]


def _with_rules_of(directory: Path, rules: _Rules) -> _Rules:
    ignore_file = directory / ".gitignore"
    if not ignore_file.is_file() or ignore_file.is_symlink():
        return rules
    return (*rules, (directory, patterns(read_bounded(ignore_file).decode("utf-8-sig", errors="replace"))))


@lru_cache(maxsize=256)
def patterns(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    # Git also skips a line that is not a valid pattern.
    return GitIgnoreSpec.from_lines(line for line in text.splitlines() if Patterns((line,)).is_valid())


def _is_ignored(path: Path, is_directory: bool, rules: _Rules) -> bool:
    for directory, spec in reversed(rules):
        ignored = spec.check_file(path.relative_to(directory).as_posix() + ("/" if is_directory else "")).include
        if ignored is not None:
            return ignored
    return False


def matches_ignore_rules(root: Path, file: str) -> bool:
    """Whether the `.gitignore` files below `root` list a file, which need not exist."""
    rules: _Rules = ()
    path, parts = root, file.split("/")
    for depth, part in enumerate(parts, 1):
        with contextlib.suppress(OSError):
            rules = _with_rules_of(path, rules)
        path /= part
        if _is_ignored(path, depth < len(parts), rules):
            return True
    return False


def untracked(root: Path) -> list[str]:
    """The files that are neither tracked nor ignored."""
    return _ask_git(root, "--others", "--exclude-standard") or []


def left_out(root: Path) -> frozenset[str]:
    """The files that a sparse checkout lacks. They are still in the repository."""
    names = (name[2:] for name in _ask_git(root, "-t") or () if name.startswith("S "))
    return frozenset(name for name in names if not os.path.lexists(root / name))


def _ask_git(root: Path, *flags: str) -> list[str] | None:
    if not can_ask_git(root):
        return None
    try:
        outcome = git(root, "ls-files", "-z", *flags, seconds=300)
    except CheckFailedError as error:
        raise ChartlintError(f"cannot list the files of {root}: {error}") from None
    if not outcome.succeeded:
        return None
    return [os.fsdecode(name) for name in sorted(set(outcome.stdout.split(b"\0"))) if name]
