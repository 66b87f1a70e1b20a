"""What pre-commit leaves out when it calls a hook."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from chartlint.ci import git, renderers

_READ_SUFFIXES = (".yaml", ".yml", ".tpl")


def base_of(root: Path) -> str:
    """Empty before the first commit. For a push, or with `--from-ref`, pre-commit names where the change starts."""
    if start := os.environ.get("PRE_COMMIT_FROM_REF"):
        return f"{start}..."
    return "HEAD" if git.commit_of(root, "HEAD") else ""


def deleted(root: Path, base: str) -> list[str]:
    commit = git.commit_of(root, base) if base else ""
    return [str(root / name) for name in git.deleted_since(root, commit)] if commit else []


def untracked(root: Path) -> list[str]:
    """pre-commit sets edits aside that are not staged, but these stay, and may be what makes a release work."""
    names = os.fsdecode(git.run(root, "ls-files", "-oz", "--exclude-standard").stdout).split("\0")
    return [name for name in names if name.endswith(_READ_SUFFIXES) and not name.startswith(".")]


def supply_renderers(*, offline: bool) -> None:
    """Only in an environment that pre-commit made for the hook, and that was given the extra `tools`."""
    environment = Path(sys.prefix)
    if any(environment.glob(".install_state_v*")) and find_spec("rattler"):
        renderers.supply(environment / "tools", offline=offline)
