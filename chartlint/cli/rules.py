"""`chartlint rules`."""

import json
from pathlib import Path

import click

from chartlint.cli.configuration import config_for, config_option
from chartlint.cli.output import emit
from chartlint.engine.modes import modes_of
from chartlint.engine.rule_set import RuleSet
from chartlint.report.catalogue import pages_of
from chartlint.report.pages import Page
from chartlint.report.terminal import printable


@click.command()
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
@config_option
def rules(form: str, config_file: Path | None) -> None:
    """List the rules, and where each one runs."""
    rule_set = RuleSet(config_for((), config_file))
    rows = [
        {"rule": page.id, "level": _level(page, rule_set), "runs_on": modes_of(page.id), "summary": page.summary}
        for page in pages_of(rule_set.ids, rule_set.config)
    ]
    if form == "json":
        emit(json.dumps(rows, indent=2) + "\n")
        return
    table = [["RULE", "UP TO", "RUNS ON", "FINDS"]]
    table += [[cell if isinstance(cell, str) else ", ".join(cell) for cell in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    emit("".join(printable("  ".join(map(str.ljust, row, widths)).rstrip()) + "\n" for row in table))


def _level(page: Page, rule_set: RuleSet) -> str:
    """The level that the config sets, without its overrides."""
    return rule_set.level(page.id, page.level, ()) or "off"
