"""The review of a HelmRelease or a source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from chartlint.admission.losses import at_risk, surely_lost
from chartlint.admission.privacy import for_the_requester
from chartlint.admission.protocol import AdmissionRequest
from chartlint.admission.renames import allowing_for_a_rename
from chartlint.analysis.change import retarget
from chartlint.engine.levels import stating
from chartlint.engine.rules import TaskResult
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import HELM_GROUP, LEGACY_GROUPS, SOURCE_GROUP, title_of
from chartlint.live.api import Body
from chartlint.live.checking import check_live, if_a_read_is_forbidden, revised
from chartlint.live.cluster import LiveCluster
from chartlint.live.informer import live_resource
from chartlint.live.session import Session
from chartlint.model.data import dig, map_at, text_at
from chartlint.model.finding import Finding, Level
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import group_of
from chartlint.model.rule import Problem, Rule, Trait, with_condition

_GROUPS = (HELM_GROUP, SOURCE_GROUP, *LEGACY_GROUPS)


def concerns(request: AdmissionRequest) -> bool:
    """Whether to review the request. Flux applies each object at every reconcile, so an unchanged one must pass."""
    if group_of(text_at(request.new, "apiVersion")) not in _GROUPS or request.operation not in ("CREATE", "UPDATE"):
        return False
    if request.subresource or dig(request.new, "metadata", "deletionTimestamp"):
        return False
    old_spec, new_spec = map_at(request.old, "spec"), map_at(request.new, "spec")
    suspends = new_spec.get("suspend") is True and old_spec.get("suspend") is not True
    return request.operation == "CREATE" or (old_spec != new_spec and not suspends)


def review(request: AdmissionRequest, rules: Sequence[Rule], session: Session) -> TaskResult:
    new, old = _release_of(request.new, request.namespace, session), None
    if request.operation == "UPDATE":
        old = _release_of(request.old, request.namespace, session)
        new = replace(new, previous=cache(partial(_as_deployed, old, new, session)))
    rules = [rule for rule in rules if rule.needs <= new.available]
    task_result = _check(rules, new, session)
    if old and (errors := _errors_in(task_result)):
        known = errors & _errors_in(_check(rules, old, session))
        task_result.findings = [
            stating(finding, "as before this change") if _key_of(finding) in known else finding
            for finding in task_result.findings
        ]
    return task_result


def _errors_in(task_result: TaskResult) -> set[tuple[str, str, Level]]:
    return {_key_of(finding) for finding in task_result.findings if finding.level is Level.ERROR}


def _key_of(finding: Finding) -> tuple[str, str, Level]:
    return finding.rule, finding.statement, finding.level


def _check(rules: Sequence[Rule], release: Release, session: Session) -> TaskResult:
    rules = [for_the_requester(_for_admission(rule, release, session), release, session) for rule in rules]
    rules = [revised(rule, partial(_unless_others_fix_it, rule.traits)) for rule in rules]
    return check_live(rules, LiveCluster(session, session.inventory.target, release))


def _unless_others_fix_it(traits: Trait, problem: Problem) -> Problem:
    """Flux dry-runs all objects before it applies any, so a denial would also block a fix in another object."""
    if Trait.FIXED_BY_OTHER_OBJECTS in traits or (Trait.CYCLE in traits and problem.related):
        return with_condition(problem, "unless that is fixed before Flux acts")
    return problem


def _release_of(body: Body, namespace: str, session: Session) -> Release:
    metadata = {"namespace": namespace} | map_at(body, "metadata")
    resource = live_resource({key: value for key, value in body.items() if key != "status"} | {"metadata": metadata})
    resource = replace(resource, is_validated=bool(session.inventory.api))
    release = partial(Release, title_of(resource), resources=(resource,), available=frozenset({Requirement.PREVIOUS}))
    if resource.kind != "HelmRelease":
        return release()
    spec = HelmRelease(resource)
    return release(name=spec.release_name, namespace=spec.target_namespace, helm_release=resource)


def _as_deployed(old: Release, new: Release, session: Session) -> Release:
    """The old release. If the change uninstalls it, include the objects whose data would be lost."""
    cluster = LiveCluster(session, session.inventory.target, new)
    deployed = old.helm_release and retarget(old, new, cluster) and at_risk(old.helm_release, session)
    return deployed or replace(old, resources=())  # the rule then gives a general warning about data loss


def _for_admission(rule: Rule, release: Release, session: Session) -> Rule:
    if Trait.MISSING_VALUES in rule.traits:
        # The administrator chose not to let chartlint read values. Do not tell each user that at each change.
        return if_a_read_is_forbidden(rule, session, lambda _: ())
    if Trait.UNSERVED_API in rule.traits and session.inventory.api:  # the request itself shows that the API is served
        return revised(rule, lambda problem: None if problem.is_certain else problem)
    if Trait.DUPLICATE in rule.traits:
        return revised(rule, partial(allowing_for_a_rename, release.resources[0], session))
    if Trait.UNINSTALL in rule.traits:
        return revised(rule, partial(_if_still_there, release, session))
    return rule


def _if_still_there(release: Release, session: Session, problem: Problem) -> Problem:
    return problem if surely_lost(release.previous(), session) else with_condition(problem, "if that is still there")
