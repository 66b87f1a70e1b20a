"""Questions to git about the commits around a run."""

import os
import subprocess
from pathlib import Path

from chartlint.model.errors import ChartlintError
from chartlint.system.programs import on_path

# Git sets these for a hook, relative to another folder than the one that is asked about.
_OF_THE_HOOK = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX")


def run(root: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    if not (git := on_path("git")):
        raise ChartlintError("git is not on PATH")
    environment = {name: value for name, value in os.environ.items() if name not in _OF_THE_HOOK}
    return subprocess.run(
        [git, "-C", root, "-c", "core.fsmonitor=false", *arguments],
        env=environment | {"GIT_TERMINAL_PROMPT": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )


def commit_of(root: Path, ref: str) -> str:
    """Empty if this clone lacks it. As for `--base`, `REF...` is the commit at which HEAD left REF."""
    named = ref.removesuffix("...")
    found = _text(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{named}^{{commit}}")
    return _text(root, "merge-base", found, "HEAD") if found and named != ref else found


def short(root: Path, commit: str) -> str:
    return _text(root, "rev-parse", "--short", commit)


def parents_of_head(root: Path) -> list[str]:
    """From the commit itself, since a shallow clone hides them from other commands."""
    header = _text(root, "cat-file", "commit", "HEAD").partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]


def is_shallow(root: Path) -> bool:
    return _text(root, "rev-parse", "--is-shallow-repository") == "true"


def deleted_since(root: Path, commit: str) -> list[str]:
    """From the work tree: during `git commit --all` the index does not know yet."""
    listing = run(root, "ls-tree", "-rz", "--full-tree", "--name-only", commit).stdout
    names = map(os.fsdecode, filter(None, listing.split(b"\0")))
    return [name for name in names if not os.path.lexists(f"{root}/{name}")]


def content(root: Path, commit: str, file: str) -> bytes:
    """Empty if the commit has no such file."""
    return run(root, "cat-file", "blob", f"{commit}:{file}").stdout


def _text(root: Path, *arguments: str) -> str:
    return run(root, *arguments).stdout.decode(errors="replace").strip()
