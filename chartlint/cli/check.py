"""`chartlint check`."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from chartlint.checks import RULES
from chartlint.cli.options import with_inputs
from chartlint.cli.output import emit, with_progress
from chartlint.cli.reports import Destination, also_option, deliver, format_option
from chartlint.engine import run
from chartlint.engine.merge import NOTHING_THERE
from chartlint.model.finding import Level, Report
from chartlint.report.pages import page_of
from chartlint.report.terminal import counted, printable
from chartlint.workspace.inputs import Inputs
from chartlint.workspace.workspace import Workspace


@click.command()
@format_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the report there instead of to standard output.",
)
@also_option
@click.option(
    "--fail-on",
    type=click.Choice([*map(str, Level), "never"]),
    default="error",
    show_default=True,
    help="The lowest level that gives exit 1.",
)
@click.option("--fail-on-unchecked", is_flag=True, help="Give exit 1 if anything could not be checked.")
@click.option("--changed", is_flag=True, help="Each PATH is a changed or deleted file: check what they affect.")
@click.option("--fix", is_flag=True, help="Mend what can be mended in the files, and report what is left.")
@click.option("--diff", is_flag=True, help="Print what --fix would change instead of the report, and change nothing.")
@with_inputs
def check(
    inputs: Inputs,
    form: str,
    output: Path | None,
    also: list[Destination],
    changed: bool,
    fail_on: str,
    fail_on_unchecked: bool,
    fix: bool,
    diff: bool,
) -> int:
    """Find what will fail in charts and manifests.

    PATH is a folder, a chart, a packaged chart or a manifest; `-` reads rendered manifests. The default is the
    working directory.
    """
    if (fix or diff) and inputs.stdin is not None:
        raise click.UsageError("--fix and --diff work on files, not on standard input")
    if changed:
        from chartlint.ci.affected import affected

        inputs = affected(inputs)
    report = _checked(inputs, inputs.workspaces())
    planned = _planned(inputs, report)
    if (fix or diff) and _mend(inputs, planned, preview=diff):
        report = _checked(inputs, inputs.workspaces())
    elif diff or not fix:  # after --fix, a fix that is still on offer has been refused
        report = planned
    main = [] if diff and str(output or "-") == "-" else [(form, output)]
    deliver(report, [*main, *also], (page_of(rule.id) for rule in RULES), fail_on)
    for failure in report.failures:
        click.echo(f"error: {printable(failure)}; please report this", err=True)
    if report.failures:
        return 2
    fails = fail_on != "never" and any(level.reaches(Level(fail_on)) for level in report.levels)
    return int(fails or (fail_on_unchecked and bool(report.unchecked)))


def _planned(inputs: Inputs, report: Report) -> Report:
    if not any(finding.offer for finding in report.findings):
        return report
    from chartlint.fix.plan import with_replacements

    return with_replacements(report, inputs)


def _checked(inputs: Inputs, workspaces: Iterable[Workspace]) -> Report:
    report = run.check_targets(workspaces, RULES, inputs.settings.jobs, with_progress)
    # Many a change has nothing to do with a cluster.
    return replace(report, unchecked=()) if inputs.settings.changed and report.unchecked == (NOTHING_THERE,) else report


def _mend(inputs: Inputs, report: Report, *, preview: bool) -> bool:
    """Whether any file was written."""
    from chartlint.fix import changes
    from chartlint.fix.mend import mend

    mended = mend(inputs, report, partial(_checked, inputs))
    if preview:
        diff = changes.diff(mended.changes)
        emit("\n".join(map(printable, diff.replace("\r\n", "\n").split("\n"))) if sys.stdout.isatty() else diff)
    else:
        changes.write(report.root, mended.changes)
    for finding, reason in mended.refused:
        click.echo(printable(f"not fixed: {finding.place} [{finding.rule}]: {reason}"), err=True)
    extent = f"{counted(len(mended.fixed), 'finding')} in {counted(len(mended.changes), 'file')}"
    click.echo(f"{'would fix' if preview else 'fixed'} {extent}" if mended.changes else "nothing was fixed", err=True)
    return bool(mended.changes) and not preview
