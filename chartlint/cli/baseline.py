"""`chartlint baseline`."""

import os
from pathlib import Path

import click

from chartlint.cli.known import baseline_at, baseline_option
from chartlint.cli.options import with_inputs
from chartlint.cli.output import emit, with_progress
from chartlint.config.baseline import Baseline
from chartlint.engine.known import updated
from chartlint.engine.review import Review
from chartlint.model.errors import ChartlintError
from chartlint.report.terminal import counted, printable
from chartlint.workspace.inputs import Inputs


@click.command()
@baseline_option
@click.option("--prune", is_flag=True, help="Only take out the entries that are mended, and accept nothing new.")
@with_inputs
def baseline(inputs: Inputs, baseline_file: Path | None, prune: bool) -> int:
    """Accept today's findings, so that only new ones fail a check.

    Give it the targets and values that `check` gets. Entries for other paths, and for what cannot be checked now, stay.
    """
    if inputs.ref:
        raise click.UsageError("a baseline holds what is so now, not what a change does; leave out --base")
    file = baseline_at(inputs, baseline_file)
    old = Baseline.read(file) if prune or os.path.lexists(file) else Baseline()
    review = Review(inputs, with_progress)
    report = review.report()
    if report.failures:
        raise ChartlintError(f"{report.failures[0]}; please report this. The baseline is unchanged")
    new = updated(old, report, review.selects, review.policy.ids, grows=not prune)
    new.write(file)
    change = len(new.entries) - len(old.entries)
    trend = f", {abs(change)} {'more' if change > 0 else 'fewer'} than before" if change and old.entries else ""
    emit(printable(f"{os.path.relpath(file)} holds {counted(len(new.entries), 'finding')}{trend}") + "\n")
    if unrendered := report.releases - report.rendered:
        emit(f"{counted(unrendered, 'release')} could not be checked; `chartlint check` says why\n")
    return 0
