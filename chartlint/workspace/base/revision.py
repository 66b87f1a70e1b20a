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
from chartlint.workspace.git import create_git_directory, git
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
    # A sparse checkout is compared with the same part of the base, or all else would seem removed.
    lacking = left_out(root)
    checkout = check_out(root, commit, private / (root.name or "root"), lacking)
    _create_repository(checkout.directory, root, checkout.files, lacking)
    return checkout


def _resolve(root: Path, ref: str) -> str:
    """As for `git diff`, `REF...` is the commit at which HEAD left REF."""
    named = ref.removesuffix("...")
    found = git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{named}^{{commit}}")
    if found.returncode == 0 and named != ref:
        found = git(root, "merge-base", found.stdout.decode().strip(), "HEAD")
    if found.returncode == 0:
        return found.stdout.decode().strip()
    shallow = git(root, "rev-parse", "--is-shallow-repository")
    if shallow.returncode:
        raise ChartlintError(f"--base {ref}: git cannot read {root}: {shallow.stderr.decode(errors='replace').strip()}")
    if shallow.stdout.strip() == b"true":
        raise ChartlintError(
            f"--base {ref}: this shallow clone lacks that commit; run `git fetch --unshallow` and fetch its branch, "
            "or clone with the whole history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)"
        )
    raise ChartlintError(f"--base {ref}: git knows no such commit; check the name, or get it with `git fetch`")


def _create_repository(copy: Path, original: Path, files: Sequence[str], lacking: frozenset[str]) -> None:
    """The index lists the files that are tracked in spite of .gitignore. Remotes tell Flux's sources apart."""
    create_git_directory(copy / ".git")
    remotes = git(original, "config", "-z", "--get-regexp", r"^remote\..*\.url$")
    for setting in filter(None, remotes.stdout.split(b"\0")):
        git(copy, "config", "--add", "--", *os.fsdecode(setting).split("\n", 1))
    index = b"".join(b"100644 %b\t%b\0" % (_EMPTY_BLOB, os.fsencode(name)) for name in (*files, *lacking))
    git(copy, "update-index", "-z", "--index-info", feed=index)
    if lacking:
        git(copy, "update-index", "--skip-worktree", "-z", "--stdin", feed=b"\0".join(map(os.fsencode, lacking)))
