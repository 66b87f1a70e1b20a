"""A container runs a kubectl command that its account is not allowed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from chartlint.analysis.hooks import rejection_level
from chartlint.analysis.rbac.kubectl import Command, commands_in
from chartlint.analysis.rbac.pod_permissions import is_awaited, is_unbound, pod_may, values_vouch_for
from chartlint.analysis.rbac.wording import doing, key_of_permissions, rejection, rule_to_add
from chartlint.kube.rbac.bindings import Key, title_of_user
from chartlint.kube.rbac.index import rbac_objects_of
from chartlint.kube.rbac.rules import is_open
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.access import Access, AccessDecision
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule

_UNBOUND = "unbound"


@rule("rbac/kubectl", traits=Trait.LATER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for workload in workloads_of(release):
        seen: set[Access] = set()
        commands = (
            each for its in workload.containers() for each in commands_in(its, workload.namespace, cluster.target.minor)
        )
        for command in commands:
            rejected = _rejected(
                [request for request in command.requests if request not in seen], workload, release, cluster
            )
            if not rejected or (command.otherwise and not _rejected(command.otherwise, workload, release, cluster)):
                continue
            seen.update(rejected)
            yield (problem := _kubectl_problem(workload, command, rejected, release))
            if problem.key == _UNBOUND:
                break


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
    """Whether it is up to this chart to give the account its rights."""
    is_own = workload.account.name == "default" or workload.account in dict(rbac_objects_of(release))
    return release.rendered and is_own and not values_vouch_for(Key("Role", "", workload.account.name), release)


def _kubectl_problem(
    workload: Workload, command: Command, rejected: dict[Access, AccessDecision], release: Release
) -> Problem:
    first, decision = next(iter(rejected.items()))
    start = f"{workload.resource} runs `{command.title}` as {title_of_user(workload.user)}"
    if not decision.is_rejection:
        return Problem(
            Level.WARNING,
            f"{start}, which may not {doing(rejected)} unless it is bound elsewhere",
            command.at,
            label="fails when it is reached",
            related=((workload.account_field, "no binding was found for its account"),),
            outcome="" if is_open(first.namespace) else rejection(workload.user, first),
            help="bind the account to a role, or name one that is bound in serviceAccountName",
            key=_UNBOUND,
        )
    is_known, advice = not is_open(first.namespace), "add those rights to the account's role"
    is_certain = any(access in rejected and rejected[access].is_rejection for access in command.certain_requests)
    fails_hook = is_certain and is_awaited(workload, release) and _should_bind(workload, release)
    return Problem(
        rejection_level(workload.resource, release) if fails_hook else Level.WARNING,
        f"{start}, which may not {doing(rejected)} {first.scope if is_known else 'in any namespace'}",
        command.at,
        label="fails the hook" if fails_hook else "fails when it is reached",
        related=((decision.nearest, "what the account holds"),) if decision.nearest else (),
        outcome=rejection(workload.user, first),
        help=rule_to_add(rejected, otherwise=advice) if is_known else advice,
        key=key_of_permissions(replace(access, namespace="") for access in rejected),
    )
