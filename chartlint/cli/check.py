"""`chartlint check`, and `chartlint baseline`, which accepts its findings."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import click

from chartlint.cli import replay
from chartlint.cli.configuration import root_for
from chartlint.cli.options import with_all, with_inputs
from chartlint.cli.output import Reports, emit, with_progress, with_reports
from chartlint.config.baseline import Baseline, UncheckedEntry
from chartlint.config.config import BASELINE_NAME
from chartlint.engine.baseline import unchecked_to_keep, updated
from chartlint.engine.run import CheckRun, ExploreOptions
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Report
from chartlint.model.unchecked import grouped, ungrouped
from chartlint.report.terminal import counted, printable
from chartlint.system.paths import inside
from chartlint.workspace.workspace import RunOptions

_baseline_option = click.option(
    "--baseline",
    "baseline_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"The accepted findings. [default: {BASELINE_NAME} at the repository's root]",
)

_DEFAULT_BUDGET = 60
_explore_options = with_all(
    [
        click.option("--explore", is_flag=True, help="Also render standalone charts with generated values."),
        click.option(
            "--explore-budget",
            default=_DEFAULT_BUDGET,
            metavar="N",
            type=click.IntRange(1),
            help=f"The most sets of values to try on one chart. [default: {_DEFAULT_BUDGET}]",
        ),
    ]
)


@click.command()
@with_reports
@click.option("--changed", is_flag=True, help="Each PATH is a changed or deleted file: check what they affect.")
@click.option("--fix", is_flag=True, help="Fix what can be fixed in the files, and report what is left.")
@click.option("--diff", is_flag=True, help="Print what --fix would change instead of the report, and change nothing.")
@_baseline_option
@click.option("--no-baseline", is_flag=True, help="Report the accepted findings too.")
@click.option("--only-new", is_flag=True, help="Report only what the change from --base introduces or makes worse.")
@_explore_options
@click.option("--explore-changed", is_flag=True, help="As --explore, but only the charts that differ from --base.")
@with_inputs
def check(
    inputs: RunOptions,
    reports: Reports,
    changed: bool,
    fix: bool,
    diff: bool,
    baseline_file: Path | None,
    no_baseline: bool,
    only_new: bool,
    explore: bool,
    explore_budget: int,
    explore_changed: bool,
) -> int:
    """Find what will fail in charts and manifests.

    PATH is a directory, a chart, a packaged chart or a manifest; `-` reads rendered manifests. The default is the
    working directory.
    """
    if only_new and not inputs.ref:
        raise click.UsageError("--only-new needs --base, such as --base origin/main...")
    if explore_changed and not inputs.ref:
        raise click.UsageError("--explore-changed needs --base, such as --base origin/main...")
    if (fix or diff) and inputs.stdin is not None:
        raise click.UsageError("--fix and --diff work on files, not on standard input")
    accepted = None
    if not no_baseline and (os.path.lexists(file := _baseline_path(inputs, baseline_file)) or baseline_file):
        accepted = Baseline.read(file)
    if changed:
        from chartlint.ci.affected import affected

        inputs = affected(inputs)
    exploring = ExploreOptions(explore_budget, only_changed=not explore) if explore or explore_changed else None
    check_run = CheckRun(inputs, with_progress, accepted, only_new, exploring)
    report = check_run.report()
    planned = report
    if any(finding.resolved_fix for finding in report.findings):
        from chartlint.fix.plan import with_replacements

        planned = with_replacements(report, inputs)
    if (fix or diff) and _apply_fixes(check_run, planned, preview=diff):
        report = check_run.report()
    elif diff or not fix:  # after --fix, any remaining fix was rejected
        report = planned
    if not (fix or diff) and inputs.stdin is None:
        replay.keep()
    return reports.conclude(report, check_run.rule_set, to_stdout=not diff)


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


@click.command()
@_baseline_option
@click.option("--prune", is_flag=True, help="Only remove the entries that are fixed, and accept nothing new.")
@click.option(
    "--allow-unchecked", is_flag=True, help="Accept today's failures to check too, such as a server that is down."
)
@_explore_options
@with_inputs
def baseline(
    inputs: RunOptions,
    baseline_file: Path | None,
    prune: bool,
    allow_unchecked: bool,
    explore: bool,
    explore_budget: int,
) -> int:
    """Accept today's findings and unchecked items, so that only new ones fail a check.

    Give it the targets and values that `check` gets. Entries for other paths, and for what cannot be checked now, stay.
    """
    if inputs.ref:
        raise click.UsageError("a baseline describes the current files, not a change; leave out --base")
    file = _baseline_path(inputs, baseline_file)
    old = Baseline.read(file) if prune or os.path.lexists(file) else Baseline()
    check_run = CheckRun(inputs, with_progress, explore=ExploreOptions(explore_budget) if explore else None)
    report = check_run.report()
    if report.failures:
        raise ChartlintError(f"{report.failures[0]}; please report this. The baseline is unchanged")
    new = updated(old, report, check_run.selects, check_run.rule_set.ids, accept_new=not prune)
    unchecked, settings = old.unchecked, inputs.settings
    # Only a run on all paths and all rules can show that an item is checked now.
    if check_run.selects(".") and not (settings.config.select or settings.config.ignore):
        unchecked = unchecked_to_keep(unchecked, report, check_run.subjects, offline=settings.offline)
    if not prune:
        acceptable = (entry for entry in ungrouped(report.unchecked) if allow_unchecked or not entry.kind.is_failure)
        unchecked |= set(map(UncheckedEntry.of, acceptable))
    new = replace(new, unchecked=unchecked)
    new.write(file)
    change = len(new.entries) - len(old.entries)
    trend = f", {abs(change)} {'more' if change > 0 else 'fewer'} than before" if change and old.entries else ""
    emit(printable(f"{os.path.relpath(file)} holds {counted(len(new.entries), 'finding')}{trend}") + "\n")
    if unchecked:
        emit(f"it accepts {counted(len(unchecked), 'unchecked item')}; `chartlint check --no-baseline` lists them\n")
    failed = [entry for entry in ungrouped(report.failed_checks) if UncheckedEntry.of(entry) not in unchecked]
    for entry in grouped(failed):
        click.echo(printable(f"not checked: {entry.subject}: {entry.reason}"), err=True)
    if failed and not (allow_unchecked or inputs.settings.config.allow_unchecked):
        raise ChartlintError("the baseline lacks what could not be checked; run it again, or pass --allow-unchecked")
    return 0


def _baseline_path(inputs: RunOptions, named: Path | None) -> Path:
    root = root_for(inputs.paths)
    file = Path(os.path.abspath(named or root / BASELINE_NAME))  # noqa: PTH100 - links are not to be followed yet
    if file.is_relative_to(root) and not inside(file, root):
        raise ChartlintError(f"{os.path.relpath(file)}: it is a link that leaves the repository")
    return file
