"""The options of every command that builds releases."""

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from chartlint.helm.request import RELEASE_NAME
from chartlint.kube import apis
from chartlint.model.semver import Version, parse_version
from chartlint.model.target import Target
from chartlint.system.parallel import cores
from chartlint.workspace.inputs import Inputs
from chartlint.workspace.workspace import Settings

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


def _matching(pattern: re.Pattern[str], demand: str) -> Callable[[click.Context, click.Parameter, str], str]:
    def validate(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
        if value and not pattern.fullmatch(value):
            raise click.BadParameter(demand)
        return value

    return validate


def _assignments(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    if not all("=" in value[1:] for value in values):
        raise click.BadParameter("write it as KEY=VALUE")
    return values


_OPTIONS = [
    click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False), metavar="[PATH]..."),
    click.option(
        "--kube-version",
        multiple=True,
        metavar="V",
        help="The target, such as 1.31 or v1.29.5-eks-49c6de4. `check` takes several. [default: newest]",
    ),
    click.option(
        "--flux-version",
        multiple=True,
        metavar="V",
        help="The target Flux, such as 2.7. `check` takes several. [default: the repository's]",
    ),
    click.option("--helm-version", metavar="V", help="The Helm that will deploy, such as 3.19. [default: unknown]"),
    click.option(
        "-f",
        "--values",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A values file, as for helm. May be repeated.",
    ),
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
        default="default",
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
        help="Who installs a chart that no HelmRelease does, such as system:serviceaccount:ci:deployer.",
    ),
    click.option(
        "--chart-mirror",
        "mirrors",
        multiple=True,
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="Charts, as folders or .tgz, that stand in for remote ones. May be repeated.",
    ),
    click.option(
        "--base",
        default="",
        metavar="REF",
        help="Judge the upgrade from this git revision. With `REF...`, from the commit at which HEAD left it.",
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
        "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Renders side by side. [default: the cores]"
    ),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
]


def with_workspace(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options, and calls `command` with the workspace of their one target and the number of jobs."""

    @wraps(command)
    def open_one(inputs: Inputs, **options: Any) -> int:
        if len(inputs.targets) > 1:
            raise click.UsageError("this command takes one --kube-version and one --flux-version")
        return command(next(inputs.workspaces()), inputs.settings.jobs, **options)

    return with_inputs(open_one)


def with_inputs(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options, and calls `command` with the inputs that they describe."""

    @wraps(command)
    def build(paths: tuple[str, ...], jobs: int | None, **options: Any) -> int:
        targets = _targets(options.pop("kube_version"), options.pop("helm_version"), options.pop("flux_version"))
        settings = Settings(
            target=targets[0],
            release_name=options.pop("release_name"),
            namespace=options.pop("namespace") or "default",
            values=options.pop("values"),
            sets=options.pop("sets"),
            installer=options.pop("installer"),
            offline=options.pop("offline"),
            mirrors=options.pop("mirrors"),
            seconds=options.pop("timeout"),
            jobs=jobs or cores(),
            use_cache=not options.pop("no_cache"),
        )
        stdin = sys.stdin.buffer.read() if "-" in paths else None
        named = tuple(Path(path) for path in paths or (".",) if path != "-")
        inputs = Inputs(named, stdin, settings, targets, options.pop("base"))
        return command(inputs, **options)

    for option in reversed(_OPTIONS):
        option(build)
    return build


def _targets(kubernetes: tuple[str, ...], helm: str | None, flux: tuple[str, ...]) -> tuple[Target, ...]:
    """Every combination, from old to new."""
    targets = dict.fromkeys(_target(one, helm, other) for one in kubernetes or ("",) for other in flux or ("",))
    return tuple(sorted(targets, key=lambda each: (each.kubernetes.numbers, each.flux.numbers if each.flux else ())))


def _target(kubernetes: str | None, helm: str | None, flux: str | None) -> Target:
    helm_version = parse_version(helm) if helm else None
    if helm and not (helm_version and helm_version.major >= 3 and "." in helm):
        raise click.BadParameter("give a Helm 3 or later, such as 3.19 or 4.2.0", param_hint="--helm-version")
    flux_version = parse_version(flux) if flux else None
    if flux and not (flux_version and flux_version.major == 2 and "." in flux):
        raise click.BadParameter("give a Flux from 2.0 on, such as 2.7 or 2.8.5", param_hint="--flux-version")
    newest = Target(Version(1, apis.newest_minor()), False, True, helm_version, flux_version)
    if not kubernetes:
        return newest
    version = parse_version(kubernetes)
    if not version or version.major != 1 or version.minor < apis.OLDEST_MINOR:
        demand = f"give a Kubernetes from 1.{apis.OLDEST_MINOR} on, such as 1.31 or v1.29.5-eks-49c6de4"
        raise click.BadParameter(demand, param_hint="--kube-version")
    return replace(newest, kubernetes=version, patch_known=bool(re.match(r"v?\d+\.\d+\.\d", kubernetes)), assumed=False)
