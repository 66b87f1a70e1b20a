"""A workload runs as a ServiceAccount that nothing makes."""

from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import SYSTEM, nothing_makes, title, values_vouch_for
from chartlint.kube.rbac.index import rbac_objects_of
from chartlint.kube.workloads import workloads_of
from chartlint.model.cluster import Cluster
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
        if not values_vouch_for(account, release) and nothing_makes(account, release, cluster):
            others = [resource for key, resource in own.items() if key[:2] == account[:2]] if release.rendered else []
            yield Problem(
                Level.WARNING,
                f"{workload.resource} cannot run unless {title(account)} is made elsewhere",
                workload.account_field,
                label=f"not in {cluster.source}",
                related=tuple(
                    (Field(resource, ("metadata", "name")), "the release makes this one") for resource in others[:1]
                ),
                outcome=f"error looking up service account {account.namespace}/{account.name}",
                help="add the account, or name one that exists",
                key=workload.resource.kind,
            )
