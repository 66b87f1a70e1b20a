"""The commands that describe rules and settings: `rules`, `explain` and `schema`."""

import json
import sys
from pathlib import Path

import click

from chartlint.cli.configuration import complete_rule, config_for, config_option
from chartlint.cli.output import emit
from chartlint.config.file import schema_text
from chartlint.config.selectors import selector_error
from chartlint.engine.rule_set import RuleSet, modes_of
from chartlint.model.errors import ChartlintError
from chartlint.report.pages import Page, pages_of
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


@click.command()
@click.argument("rule", shell_complete=complete_rule)
@config_option
def explain(rule: str, config_file: Path | None) -> None:
    """Show a rule's page: what fails, why, and the fix."""
    rule_set = RuleSet(config_for((), config_file))
    if rule not in rule_set.ids:
        raise ChartlintError(
            selector_error(rule, rule_set.ids) or f"{rule} is a family; `chartlint rules` lists its rules"
        )
    markdown = "\n".join(map(printable, next(pages_of([rule], rule_set.config)).markdown.split("\n")))
    if not sys.stdout.isatty():
        emit(markdown)
        return

    from rich.console import Console
    from rich.markdown import Markdown

    console = Console()
    console.print(Markdown(markdown, code_theme="ansi_dark"), width=min(console.width, 110))


@click.command(short_help="Print the JSON Schema of the config or of custom rules.")
@click.argument("file", type=click.Choice(["config", "rules"]), default="config")
def schema(file: str) -> None:
    """Print the JSON Schema of the config or of custom rules, for an editor."""
    emit(schema_text(file))
