"""A controller is told to watch all namespaces, but its account has only RoleBindings."""

from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import pod_may, policy_after
from chartlint.kube.rbac.bindings import title_of_user
from chartlint.kube.rbac.rules import is_open
from chartlint.kube.workloads import Container, workloads_of
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, rule

_ALL_NAMESPACES = ("watch-all-namespaces", "all-namespaces")


@rule("rbac/watch-scope")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for workload in workloads_of(release):
        for at in filter(None, map(_says_all_namespaces, workload.containers())):
            policy = policy_after(release, cluster)
            bindings = policy.bindings_of(workload.user)
            if not bindings or any(not binding.namespace or is_open(binding.namespace) for binding in bindings):
                continue
            roles = filter(None, (policy.role(binding.role) for binding in bindings))
            lists = [
                Access("list", right.group, right.resource)
                for role in roles
                for rule in role.rules
                for right in rule.permissions("")
                if right.verb in ("list", "*") and not right.url
            ]
            if lists and all(pod_may(workload, access, release, cluster).is_rejection for access in lists[:20]):
                yield Problem(
                    Level.WARNING,
                    f"{workload.resource} is told to watch all namespaces, "
                    f"but {title_of_user(workload.user)} has only RoleBindings, "
                    "so its lists fail unless it is bound elsewhere",
                    at,
                    label="its lists go to cluster scope",
                    related=((Field(bindings[0].resource), f"gives rights in {bindings[0].namespace} alone"),),
                    outcome=f'User "{workload.user}" cannot list resource "…" in API group "…" at the cluster scope',
                    help="confine it to its namespace, or give it a ClusterRole with a ClusterRoleBinding",
                    key="scope",
                )


def _says_all_namespaces(container: Container) -> Field | None:
    text = " ".join(word for word, _ in container.words())
    if "kubectl" in text or container.image[0] == "kubectl":
        return None
    for flag in _ALL_NAMESPACES:
        if flag in text and (switch := container.command_line().switch(flag)):
            is_on, location = switch
            return location if is_on else None
    namespace, at = container.variable("WATCH_NAMESPACE") or ("unset", None)
    return None if namespace else at
