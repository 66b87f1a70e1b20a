"""Pods whose command line shows that they will ask for more than their account has."""

import re
from collections.abc import Iterator

from chartlint.checks.rbac.kubectl import commands_in
from chartlint.checks.rbac.surroundings import pod_may, policy_after
from chartlint.checks.rbac.wording import doing, refusal, rule_to_add
from chartlint.checks.rbac.workloads import Container, workloads_of
from chartlint.kube.rbac.rules import is_open
from chartlint.kube.rbac.users import title_of_user
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem

_ALL_NAMESPACES = ("--watch-all-namespaces", "--all-namespaces")
# These run Helm 3's dry run without a namespace.
_BLIND_OPERATORS = re.compile(r"v?1\.0\.0-rc[5-8]")


def kubectl_rights(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for workload in workloads_of(release):
        seen: set[Access] = set()
        for container in workload.containers():
            for command in commands_in(container, workload.namespace, cluster.target.minor):
                asked = [each for each in command.requests if each not in seen and not is_open(each.namespace)]
                rulings = {each: pod_may(workload, each, release, cluster) for each in asked}
                refused = [each for each, ruling in rulings.items() if ruling.is_refusal]
                seen.update(asked)
                if refused:
                    nearest = rulings[refused[0]].nearest
                    yield Problem(
                        Level.WARNING,
                        f"{workload.resource} runs `{command.title}` as {title_of_user(workload.user)}, "
                        f"which may not {doing(refused)} {refused[0].scope}",
                        command.at,
                        label="fails when it is reached",
                        related=((nearest, "what the account holds"),) if nearest else (),
                        outcome=refusal(workload.user, refused[0]),
                        help=rule_to_add(refused, otherwise="add those rights to the account's role"),
                        gist=doing(refused),
                    )


def watch_scope(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for workload in workloads_of(release):
        for at in filter(None, map(_says_all_namespaces, workload.containers())):
            policy = policy_after(release, cluster)
            bindings = policy.bindings_of(workload.user)
            if not bindings or any(not each.namespace or is_open(each.namespace) for each in bindings):
                continue
            roles = filter(None, (policy.role(each.role) for each in bindings))
            lists = [
                Access("list", right.group, right.resource)
                for role in roles
                for rule in role.rules
                for right in rule.rights("")
                if right.verb in ("list", "*") and not right.url
            ]
            if lists and all(pod_may(workload, each, release, cluster).is_refusal for each in lists[:20]):
                yield Problem(
                    Level.WARNING,
                    f"{workload.resource} is told to watch all namespaces, "
                    f"but {title_of_user(workload.user)} has only RoleBindings",
                    at,
                    label="its lists go to cluster scope",
                    related=((Field(bindings[0].resource), f"gives rights in {bindings[0].namespace} alone"),),
                    outcome="cannot list resource … at the cluster scope",
                    help="confine it to its namespace, or give it a ClusterRole with a ClusterRoleBinding",
                    gist="scope",
                )


def helm_operator(release: Release, cluster: Cluster) -> Iterator[Problem]:
    access = Access("list", "", "secrets")
    for workload in workloads_of(release):
        for container in workload.containers():
            name, tag = container.image
            if name != "helm-operator" or not _BLIND_OPERATORS.fullmatch(tag) or not _uses_helm_3(container, cluster):
                continue
            if (ruling := pod_may(workload, access, release, cluster)).is_refusal:
                yield Problem(
                    Level.ERROR,
                    f"Helm Operator {tag} lists secrets at cluster scope on every sync of a Helm 3 release after the "
                    f"first, which {title_of_user(workload.user)} may not do",
                    container.field("image"),
                    label="runs its dry-run upgrade without a namespace",
                    related=((ruling.nearest, "what the account holds"),) if ruling.nearest else (),
                    outcome=refusal(workload.user, access),
                    help="use 1.0.0-rc9 or later, which needs no wider rights",
                    gist=tag,
                )


def _says_all_namespaces(container: Container) -> Field | None:
    if any("kubectl" in word for word, _ in container.words()) or container.image[0] == "kubectl":
        return None
    flags = (at for value, at in filter(None, map(container.flag, _ALL_NAMESPACES)) if value.lower() == "true")
    namespace, at = container.variable("WATCH_NAMESPACE") or ("unset", None)
    return next(flags, None if namespace else at)


def _uses_helm_3(operator: Container, cluster: Cluster) -> bool:
    """The first of the enabled versions serves each release that names none."""
    enabled, _ = operator.flag("--enabled-helm-versions") or operator.variable("HELM_VERSION") or ("v2,v3", None)
    chosen = (text_at(each.body, "spec", "helmVersion") for each in cluster.objects("HelmRelease"))
    return enabled.startswith("v3") or ("v3" in enabled and "v3" in chosen)
