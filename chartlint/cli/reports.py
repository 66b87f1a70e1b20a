"""Where the reports of one run go."""

from collections.abc import Iterable
from pathlib import Path

import click

from chartlint.cli.output import emit, wants_colour
from chartlint.model.finding import Level, Report
from chartlint.report.formats import FORMATS, written
from chartlint.report.pages import Page

Destination = tuple[str, Path | None]  # a format, and its file unless it goes to standard output


def _destinations(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> list[Destination]:
    files: dict[Path, str] = {}
    for value in values:
        form, _, name = value.partition("=")
        if form not in FORMATS or name in ("", "-"):
            raise click.BadParameter(f"write it as FORMAT=FILE, with one of {', '.join(FORMATS)}")
        if Path(name).is_dir():
            raise click.BadParameter(f"{name} is a folder")
        if files.setdefault(Path(name).resolve(), form) != form:
            raise click.BadParameter(f"{name} is given for two formats")
    return [(form, file) for file, form in files.items()]


format_option = click.option("--format", "form", type=click.Choice(FORMATS), default="text", show_default=True)
also_option = click.option(
    "--also",
    multiple=True,
    metavar="FORMAT=FILE",
    callback=_destinations,
    help="Write one more report, such as sarif=chartlint.sarif. May be repeated.",
)


def deliver(report: Report, destinations: Iterable[Destination], pages: Iterable[Page], fail_on: str) -> None:
    """`pages` is read only if SARIF is asked for."""
    threshold = None if fail_on == "never" else Level(fail_on)
    wanted = list(destinations)
    catalogue = list(pages) if any(form == "sarif" for form, _ in wanted) else []
    for form, file in wanted:
        if file and str(file) != "-":
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(written(report, form, catalogue, threshold), encoding="utf-8", errors="replace")
        else:
            emit(written(report, form, catalogue, threshold, colour=wants_colour()))
