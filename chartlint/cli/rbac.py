"""`chartlint rbac`."""

from dataclasses import dataclass, field
from functools import partial

import click

from chartlint.analysis.rbac.installer import Installer, installer_of
from chartlint.analysis.rbac.least_privilege import Permissions, least_permissions, least_rules
from chartlint.analysis.rbac.missing_permissions import asking
from chartlint.cli.options import with_workspace
from chartlint.cli.output import emit
from chartlint.deployers import behaviors_of, deployer_of
from chartlint.deployers.interface import Flags
from chartlint.engine.redaction import Redactor
from chartlint.flux.references import is_legacy_release
from chartlint.kube.rbac.bindings import account_user, title_of_user
from chartlint.kube.rbac.rules import is_open
from chartlint.model.errors import ChartlintError
from chartlint.model.secrets import redact
from chartlint.model.unchecked import Unchecked
from chartlint.model.wording import some
from chartlint.report import roles
from chartlint.report.terminal import printable
from chartlint.system.parallel import parallel_map
from chartlint.workspace.cluster import Task
from chartlint.workspace.input import InputKind
from chartlint.workspace.workspace import Workspace


@dataclass
class _RolePlan:
    """What one account needs for one release."""

    name: str
    user: str
    is_new: bool  # nothing names an installer, so this one is proposed
    remarks: list[str]
    permissions: Permissions = field(default_factory=dict)


@click.command()
@click.option("--missing", is_flag=True, help="Print only what the installer is not known to have.")
@click.option("--wait", is_flag=True, help="Helm is run with --wait. A HelmRelease says so itself.")
@click.option("--test", is_flag=True, help="The installer also runs `helm test`. A HelmRelease says so itself.")
@click.option("--show-secrets", is_flag=True, help="Print names that come out of Secrets.")
@with_workspace
def rbac(workspace: Workspace, jobs: int, missing: bool, wait: bool, test: bool, show_secrets: bool) -> int:
    """Print the minimal Roles and bindings that the installer needs.

    They cover install, upgrade, rollback and uninstall, with both Helm 3 and 4 unless the version is known.
    Exit 1 if a release had to be left out.
    """
    plans: dict[tuple[str, str], _RolePlan] = {}
    status = 0
    for entry in workspace.about_snapshots():
        click.echo(printable(f"{entry.subject}: {entry.reason}"), err=True)
    tasks = [task for task in workspace.tasks if not task.input.variant]
    for result in parallel_map(partial(_plan, Flags(wait, test), missing, show_secrets), tasks, jobs):
        if isinstance(result, Unchecked):
            click.echo(printable(f"{result.subject} is left out: {result.reason}"), err=True)
            status = 1
        elif result and (plan := plans.setdefault((result.name, result.user), result)) is not result:
            # One release in several clusters: objects of one name must serve them all.
            plan.remarks += result.remarks
            plan.permissions = result.permissions | plan.permissions
    if not plans and not status:
        wanted = "names an installer" if missing else "Flux 2 installs"
        raise ChartlintError(f"the given paths hold no chart that Helm installs, and no HelmRelease that {wanted}")
    for plan in plans.values():
        remarks = list(dict.fromkeys(plan.remarks))
        if not plan.permissions:
            remarks.append("Nothing is missing.")
        emit(roles.write(plan.name, plan.user, least_rules(plan.permissions), remarks, with_account=plan.is_new))
    return status


def _plan(flags: Flags, missing: bool, show_secrets: bool, task: Task) -> _RolePlan | Unchecked | None:
    built = task.cluster.build(task.input)
    release = built.release
    is_flux_v1 = release.helm_release and is_legacy_release(release.helm_release)
    is_chart = built.kind in (InputKind.RELEASE, InputKind.RENDERED) and not deployer_of(release).syncs_charts
    installer = None if is_flux_v1 else installer_of(release, task.cluster)
    # An Application, or a Kustomization that names no account, is applied by the cluster's administrator.
    if is_flux_v1 or release.is_removed or not (installer or (is_chart and not (missing and release.helm_release))):
        return None
    if not (release.rendered or release.is_complete):
        reasons = [error.message for error in release.errors]
        reasons += [entry.reason for entry in built.needs_values + built.unchecked]
        return Unchecked(release.label, Redactor(built).reason(next(iter(reasons), "it does not render or build")))
    if isinstance(installer, Unchecked):
        return installer
    if missing and not installer:
        return Unchecked(release.label, "--missing needs to know the installer: give --as")
    home = release.helm_release.namespace if release.helm_release else release.namespace
    name = release.name or "release"
    user = (installer or Installer(account_user(home or release.namespace, f"{name}-installer"))).user
    granted = asking(user, release, task.cluster) if missing else None
    permissions = least_permissions(release, task.cluster, flags, granted)
    if any(is_open(part) for access in permissions for part in (access.namespace, access.name, access.resource)):
        return Unchecked(release.label, "a namespace or a role in it is only known in the cluster")
    names = {name for access in permissions for name in (access.namespace, access.name)}
    secrets = built.secrets - {release.name, release.namespace}
    if not show_secrets and any(redact(name, secrets) != name for name in names):  # a masked Role would be wrong
        return Unchecked(release.label, "a name in it comes out of a Secret; pass --show-secrets")
    helms = some(behavior.label for behavior in behaviors_of(release, task.cluster, flags))
    remarks = [f"What {title_of_user(user)} {'lacks' if missing else 'needs'} for {release.label}, with {helms}."]
    if not installer and release.helm_release:
        remarks.append(f"Flux uses it once the HelmRelease has `serviceAccountName: {name}-installer`.")
    suffix = "-extra" if missing else ""
    role = f"{release.namespace}-{name}-installer"
    if release.declaration and not is_chart:
        role = f"{release.declaration.namespace}-{release.declaration.name}-reconciler"
    return _RolePlan(role + suffix, user, not installer, remarks, permissions)
