"""A chart that kustomize renders with `helm template`, where the files do not show what applies the build."""

from dataclasses import replace

from chartlint.deployers.interface import DeclaredDeployer
from chartlint.model.resource import Resource, ResourceClass

API_VERSION = "kustomize.config.k8s.io/v1beta1"


class KustomizeHelm(DeclaredDeployer):
    name = "kubectl"
    groups = ("kustomize.config.k8s.io",)
    kind = "helmCharts entry"
    runs_helm = False
    renders_as_template = True
    uses_kustomize = True
    is_final = False
    deletes_when_deleted = False
    skip_crds_advice = "remove includeCRDs"

    def read(self, resource: Resource) -> Resource | None:
        """A CRD is an object like any other. A hook stays one: only some of the tools that may apply it know hooks."""
        is_crd = resource.role is ResourceClass.CRD
        return replace(resource, role=ResourceClass.ORDINARY, read_from=resource) if is_crd else resource

    def pruning_condition(self, resource: Resource) -> str:
        return "if what applies the kustomization prunes"
