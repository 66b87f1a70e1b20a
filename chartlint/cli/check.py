"""`chartlint check`."""

import sys
from dataclasses import replace

import click

from chartlint.cli.known import with_check_run
from chartlint.cli.output import emit
from chartlint.cli.reports import Reports, with_reports
from chartlint.engine.check_run import CheckRun
from chartlint.model.finding import Report
from chartlint.report.terminal import counted, printable
from chartlint.workspace.options import RunOptions


@click.command()
@with_reports
@click.option("--changed", is_flag=True, help="Each PATH is a changed or deleted file: check what they affect.")
@click.option("--fix", is_flag=True, help="Fix what can be fixed in the files, and report what is left.")
@click.option("--diff", is_flag=True, help="Print what --fix would change instead of the report, and change nothing.")
@with_check_run
def check(check_run: CheckRun, reports: Reports, changed: bool, fix: bool, diff: bool) -> int:
    """Find what will fail in charts and manifests.

    PATH is a directory, a chart, a packaged chart or a manifest; `-` reads rendered manifests. The default is the
    working directory.
    """
    if (fix or diff) and check_run.inputs.stdin is not None:
        raise click.UsageError("--fix and --diff work on files, not on standard input")
    if changed:
        from chartlint.ci.affected import affected

        check_run = replace(check_run, inputs=affected(check_run.inputs))
    report = check_run.report()
    planned = _planned(check_run.inputs, report)
    if (fix or diff) and _apply_fixes(check_run, planned, preview=diff):
        report = check_run.report()
    elif diff or not fix:  # after --fix, any remaining fix was rejected
        report = planned
    return reports.conclude(report, check_run.policy, to_stdout=not diff)


def _planned(inputs: RunOptions, report: Report) -> Report:
    if not any(finding.resolved_fix for finding in report.findings):
        return report
    from chartlint.fix.plan import with_replacements

    return with_replacements(report, inputs)


def _apply_fixes(check_run: CheckRun, report: Report, *, preview: bool) -> bool:
    """Whether any file was written."""
    from chartlint.fix import changes
    from chartlint.fix.fixer import find_fixes

    fixed = find_fixes(check_run.inputs, report, check_run.report)
    if preview:
        diff = changes.diff(fixed.changes)
        emit("\n".join(map(printable, diff.replace("\r\n", "\n").split("\n"))) if sys.stdout.isatty() else diff)
    else:
        changes.write(report.root, fixed.changes)
    for finding, reason in fixed.rejected:
        click.echo(printable(f"not fixed: {finding.location} [{finding.rule}]: {reason}"), err=True)
    extent = f"{counted(len(fixed.fixed), 'finding')} in {counted(len(fixed.changes), 'file')}"
    click.echo(f"{'would fix' if preview else 'fixed'} {extent}" if fixed.changes else "nothing was fixed", err=True)
    return bool(fixed.changes) and not preview
