"""Copies of one program, such as Helm 2's Tiller, that run as different ServiceAccounts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from chartlint.analysis.rbac.pod_permissions import authorizer_after
from chartlint.kube.rbac.authorizer import Authorizer
from chartlint.kube.rbac.bindings import key_of
from chartlint.kube.workloads import Workload, workloads_in, workloads_of
from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.data import map_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource

_SERVERS = ("Deployment", "StatefulSet", "DaemonSet")
TILLER = frozenset(["tiller"])
_ByProgram = dict[tuple[str, frozenset[str]], list[Workload]]  # by namespace and program


class Servers:
    """The workloads that a Service may select, in a release and among the plain objects."""

    def __init__(self, release: Release, cluster: Cluster) -> None:
        self._release, self._cluster = release, cluster
        self._bound: _ByProgram = {}
        self.own = _servers_among(workloads_of(release))

    def running(self, namespace: str, program: frozenset[str]) -> list[Workload]:
        # Reading every manifest of a repository for a chart would be slow, and only a Tiller is often created twice.
        looks_around = not self._release.rendered or program == TILLER
        plain = _plain_servers(self._cluster).get((namespace, program), []) if looks_around else []
        return [*self.own[namespace, program], *plain]

    def bound_counterparts(self, workload: Workload) -> Iterator[tuple[Resource, Workload]]:
        """For a workload with no binding: each copy of its program that has one, with a Service that selects both."""
        bound = self._bound_copies(workload.namespace, program_of(workload))
        if not bound or self._authorizer.bindings_of(workload.user):
            return
        for label in workload.labels.items():
            for service in self._services.get((workload.namespace, repr(label)), ()):
                if _selects(service, workload):
                    copies = (copy for copy in bound if copy.resource.name != workload.resource.name)
                    yield from ((service, copy) for copy in copies if _selects(service, copy))

    def _bound_copies(self, namespace: str, program: frozenset[str]) -> list[Workload]:
        if (key := (namespace, program)) not in self._bound:
            copies = self.running(*key)
            can_differ = len({copy.account for copy in copies}) > 1
            self._bound[key] = [copy for copy in copies if can_differ and self._authorizer.bindings_of(copy.user)]
        return self._bound[key]

    @cached_property
    def _authorizer(self) -> Authorizer:
        return authorizer_after(self._release, self._cluster)

    @cached_property
    def _services(self) -> dict[tuple[str, str], list[Resource]]:
        """By namespace and by the last label of the selector, since charts put the shared labels first."""
        release, services = self._release, defaultdict(list)
        for service in (*release.resources, *self._cluster.list("Service")):
            if service.kind == "Service" and (selector := map_at(service.body, "spec", "selector")):
                namespace = key_of(service, release.namespace if release.rendered else "").namespace
                services[namespace, repr([*selector.items()][-1])].append(service)
        return services


@once_a_cluster
def _plain_servers(cluster: Cluster) -> _ByProgram:
    return _servers_among(workloads_in(server for kind in _SERVERS for server in cluster.list(kind)))


def _servers_among(workloads: Iterable[Workload]) -> _ByProgram:
    servers: _ByProgram = defaultdict(list)
    for workload in workloads:
        if workload.resource.kind in _SERVERS:
            servers[workload.namespace, program_of(workload)].append(workload)
    return servers


def program_of(workload: Workload) -> frozenset[str]:
    """The names of its images. The sidecars of a Tiller do not count."""
    names = frozenset(container.image[0] for container in workload.containers())
    return names & TILLER or names


def _selects(service: Resource, workload: Workload) -> bool:
    selector = map_at(service.body, "spec", "selector")
    return bool(selector) and all(workload.labels.get(key) == value for key, value in selector.items())
