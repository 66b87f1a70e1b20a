"""The options of every command that builds releases."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from chartlint.cli.configuration import (
    EXISTING_FILE,
    SELECTION_OPTIONS,
    config_for,
    config_option,
    root_for,
    with_selection,
)
from chartlint.config.versions import Versions, version_error
from chartlint.deployers import NAMED
from chartlint.flux.urls import repository_of
from chartlint.helm.request import RELEASE_NAME
from chartlint.model.target import SnapshotPath
from chartlint.system import run_limit
from chartlint.system.parallel import cores
from chartlint.workspace.tools import BaseRef, Settings
from chartlint.workspace.workspace import RunOptions

Command = Callable[..., int]

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


def _matching(pattern: re.Pattern[str], message: str) -> Callable[[click.Context, click.Parameter, str], str]:
    def validate(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
        if value and not pattern.fullmatch(value):
            raise click.BadParameter(message)
        return value

    return validate


def _assignments(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    if not all("=" in value[1:] for value in values):
        raise click.BadParameter("write it as KEY=VALUE")
    return values


def _checkouts(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, Path]:
    checkouts = {}
    for url, _, directory in (value.partition("=") for value in values):
        if not (directory and repository_of(url)):
            raise click.BadParameter("write it as URL=DIR")
        if not Path(directory).is_dir():
            raise click.BadParameter(f"{directory} is not a directory")
        checkouts[url] = Path(directory)
    return checkouts


_OPTIONS = [
    click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False), metavar="[PATH]..."),
    config_option,
    click.option(
        "--kube-version",
        multiple=True,
        metavar="V",
        help="The target, such as 1.31 or v1.29.5-eks-49c6de4. `check` takes several, with commas. [default: newest]",
    ),
    click.option(
        "--flux-version",
        multiple=True,
        metavar="V",
        help="The target Flux, such as 2.7. `check` takes several. [default: the repository's]",
    ),
    click.option("--helm-version", metavar="V", help="The Helm that will deploy, such as 3.19. [default: unknown]"),
    click.option("--snapshot", type=EXISTING_FILE, help="What the cluster has, from `chartlint snapshot`."),
    click.option("-f", "--values", multiple=True, type=EXISTING_FILE, help="A Helm values file. May be repeated."),
    click.option(
        "--set",
        "sets",
        multiple=True,
        metavar="K=V",
        callback=_assignments,
        help="A value, as for helm. May be repeated.",
    ),
    click.option(
        "-n",
        "--namespace",
        default="",
        metavar="NS",
        callback=_matching(_NAMESPACE, "a namespace is up to 63 lower-case letters, digits and dashes"),
        help="The namespace to install into. [default: default]",
    ),
    click.option(
        "--release-name",
        default="",
        metavar="NAME",
        callback=_matching(RELEASE_NAME, "Helm takes up to 53 lower-case letters, digits, dashes and dots"),
        help="The name to install under. [default: the chart's]",
    ),
    click.option(
        "--as",
        "installer",
        default="",
        metavar="USER",
        help="The user who installs a standalone chart, such as system:serviceaccount:ci:deployer.",
    ),
    click.option(
        "--deployer",
        type=click.Choice(list(NAMED)),
        help="Check a standalone chart as this tool would deploy it.",
    ),
    click.option(
        "--chart-mirror",
        "mirrors",
        multiple=True,
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="Charts, as directories or .tgz, to use instead of remote ones. May be repeated.",
    ),
    click.option(
        "--source",
        "sources",
        multiple=True,
        metavar="URL=DIR",
        callback=_checkouts,
        help="A local checkout of another repository that a source names. May be repeated.",
    ),
    click.option(
        "--base",
        default="",
        metavar="REF",
        help="Check the upgrade from this git revision. With `REF...`, from the commit at which HEAD left it.",
    ),
    click.option(
        "--allow-host",
        "allowed_hosts",
        multiple=True,
        metavar="HOST[:PORT]",
        help="With --base: a private host that may be called although the base does not name it. May be repeated.",
    ),
    click.option("--offline", is_flag=True, help="Use only what is on this machine."),
    click.option(
        "--timeout",
        default=60.0,
        metavar="SECONDS",
        type=click.FloatRange(0, 86400, min_open=True),
        help="The time limit for one render. [default: 60]",
    ),
    click.option(
        "--max-time",
        default=3600.0,
        metavar="SECONDS",
        type=click.FloatRange(0, 7 * 86400, min_open=True),
        help="The time limit for the whole run. [default: 3600]",
    ),
    click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Parallel renders. [default: the cores]"),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
]


def with_workspace(command: Command) -> Command:
    """Adds the options, and calls `command` with one workspace and the number of jobs.

    Where the config gives a chart or a cluster several targets, the oldest is used.
    """

    @wraps(command)
    def open_one(inputs: RunOptions, **options: Any) -> int:
        if len(inputs.settings.config.versions.targets()) > 1:
            raise click.UsageError("this command takes one --kube-version and one --flux-version")
        opened = list(inputs.workspaces())
        tasks = (
            task for workspace in opened for task in workspace.tasks if inputs.targets_of(task)[0] == workspace.target
        )
        return command(opened[0].with_tasks(tasks), inputs.settings.jobs, **options)

    return _with_options(open_one, _OPTIONS)


def with_inputs(command: Command) -> Command:
    """Adds the options, those that choose rules too, and calls `command` with the inputs that they describe."""
    return _with_options(command, [*_OPTIONS, *SELECTION_OPTIONS])


def _with_options(command: Command, decorators: Sequence[Callable[..., object]]) -> Command:
    @wraps(command)
    def build(paths: tuple[str, ...], jobs: int | None, **options: Any) -> int:
        named = tuple(Path(path) for path in paths or (".",) if path != "-")
        versions = versions_of(*(options.pop(f"{program}_version") for program in ("kube", "flux", "helm")))
        versions = replace(versions, snapshot=_snapshot_path(options.pop("snapshot"), named))
        config = replace(config_for(named, options.pop("config_file")), versions=versions)
        config = with_selection(config, options.pop("select", ()), options.pop("ignore", ()))
        settings = Settings(
            target=config.targets()[0],
            release_name=options.pop("release_name"),
            namespace=options.pop("namespace"),
            values=options.pop("values"),
            sets=options.pop("sets"),
            installer=options.pop("installer"),
            deployer=options.pop("deployer") or "",
            shows_secrets=options.get("show_secrets", False),
            offline=options.pop("offline"),
            mirrors=(*options.pop("mirrors"), *config.mirrors),
            sources={**config.sources, **options.pop("sources")},
            seconds=options.pop("timeout"),
            jobs=jobs or cores(),
            use_cache=not options.pop("no_cache"),
            config=config,
            base_ref=BaseRef(named[0], options["base"]) if options["base"] and named else None,
            allowed_hosts=options.pop("allowed_hosts"),
        )
        stdin = sys.stdin.buffer.read() if "-" in paths else None
        with run_limit.limited_to(options.pop("max_time")):
            return command(RunOptions(named, stdin, settings, options.pop("base")), **options)

    return with_all(decorators)(build)


def _snapshot_path(file: Path | None, paths: Sequence[Path]) -> SnapshotPath | None:
    if not file:
        return None
    return SnapshotPath(path := file.resolve(), os.path.relpath(path, root_for(paths)))


def with_all(options: Sequence[Callable[..., object]]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            option(command)
        return command

    return add


def versions_of(kubernetes: Sequence[str], flux: Sequence[str], helm: str | None) -> Versions:
    return Versions(
        _versions("kubernetes", "--kube-version", ",".join(kubernetes).split(",")),
        _versions("flux", "--flux-version", ",".join(flux).split(",")),
        _versions("helm", "--helm-version", [helm or ""]),
    )


def _versions(program: str, flag: str, given: Sequence[str]) -> tuple[str, ...]:
    """An empty version, for example from an unset variable, is ignored."""
    versions = tuple(version.strip() for version in given if version.strip())
    for version in versions:
        if message := version_error(program, version):
            raise click.BadParameter(message, param_hint=flag)
    return versions
