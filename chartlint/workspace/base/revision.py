"""A git revision, copied into a private directory. The repository is only read, and nothing that it names is run."""

import atexit
import contextlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from chartlint.model.errors import ChartlintError
from chartlint.model.unchecked import CheckFailedError
from chartlint.system.process import private_directory
from chartlint.workspace.base.checkout import Checkout, MissingObjectsError, check_out
from chartlint.workspace.git import commit_of, create_git_directory, git
from chartlint.workspace.repository import left_out

_EMPTY_BLOB = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


def copy_of(root: Path, ref: str) -> Path:
    """The files of `ref` as a repository with the same remotes and no history. It is removed at exit."""
    return checkout_of(root, ref).directory


def checkout_of(root: Path, ref: str) -> Checkout:
    try:
        return _checkout(root, _resolve(root, ref))
    except MissingObjectsError:
        raise ChartlintError(
            f"--base {ref}: this clone lacks some files of that commit; fetch it in full, without --filter or --depth"
        ) from None
    except CheckFailedError as error:
        raise ChartlintError(f"--base {ref}: {error}") from None


@cache
def _checkout(root: Path, commit: str) -> Checkout:
    """Check out the commit once; all targets and `--only-new` share the copy."""
    until_exit = contextlib.ExitStack()
    atexit.register(until_exit.close)
    private = until_exit.enter_context(private_directory()).resolve()
    # A sparse checkout is compared with the same part of the base, or the other files would look removed.
    omitted = left_out(root)
    checkout = check_out(root, commit, private / (root.name or "root"), omitted)
    _create_repository(checkout.directory, root, checkout.files, omitted)
    return checkout


def _resolve(root: Path, ref: str) -> str:
    if commit := commit_of(root, ref):
        return commit
    shallow = git(root, "rev-parse", "--is-shallow-repository")
    if not shallow.succeeded:
        raise ChartlintError(f"--base {ref}: git cannot read {root}: {shallow.stderr.strip()}")
    if shallow.stdout.strip() == b"true":
        raise ChartlintError(
            f"--base {ref}: this shallow clone lacks that commit; run `git fetch --unshallow` and fetch its branch, "
            "or clone with the whole history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)"
        )
    raise ChartlintError(f"--base {ref}: git knows no such commit; check the name, or get it with `git fetch`")


def _create_repository(copy: Path, original: Path, files: Sequence[str], omitted: frozenset[str]) -> None:
    """The index keeps tracked files that match .gitignore. The remotes show which Flux source is this repository."""
    create_git_directory(copy / ".git")
    remotes = git(original, "config", "-z", "--get-regexp", r"^remote\..*\.url$")
    for setting in filter(None, remotes.stdout.split(b"\0")):
        git(copy, "config", "--add", "--", *os.fsdecode(setting).split("\n", 1))
    index = b"".join(b"100644 %b\t%b\0" % (_EMPTY_BLOB, os.fsencode(name)) for name in (*files, *omitted))
    git(copy, "update-index", "-z", "--index-info", stdin=index)
    if omitted:
        git(copy, "update-index", "--skip-worktree", "-z", "--stdin", stdin=b"\0".join(map(os.fsencode, omitted)))
