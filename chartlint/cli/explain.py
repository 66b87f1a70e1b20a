"""`chartlint explain`."""

import sys
from pathlib import Path

import click

from chartlint.cli.configuration import complete_rule, config_for, config_option
from chartlint.cli.output import emit
from chartlint.config.selectors import fault_in
from chartlint.engine.rule_set import RuleSet
from chartlint.model.errors import ChartlintError
from chartlint.report.catalogue import pages_of
from chartlint.report.terminal import printable


@click.command()
@click.argument("rule", shell_complete=complete_rule)
@config_option
def explain(rule: str, config_file: Path | None) -> None:
    """Show a rule's page: what fails, why, and the fix."""
    rule_set = RuleSet(config_for((), config_file))
    if rule not in rule_set.ids:
        raise ChartlintError(fault_in(rule, rule_set.ids) or f"{rule} is a family; `chartlint rules` lists its rules")
    markdown = "\n".join(map(printable, next(pages_of([rule], rule_set.config)).markdown.split("\n")))
    if not sys.stdout.isatty():
        emit(markdown)
        return

    from rich.console import Console
    from rich.markdown import Markdown

    console = Console()
    console.print(Markdown(markdown, code_theme="ansi_dark"), width=min(console.width, 110))
