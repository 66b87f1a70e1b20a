"""The options that find the config and choose the rules."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from chartlint.config import selectors
from chartlint.config.config import Config, config_of
from chartlint.engine.rule_set import BUILT_IN, RuleSet
from chartlint.model.errors import ChartlintError
from chartlint.workspace.repository import root_of

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

config_option = click.option(
    "--config", "config_file", type=EXISTING_FILE, help="The config file. [default: the repository's .chartlint.yaml]"
)


def root_for(paths: Sequence[Path]) -> Path:
    """The directory that holds the config and the baseline. Paths in reports are relative to it."""
    here = Path.cwd().resolve()
    roots = {root_of(Path(os.path.realpath(path))) for path in paths or [here]}
    return (roots.pop() if len(roots) == 1 else None) or here


def config_for(paths: Sequence[Path], file: Path | None) -> Config:
    return config_of(root_for(paths), BUILT_IN, file)


def with_selection(config: Config, select: Sequence[str], ignore: Sequence[str]) -> Config:
    def checked(values: Sequence[str], flag: str) -> tuple[str, ...]:
        names = tuple(selectors.normal(name) for value in values for name in value.replace(",", " ").split())
        for name in names:
            if message := selectors.selector_error(name, RuleSet(config).ids):
                raise click.BadParameter(message, param_hint=flag)
        return names

    return replace(config, select=checked(select, "--select"), ignore=checked(ignore, "--ignore"))


def complete_rule(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return [rule for rule in _rule_ids(context) if rule.startswith(typed)]


def _complete_selector(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    head = typed[: typed.rfind(",") + 1]
    choices = (head + selector for selector in selectors.selectors_of(_rule_ids(context)))
    return [choice for choice in choices if choice.startswith(typed)]


def _rule_ids(context: click.Context) -> Sequence[str]:
    """A config that does not load must not break the shell."""
    with contextlib.suppress(ChartlintError, OSError):
        return RuleSet(config_for((), context.params.get("config_file"))).ids
    return BUILT_IN


SELECTION_OPTIONS = [
    click.option(flag, multiple=True, metavar="RULES", shell_complete=_complete_selector, help=text)
    for flag, text in (
        ("--select", "Run only these rules or families, such as skew,keep/moving-name. May be repeated."),
        ("--ignore", "Leave out these rules or families. May be repeated."),
    )
]
