"""What pre-commit leaves out when it calls a hook."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from chartlint.ci import renderers
from chartlint.workspace.git import commit_of, git

_READ_SUFFIXES = (".yaml", ".yml", ".tpl")


def base_of(root: Path) -> str:
    """Empty before the first commit. For a push, or with `--from-ref`, pre-commit names where the change starts."""
    if start := os.environ.get("PRE_COMMIT_FROM_REF"):
        return f"{start}..."
    return "HEAD" if commit_of(root, "HEAD", online=True) else ""


def deleted(root: Path, base: str) -> list[str]:
    """Compares with the work tree, because the index is not up to date during `git commit --all`."""
    if not base or not (commit := commit_of(root, base, online=True)):
        return []
    listing = git(root, "ls-tree", "-rz", "--full-tree", "--name-only", commit, online=True).stdout
    paths = [str(root / name) for name in os.fsdecode(listing).split("\0") if name]
    return [path for path in paths if not os.path.lexists(path)]


def untracked(root: Path) -> list[str]:
    """pre-commit stashes unstaged edits but not untracked files, so a release may work only because of them."""
    names = os.fsdecode(git(root, "ls-files", "-oz", "--exclude-standard", online=True).stdout).split("\0")
    return [name for name in names if name.endswith(_READ_SUFFIXES) and not name.startswith(".")]


def supply_renderers(*, offline: bool) -> None:
    """Only in an environment that pre-commit created for the hook, and that has the extra `tools`."""
    environment = Path(sys.prefix)
    if any(environment.glob(".install_state_v*")) and find_spec("rattler"):
        renderers.supply(environment / "tools", offline=offline)
