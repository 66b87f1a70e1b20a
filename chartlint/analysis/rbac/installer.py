"""Who Helm's requests are made as."""

from dataclasses import dataclass

from chartlint.flux.controllers import controllers_of
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import BOOTSTRAP_NAME
from chartlint.kube.rbac.rules import is_open
from chartlint.kube.rbac.users import account_user, title_of_user
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unchecked import Unchecked, UncheckedKind

_FLAG = "default-service-account"
_ADMINS = ("helm-controller", "kustomize-controller", "flux-operator")  # as Flux's installers bind them


@dataclass(frozen=True)
class Installer:
    user: str
    at: Field | None = None  # in the HelmRelease
    lockdown: Field | None = None  # the controller's setting, if that is what names the account

    def __str__(self) -> str:
        return title_of_user(self.user)


def installer_of(release: Release, cluster: Cluster) -> Installer | Unchecked | None:
    """None if there is nothing to check: nobody is named, or it is the controller, which is cluster-admin."""
    if not release.helm_release:
        return Installer(release.installer) if release.installer and release.rendered else None
    flux = HelmRelease(release.helm_release)
    if flux.is_legacy or release.is_removed:
        return None
    named = text_at(flux.spec, "serviceAccountName")
    accounts = {named: None} if named else _default_accounts(flux.resource, cluster)
    if not any(accounts):
        return None
    (name, lockdown), *others = accounts.items()
    namespace = flux.resource.namespace
    if flux.kube_config:
        return _unchecked(
            release, "it goes to another cluster, whose roles these files may not hold", UncheckedKind.EXTERNAL
        )
    if others:
        return _unchecked(release, f"the helm-controllers differ in --{_FLAG}")
    if is_open(name) or is_open(namespace) or not namespace:
        return _unchecked(release, "the name or namespace of the account is only known in the cluster")
    if (
        namespace == BOOTSTRAP_NAME
        and name in _ADMINS
        and cluster.find("ServiceAccount", namespace, name).exists is Answer.UNKNOWN
    ):
        return None
    at = Field(flux.resource, ("spec", "serviceAccountName") if named else ("kind",))
    return Installer(account_user(namespace, name), at, lockdown)


def _default_accounts(helm_release: Resource, cluster: Cluster) -> dict[str, Field | None]:
    """Of each helm-controller. The empty name is the controller's own account."""
    settings = (controller.values(_FLAG) for controller in controllers_of(helm_release, cluster))
    return dict(values[-1] if values else ("", None) for values in settings)


def _unchecked(release: Release, reason: str, kind: UncheckedKind = UncheckedKind.UNKNOWN) -> Unchecked:
    return Unchecked(release.label, f"the rights of its installer are unknown: {reason}", kind=kind)
