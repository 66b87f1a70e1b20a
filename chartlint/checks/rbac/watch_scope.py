"""A controller is set to watch all namespaces, but its account has only RoleBindings."""

from collections.abc import Iterator

from chartlint.analysis.rbac.pod_permissions import authorizer_after, pod_may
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
        for at in filter(None, map(_all_namespaces_setting, workload.containers())):
            authorizer = authorizer_after(release, cluster)
            bindings = authorizer.bindings_of(workload.user)
            if not bindings or any(not binding.namespace or is_open(binding.namespace) for binding in bindings):
                continue
            roles = filter(None, (authorizer.role(binding.role) for binding in bindings))
            lists = [
                Access("list", access.group, access.resource)
                for role in roles
                for rule in role.rules
                for access in rule.permissions("")
                if access.verb in ("list", "*") and not access.url
            ]
            if lists and all(pod_may(workload, access, release, cluster).is_rejection for access in lists[:20]):
                yield Problem(
                    Level.WARNING,
                    f"{workload.resource} is set to watch all namespaces, "
                    f"but {title_of_user(workload.user)} has only RoleBindings, "
                    "so its list requests are rejected unless the account is bound elsewhere",
                    at,
                    label="makes it list at cluster scope",
                    related=((Field(bindings[0].resource), f"grants permissions only in {bindings[0].namespace}"),),
                    outcome=f'User "{workload.user}" cannot list resource "…" in API group "…" at the cluster scope',
                    help="limit it to its namespace, or give it a ClusterRole with a ClusterRoleBinding",
                    key="scope",
                )


def _all_namespaces_setting(container: Container) -> Field | None:
    text = " ".join(word for word, _ in container.words())
    if "kubectl" in text or container.image[0] == "kubectl":
        return None
    for flag in _ALL_NAMESPACES:
        if flag in text and (switch := container.command_line().switch(flag)):
            is_on, location = switch
            return location if is_on else None
    namespace, at = container.variable("WATCH_NAMESPACE") or ("unset", None)
    return None if namespace else at
