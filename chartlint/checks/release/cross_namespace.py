"""A HelmRelease or Kustomization takes its source from another namespace, and Flux forbids that."""

from collections.abc import Iterator

from chartlint.analysis.flux.references import source_of
from chartlint.flux.controllers import CONTROLLERS, controllers_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, object_rule
from chartlint.model.unknown import is_unknown

_OUTCOMES = {
    "helm-controller": "cross-namespace references are not allowed",
    "kustomize-controller": "cross-namespace references have been blocked",
}


@object_rule("release/cross-namespace", plain_only=True)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    reference = source_of(resource)
    controller = CONTROLLERS.get(resource.kind)
    if not (reference and controller and resource.namespace) or reference.namespace == resource.namespace:
        return
    is_known = reference.is_known and not is_unknown(resource.namespace)
    switches = [command_line.switch("no-cross-namespace-refs") for command_line in controllers_of(resource, cluster)]
    if is_known and switches and all(switch and switch[0] for switch in switches):
        yield Problem(
            Level.ERROR,
            f"{title_of(resource)} may not use {reference}: {controller} runs with --no-cross-namespace-refs",
            Field(resource, (*reference.path, "namespace")),
            outcome=_OUTCOMES[controller],
            help=f"add a {reference.kind} to the namespace {resource.namespace}",
        )
