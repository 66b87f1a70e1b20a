"""Rules judge the whole life of a release. At the gate, only what stops this very install or upgrade is an error."""

from dataclasses import replace
from functools import partial
from typing import TypeGuard

from chartlint.admission.confirm import CONFIRMERS
from chartlint.admission.mutation import doubt_by_mutation
from chartlint.admission.operation import Operation
from chartlint.analysis.applying import decoded
from chartlint.kube.validation.objects import is_put_off, refusals
from chartlint.live.checking import revised, when_blind
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Evidence, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import ObjectRule, Problem, ReleaseRule, Rule, Verdicts, doubted
from chartlint.model.unchecked import Unchecked

# Their faults differ within Helm 4, whose minor no record tells.
_BY_MINOR = ("keep/", "upgrade/api-version-pruned")
_OF_THE_INSTALLER = ("rbac/escalation", "rbac/installer-rights")
# What they find fails in a Pod, once Helm has applied everything.
_OF_RUNNING_PROGRAMS = ("rbac/helm-operator", "skew/api-consumer")
# The API server lets an update keep a value that it would refuse in a new object.
_RATCHETED = ("chart/invalid-field", "skew/custom-resource")
# What they find strikes at a rollback, at a later upgrade, or once a program runs.
_OF_LATER_STEPS = ("keep/dropped-object", "keep/on-hook", "rbac/kubectl", "skew/dead-reference")
_AFTER_MUTATION = ("chart/invalid-field", "skew/custom-resource")
_LATER = "that need not stop this {}"
_UNLESS_NO_HOOKS = "unless helm runs with --no-hooks"


def confined_to(operation: Operation, rule: Rule, *, is_enforced: bool) -> Rule:
    """The same rule, with each error that need not stop the operation lowered to a warning.

    One that the config enforces also denies for a later step, and in spite of `--no-hooks` or a mutating webhook.
    """
    rule = when_blind(rule, operation.cluster.session, _half_seen)
    if rule.id in _OF_LATER_STEPS and not is_enforced:
        rule = revised(rule, partial(_for_later, operation))
    if rule.id in _AFTER_MUTATION and not is_enforced:
        rule = revised(rule, partial(_if_rejected_now, operation))
    hookless = None if is_enforced else operation.without_hooks
    if isinstance(rule, ObjectRule):
        return replace(rule, check=partial(_of_object, operation, hookless, rule))
    return replace(rule, check=partial(_of_release, operation, hookless, rule))


def _of_object(
    operation: Operation, hookless: Operation | None, rule: ObjectRule, resource: Resource, cluster: Cluster
) -> Verdicts:
    for verdict in rule.check(resource, cluster):
        if isinstance(verdict, Problem) and not operation.sends(resource):
            verdict = _for_later(operation, verdict)
        elif isinstance(verdict, Problem) and hookless and resource.hook_events:
            verdict = doubted(verdict, _UNLESS_NO_HOOKS)
        yield verdict


def _of_release(
    operation: Operation, hookless: Operation | None, rule: ReleaseRule, release: Release, _cluster: Cluster
) -> Verdicts:
    cluster = operation.cluster
    if rule.id.startswith(_BY_MINOR) and (helm := cluster.target.helm) and helm.major > 3:
        cluster = replace(cluster, versions=replace(cluster.target, helm=None))
    verdicts = list(rule.check(release, cluster))
    if confirm := CONFIRMERS.get(rule.id):
        return filter(None, (confirm(each, cluster) if isinstance(each, Problem) else each for each in verdicts))
    if not (errors := _errors_in(verdicts)):
        return verdicts
    others = [verdict for verdict in verdicts if not _is_error(verdict)]
    if doubt := _doubt(operation, rule):
        return [*(doubted(each, doubt) for each in errors), *others]
    if Evidence.PREVIOUS in rule.needs:
        return verdicts
    now = _in_the_way(operation, rule)
    problems = _with_the_rest(now, errors, _LATER.format(operation.action))
    if hookless and now:
        problems = _with_the_rest(_in_the_way(hookless, rule), problems, _UNLESS_NO_HOOKS)
    return [*_allowing_for_the_past(operation, rule, problems), *others]


def _if_rejected_now(operation: Operation, problem: Problem) -> Problem:
    if not (_is_error(problem) and isinstance(problem.at, Field)):
        return problem
    resource, cluster = problem.at.resource, operation.cluster
    reading = decoded(resource, cluster.subject, cluster)
    if (faults := list(refusals(reading))) and all(is_put_off(reading, fault) for fault in faults):
        return _for_later(operation, problem)
    return doubted(problem, doubt_by_mutation(resource, cluster))


def _doubt(operation: Operation, rule: Rule) -> str:
    release, is_upgrade = operation.cluster.subject, operation.action == "upgrade"
    if is_upgrade and not release.previous() and rule.id in (*_OF_THE_INSTALLER, "skew/custom-resource"):
        return "if this upgrade changes that"
    owner = release.helm_release
    if rule.id in _OF_THE_INSTALLER and owner and not text_at(owner.body, "spec", "serviceAccountName"):
        return "if Flux acts as that account"
    if rule.id in _OF_RUNNING_PROGRAMS:
        return f"the {operation.action} itself fails only if Helm waits for it"
    if rule.id == "chart/duplicate-object" and is_upgrade:
        return "unless it exists already"
    runs_a_job = any(each.kind in ("Job", "Pod") and each.hook_events for each in operation.sent.resources)
    return "unless a hook changes the CRD first" if rule.id == "skew/custom-resource" and runs_a_job else ""


def _in_the_way(operation: Operation, rule: ReleaseRule) -> list[Problem]:
    """The rule's errors on what this operation sends."""
    if rule.id != "rbac/installer-rights":
        return _errors_in(rule.check(operation.sent, operation.cluster))
    cluster = replace(operation.cluster, excused=operation.rights_for_later())
    # The rule names the first step of a release's life that needs a permission.
    step = ("the install fails", f"the {operation.action} fails")
    found = _errors_in(rule.check(operation.in_play, cluster))
    return [replace(problem, message=problem.message.replace(*step)) for problem in found]


def _with_the_rest(certain: list[Problem], problems: list[Problem], doubt: str) -> list[Problem]:
    """Adds the problems in other places, as warnings."""
    places = set(map(_place_of, certain))
    return [*certain, *(doubted(problem, doubt) for problem in problems if _place_of(problem) not in places)]


def _allowing_for_the_past(operation: Operation, rule: ReleaseRule, problems: list[Problem]) -> list[Problem]:
    old = operation.cluster.subject.previous()
    if not (old and operation.follows_a_success and rule.id in _RATCHETED):
        return problems
    standing = replace(old, resources=tuple(each for each in old.resources if not each.hook_events))
    had = list(map(_fault_of, _errors_in(rule.check(standing, operation.cluster))))
    why = "but the deployed revision has it too, and an update may keep it"
    return [doubted(each, why) if _fault_of(each) in had else each for each in problems]


def _for_later(operation: Operation, problem: Problem) -> Problem:
    return doubted(problem, _LATER.format(operation.action))


def _half_seen(verdicts: Verdicts) -> Verdicts:
    why = "as far as chartlint may read the cluster"
    return [doubted(each, why) if isinstance(each, Problem) else each for each in verdicts]


def _errors_in(verdicts: Verdicts) -> list[Problem]:
    return list(filter(_is_error, verdicts))


def _is_error(verdict: Problem | Unchecked) -> TypeGuard[Problem]:
    return isinstance(verdict, Problem) and verdict.level is Level.ERROR


def _fault_of(problem: Problem) -> object:
    """What is the same in two revisions if the fault was left untouched."""
    at = problem.at
    return problem.message, dig(at.resource.body, *at.path) if isinstance(at, Field) else at


def _place_of(problem: Problem) -> object:
    return (id(problem.at.resource.body), problem.at.path) if isinstance(problem.at, Field) else problem.at
