"""Plain manifests that no known deployer applies. It may be kubectl, or a tool that still patches them."""

from chartlint.deployers.flux_kustomization import may_drop_field
from chartlint.deployers.interface import Deployer
from chartlint.kube.decoding import DecodeError
from chartlint.model.resource import Resource
from chartlint.model.target import Target


class Kubectl(Deployer):
    name = "kubectl"
    runs_helm = False
    is_final = False

    def may_be_partial(self, resource: Resource) -> bool:
        return True

    def may_drop_field(self, resource: Resource, field: DecodeError, target: Target) -> bool:
        return may_drop_field(resource, field, target)  # a Kustomization in another repository may apply the file
