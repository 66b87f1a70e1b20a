"""Who Helm's requests are made as."""

from dataclasses import dataclass

from chartlint.checks.rbac.workloads import Container, workloads_in
from chartlint.flux.helm_release import HelmRelease
from chartlint.kube.rbac.rules import is_open
from chartlint.kube.rbac.users import account_user, title_of_user
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, text_at
from chartlint.model.finding import Unchecked
from chartlint.model.pointer import Field
from chartlint.model.release import Release

_CONTROLLER = "helm-controller"
_FLAG = "--default-service-account"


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
    accounts = {named: None} if named else _default_accounts(cluster)
    if not any(accounts):
        return None
    (name, lockdown), *others = accounts.items()
    namespace = flux.resource.namespace
    if flux.kube_config:
        return _unchecked(release, "it goes to another cluster, whose roles these files may not hold")
    if others:
        return _unchecked(release, f"the helm-controllers differ in {_FLAG}")
    if is_open(name) or is_open(namespace) or not namespace:
        return _unchecked(release, "the name or namespace of the account is only known in the cluster")
    at = Field(flux.resource, ("spec", "serviceAccountName") if named else ("kind",))
    return Installer(account_user(namespace, name), at, lockdown)


def helm_controllers(cluster: Cluster) -> list[Container]:
    """Shards have other names, and a mirror may rename the image."""
    return [
        container
        for workload in workloads_in(cluster.objects("Deployment"))
        for container in workload.containers()
        if container.body.get("name") == "manager" or container.image[0] == _CONTROLLER
        if _CONTROLLER in (workload.resource.name, container.image[0])
    ]


def _default_accounts(cluster: Cluster) -> dict[str, Field | None]:
    """Of each helm-controller. The empty name is the controller's own account."""
    accounts: dict[str, Field | None] = {}
    for container in helm_controllers(cluster):
        name, at = container.flag(_FLAG) or ("", None)
        accounts[name] = at
    # The Flux Operator sets the flag on the controllers that it makes.
    for instance in cluster.objects("FluxInstance"):
        if dig(instance.body, "spec", "cluster", "multitenant") is True:
            name = text_at(instance.body, "spec", "cluster", "tenantDefaultServiceAccount") or "default"
            accounts[name] = Field(instance, ("spec", "cluster", "multitenant"))
    return accounts


def _unchecked(release: Release, reason: str) -> Unchecked:
    return Unchecked(release.label, f"the rights of its installer are unknown: {reason}")
