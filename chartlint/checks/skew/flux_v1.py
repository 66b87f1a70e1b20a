"""HelmReleases of Flux v1. The Helm Operator has its own CRD and may run beside Flux 2, so this is not an error."""

from collections.abc import Iterator

from chartlint.analysis.flux.installation import successor_of
from chartlint.flux.references import is_legacy_release
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, object_rule

# Fields under `spec`, and what replaces them in Flux 2.
_SUCCESSORS = {
    "chart.repository": "a HelmRepository in chart.spec.sourceRef",
    "chart.git": "a GitRepository in chart.spec.sourceRef",
    "chart.name": "chart.spec.chart",
    "chart.path": "chart.spec.chart",
    "chart.version": "chart.spec.version",
    "forceUpgrade": "upgrade.force",
    "resetValues": "upgrade.preserveValues, inverted",
    "wait": "install.disableWait and upgrade.disableWait, inverted",
    "skipCRDs": "install.crds",
    "disableOpenAPIValidation": "the same under install and upgrade",
    "rollback.enable": "upgrade.remediation",
    "timeout": "a duration, such as 300s",
    "valueFileSecrets": "valuesFrom",
    "valuesFrom": "a list of kind, name and valuesKey",
}


@object_rule("skew/flux-v1")
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if not is_legacy_release(resource):
        return
    successor = successor_of(resource.api_version, resource.kind, cluster)
    used = [field for field in _SUCCESSORS if dig(resource.body, "spec", *field.split(".")) is not None]
    changes = [f"{field} becomes {_SUCCESSORS[field]}" for field in used]
    yield Problem(
        Level.NOTE,
        f"{title_of(resource)} needs Flux v1's Helm Operator, which is at end of life; no Flux 2 acts on it",
        Field(resource, ("apiVersion",)),
        "Flux v1",
        help="; ".join([f"move to {successor and successor.api_version}, which requires an interval", *changes]),
    )
