"""Pods whose command line shows that they will ask for more than their account has."""

import re
from collections.abc import Iterable, Iterator

from chartlint.checks.pods.workloads import Container, Workload, workloads_of
from chartlint.checks.rbac.kubectl import Command, commands_in
from chartlint.checks.rbac.surroundings import is_awaited, is_unbound, pod_may, policy_after, values_vouch_for
from chartlint.checks.rbac.wording import doing, refusal, rule_to_add
from chartlint.checks.refusal import level_of_refusing
from chartlint.kube.rbac.bindings import Key
from chartlint.kube.rbac.rules import is_open
from chartlint.kube.rbac.stock import made_by
from chartlint.kube.rbac.users import title_of_user
from chartlint.model.access import Access, Ruling
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem

_ALL_NAMESPACES = ("watch-all-namespaces", "all-namespaces")
# These run Helm 3's dry run without a namespace.
_BLIND_OPERATORS = re.compile(r"v?1\.0\.0-rc[5-8]")
_UNBOUND = "unbound"


def kubectl_rights(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for workload in workloads_of(release):
        seen: set[Access] = set()
        commands = (
            each for its in workload.containers() for each in commands_in(its, workload.namespace, cluster.target.minor)
        )
        for command in commands:
            refused = _refused([each for each in command.requests if each not in seen], workload, release, cluster)
            if not refused or (command.otherwise and not _refused(command.otherwise, workload, release, cluster)):
                continue
            seen.update(refused)
            yield (problem := _kubectl_problem(workload, command, refused, release))
            if problem.gist == _UNBOUND:
                break


def _refused(
    requests: Iterable[Access], workload: Workload, release: Release, cluster: Cluster
) -> dict[Access, Ruling]:
    rulings = {each: pod_may(workload, each, release, cluster) for each in requests}
    return {
        access: ruling
        for access, ruling in rulings.items()
        if ruling.is_refusal or (is_unbound(workload, ruling) and _should_bind(workload, release))
    }


def _should_bind(workload: Workload, release: Release) -> bool:
    """Whether it is up to this chart to give the account its rights."""
    is_own = workload.account.name == "default" or workload.account in dict(made_by(release))
    return release.rendered and is_own and not values_vouch_for(Key("Role", "", workload.account.name), release)


def _kubectl_problem(workload: Workload, command: Command, refused: dict[Access, Ruling], release: Release) -> Problem:
    first, ruling = next(iter(refused.items()))
    start = f"{workload.resource} runs `{command.title}` as {title_of_user(workload.user)}"
    if not ruling.is_refusal:
        return Problem(
            Level.WARNING,
            f"{start}, which may not {doing(refused)} unless it is bound elsewhere",
            command.at,
            label="fails when it is reached",
            related=((workload.account_field, "no binding in these files names its account"),),
            outcome="" if is_open(first.namespace) else refusal(workload.user, first),
            help="bind the account to a role, or name one that is bound in serviceAccountName",
            gist=_UNBOUND,
        )
    is_known, advice = not is_open(first.namespace), "add those rights to the account's role"
    is_certain = any(access in refused and refused[access].is_refusal for access in command.certain_requests)
    fails_hook = is_certain and is_awaited(workload, release) and _should_bind(workload, release)
    return Problem(
        level_of_refusing(workload.resource, release) if fails_hook else Level.WARNING,
        f"{start}, which may not {doing(refused)} {first.scope if is_known else 'in any namespace'}",
        command.at,
        label="fails the hook" if fails_hook else "fails when it is reached",
        related=((ruling.nearest, "what the account holds"),) if ruling.nearest else (),
        outcome=refusal(workload.user, first),
        help=rule_to_add(refused, otherwise=advice) if is_known else advice,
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
                    f"but {title_of_user(workload.user)} has only RoleBindings, "
                    "so its lists fail unless it is bound elsewhere",
                    at,
                    label="its lists go to cluster scope",
                    related=((Field(bindings[0].resource), f"gives rights in {bindings[0].namespace} alone"),),
                    outcome=f'User "{workload.user}" cannot list resource "…" in API group "…" at the cluster scope',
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
    text = " ".join(word for word, _ in container.words())
    if "kubectl" in text or container.image[0] == "kubectl":
        return None
    for flag in _ALL_NAMESPACES:
        if flag in text and (switch := container.command_line().switch(flag)):
            is_on, place = switch
            return place if is_on else None
    namespace, at = container.variable("WATCH_NAMESPACE") or ("unset", None)
    return None if namespace else at


def _uses_helm_3(operator: Container, cluster: Cluster) -> bool:
    """The first of the enabled versions serves each release that names none."""
    flags = ",".join(value for value, _ in operator.command_line().values("enabled-helm-versions"))
    enabled = flags or operator.environment("").get("HELM_VERSION") or "v2,v3"
    chosen = (text_at(each.body, "spec", "helmVersion") for each in cluster.objects("HelmRelease"))
    return enabled.startswith("v3") or ("v3" in enabled and "v3" in chosen)
