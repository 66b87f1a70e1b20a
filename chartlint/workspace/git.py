"""Runs git. By default it fetches nothing and starts no hook."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from chartlint.flux.urls import repository_of
from chartlint.model.errors import ChartlintError
from chartlint.system import process, reads
from chartlint.system.programs import on_path

# A partial clone would fetch missing files, with any program that its configuration names.
_OFFLINE_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "protocol.allow=never")
_OFFLINE_VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
# Git sets these for a hook. They can be relative to another directory.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX")
USUAL_DEFAULT_BRANCHES = ("main", "master")
# Set by GitHub and GitLab, whose checkouts have few refs. A pull request's target comes before the default branch.
_TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_DEFAULT_BRANCH")


def git(
    directory: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    online: bool = False,
    seconds: float | None = None,
) -> process.ProcessResult:
    """With `online`, git may fetch, and it gets the user's GIT_* variables, which can hold credentials.

    With `seconds`, git runs within the limits of `process.run`, and gets no `stdin`.
    """
    if not reads.is_private((variables or {}).get("GIT_DIR", str(directory))):
        return _run(directory, arguments, stdin, variables, online, seconds)
    with reads.unrecorded():  # a private repository is made from the answers of a real one
        result = _run(directory, arguments, stdin, variables, online, seconds)
    if result.stderr and not result.succeeded:
        reads.untracked("git failed")
    return result


@reads.question
def _run(
    directory: Path,
    arguments: tuple[str, ...],
    stdin: bytes,
    variables: Mapping[str, str] | None,
    online: bool,
    seconds: float | None,
) -> process.ProcessResult:
    if not (program := on_path("git")):
        raise ChartlintError("--base needs git, which is not on PATH")
    command = [str(program), "-C", str(directory), "-c", "core.fsmonitor=false"]  # fsmonitor names a program to run
    if online:
        environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    else:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= _OFFLINE_VARIABLES
        command += _OFFLINE_OPTIONS
    environment |= {"GIT_TERMINAL_PROMPT": "0", **(variables or {})}
    command += arguments
    if seconds:
        return process.run(command, environment, seconds)
    done = subprocess.run(command, env=environment, input=stdin, capture_output=True, check=False)
    if done.returncode < 0:
        reads.untracked("git was killed")
    return process.ProcessResult(done.returncode == 0, done.stdout, done.stderr.decode(errors="replace"))


def git_line(directory: Path, *arguments: str, online: bool = False) -> str:
    """The one line that a command prints. Empty if the command fails."""
    return os.fsdecode(git(directory, *arguments, online=online).stdout).removesuffix("\n")


def can_ask_git(root: Path) -> bool:
    return (root / ".git").exists() and bool(on_path("git"))


def commit_of(root: Path, ref: str, *, online: bool = False) -> str:
    """Empty if the clone lacks the commit. As in `git diff`, `REF...` is the merge base of REF and HEAD."""
    name = ref.removesuffix("...")
    commit = git_line(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", online=online)
    if commit and name != ref:
        return git_line(root, "merge-base", commit, "HEAD", online=online)
    return commit


def create_git_directory(path: Path, object_format: str = "sha1") -> None:
    for name in ("objects/info", "refs", "info"):
        (path / name).mkdir(parents=True)
    (path / "HEAD").write_text("ref: refs/heads/base\n")
    extension = f"[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = {object_format}\n"
    (path / "config").write_text("[core]\n\trepositoryformatversion = 0\n" if object_format == "sha1" else extension)


@dataclass(eq=False)
class WorkTree:
    """Which repository a work tree belongs to, and which branch it represents."""

    root: Path

    @cached_property
    def urls(self) -> frozenset[str]:
        """The URLs of the repository's remotes."""
        settings = self._git("config", "--local", "--get-regexp", r"^remote\..*\.url$")
        return frozenset(filter(None, (repository_of(setting.partition(" ")[2]) for setting in settings)))

    def has_same_name(self, url: str) -> bool:
        """A fork, or a mirror on another host, keeps the repository's name."""
        return any(is_same_name(own, repository_of(url)) for own in self.urls)

    @cached_property
    def target_branch(self) -> str:
        """The branch that the work tree is merged into. Empty if that is unknown."""
        if not self.urls:
            return ""
        if named := next(filter(None, map(os.environ.get, _TARGET_VARIABLES)), ""):
            return named
        if default := self._git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
            return default[0].removeprefix("refs/remotes/origin/")
        usual = [f"refs/{kind}/{name}" for kind in ("heads", "remotes/origin") for name in USUAL_DEFAULT_BRANCHES]
        existing = self._git("for-each-ref", "--format=%(refname)", *usual)
        return existing[0].rpartition("/")[2] if existing else ""

    @cached_property
    def current_branch(self) -> str:
        return "".join(self._git("branch", "--show-current"))

    def _git(self, *arguments: str) -> list[str]:
        if not can_ask_git(self.root):
            return []
        # With --git-dir, git also reads a checkout that belongs to another user, which is common in a container.
        outcome = git(self.root, "--git-dir", ".git", *arguments, seconds=60)
        return outcome.stdout.decode(errors="replace").splitlines()


def is_same_name(repository: str, other: str) -> bool:
    return repository.rpartition("/")[2] == other.rpartition("/")[2]
