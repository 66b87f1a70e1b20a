"""`chartlint explain`."""

import sys
from difflib import get_close_matches

import click

from chartlint.checks import RULES
from chartlint.cli.output import emit
from chartlint.model.errors import ChartlintError
from chartlint.report.pages import page_of


@click.command()
@click.argument("rule")
def explain(rule: str) -> None:
    """Show a rule's page: what fails, why, and the fix."""
    ids = [each.id for each in RULES]
    if rule not in ids:
        near = [each for each in ids if each.endswith(f"/{rule}")] or get_close_matches(rule, ids, 1)
        hint = f"did you mean {near[0]}?" if near else "`chartlint rules` lists them"
        raise ChartlintError(f"there is no rule {rule}; {hint}")
    markdown = page_of(rule).markdown
    if not sys.stdout.isatty():
        emit(markdown)
        return

    from rich.console import Console
    from rich.markdown import Markdown

    console = Console()
    console.print(Markdown(markdown, code_theme="ansi_dark"), width=min(console.width, 110))
