"""`chartlint init`."""

import os
from dataclasses import replace
from pathlib import Path

import click

from chartlint.cli.check import baseline
from chartlint.cli.configuration import EXISTING_FILE, config_for, root_for
from chartlint.cli.options import versions_of
from chartlint.cli.output import emit
from chartlint.config.config import BASELINE_NAME, NAMES
from chartlint.config.versions import Versions
from chartlint.deployers import NAMED
from chartlint.init.draft import Draft
from chartlint.init.stanzas import offers
from chartlint.init.survey import survey
from chartlint.model.errors import ChartlintError
from chartlint.model.target import SnapshotPath
from chartlint.report.terminal import printable
from chartlint.system.paths import inside


@click.command()
@click.option("--kube-version", multiple=True, metavar="V", help="The target Kubernetes, such as 1.34, or several.")
@click.option("--flux-version", multiple=True, metavar="V", help="The target Flux, if the files do not show it.")
@click.option("--helm-version", metavar="V", help="The Helm that will deploy, such as 3.19.")
@click.option("--deployer", type=click.Choice(list(NAMED)), help="The tool that deploys standalone charts.")
@click.option("--snapshot", type=EXISTING_FILE, help="A file of `chartlint snapshot`, inside the repository.")
@click.option("--baseline", "with_baseline", is_flag=True, help="Also accept today's findings.")
@click.option("--offline", is_flag=True, help="Use only what is on this machine.")
def init(
    kube_version: tuple[str, ...],
    flux_version: tuple[str, ...],
    helm_version: str | None,
    deployer: str | None,
    snapshot: Path | None,
    with_baseline: bool,
    offline: bool,
) -> int:
    """Write the repository's config, and show how to add the hook and the Action.

    The config gets what the files show for certain, and what the flags say. No file of yours is changed.
    """
    root = root_for(())
    given = replace(versions_of(kube_version, flux_version, helm_version), snapshot=_snapshot_in(root, snapshot))
    given.targets()  # a snapshot that is damaged must not get into the config
    existing = config_for((), None).file
    if existing and not deployer and given == Versions():
        _say(f"{os.path.relpath(existing)} exists, and stays as it is")
    elif existing and not _is_first_draft(existing, root, offline):
        name = os.path.relpath(existing)
        raise ChartlintError(f"{name} has your settings, and init does not change it; set these there")
    else:
        _write(Draft(survey(root, given.snapshot, offline=offline), given, deployer or ""), root, existing)
    if os.path.lexists(accepted := root / BASELINE_NAME):
        _say(f"{os.path.relpath(accepted)} exists, and stays as it is; `chartlint baseline` updates it")
    elif with_baseline:
        baseline.main([*["--offline"] * offline, str(root)], standalone_mode=False)
    else:
        _say("run `chartlint check` to see today's findings, and `chartlint baseline` to accept those that stay")
    emit("".join(f"\n{offer}" for offer in offers(root)))
    return 0


def _snapshot_in(root: Path, file: Path | None) -> SnapshotPath | None:
    if not file:
        return None
    if not (path := inside(file.absolute(), root)):
        raise click.BadParameter("the config can only name a file in the repository", param_hint="--snapshot")
    return SnapshotPath(path, os.path.relpath(path, root))


def _is_first_draft(file: Path, root: Path, offline: bool) -> bool:
    """Whether it is what init writes with no flag, so that replacing it loses nothing."""
    draft = Draft(survey(root, None, offline=offline), Versions(), "")
    return not file.is_symlink() and file.read_bytes() == draft.text().encode()


def _write(draft: Draft, root: Path, first_draft: Path | None) -> None:
    file = first_draft or root / NAMES[0]
    with file.open("w" if first_draft else "x", encoding="utf-8") as stream:
        stream.write(draft.text())
    _say(*(f"found {line}" for line in draft.found), *(f"not found: {line}" for line in draft.missing))
    _say(
        f"wrote {os.path.relpath(file)}"
        + "; fill in each TODO there, or run init again with flags" * ("TODO" in draft.text())
    )


def _say(*lines: str) -> None:
    emit("".join(f"{printable(line)}\n" for line in lines))
