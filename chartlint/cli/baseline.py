"""`chartlint baseline`."""

import os
from dataclasses import replace
from pathlib import Path

import click

from chartlint.cli.known import baseline_at, baseline_option
from chartlint.cli.options import with_inputs
from chartlint.cli.output import emit, with_progress
from chartlint.config.baseline import Baseline, GapEntry
from chartlint.engine import gaps
from chartlint.engine.baseline import updated
from chartlint.engine.check_run import CheckRun
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Report
from chartlint.model.unchecked import grouped, ungrouped
from chartlint.report.terminal import counted, printable
from chartlint.workspace.options import RunOptions


@click.command()
@baseline_option
@click.option("--prune", is_flag=True, help="Only remove the entries that are fixed, and accept nothing new.")
@click.option("--allow-unchecked", is_flag=True, help="Accept today's failures to check too, such as a dead server.")
@with_inputs
def baseline(inputs: RunOptions, baseline_file: Path | None, prune: bool, allow_unchecked: bool) -> int:
    """Accept today's findings and gaps, so that only new ones fail a check.

    Give it the targets and values that `check` gets. Entries for other paths, and for what cannot be checked now, stay.
    """
    if inputs.ref:
        raise click.UsageError("a baseline holds what is so now, not what a change does; leave out --base")
    file = baseline_at(inputs, baseline_file)
    old = Baseline.read(file) if prune or os.path.lexists(file) else Baseline()
    check_run = CheckRun(inputs, with_progress)
    report = check_run.report()
    if report.failures:
        raise ChartlintError(f"{report.failures[0]}; please report this. The baseline is unchanged")
    new = updated(old, report, check_run.selects, check_run.policy.ids, grows=not prune)
    new = replace(new, gaps=_gaps(old, report, check_run, grows=not prune, with_failures=allow_unchecked))
    new.write(file)
    change = len(new.entries) - len(old.entries)
    trend = f", {abs(change)} {'more' if change > 0 else 'fewer'} than before" if change and old.entries else ""
    emit(printable(f"{os.path.relpath(file)} holds {counted(len(new.entries), 'finding')}{trend}") + "\n")
    if new.gaps:
        emit(f"it accepts {counted(len(new.gaps), 'gap')} in the check; `chartlint check --no-baseline` lists them\n")
    failed = [gap for gap in ungrouped(report.failed_checks) if GapEntry.of(gap) not in new.gaps]
    for gap in grouped(failed):
        click.echo(printable(f"not checked: {gap.subject}: {gap.reason}"), err=True)
    if failed and not (allow_unchecked or inputs.settings.config.allow_unchecked):
        raise ChartlintError("the baseline lacks what could not be checked; run it again, or pass --allow-unchecked")
    return 0


def _gaps(
    old: Baseline, report: Report, check_run: CheckRun, *, grows: bool, with_failures: bool
) -> frozenset[GapEntry]:
    """An entry is removed only when a full run shows that its gap is closed."""
    settings = check_run.inputs.settings
    now = gaps.entries_of(report.unchecked)
    kept = set(old.gaps)
    if check_run.selects(".") and not (settings.config.select or settings.config.ignore):
        kept = (now & kept) | gaps.unsettled(kept, report, check_run.subjects, offline=settings.offline)
    added = {gap for gap in now if grows and (with_failures or not gap.kind.is_failure)}
    return frozenset(kept | added)
