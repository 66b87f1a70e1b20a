"""A container runs a kubectl command that its ServiceAccount has no permission for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from chartlint.analysis.hooks import rejection_level
from chartlint.analysis.rbac.kubectl import Command, commands_of
from chartlint.analysis.rbac.pod_permissions import is_awaited, is_unbound, pod_may, values_say_it_exists
from chartlint.analysis.rbac.wording import BOUND_ELSEWHERE, doing, key_of_permissions, rejection, rule_to_add
from chartlint.kube.rbac.bindings import Key, title_of_user
from chartlint.kube.rbac.index import rbac_objects_of
from chartlint.kube.rbac.rules import is_open
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.access import Access, AccessDecision
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule


@rule("rbac/kubectl", traits=Trait.LATER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for workload in workloads_of(release):
        seen: set[Access] = set()
        for command in commands_of(workload, cluster.target.minor):
            unseen = (access for access in command.requests if access not in seen)
            rejected = _rejected(unseen, workload, release, cluster)
            if not rejected or (command.otherwise and not _rejected(command.otherwise, workload, release, cluster)):
                continue
            seen.update(rejected)
            yield _problem(workload, command, rejected, release)
            if not next(iter(rejected.values())).is_rejection:
                break  # the account has no binding at all, so one finding is enough


def _rejected(
    requests: Iterable[Access], workload: Workload, release: Release, cluster: Cluster
) -> dict[Access, AccessDecision]:
    decisions = {request: pod_may(workload, request, release, cluster) for request in requests}
    return {
        access: decision
        for access, decision in decisions.items()
        if decision.is_rejection or (is_unbound(workload, decision) and _should_bind(workload, release))
    }


def _should_bind(workload: Workload, release: Release) -> bool:
    """Whether this chart is responsible for the account's permissions."""
    is_own = workload.account.name == "default" or workload.account in dict(rbac_objects_of(release))
    return release.rendered and is_own and not values_say_it_exists(Key("Role", "", workload.account.name), release)


def _problem(workload: Workload, command: Command, rejected: dict[Access, AccessDecision], release: Release) -> Problem:
    first, decision = next(iter(rejected.items()))
    user, is_known = title_of_user(workload.user), not is_open(first.namespace)
    message = f"{workload.resource} runs `{command.title}` as {user}, which has no permission to {doing(rejected)}"
    if not decision.is_rejection:
        return Problem(
            Level.ERROR,
            message,
            command.at,
            label="fails if it runs",
            related=((workload.account_field, "no binding was found for its account"),),
            outcome=rejection(workload.user, first) if is_known else "",
            help="bind the account to a role, or set serviceAccountName to an account that has a binding",
            key="unbound",
            conditions=(BOUND_ELSEWHERE,),
        )
    advice = "add those permissions to the account's role"
    is_certain = any(access in rejected and rejected[access].is_rejection for access in command.certain_requests)
    fails_hook = is_certain and is_awaited(workload, release) and _should_bind(workload, release)
    return Problem(
        rejection_level(workload.resource, release) if fails_hook else Level.WARNING,
        f"{message} {first.scope if is_known else 'in any namespace'}",
        command.at,
        label="fails the hook" if fails_hook else "fails if it runs",
        related=((decision.nearest, "the account's closest permission"),) if decision.nearest else (),
        outcome=rejection(workload.user, first),
        help=rule_to_add(rejected, otherwise=advice) if is_known else advice,
        key=key_of_permissions(replace(access, namespace="") for access in rejected),
    )
