"""`chartlint render`."""

from functools import partial

import click

from chartlint.analysis.masking import secrets_of
from chartlint.cli.options import with_workspace
from chartlint.cli.output import stream
from chartlint.engine.redaction import Redactor
from chartlint.model.release import BuildErrorKind
from chartlint.report import manifests
from chartlint.report.terminal import printable
from chartlint.system.parallel import parallel_map
from chartlint.workspace.input import Input, InputKind
from chartlint.workspace.workspace import Workspace


@click.command()
@click.option("--show-secrets", is_flag=True, help="Print secret values instead of placeholders.")
@click.option("--charts-only", is_flag=True, help="Leave out the plain objects.")
@with_workspace
def render(workspace: Workspace, jobs: int, show_secrets: bool, charts_only: bool) -> int:
    """Print the objects that would be applied: those of charts, and plain ones.

    They render as on the target cluster, which plain `helm template` does not do. Exit 1 if one does not render.
    """
    if workspace.revision:
        hint = f"`chartlint diff --base {workspace.revision}` shows what changes"
        click.echo(printable(f"warning: --base does not change what `render` prints; {hint}"), err=True)
    status = 0
    inputs = [task.input for task in workspace.tasks if not task.input.variant]
    for text, errors in parallel_map(partial(_rendered, show_secrets, charts_only), inputs, jobs):
        stream(text)
        for error in errors:
            click.echo(printable(error), err=True)
            status = 1
    return status


def _rendered(show_secrets: bool, charts_only: bool, source: Input) -> tuple[str, list[str]]:
    built = source.build()
    is_plain = built.kind in (InputKind.KUSTOMIZATION, InputKind.MANIFESTS)
    if built.kind is not InputKind.RELEASE and (charts_only or not is_plain):
        return "", []
    errors = [error for error in built.release.errors if error.kind is not BuildErrorKind.STALE_PATCH]
    errors = [] if is_plain and built.release.resources else errors  # it builds, so `check` reports the rest
    reasons = [error.message for error in errors] + [entry.reason for entry in built.needs_values]
    redactor = Redactor(built, built.release.resources)
    if reasons or not (built.release.rendered or is_plain):
        reasons = reasons or [entry.reason for entry in built.unchecked]
        shown = reasons if show_secrets else map(redactor.reason, reasons)
        return "", [f"{source.subject} does not render: {reason}" for reason in shown]
    secrets = None if show_secrets else secrets_of(built.release, built.secrets, built.release.resources)
    return "".join(manifests.write(built.release, secrets)), []
