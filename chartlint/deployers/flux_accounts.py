"""The ServiceAccount that a controller of Flux impersonates for a HelmRelease or a Kustomization."""

from chartlint.deployers.interface import Account
from chartlint.flux.controllers import controllers_of
from chartlint.flux.helm_release import kube_config_of
from chartlint.flux.references import BOOTSTRAP_NAME
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource

_ADMINS = ("helm-controller", "kustomize-controller", "flux-operator")  # as Flux's installers bind them


def accounts_of(declaration: Resource, cluster: Cluster) -> list[Account]:
    namespace = declaration.namespace
    if named := text_at(declaration.body, "spec", "serviceAccountName"):
        accounts = [Account(namespace, named, Field(declaration, ("spec", "serviceAccountName")))]
    else:
        flags = (controller.values("default-service-account") for controller in controllers_of(declaration, cluster))
        defaults = dict(values[-1] if values else ("", None) for values in flags)
        accounts = [Account(namespace, name, Field(declaration), at) for name, at in defaults.items()]
    return [] if len(accounts) == 1 and _is_admin(accounts[0].name, declaration, cluster) else accounts


def _is_admin(account: str, declaration: Resource, cluster: Cluster) -> bool:
    """The empty name is the controller's own account."""
    is_of_flux = declaration.namespace == BOOTSTRAP_NAME and account in _ADMINS and not kube_config_of(declaration)
    return not account or (
        is_of_flux and cluster.find("ServiceAccount", BOOTSTRAP_NAME, account).exists is Answer.UNKNOWN
    )
