"""`chartlint schema`."""

import click

from chartlint.cli.output import emit
from chartlint.config.file import schema_text


@click.command(short_help="Print the JSON Schema of the config or of custom rules.")
@click.argument("file", type=click.Choice(["config", "rules"]), default="config")
def schema(file: str) -> None:
    """Print the JSON Schema of the config or of custom rules, for an editor."""
    emit(schema_text(file))
