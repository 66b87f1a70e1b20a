"""Plain manifests that no known deployer applies. It may be kubectl, or a tool that still patches them."""

from chartlint.deployers.flux_kustomization import ManifestDeployer
from chartlint.model.resource import Resource


class Kubectl(ManifestDeployer):
    name = "kubectl"
    is_final = False

    def may_be_partial(self, resource: Resource) -> bool:
        return True
