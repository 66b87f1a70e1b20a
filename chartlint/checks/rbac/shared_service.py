"""One Service selects two copies of a program, and one of them runs as an account with no binding."""

from collections.abc import Iterator
from itertools import chain, islice

from chartlint.analysis.rbac.tiller import Servers
from chartlint.analysis.rbac.wording import any_rejection
from chartlint.kube.rbac.bindings import title_of_user
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, rule


@rule("rbac/shared-service")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    servers = Servers(release, cluster)
    for workload in chain.from_iterable(servers.own.values()):
        for service, counterpart in islice(servers.bound_counterparts(workload), 1):
            yield Problem(
                Level.WARNING,
                f"{service} sends some calls to {counterpart.resource} and some to {workload.resource}, "
                f"which runs as {title_of_user(workload.user)} and has no binding",
                workload.account_field,
                label="the same program, without the permissions",
                related=(
                    (Field(service, ("spec", "selector")), "selects the Pods of both"),
                    (counterpart.account_field, "this account has a binding"),
                ),
                outcome=any_rejection(workload.user),
                help=f"remove one of the two, or run both as {counterpart.account.name}",
            )
