"""The user that a deployer sends its requests as."""

from dataclasses import dataclass

from chartlint.deployers import deployer_of
from chartlint.kube.rbac.bindings import account_user, title_of_user
from chartlint.kube.rbac.rules import is_open
from chartlint.model.cluster import Cluster
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.unchecked import Unchecked, UncheckedKind


@dataclass(frozen=True)
class Installer:
    user: str
    at: Field | None = None  # in the declaration
    lockdown: Field | None = None  # the controller's setting, if that is what names the account

    def __str__(self) -> str:
        return title_of_user(self.user)


def installer_of(release: Release, cluster: Cluster) -> Installer | Unchecked | None:
    """None if there is nothing to check: no installer is named, or it is the controller, which is cluster-admin."""
    deployer = deployer_of(release)
    if deployer.syncs_charts and release.installer:
        reason = f"the permissions that {deployer.name} needs are unknown, so --as was not checked"
        return Unchecked(release.label, reason, kind=UncheckedKind.UNSUPPORTED)
    if not deployer.declaration:
        return Installer(release.installer) if release.installer and release.rendered else None
    if release.is_removed or not (accounts := deployer.accounts(cluster)):
        return None
    account, kind = accounts[0], UncheckedKind.UNKNOWN
    if deployer.destination:
        reason, kind = "it goes to another cluster, whose roles may not be in these files", UncheckedKind.EXTERNAL
    elif len(accounts) > 1:
        reason = "the controllers have different values for --default-service-account"
    elif is_open(account.name) or is_open(account.namespace) or not account.namespace:
        reason = "the name or namespace of the account is only known in the cluster"
    else:
        return Installer(account_user(account.namespace, account.name), account.at, account.lockdown)
    return Unchecked(release.label, f"the permissions of its installer are unknown: {reason}", kind=kind)
