"""The options that leave known findings out of a verdict."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from chartlint.cli.configuration import root_for
from chartlint.cli.options import with_all, with_inputs
from chartlint.cli.output import with_progress
from chartlint.config.find import BASELINE_NAME
from chartlint.engine.check_run import CheckRun
from chartlint.model.errors import ChartlintError
from chartlint.system.paths import inside
from chartlint.workspace.options import RunOptions

baseline_option = click.option(
    "--baseline",
    "baseline_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"The accepted findings. [default: {BASELINE_NAME} at the repository's root]",
)
_OPTIONS = [
    baseline_option,
    click.option("--no-baseline", is_flag=True, help="Report the accepted findings too."),
    click.option("--only-new", is_flag=True, help="Report only what the change from --base introduces or makes worse."),
]


def with_check_run(command: Callable[..., int]) -> Callable[..., int]:
    """Adds all the options of a check, and calls `command` with the check run that they describe."""

    @wraps(command)
    def build(inputs: RunOptions, baseline_file: Path | None, no_baseline: bool, only_new: bool, **options: Any) -> int:
        if only_new and not inputs.ref:
            raise click.UsageError("--only-new needs --base, such as --base origin/main...")
        check_run = CheckRun(inputs, with_progress, only_new=only_new)
        if not no_baseline and (os.path.lexists(file := baseline_at(inputs, baseline_file)) or baseline_file):
            from chartlint.config.baseline import Baseline  # most runs start sooner without it

            check_run = replace(check_run, baseline=Baseline.read(file))
        return command(check_run, **options)

    return with_inputs(with_all(_OPTIONS)(build))


def baseline_at(inputs: RunOptions, named: Path | None) -> Path:
    root = root_for(inputs.paths)
    file = Path(os.path.abspath(named or root / BASELINE_NAME))  # noqa: PTH100 - links are not to be followed yet
    if file.is_relative_to(root) and not inside(file, root):
        raise ChartlintError(f"{os.path.relpath(file)}: it is a link that leaves the repository")
    return file
