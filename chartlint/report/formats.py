"""The formats by name. Each writer is imported when it is asked for, since some are slow to load."""

from collections.abc import Sequence
from importlib import import_module

from chartlint.model.finding import Level, Report
from chartlint.report import text
from chartlint.report.pages import Page

FORMATS = ("text", "sarif", "json", "github", "gitlab", "junit", "markdown")


def written(
    report: Report,
    form: str,
    pages: Sequence[Page],
    fail_on: Level | None,
    *,
    colour: bool = False,
    verbose: bool = False,
) -> str:
    match form:
        case "text":
            return text.write(report, colour=colour, verbose=verbose, fail_on=fail_on)
        case "sarif":
            from chartlint.report import sarif

            return sarif.write(report, pages)
        case "junit":
            from chartlint.report import junit

            return junit.write(report, fail_on)
        case _:
            return str(import_module(f"chartlint.report.{form}").write(report))
