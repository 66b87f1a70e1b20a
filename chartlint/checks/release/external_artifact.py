"""A HelmRelease or Kustomization reads an ExternalArtifact, and its controller has that feature off."""

from collections.abc import Iterator

from chartlint.analysis.flux.references import source_of
from chartlint.flux.controllers import CONTROLLERS, gate_of, written_controllers
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_ONLY, Problem, object_rule

_GATE = "ExternalArtifact"


@object_rule("release/external-artifact", plain_only=True, modes=FILES_ONLY)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    reference = source_of(resource)
    if not (reference and reference.kind == _GATE and resource.kind in CONTROLLERS):
        return
    controllers = written_controllers(resource.kind, cluster)
    if controllers and not any(gate_of(controller, _GATE) for controller in controllers):
        yield Problem(
            Level.ERROR,
            f"{title_of(resource)} may not use {reference}: {CONTROLLERS[resource.kind]} has the feature gate off",
            Field(resource, (*reference.path, "kind")),
            outcome=f"{_GATE} feature gate is disabled",
            help=f"add --feature-gates={_GATE}=true to the controller's arguments",
        )
