"""`chartlint snapshot`."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from chartlint.cli.cluster import CONNECTION_OPTIONS, flux_namespace_option, requires_webhook_extra
from chartlint.cli.options import with_all
from chartlint.documents.limits import MAX_CHARACTERS
from chartlint.model.errors import ChartlintError
from chartlint.model.wording import first_few
from chartlint.report.terminal import counted, printable
from chartlint.snapshot.file import lines_of


@click.command(short_help="Write the facts of a live cluster to a file.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The file to write, such as snapshots/production.json. `-` is standard output.",
)
@with_all(CONNECTION_OPTIONS)
@flux_namespace_option
def snapshot(
    output: Path, kubeconfig: Path | None, context: str | None, namespaces: tuple[str, ...], flux_namespace: str
) -> int:
    """Write the facts of a live cluster to a file, for `check --snapshot`. It only reads.

    The file holds no value of a Secret, a ConfigMap or a release, so it can be committed.
    """
    with requires_webhook_extra():
        from chartlint.live.api import Api
        from chartlint.live.snapshot import take_snapshot

    taken = take_snapshot(Api.of_kubeconfig(kubeconfig, context), namespaces, flux_namespace)
    lines = list(lines_of(taken))
    if sum(map(len, lines)) > MAX_CHARACTERS:
        limit = f"{MAX_CHARACTERS // 10**6} MB"
        raise ChartlintError(f"the snapshot is larger than the {limit} that chartlint reads; name some --namespace")
    _write(output, lines)
    for reason in sorted({entry.reason for entry in taken.unread}):
        names = sorted(entry.what for entry in taken.unread if entry.reason == reason)
        click.echo(printable(f"not read, so it stays unknown: {first_few(names)}: {reason}"), err=True)
    content = f"{counted(len(taken.releases), 'release')} and {counted(len(taken.objects), 'object')}"
    click.echo(printable(f"the snapshot holds {content} of Kubernetes {taken.kubernetes}"), err=True)
    return 0


def _write(path: Path, lines: Iterable[str]) -> None:
    """A run that fails leaves the old snapshot as it was."""
    if str(path) == "-":
        sys.stdout.writelines(lines)
        return
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_text("".join(lines), encoding="utf-8")
        return
    path = Path(os.path.realpath(path))  # a symbolic link stays one
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("x", encoding="utf-8") as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
