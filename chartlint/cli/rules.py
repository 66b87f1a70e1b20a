"""`chartlint rules`."""

import json

import click

from chartlint.checks import RULES
from chartlint.cli.output import emit
from chartlint.model.rule import Rule
from chartlint.report.pages import page_of


@click.command()
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
def rules(form: str) -> None:
    """List the rules, and where each one runs."""
    rows = [
        {"rule": rule.id, "level": page.level, "runs_on": _runs_on(rule), "summary": page.summary}
        for rule, page in ((rule, page_of(rule.id)) for rule in RULES)
    ]
    if form == "json":
        emit(json.dumps(rows, indent=2) + "\n")
        return
    table = [["RULE", "UP TO", "RUNS ON", "FINDS"]]
    table += [[cell if isinstance(cell, str) else ", ".join(cell) for cell in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    emit("".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in table))


def _runs_on(rule: Rule) -> list[str]:
    """Manifests, in files or on standard input, come with no evidence beyond their objects."""
    return ["charts"] if rule.needs else ["charts", "manifests"]
