"""`chartlint hook`, which adds what pre-commit does not pass to a hook: the base and the deleted files."""

import os
from pathlib import Path
from typing import Any

import click

from chartlint.ci.renderers import supply_for_hook
from chartlint.cli.check import check
from chartlint.model.errors import ChartlintError
from chartlint.model.unchecked import UncheckedKind
from chartlint.model.wording import first_few
from chartlint.report.terminal import counted, printable
from chartlint.workspace.git import commit_of, git
from chartlint.workspace.repository import root_of

_SUPPRESSION_HINT = "to accept a finding, write `# chartlint: ignore RULE -- why this is safe` above its line"
_READ_SUFFIXES = (".yaml", ".yml", ".tpl")


@click.command(params=list(check.params))
def hook(**options: Any) -> int:
    """Check what a commit affects; pre-commit runs this.

    It is `check --changed --base HEAD` on the given files and on those that were deleted.
    A chart server that does not answer is reported, and does not stop the commit.
    """
    if not (root := root_of(Path.cwd().resolve())):
        raise ChartlintError("the hook runs in a git repository; elsewhere use `chartlint check`")
    base = options["base"] or _base_of(root)
    paths = (*options["paths"], *_deleted(root, base))
    if not paths:
        click.echo("no file has changed", err=True)
        return 0
    if not base:
        click.echo("this is the first commit, so there is no upgrade to check", err=True)
    if files := _untracked(root):
        names = printable(first_few(files))
        click.echo(f"{counted(len(files), 'file')} that git does not track may affect the result: {names}", err=True)
    supply_for_hook(offline=options["offline"])
    options["allow_unchecked"] |= {UncheckedKind.NETWORK}  # a commit must work without a network
    options["only_new"] &= bool(base)  # all of a first commit is new
    assert check.callback
    code = int(check.callback(**options | {"paths": paths, "base": base, "changed": True}))
    if code == 1:  # the committer may not know chartlint
        click.echo(_SUPPRESSION_HINT, err=True)
    return code


def _base_of(root: Path) -> str:
    """Empty before the first commit. For a push, or with `--from-ref`, pre-commit names where the change starts."""
    if start := os.environ.get("PRE_COMMIT_FROM_REF"):
        return f"{start}..."
    return "HEAD" if commit_of(root, "HEAD", online=True) else ""


def _deleted(root: Path, base: str) -> list[str]:
    """Compares with the work tree, because the index is not up to date during `git commit --all`."""
    if not base or not (commit := commit_of(root, base, online=True)):
        return []
    listing = git(root, "ls-tree", "-rz", "--full-tree", "--name-only", commit, online=True).stdout
    paths = [str(root / name) for name in os.fsdecode(listing).split("\0") if name]
    return [path for path in paths if not os.path.lexists(path)]


def _untracked(root: Path) -> list[str]:
    """pre-commit stashes unstaged edits but not untracked files, so a release may work only because of them."""
    names = os.fsdecode(git(root, "ls-files", "-oz", "--exclude-standard", online=True).stdout).split("\0")
    return [name for name in names if name.endswith(_READ_SUFFIXES) and not name.startswith(".")]
