"""Rules check the whole life of a release. In the webhook, only what stops this install or upgrade is an error."""

from dataclasses import replace
from functools import partial
from typing import TypeGuard

from chartlint.admission.confirm import confirmer_of
from chartlint.admission.mutation import condition_by_mutation
from chartlint.admission.operation import PendingOperation
from chartlint.analysis.applying import decoded
from chartlint.kube.validation.objects import is_put_off, rejections
from chartlint.live.checking import if_a_read_is_forbidden, revised
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import ObjectRule, Problem, ReleaseRule, Rule, RuleResults, Trait, with_condition
from chartlint.model.unchecked import Unchecked

_LATER = "that need not stop this {}"
_UNLESS_NO_HOOKS = "unless helm runs with --no-hooks"


def confined_to(operation: PendingOperation, rule: Rule, *, is_enforced: bool) -> Rule:
    """The same rule, with each error that may not stop this operation lowered to a warning.

    A rule that the config enforces still denies if the failure comes at a later step, or if `--no-hooks` or a mutating
    webhook could avoid it.
    """
    rule = if_a_read_is_forbidden(rule, operation.cluster.session, _lower_for_forbidden_reads)
    if not is_enforced:
        rule = revised(rule, partial(_if_it_fails_now, operation, rule.traits))
    if Trait.INVALID_VALUE in rule.traits and not is_enforced:
        rule = revised(rule, partial(_if_rejected_now, operation))
    hookless = None if is_enforced else operation.without_hooks
    if isinstance(rule, ObjectRule):
        return replace(rule, check=partial(_of_object, operation, hookless, rule))
    return replace(rule, check=partial(_of_release, operation, hookless, rule))


def _of_object(
    operation: PendingOperation,
    hookless: PendingOperation | None,
    rule: ObjectRule,
    resource: Resource,
    cluster: Cluster,
) -> RuleResults:
    for result in rule.check(resource, cluster):
        if isinstance(result, Problem) and not operation.sends(resource):
            result = _for_later(operation, result)
        elif isinstance(result, Problem) and hookless and resource.hook_events:
            result = with_condition(result, _UNLESS_NO_HOOKS)
        yield result


def _of_release(
    operation: PendingOperation,
    hookless: PendingOperation | None,
    rule: ReleaseRule,
    release: Release,
    _cluster: Cluster,
) -> RuleResults:
    cluster = operation.cluster
    if Trait.HELM_MINOR in rule.traits and (helm := cluster.target.helm) and helm.major > 3:
        cluster = replace(cluster, versions=replace(cluster.target, helm=None))
    results = list(rule.check(release, cluster))
    if confirm := confirmer_of(rule):
        return filter(None, (confirm(result, cluster) if isinstance(result, Problem) else result for result in results))
    if not (errors := _errors_in(results)):
        return results
    others = [result for result in results if not _is_error(result)]
    if condition := _condition(operation, rule):
        return [*(with_condition(error, condition) for error in errors), *others]
    if Requirement.PREVIOUS in rule.needs:
        return results
    now = _blocking_errors(operation, rule)
    problems = _add_as_warnings(now, errors, _LATER.format(operation.action))
    if hookless and now:
        problems = _add_as_warnings(_blocking_errors(hookless, rule), problems, _UNLESS_NO_HOOKS)
    return [*_lower_if_already_deployed(operation, rule, problems), *others]


def _if_it_fails_now(operation: PendingOperation, traits: Trait, problem: Problem) -> Problem:
    is_later = Trait.LATER in traits or problem.operation not in (None, Operation.INSTALL, operation.action)
    return _for_later(operation, problem) if is_later else problem


def _if_rejected_now(operation: PendingOperation, problem: Problem) -> Problem:
    if not (_is_error(problem) and isinstance(problem.at, Field)):
        return problem
    resource, cluster = problem.at.resource, operation.cluster
    reading = decoded(resource, cluster.subject, cluster)
    if (errors := list(rejections(reading))) and all(is_put_off(reading, error) for error in errors):
        return _for_later(operation, problem)
    return with_condition(problem, condition_by_mutation(resource, cluster))


def _condition(operation: PendingOperation, rule: Rule) -> str:
    release, is_upgrade = operation.cluster.subject, operation.action == "upgrade"
    if is_upgrade and not release.previous() and rule.traits & (Trait.INSTALLER | Trait.CRD_SCHEMA):
        return "if this upgrade changes that"
    owner = release.helm_release
    if Trait.INSTALLER in rule.traits and owner and not text_at(owner.body, "spec", "serviceAccountName"):
        return "if Flux acts as that account"
    if Trait.RUNTIME in rule.traits:
        return f"the {operation.action} itself fails only if Helm waits for it"
    if Trait.ON_CREATE in rule.traits and is_upgrade:
        return "unless it exists already"
    runs_a_job = any(resource.kind in ("Job", "Pod") and resource.hook_events for resource in operation.sent.resources)
    return "unless a hook changes the CRD first" if Trait.CRD_SCHEMA in rule.traits and runs_a_job else ""


def _blocking_errors(operation: PendingOperation, rule: ReleaseRule) -> list[Problem]:
    """The rule's errors on what this operation sends."""
    if Trait.REQUESTS not in rule.traits:
        return _errors_in(rule.check(operation.sent, operation.cluster))
    cluster = replace(operation.cluster, suppressed=operation.permissions_for_later())
    return _errors_in(rule.check(replace(operation.in_play, first_operation=operation.action), cluster))


def _add_as_warnings(certain: list[Problem], problems: list[Problem], condition: str) -> list[Problem]:
    """Add the `problems` at other locations to `certain`, as warnings."""
    locations = set(map(_location_of, certain))
    return [
        *certain,
        *(with_condition(problem, condition) for problem in problems if _location_of(problem) not in locations),
    ]


def _lower_if_already_deployed(
    operation: PendingOperation, rule: ReleaseRule, problems: list[Problem]
) -> list[Problem]:
    old = operation.cluster.subject.previous()
    if not (old and operation.follows_a_success and Trait.INVALID_VALUE in rule.traits):
        return problems
    without_hooks = replace(old, resources=tuple(resource for resource in old.resources if not resource.hook_events))
    old_keys = list(map(_problem_key, _errors_in(rule.check(without_hooks, operation.cluster))))
    why = "but the deployed revision has it too, and an update may keep it"
    return [with_condition(problem, why) if _problem_key(problem) in old_keys else problem for problem in problems]


def _for_later(operation: PendingOperation, problem: Problem) -> Problem:
    return with_condition(problem, _LATER.format(operation.action))


def _lower_for_forbidden_reads(results: RuleResults) -> RuleResults:
    why = "as far as chartlint may read the cluster"
    return [with_condition(result, why) if isinstance(result, Problem) else result for result in results]


def _errors_in(results: RuleResults) -> list[Problem]:
    return list(filter(_is_error, results))


def _is_error(result: Problem | Unchecked) -> TypeGuard[Problem]:
    return isinstance(result, Problem) and result.is_certain


def _problem_key(problem: Problem) -> object:
    """A key that is equal in two revisions if the invalid field did not change."""
    at = problem.at
    return problem.key or problem.message, dig(at.resource.body, *at.path) if isinstance(at, Field) else at


def _location_of(problem: Problem) -> object:
    return (id(problem.at.resource.body), problem.at.path) if isinstance(problem.at, Field) else problem.at
