"""A Tiller runs as an account with no binding, or has a name that invites a second one."""

from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import is_unbound, pod_may
from chartlint.analysis.rbac.tiller import TILLER, Servers, program_of
from chartlint.analysis.rbac.wording import rejection
from chartlint.kube.rbac.bindings import title_of_user
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, rule

_USUAL_NAME = "tiller-deploy"


@rule("rbac/tiller")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    servers = Servers(release, cluster)
    for workload in workloads_of(release):
        if workload.resource.kind != "Deployment" or program_of(workload) != TILLER:
            continue
        copies = servers.running(workload.namespace, TILLER)
        records = Access("list", "", "configmaps", workload.namespace)
        decision = pod_may(workload, records, release, cluster)
        if is_unbound(workload, decision) and not any(servers.bound_counterparts(workload)):
            yield Problem(
                Level.WARNING,
                f"the Tiller in {workload.resource} runs as {title_of_user(workload.user)}, "
                "so every release fails unless that is bound elsewhere",
                workload.account_field,
                label=f"no binding in {cluster.source} names its account",
                outcome=rejection(workload.user, records),
                help="bind the account, or name one that is bound",
            )
        elif _is_found_by_helm(workload) and all(copy.resource.name != _USUAL_NAME for copy in copies):
            yield Problem(
                Level.NOTE,
                f"the Tiller in {workload.resource} is not named {_USUAL_NAME}, so `helm init` would add a second one "
                "that runs as the default account and takes some of its calls",
                Field(workload.resource, ("metadata", "name")),
                help=f"name it {_USUAL_NAME}",
            )


def _is_found_by_helm(workload: Workload) -> bool:
    return {"app": "helm", "name": "tiller"}.items() <= workload.labels.items()
