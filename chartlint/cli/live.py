"""What the commands that talk to a cluster share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from chartlint.config.config import Config
from chartlint.engine.rule_set import RuleSet
from chartlint.model.errors import ChartlintError

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

flux_namespace_option = click.option(
    "--flux-namespace", default="flux-system", show_default=True, metavar="NS", help="Where helm-controller runs."
)
rules_option = click.option(
    "--config", "config_file", type=FILE, help="A .chartlint.yaml, for its levels and custom rules. [default: none]"
)


def rule_set_of(file: Path | None) -> RuleSet:
    return RuleSet.read(file) if file else RuleSet(Config())


@contextmanager
def needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ChartlintError(f"this command needs {error.name}: run `pip install 'chartlint[webhook]'`") from None
