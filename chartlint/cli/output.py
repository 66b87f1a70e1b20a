"""A command's output: the terminal, the report files and the exit code."""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from chartlint.cli import replay
from chartlint.cli.options import Command, with_all
from chartlint.engine.rule_set import RuleSet
from chartlint.model.finding import Level, Report
from chartlint.model.unchecked import FAILURES, UncheckedKind, ungrouped
from chartlint.report.findings import with_base_findings
from chartlint.report.formats import FORMATS, written
from chartlint.report.pages import pages_of
from chartlint.report.terminal import printable

Item = TypeVar("Item")

_QUIET_SECONDS = 1.0
Destination = tuple[str, Path | None]  # a format, and its file unless it goes to standard output


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if forced := os.environ.get("FORCE_COLOR"):
        return forced not in ("0", "false")
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def stream(text: str) -> None:
    """Always UTF-8, whatever the locale. A closed pipe, as after `head`, ends the run."""
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def emit(text: str) -> None:
    """For a finished result: a closed pipe does not change the exit code."""
    try:
        stream(text)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def with_progress(items: Iterator[Item], total: int) -> Iterator[Item]:
    """Shows a bar on a terminal, once the run has turned out to be long."""
    start, done = time.monotonic(), 0
    for item in items:
        yield item
        done += 1
        if done < total and sys.stderr.isatty() and time.monotonic() - start > _QUIET_SECONDS:
            break
    else:
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("checking", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    console = Console(file=sys.__stderr__)  # the bar is no part of the output that a later run repeats
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False) as progress:
        task = progress.add_task("", total=total, completed=done)
        for item in items:
            yield item
            progress.advance(task)


def _destinations(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> list[Destination]:
    files: dict[Path, str] = {}
    for value in values:
        form, _, name = value.partition("=")
        if form not in FORMATS or name in ("", "-"):
            raise click.BadParameter(f"write it as FORMAT=FILE, with one of {', '.join(FORMATS)}")
        if Path(name).is_dir():
            raise click.BadParameter(f"{name} is a directory")
        if files.setdefault(Path(name).resolve(), form) != form:
            raise click.BadParameter(f"{name} is given for two formats")
    return [(form, file) for file, form in files.items()]


_OPTIONS = [
    click.option("--format", "form", type=click.Choice(FORMATS), default="text", show_default=True),
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        help="Write the report there instead of to standard output.",
    ),
    click.option(
        "--also",
        multiple=True,
        metavar="FORMAT=FILE",
        callback=_destinations,
        help="Write one more report, such as sarif=chartlint.sarif. May be repeated.",
    ),
    click.option(
        "-v", "--verbose", is_flag=True, help="In text, show notes in full and list all that was not checked."
    ),
    click.option("--omit-suppressed", is_flag=True, help="Keep suppressed findings out of SARIF, as GitHub needs."),
    click.option(
        "--fail-on",
        type=click.Choice([*map(str, Level), "never"]),
        default="error",
        show_default=True,
        help="The lowest level that gives exit 1.",
    ),
    click.option("--fail-on-unchecked", is_flag=True, help="Give exit 1 if anything could not be checked."),
    click.option(
        "--allow-unchecked",
        is_flag=True,
        callback=lambda _context, _parameter, given: FAILURES if given else frozenset(),
        help="Do not give exit 2 for a failure to check, such as a chart server that is down.",
    ),
]


@dataclass(frozen=True)
class Reports:
    form: str
    output: Path | None
    also: list[Destination]
    verbose: bool
    omit_suppressed: bool
    fail_on: str
    fail_on_unchecked: bool
    allow_unchecked: frozenset[UncheckedKind]

    def conclude(self, report: Report, rule_set: RuleSet, *, to_stdout: bool = True) -> int:
        """Write all reports, and return the exit code."""
        report = replace(report, allow_unchecked=FAILURES if rule_set.config.allow_unchecked else self.allow_unchecked)
        threshold = None if self.fail_on == "never" else Level(self.fail_on)
        for form, file in [(self.form, self.output), *self.also]:
            shown = with_base_findings(report) if self.omit_suppressed and form == "sarif" else report
            pages = list(pages_of(rule_set.ids, rule_set.config)) if form == "sarif" else []
            write = partial(written, shown, form, pages, threshold, verbose=self.verbose)
            if file and str(file) != "-":
                replay.write_file(file, write().encode(errors="replace"))
            elif to_stdout:
                emit(write(colour=wants_colour()))
        for failure in report.failures:
            click.echo(f"error: {printable(failure)}; please report this", err=True)
        if report.failed_checks:
            click.echo(printable(_about_failed_checks(report)), err=True)
        if not report.has_verdict:
            return 2
        fails = threshold and any(level.reaches(threshold) for level in report.levels)
        return int(fails or (self.fail_on_unchecked and bool(report.unchecked)))


def _about_failed_checks(report: Report) -> str:
    """For standard error, since the report may go to a file."""
    blocking = [entry for entry in report.failed_checks if entry.kind not in report.allow_unchecked]
    first, *others = ungrouped(blocking or report.failed_checks)
    cause = first.reason + (f" (and {len(others)} more)" if others else "")
    if blocking:
        hint = "--allow-unchecked accepts that"
        return f"error: there is no verdict, because the check of {first.subject} failed: {cause}; {hint}"
    return f"warning: {first.subject} was not checked: {cause}; this does not change the exit code"


def with_reports(command: Command) -> Command:
    """Adds the options, and calls `command` with the `reports` that they describe."""

    @wraps(command)
    def build(**options: Any) -> int:
        reports = Reports(**{field.name: options.pop(field.name) for field in fields(Reports)})
        if reports.output and any(file == reports.output.resolve() for _, file in reports.also):
            raise click.UsageError(f"{reports.output} is given to both --output and --also")
        return command(reports=reports, **options)

    return with_all(_OPTIONS)(build)
