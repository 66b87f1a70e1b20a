"""Flux v1's Helm Operator, from 1.0.0-rc5 to rc8, is limited to a namespace and runs Helm 3."""

import re
from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import pod_may
from chartlint.analysis.rbac.wording import rejection
from chartlint.kube.rbac.bindings import title_of_user
from chartlint.kube.workloads import Container, workloads_of
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule

# These versions run Helm 3's dry run without a namespace.
_AFFECTED_TAGS = re.compile(r"v?1\.0\.0-rc[5-8]")


@rule("rbac/helm-operator", traits=Trait.RUNTIME)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    access = Access("list", "", "secrets")
    for workload in workloads_of(release):
        for container in workload.containers():
            name, tag = container.image
            if name != "helm-operator" or not _AFFECTED_TAGS.fullmatch(tag) or not _uses_helm_3(container, cluster):
                continue
            if (decision := pod_may(workload, access, release, cluster)).is_rejection:
                yield Problem(
                    Level.ERROR,
                    f"Helm Operator {tag} lists secrets at cluster scope on every sync of a Helm 3 release after the "
                    f"first, but {title_of_user(workload.user)} has no permission for that",
                    container.field("image"),
                    label="runs its dry-run upgrade without a namespace",
                    related=((decision.nearest, "the account's closest permission"),) if decision.nearest else (),
                    outcome=rejection(workload.user, access),
                    help="use 1.0.0-rc9 or later, which needs no wider permissions",
                    key=name,
                )


def _uses_helm_3(operator: Container, cluster: Cluster) -> bool:
    """A release that names no version of Helm gets the first enabled one."""
    flags = ",".join(value for value, _ in operator.command_line().values("enabled-helm-versions"))
    enabled = flags or operator.environment("").get("HELM_VERSION") or "v2,v3"
    chosen = (text_at(resource.body, "spec", "helmVersion") for resource in cluster.list("HelmRelease"))
    return enabled.startswith("v3") or ("v3" in enabled and "v3" in chosen)
