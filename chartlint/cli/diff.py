"""`chartlint diff`."""

from pathlib import Path

import click

from chartlint.cli.options import with_inputs
from chartlint.cli.output import emit, wants_colour, with_progress
from chartlint.diff.run import compare
from chartlint.report.diff import json, markdown, text
from chartlint.report.terminal import printable
from chartlint.workspace.workspace import RunOptions


@click.command()
@click.option("--format", "form", type=click.Choice(["text", "markdown", "json"]), default="text", show_default=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the diff there instead of to standard output.",
)
@click.option("-v", "--verbose", is_flag=True, help="Show every field, and cut no list.")
@click.option(
    "--allow-unchecked",
    is_flag=True,
    help="Do not give exit 2 for a failure to compare, such as a chart server that is down.",
)
@with_inputs
def diff(inputs: RunOptions, form: str, output: Path | None, verbose: bool, allow_unchecked: bool) -> int:
    """Show what a change does to each release.

    It compares what the files deploy with what they deployed at --base. Exit 0 whether or not anything changes.
    """
    if not inputs.ref:
        raise click.UsageError("diff needs --base, such as --base origin/main...")
    if inputs.stdin is not None:
        raise click.UsageError("diff works on files, not on standard input")
    found = compare(inputs, with_progress)
    file = output if output and str(output) != "-" else None
    if form == "text":
        report = text.write(found, colour=not file and wants_colour(), verbose=verbose)
    else:
        report = json.write(found) if form == "json" else markdown.write(found, verbose=verbose)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(report, encoding="utf-8", errors="replace")
    else:
        emit(report)
    failure = next((entry for entry in found.not_compared if entry.kind.is_failure), None)
    if failure and not (allow_unchecked or inputs.settings.config.allow_unchecked):
        cause = f"{failure.subject} could not be compared: {failure.reason}; --allow-unchecked accepts that"
        click.echo(printable(f"error: the diff is incomplete, because {cause}"), err=True)
        return 2
    return 0
