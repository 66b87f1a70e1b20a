"""`chartlint check`."""

from pathlib import Path

import click

from chartlint.checks import RULES
from chartlint.cli.options import with_inputs
from chartlint.cli.output import emit, wants_colour, with_progress
from chartlint.engine import run
from chartlint.model.finding import Level, Report
from chartlint.report import json, text
from chartlint.report.pages import page_of
from chartlint.report.terminal import printable
from chartlint.workspace.inputs import Inputs


@click.command()
@click.option("--format", "form", type=click.Choice(["text", "sarif", "json"]), default="text", show_default=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the report there instead of to standard output.",
)
@click.option(
    "--fail-on",
    type=click.Choice([*map(str, Level), "never"]),
    default="error",
    show_default=True,
    help="The lowest level that gives exit 1.",
)
@click.option("--fail-on-unchecked", is_flag=True, help="Give exit 1 if anything could not be checked.")
@with_inputs
def check(inputs: Inputs, form: str, output: Path | None, fail_on: str, fail_on_unchecked: bool) -> int:
    """Find what will fail in charts and manifests.

    PATH is a folder, a chart, a packaged chart or a manifest; `-` reads rendered manifests. The default is the
    working directory.
    """
    report = run.check_targets(inputs.workspaces(), RULES, inputs.settings.jobs, with_progress)
    if output and str(output) != "-":
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(_written(report, form, colour=False), encoding="utf-8", errors="replace")
    else:
        emit(_written(report, form, wants_colour()))
    for failure in report.failures:
        click.echo(f"error: {printable(failure)}; please report this", err=True)
    if report.failures:
        return 2
    fails = fail_on != "never" and any(level.reaches(Level(fail_on)) for level in report.levels)
    return int(fails or (fail_on_unchecked and bool(report.unchecked)))


def _written(report: Report, form: str, colour: bool) -> str:
    if form == "sarif":
        from chartlint.report import sarif  # sarif-om is slow to import

        return sarif.write(report, [page_of(rule.id) for rule in RULES])
    return json.write(report) if form == "json" else text.write(report, colour=colour)
