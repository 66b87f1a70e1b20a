"""Helm 2's server, and other programs, answering as an account that has no rights."""

from collections.abc import Iterator

from chartlint.checks.rbac.surroundings import pod_may, policy_after
from chartlint.checks.rbac.wording import refusal
from chartlint.checks.rbac.workloads import Workload, workloads_in, workloads_of
from chartlint.kube.rbac.bindings import key_of
from chartlint.kube.rbac.users import title_of_user
from chartlint.model.access import Access, Doubt
from chartlint.model.cluster import Cluster
from chartlint.model.data import map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem

_SERVERS = ("Deployment", "StatefulSet", "DaemonSet")
_USUAL_NAME = "tiller-deploy"


def shared_service(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for workload in workloads_of(release):
        for service, twin in _twins(workload, release, cluster):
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
        if workload.resource.kind != "Deployment" or "tiller" not in _programs(workload):
            continue
        records = Access("list", "", "configmaps", workload.namespace)
        ruling = pod_may(workload, records, release, cluster)
        # A named account that the files do not know is probably bound outside them.
        is_unbound = ruling.doubt is Doubt.UNBOUND or (
            ruling.doubt is Doubt.STRANGER and workload.account.name == "default"
        )
        if is_unbound and not any(_twins(workload, release, cluster)):
            yield Problem(
                Level.WARNING,
                f"the Tiller in {workload.resource} runs as {title_of_user(workload.user)}, "
                "so every release fails unless that is bound elsewhere",
                workload.account_field,
                label="no binding in these files names its account",
                outcome=refusal(workload.user, records),
                help="bind the account, or name one that is bound",
            )
        elif workload.resource.name != _USUAL_NAME and _is_alone(workload, release, cluster):
            yield Problem(
                Level.NOTE,
                f"the Tiller in {workload.resource} is not named {_USUAL_NAME}, so `helm init` would add a second one "
                "that runs as the default account and takes some of its calls",
                Field(workload.resource, ("metadata", "name")),
                help=f"name it {_USUAL_NAME}",
            )


def _twins(workload: Workload, release: Release, cluster: Cluster) -> Iterator[tuple[Resource, Workload]]:
    """If it has no binding: the bound copies of its program behind a Service that it is behind too."""
    if workload.resource.kind not in _SERVERS:
        return
    copies = [
        other
        for other in _neighbours(workload, release, cluster)
        if other.account != workload.account and _programs(other) == _programs(workload)
    ]
    services = (
        [each for each in (*release.resources, *cluster.objects("Service")) if each.kind == "Service"] if copies else []
    )
    for service in services:
        if key_of(service, release.namespace if release.rendered else "").namespace != workload.namespace:
            continue
        for twin in copies if _selects(service, workload) else ():
            if _selects(service, twin):
                policy = policy_after(release, cluster)
                if policy.bindings_of(twin.user) and not policy.bindings_of(workload.user):
                    yield service, twin


def _neighbours(workload: Workload, release: Release, cluster: Cluster) -> list[Workload]:
    # Reading every manifest of a repository for each chart would be slow, and only a Tiller is often made twice.
    kinds = _SERVERS if not release.rendered or "tiller" in _programs(workload) else ()
    plain = workloads_in(each for kind in kinds for each in cluster.objects(kind))
    return [
        other
        for other in (*workloads_of(release), *plain)
        if other.namespace == workload.namespace
        and other.resource.kind in _SERVERS
        and other.resource.name != workload.resource.name
    ]


def _is_alone(workload: Workload, release: Release, cluster: Cluster) -> bool:
    """And has the labels by which Helm 2 finds a Tiller."""
    is_found = {"app": "helm", "name": "tiller"}.items() <= workload.labels.items()
    return is_found and all(other.resource.name != _USUAL_NAME for other in _neighbours(workload, release, cluster))


def _programs(workload: Workload) -> set[str]:
    return {container.image[0] for container in workload.containers()}


def _selects(service: Resource, workload: Workload) -> bool:
    selector = map_at(service.body, "spec", "selector")
    return bool(selector) and all(workload.labels.get(key) == value for key, value in selector.items())
