"""A workload runs as a ServiceAccount that nothing creates."""

from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import SYSTEM, is_never_created, title, values_say_it_exists
from chartlint.kube.rbac.index import rbac_objects_of
from chartlint.kube.workloads import workloads_of
from chartlint.model.cluster import Cluster, is_certainly_absent
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule


@rule("rbac/missing-account", traits=Trait.MISSING_OBJECT)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = dict(rbac_objects_of(release))
    for workload in workloads_of(release):
        account = workload.account
        if account in own or account.name == "default" or account.namespace == SYSTEM:
            continue
        is_certain = is_certainly_absent(cluster, *account)
        if (is_certain or not values_say_it_exists(account, release)) and is_never_created(account, release, cluster):
            others = [Field(own[key], ("metadata", "name")) for key in own if key[:2] == account[:2]]
            yield Problem(
                Level.ERROR,
                f"{workload.resource} cannot run, because {title(account)} does not exist",
                workload.account_field,
                label=f"not in {cluster.source}",
                related=((others[0], "the release creates this account"),) if others and release.rendered else (),
                outcome=f"error looking up service account {account.namespace}/{account.name}",
                help="add the account, or name one that exists",
                key=workload.resource.kind,
                conditions=() if is_certain else ("unless it is created elsewhere",),
            )
