"""`chartlint hook`."""

from pathlib import Path
from typing import Any

import click

from chartlint.ci.hook import base_of, deleted, supply_renderers, untracked
from chartlint.cli.check import check
from chartlint.model.errors import ChartlintError
from chartlint.report.terminal import counted, printable
from chartlint.workspace.repository import root_of

_MOST_NAMED = 3


@click.command(params=list(check.params))
def hook(**options: Any) -> int:
    """Check what a commit affects; pre-commit runs this.

    It is `check --changed --base HEAD` on the given files and on those that were deleted.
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
    if strays := untracked(root):
        names = printable(", ".join(strays[:_MOST_NAMED])) + ", ..." * (len(strays) > _MOST_NAMED)
        click.echo(f"{counted(len(strays), 'file')} that git does not track may sway the result: {names}", err=True)
    if not options["offline"]:
        supply_renderers()
    assert check.callback
    return int(check.callback(**options | {"paths": paths, "base": base, "changed": True}))
