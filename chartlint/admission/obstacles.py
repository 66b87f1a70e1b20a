"""Rules judge the whole life of a release. At the gate, only what stops this very install or upgrade is an error."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from chartlint.admission.confirm import CONFIRMERS
from chartlint.admission.operation import Operation
from chartlint.live.judging import when_blind
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Evidence, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import ObjectRule, Problem, ReleaseRule, Rule, Verdicts, doubted

# Their faults differ within Helm 4, whose minor no record tells.
_BY_MINOR = ("keep/", "upgrade/api-version-pruned")
_OF_THE_INSTALLER = ("rbac/escalation", "rbac/installer-rights")
# What they find fails in a Pod, once Helm has applied everything.
_OF_RUNNING_PROGRAMS = ("rbac/helm-operator", "skew/api-consumer")
# The API server lets an update keep a value that it would refuse in a new object.
_RATCHETED = ("chart/invalid-field", "skew/custom-resource")


def confined_to(operation: Operation, rule: Rule) -> Rule:
    """The same rule, with each error that need not stop the operation lowered to a warning."""
    rule = when_blind(rule, operation.cluster.session, _half_seen)
    if isinstance(rule, ObjectRule):
        return replace(rule, check=partial(_of_object, operation, rule))
    return replace(rule, check=partial(_of_release, operation, rule))


def _of_object(operation: Operation, rule: ObjectRule, resource: Resource, cluster: Cluster) -> Verdicts:
    for verdict in rule.check(resource, cluster):
        if isinstance(verdict, Problem) and not operation.sends(resource):
            verdict = _for_later(operation, verdict)
        yield verdict


def _of_release(operation: Operation, rule: ReleaseRule, release: Release, _cluster: Cluster) -> Verdicts:
    cluster = operation.cluster
    if rule.id.startswith(_BY_MINOR) and (helm := cluster.target.helm) and helm.major > 3:
        cluster = replace(cluster, target=replace(cluster.target, helm=None))
    verdicts = list(rule.check(release, cluster))
    if confirm := CONFIRMERS.get(rule.id):
        return filter(None, (confirm(each, cluster) if isinstance(each, Problem) else each for each in verdicts))
    if not (errors := _errors_in(verdicts)):
        return verdicts
    others = [each for each in verdicts if each not in errors]
    if doubt := _doubt(operation, rule):
        return [*(doubted(each, doubt) for each in errors), *others]
    if Evidence.PREVIOUS in rule.needs:
        return verdicts
    return [*_allowing_for_the_past(operation, rule, list(_in_the_way(operation, rule, errors))), *others]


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


def _in_the_way(operation: Operation, rule: ReleaseRule, errors: list[Problem]) -> Iterator[Problem]:
    """The rule's errors on what this operation sends, and the rest as warnings."""
    if rule.id == "rbac/installer-rights":
        cluster = replace(operation.cluster, excused=operation.rights_for_later())
        # The rule names the first step of a release's life that needs a right.
        step = ("the install fails", f"the {operation.action} fails")
        found = _errors_in(rule.check(operation.in_play, cluster))
        now = [replace(each, message=each.message.replace(*step)) for each in found]
    else:
        now = _errors_in(rule.check(operation.sent, operation.cluster))
    places = set(map(_place_of, now))
    yield from now
    yield from (_for_later(operation, each) for each in errors if _place_of(each) not in places)


def _allowing_for_the_past(operation: Operation, rule: ReleaseRule, problems: list[Problem]) -> list[Problem]:
    old = operation.cluster.subject.previous()
    if not (old and operation.follows_a_success and rule.id in _RATCHETED):
        return problems
    standing = replace(old, resources=tuple(each for each in old.resources if not each.hook_events))
    had = list(map(_fault_of, _errors_in(rule.check(standing, operation.cluster))))
    why = "but the deployed revision has it too, and an update may keep it"
    return [doubted(each, why) if _fault_of(each) in had else each for each in problems]


def _for_later(operation: Operation, problem: Problem) -> Problem:
    return doubted(problem, f"that need not stop this {operation.action}")


def _half_seen(verdicts: Verdicts) -> Verdicts:
    why = "as far as chartlint may read the cluster"
    return [doubted(each, why) if isinstance(each, Problem) else each for each in verdicts]


def _errors_in(verdicts: Verdicts) -> list[Problem]:
    return [each for each in verdicts if isinstance(each, Problem) and each.level is Level.ERROR]


def _fault_of(problem: Problem) -> object:
    """What is the same in two revisions if the fault was left untouched."""
    at = problem.at
    return problem.message, dig(at.resource.body, *at.path) if isinstance(at, Field) else at


def _place_of(problem: Problem) -> object:
    return (id(problem.at.resource.body), problem.at.path) if isinstance(problem.at, Field) else problem.at
