"""A probe, a Service or a route names a port that its container, Pods or Service do not have."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from chartlint.analysis.applying import applied, is_final
from chartlint.analysis.hooks import described
from chartlint.analysis.pods import PodTemplate, pod_templates
from chartlint.analysis.references.providers import nearby, references_in
from chartlint.analysis.references.selectors import POD, in_cluster, in_release
from chartlint.kube.objects import selector_terms, type_of
from chartlint.kube.policy.pod_security import containers_of
from chartlint.kube.references import ObjectReference
from chartlint.kube.validation.field import FieldNode, UnknowableError
from chartlint.kube.workloads import workloads_in
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import as_text, dig, list_at, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.unknown import is_unknown, unknowns_in

_PORTS = ("spec", "ports")
_ACTION_PORT = "use-annotation"  # the AWS Load Balancer Controller's name for a backend that is no Service


@rule("reference/missing-port", traits=Trait.RUNTIME)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for pod in pod_templates(release, cluster):
        with suppress(UnknowableError):
            yield from map(pod.once_it_runs, _probes(pod))
    for resource in applied(release, cluster):
        if type_of(resource) == "Service" and is_final(resource, release, cluster):
            yield from _target_ports(resource, release, cluster)
    for reference in references_in(release, cluster):
        if reference.port and reference.kind == "Service":
            yield from _backend(reference, reference.port, release, cluster)


def _probes(pod: PodTemplate) -> Iterator[Problem]:
    """The kubelet looks a name up in that container alone, and drops the result of a probe that it cannot run."""
    for container in containers_of(pod.node):
        names = [port["name"].value for port in container["ports"] if port["name"]]
        for probe in _probes_that_matter(pod, container):
            for port in (container[probe][action]["port"] for action in ("httpGet", "tcpSocket")):
                if isinstance(port.value, str) and port.value not in ("", *names) and not port.value.isdigit():
                    is_liveness = probe == "livenessProbe"
                    yield Problem(
                        Level.ERROR,
                        f"{described(pod.resource)} {'is never restarted' if is_liveness else 'never becomes ready'}: "
                        f"the {probe} names the port {port.value}, which container {container['name'].value} lacks",
                        Field(pod.resource, port.path),
                        outcome=f'strconv.Atoi: parsing "{port.value}": invalid syntax',
                        help=_choices(names, "give the port's number"),
                        conditions=("when it hangs",) if is_liveness else (),
                    )


def _probes_that_matter(pod: PodTemplate, container: FieldNode) -> tuple[str, ...]:
    """A Pod completes without ever being ready. Only a sidecar that has not started holds it up."""
    if pod.resource.kind not in ("Job", "CronJob") and not pod.resource.hook_events:
        return "startupProbe", "readinessProbe", "livenessProbe"
    return ("startupProbe", "livenessProbe") if "initContainers" in container.path else ("livenessProbe",)


def _target_ports(service: Resource, release: Release, cluster: Cluster) -> Iterator[Problem]:
    """A spare port that leads nowhere is common and harmless, so all the ports must be wrong."""
    targets = [dig(port, "targetPort") for port in list_at(service.body, *_PORTS)]
    terms = selector_terms({"matchLabels": map_at(service.body, "spec", "selector")})
    if not (terms and targets and all(isinstance(target, str) and target for target in targets)):
        return
    namespace = release.namespace_of(service)
    own = [pods.at.resource for pods in in_release(POD, release).matching(terms) if pods.namespace == namespace]
    if not own or _has_any(names := _port_names(own), targets):
        return
    plain = [pods.at.resource for pods in in_cluster(POD, cluster, Scope.PLAIN) if not pods.fails(terms)]
    if not _has_any(_port_names(plain), targets):
        yield Problem(
            Level.ERROR,
            f"{service} has no endpoints: its targetPort is {targets[0]}, and {own[0]} has no port of that name",
            Field(service, (*_PORTS, 0, "targetPort")),
            related=((Field(own[0]), "it selects these Pods"),),
            help=_choices(names, "give the port's number"),
            conditions=("unless an injected container has it",),
        )


def _port_names(resources: list[Resource]) -> list[Any]:
    containers = (container for workload in workloads_in(resources) for container in workload.containers())
    return [dig(port, "name") for container in containers for port in list_at(container.body, "ports")]


def _backend(reference: ObjectReference, at: Field, release: Release, cluster: Cluster) -> Iterator[Problem]:
    wanted, providers = dig(at.resource.body, *at.path), nearby(reference, release, cluster)
    services = [provider.resource for provider in providers]
    if wanted == _ACTION_PORT or not all(found.is_certain and _lists_its_ports(found.resource) for found in providers):
        return
    ports = [port for service in services for port in list_at(service.body, *_PORTS)]
    # ingress-nginx also accepts the Service's target port.
    keys = ("port", "name", "targetPort") if reference.user.kind == "Ingress" else ("port",)
    if ports and not _has_any([dig(port, key) for port in ports for key in keys], [wanted]):
        yield Problem(
            Level.ERROR,
            f"{reference.user} {reference.harm}: {reference} has no port {wanted}",
            at,
            related=((Field(services[0], _PORTS), "its ports are here"),),
            help=_choices([dig(port, "name" if isinstance(wanted, str) else "port") for port in ports], "add the port"),
        )


def _lists_its_ports(service: Resource) -> bool:
    """An ExternalName is only an alias, so any port may work."""
    kind, ports = dig(service.body, "spec", "type"), list_at(service.body, *_PORTS)
    return service.kind == "Service" and kind != "ExternalName" and not any(map(is_unknown, (kind, *ports)))


def _has_any(present: list[Any], wanted: list[Any]) -> bool:
    return bool(unknowns_in([present, wanted]) or set(map(as_text, present)) & set(map(as_text, wanted)))


def _choices(ports: list[Any], otherwise: str) -> str:
    known = dict.fromkeys(filter(None, map(as_text, ports)))
    return f"use {' or '.join(known)}, or {otherwise}" if known else otherwise
