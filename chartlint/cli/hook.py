"""`chartlint hook`."""

from pathlib import Path
from typing import Any

import click

from chartlint.ci.hook import base_of, deleted, supply_renderers, untracked
from chartlint.cli.check import check
from chartlint.model.errors import ChartlintError
from chartlint.model.unchecked import UncheckedKind
from chartlint.report.terminal import counted, printable
from chartlint.workspace.repository import root_of

_MOST_NAMED = 3
_SUPPRESSION_HINT = "to accept a finding, write `# chartlint: ignore RULE -- why this is safe` above its line"


@click.command(params=list(check.params))
def hook(**options: Any) -> int:
    """Check what a commit affects; pre-commit runs this.

    It is `check --changed --base HEAD` on the given files and on those that were deleted.
    A chart server that does not answer is reported, and does not stop the commit.
    """
    if not (root := root_of(Path.cwd().resolve())):
        raise ChartlintError("the hook runs in a git repository; elsewhere use `chartlint check`")
    base = options["base"] or base_of(root)
    paths = (*options["paths"], *deleted(root, base))
    if not paths:
        click.echo("no file has changed", err=True)
        return 0
    if not base:
        click.echo("this is the first commit, so there is no upgrade to judge", err=True)
    if files := untracked(root):
        names = printable(", ".join(files[:_MOST_NAMED]))
        if len(files) > _MOST_NAMED:
            names += ", ..."
        click.echo(f"{counted(len(files), 'file')} that git does not track may sway the result: {names}", err=True)
    supply_renderers(offline=options["offline"])
    options["allow_unchecked"] |= {UncheckedKind.NETWORK}  # a commit must work without a network
    options["only_new"] &= bool(base)  # all of a first commit is new
    assert check.callback
    code = int(check.callback(**options | {"paths": paths, "base": base, "changed": True}))
    if code == 1:  # the committer may not know chartlint
        click.echo(_SUPPRESSION_HINT, err=True)
    return code
