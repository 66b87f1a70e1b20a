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
_WAY_OUT = "to accept a finding, write `# chartlint: ignore RULE -- why this is safe` above its line"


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
    if strays := untracked(root):
        names = printable(", ".join(strays[:_MOST_NAMED])) + ", ..." * (len(strays) > _MOST_NAMED)
        click.echo(f"{counted(len(strays), 'file')} that git does not track may sway the result: {names}", err=True)
    supply_renderers(offline=options["offline"])
    options["allow_unchecked"] |= {UncheckedKind.NETWORK}  # people commit on trains
    options["only_new"] &= bool(base)  # all of a first commit is new
    assert check.callback
    code = int(check.callback(**options | {"paths": paths, "base": base, "changed": True}))
    if code == 1:  # whoever is stopped may never have heard of chartlint
        click.echo(_WAY_OUT, err=True)
    return code
