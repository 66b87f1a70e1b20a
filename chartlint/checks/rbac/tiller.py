"""A Tiller runs as an account with no binding, or has a name that makes `helm init` add a second one."""

from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import is_unbound, pod_may
from chartlint.analysis.rbac.tiller import TILLER, Servers, program_of
from chartlint.analysis.rbac.wording import BOUND_ELSEWHERE, rejection
from chartlint.kube.rbac.bindings import title_of_user
from chartlint.kube.workloads import workloads_of
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, rule

_USUAL_NAME = "tiller-deploy"
_HELM_LABELS = {"app": "helm", "name": "tiller"}  # Helm 2 finds its Tiller by these


@rule("rbac/tiller")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    servers = Servers(release, cluster)
    for workload in workloads_of(release):
        if workload.resource.kind != "Deployment" or program_of(workload) != TILLER:
            continue
        names = {copy.resource.name for copy in servers.running(workload.namespace, TILLER)}
        records = Access("list", "", "configmaps", workload.namespace)
        decision = pod_may(workload, records, release, cluster)
        if is_unbound(workload, decision) and not any(servers.bound_counterparts(workload)):
            yield Problem(
                Level.ERROR,
                f"the Tiller in {workload.resource} runs as {title_of_user(workload.user)}, "
                "which has no binding, so every release fails",
                workload.account_field,
                label=f"no binding in {cluster.source} names its account",
                outcome=rejection(workload.user, records),
                help="bind the account, or name one that has a binding",
                conditions=(BOUND_ELSEWHERE,),
            )
        elif _HELM_LABELS.items() <= workload.labels.items() and _USUAL_NAME not in names:
            yield Problem(
                Level.NOTE,
                f"the Tiller in {workload.resource} is not named {_USUAL_NAME}, so `helm init` would add a second one "
                "that runs as the default account and receives some of its calls",
                Field(workload.resource, ("metadata", "name")),
                help=f"name it {_USUAL_NAME}",
            )
