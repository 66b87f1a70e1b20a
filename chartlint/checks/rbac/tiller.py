"""Helm 2's server, and other programs, answering as an account that has no rights."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from chartlint.checks.pods.workloads import Workload, workloads_in, workloads_of
from chartlint.checks.rbac.surroundings import is_unbound, pod_may, policy_after
from chartlint.checks.rbac.wording import refusal
from chartlint.kube.rbac.bindings import key_of
from chartlint.kube.rbac.users import title_of_user
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.data import map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem

_SERVERS = ("Deployment", "StatefulSet", "DaemonSet")
_USUAL_NAME = "tiller-deploy"
_TILLER = frozenset(["tiller"])
_Servers = dict[tuple[str, frozenset[str]], list[Workload]]  # by namespace and program


def shared_service(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = _servers_among(workloads_of(release))
    for workload in (each for alike in own.values() for each in alike):
        for service, twin in _twins(workload, _copies(workload, own, release, cluster), release, cluster):
            yield Problem(
                Level.WARNING,
                f"{service} sends some calls to {twin.resource} and some to {workload.resource}, "
                f"which runs as {title_of_user(workload.user)} and has no binding",
                workload.account_field,
                label="the same program without its rights",
                related=(
                    (Field(service, ("spec", "selector")), "selects the Pods of both"),
                    (twin.account_field, "this one is bound"),
                ),
                outcome=f'User "{workload.user}" cannot …',
                help=f"remove one of the two, or run both as {twin.account.name}",
            )
            break


def tiller(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for workload in workloads_of(release):
        if workload.resource.kind != "Deployment" or _program(workload) != _TILLER:
            continue
        copies = _copies(workload, _servers_among(workloads_of(release)), release, cluster)
        records = Access("list", "", "configmaps", workload.namespace)
        ruling = pod_may(workload, records, release, cluster)
        if is_unbound(workload, ruling) and not any(_twins(workload, copies, release, cluster)):
            yield Problem(
                Level.WARNING,
                f"the Tiller in {workload.resource} runs as {title_of_user(workload.user)}, "
                "so every release fails unless that is bound elsewhere",
                workload.account_field,
                label="no binding in these files names its account",
                outcome=refusal(workload.user, records),
                help="bind the account, or name one that is bound",
            )
        elif _is_found_by_helm(workload) and all(each.resource.name != _USUAL_NAME for each in (workload, *copies)):
            yield Problem(
                Level.NOTE,
                f"the Tiller in {workload.resource} is not named {_USUAL_NAME}, so `helm init` would add a second one "
                "that runs as the default account and takes some of its calls",
                Field(workload.resource, ("metadata", "name")),
                help=f"name it {_USUAL_NAME}",
            )


def _twins(
    workload: Workload, copies: list[Workload], release: Release, cluster: Cluster
) -> Iterator[tuple[Resource, Workload]]:
    """If it has no binding: the bound copies of its program behind a Service that it is behind too."""
    copies = [other for other in copies if other.account != workload.account]
    if not copies or (policy := policy_after(release, cluster)).bindings_of(workload.user):
        return
    bound = [each for each in copies if policy.bindings_of(each.user)]
    for service in (*release.resources, *cluster.objects("Service")) if bound else ():
        namespace = key_of(service, release.namespace if release.rendered else "").namespace
        if service.kind == "Service" and namespace == workload.namespace and _selects(service, workload):
            yield from ((service, twin) for twin in bound if _selects(service, twin))


def _copies(workload: Workload, own: _Servers, release: Release, cluster: Cluster) -> list[Workload]:
    key = workload.namespace, _program(workload)
    # Reading every manifest of a repository for a chart would be slow, and only a Tiller is often made twice.
    plain = _plain_servers(cluster).get(key, []) if not release.rendered or key[1] == _TILLER else []
    return [other for other in (*own[key], *plain) if other.resource.name != workload.resource.name]


@once_a_cluster
def _plain_servers(cluster: Cluster) -> _Servers:
    return _servers_among(workloads_in(each for kind in _SERVERS for each in cluster.objects(kind)))


def _servers_among(workloads: Iterable[Workload]) -> _Servers:
    servers: _Servers = defaultdict(list)
    for each in workloads:
        if each.resource.kind in _SERVERS:
            servers[each.namespace, _program(each)].append(each)
    return servers


def _is_found_by_helm(workload: Workload) -> bool:
    return {"app": "helm", "name": "tiller"}.items() <= workload.labels.items()


def _program(workload: Workload) -> frozenset[str]:
    """The names of its images. A Tiller is one whatever runs beside it."""
    names = frozenset(container.image[0] for container in workload.containers())
    return names & _TILLER or names


def _selects(service: Resource, workload: Workload) -> bool:
    selector = map_at(service.body, "spec", "selector")
    return bool(selector) and all(workload.labels.get(key) == value for key, value in selector.items())
