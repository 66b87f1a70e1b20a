"""`chartlint render`."""

from dataclasses import replace
from functools import partial

import click

from chartlint.cli.options import with_workspace
from chartlint.cli.output import stream
from chartlint.model.data import with_texts
from chartlint.model.release import Cause
from chartlint.model.secrets import redact
from chartlint.report import manifests
from chartlint.report.terminal import printable
from chartlint.system.parallel import spread
from chartlint.workspace.unit import Sort, Unit
from chartlint.workspace.workspace import Workspace


@click.command()
@click.option("--show-secrets", is_flag=True, help="Print the data of Secrets instead of a placeholder.")
@with_workspace
def render(workspace: Workspace, jobs: int, show_secrets: bool) -> int:
    """Print what the releases would apply.

    They render as on the target cluster, which plain `helm template` does not do. Exit 1 if one does not render.
    """
    status = 0
    units = [task.unit for task in workspace.tasks if not task.unit.variant]
    for text, obstacles in spread(partial(_rendered, show_secrets), units, jobs):
        stream(text)
        for obstacle in obstacles:
            click.echo(printable(obstacle), err=True)
            status = 1
    return status


def _rendered(show_secrets: bool, unit: Unit) -> tuple[str, list[str]]:
    built = unit.build()
    if built.sort is not Sort.RELEASE:
        return "", []
    faults = [fault for fault in built.release.faults if fault.cause is not Cause.STALE_PATCH]
    reasons = [fault.message for fault in faults] + [each.reason for each in built.wants_values]
    secrets = () if show_secrets else built.secrets
    if reasons or not built.release.rendered:
        reasons = reasons or [each.reason for each in built.unchecked]
        return "", [f"{unit.subject} does not render: {redact(reason, secrets)}" for reason in reasons]
    hide = partial(redact, secrets=secrets)
    resources = tuple(replace(each, body=with_texts(each.body, hide)) for each in built.release.resources if secrets)
    release = replace(built.release, resources=resources) if secrets else built.release
    return "".join(manifests.write(release, show_secrets=show_secrets)), []
