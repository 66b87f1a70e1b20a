"""How Flux's own controllers are set up."""

from collections.abc import Iterator

from chartlint.flux.helm_release import HelmRelease
from chartlint.kube.workloads import CommandLine, Container, Word, is_true, workloads_in
from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.data import KeyPath, as_text, dig, list_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource

CONTROLLERS = {"HelmRelease": "helm-controller", "Kustomization": "kustomize-controller"}
_SHARD = "sharding.fluxcd.io/key"


def controllers_of(resource: Resource, cluster: Cluster) -> list[CommandLine]:
    """The controllers that may reconcile the object. Empty if the files do not show how Flux is installed."""
    shard = text_at(resource.body, "metadata", "labels", _SHARD)
    return [command_line for command_line in _by_kind(cluster).get(resource.kind, ()) if _watches(command_line, shard)]


def written_controllers(kind: str, cluster: Cluster) -> list[CommandLine]:
    """Only those whose Deployment is in the files, so that all their flags are known."""
    containers = _containers(CONTROLLERS[kind], cluster)
    # The Deployments that a FluxInstance stands for have no image.
    written = [container.command_line() for container in containers if container.body.get("image")]
    return [] if cluster.list("FluxInstance") else written


def feature_gate(kind: str, gate: str, cluster: Cluster) -> bool | None:
    """The state of a feature gate, or None unless all controllers for the kind agree."""
    states = {gate_of(command_line, gate) for command_line in _by_kind(cluster)[kind]}
    return states.pop() if len(states) == 1 else None


def gate_of(controller: CommandLine, gate: str) -> bool | None:
    pairs = (pair.partition("=") for text, _ in controller.values("feature-gates") for pair in text.split(","))
    return {name.strip(): is_true(value) for name, _, value in pairs}.get(gate)


def _watches(controller: CommandLine, shard: str) -> bool:
    """Only the selectors that Flux's guide to sharding gives are read."""
    selector = [text for text, _ in controller.values("watch-label-selector")][-1:]
    if selector == [f"!{_SHARD}"]:
        return not shard
    key, _, value = "".join(selector).partition("=")
    return key != _SHARD or value.lstrip("=") == shard


@once_a_cluster
def _by_kind(cluster: Cluster) -> dict[str, list[CommandLine]]:
    return {
        kind: list(_deployed(name, cluster)) or [*_of_instances(cluster), *_of_charts(name, cluster)]
        for kind, name in CONTROLLERS.items()
    }


def _deployed(name: str, cluster: Cluster) -> Iterator[CommandLine]:
    # The Deployments that a FluxInstance stands for have no lines of their own.
    written = {word: at for command_line in _of_instances(cluster) for word, at in command_line.words}
    for container in _containers(name, cluster):
        yield CommandLine([(word, written.get(word, at)) for word, at in container.command_line().words])


def _containers(name: str, cluster: Cluster) -> Iterator[Container]:
    """Shards have other names, and a mirror may rename the image."""
    for workload in workloads_in(cluster.list("Deployment")):
        for container in workload.containers():
            if container.image[0] == name or (workload.resource.name, container.body.get("name")) == (name, "manager"):
                yield container


def _of_instances(cluster: Cluster) -> Iterator[CommandLine]:
    """The Flux Operator's lock-down, without the flags that a patch may change."""
    for instance in cluster.list("FluxInstance"):
        patches = str(dig(instance.body, "spec", "kustomize"))
        if words := _lockdown(Field(instance, ("spec", "cluster", "multitenant")), "tenantDefaultServiceAccount"):
            yield CommandLine([(word, at) for word, at in words if word.partition("=")[0] not in patches])


def _of_charts(name: str, cluster: Cluster) -> Iterator[CommandLine]:
    """The controller's flags in the community chart, from the inline values of its HelmRelease."""
    section = name.replace("-controller", "Controller")
    for resource in cluster.list("HelmRelease"):
        if "flux" in resource.namespace and _is_flux_chart(resource, cluster):  # elsewhere it would be a tenant's
            switch = Field(resource, ("spec", "values", "multitenancy", "enabled"))
            path: KeyPath = ("spec", "values", section, "container", "additionalArgs")
            added = enumerate(list_at(resource.body, *path))
            words = [(as_text(word), Field(resource, (*path, index))) for index, word in added]
            yield CommandLine(_lockdown(switch, "defaultServiceAccount") + words)


def _is_flux_chart(resource: Resource, cluster: Cluster) -> bool:
    release = HelmRelease(resource)
    source = release.source
    urls = (text_at(other.body, "spec", "url") for other in cluster.list("OCIRepository", source.name))
    names = (text_at(resource.body, "spec", "chart", "spec", "chart"), *(url.rpartition("/")[2] for url in urls))
    return "flux2" in names and not release.kube_config


def _lockdown(switch: Field, account_key: str) -> list[Word]:
    body = switch.resource.body
    account = text_at(body, *switch.path[:-1], account_key) or "default"
    flags = ("--no-cross-namespace-refs=true", f"--default-service-account={account}")
    return [(flag, switch) for flag in flags] if dig(body, *switch.path) is True else []
