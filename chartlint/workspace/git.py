"""Runs git so that it fetches nothing and starts no hook."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from chartlint.model.errors import ChartlintError
from chartlint.system.programs import on_path

# A partial clone would fetch what it lacks, through whatever program its configuration names.
_INERT = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "protocol.allow=never")
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}


def git(
    directory: Path, *arguments: str, feed: bytes = b"", variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    if not (program := on_path("git")):
        raise ChartlintError("--base needs git, which is not on PATH")
    command = [str(program), "-C", str(directory), *(word for setting in _INERT for word in ("-c", setting))]
    # A hook's GIT_DIR and GIT_INDEX_FILE are for another directory.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment = {**inherited, **_OFFLINE, **(variables or {})}
    return subprocess.run([*command, *arguments], env=environment, input=feed, capture_output=True, check=False)


def git_line(directory: Path, *arguments: str) -> str:
    """The one line that a command prints, or nothing if it fails."""
    return os.fsdecode(git(directory, *arguments).stdout).removesuffix("\n")


def create_git_directory(path: Path, object_format: str = "sha1") -> None:
    for name in ("objects/info", "refs", "info"):
        (path / name).mkdir(parents=True)
    (path / "HEAD").write_text("ref: refs/heads/base\n")
    extension = f"[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = {object_format}\n"
    (path / "config").write_text("[core]\n\trepositoryformatversion = 0\n" if object_format == "sha1" else extension)
