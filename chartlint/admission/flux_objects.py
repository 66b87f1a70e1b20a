"""The review of a HelmRelease or a source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from chartlint.admission.protocol import AdmissionRequest
from chartlint.admission.uninstall import allowing_for_a_rename, first_lost_object, objects_at_risk
from chartlint.analysis.change import retarget
from chartlint.engine.levels import settled, stating
from chartlint.engine.rules import TaskResult
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import HELM_GROUP, LEGACY_GROUPS, SOURCE_GROUP
from chartlint.live.api import Body
from chartlint.live.checking import RuleRun, check_live, run_rule
from chartlint.live.cluster import LiveCluster
from chartlint.live.informer import live_resource
from chartlint.live.session import Session
from chartlint.model.data import dig, map_at, text_at
from chartlint.model.finding import Finding, Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, group_of, title_of
from chartlint.model.rule import Problem, Rule, Trait, with_condition

_GROUPS = (HELM_GROUP, SOURCE_GROUP, *LEGACY_GROUPS)
_ANONYMOUS = "{subject} has a problem with an object that you may not read"


def needs_review(request: AdmissionRequest) -> bool:
    """Flux applies each object at every reconcile, so an unchanged one must pass."""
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
    task_result = _check(rules, new, session)
    if old and any(finding.level is Level.ERROR for finding in task_result.findings):
        old_keys = set(map(_key_of, _check(rules, old, session).findings))
        for index, finding in enumerate(task_result.findings):
            if finding.level is Level.ERROR and _key_of(finding) in old_keys:
                task_result.findings[index] = stating(finding, "as before this change")
    return task_result


def _key_of(finding: Finding) -> tuple[str, str, Level]:
    return finding.rule, finding.statement, finding.level


def _release_of(body: Body, namespace: str, session: Session) -> Release:
    metadata = {"namespace": namespace} | map_at(body, "metadata")
    resource = live_resource({key: value for key, value in body.items() if key != "status"} | {"metadata": metadata})
    resource = replace(resource, is_validated=bool(session.inventory.api))
    release = Release(title_of(resource), resources=(resource,), available=frozenset({Requirement.PREVIOUS}))
    if resource.kind != "HelmRelease":
        return release
    spec = HelmRelease(resource)
    return replace(release, name=spec.release_name, namespace=spec.target_namespace, declaration=resource)


def _as_deployed(old: Release, new: Release, session: Session) -> Release:
    """The old release. If the change uninstalls it, include the objects whose data would be lost."""
    cluster = LiveCluster(session, session.inventory.target, new)
    deployed = old.helm_release and retarget(old, new, cluster) and objects_at_risk(old.helm_release, session)
    return deployed or replace(old, resources=())  # the rule then gives a general warning about data loss


def _check(rules: Sequence[Rule], release: Release, session: Session) -> TaskResult:
    cluster = LiveCluster(session, session.inventory.target, release)
    applicable = (rule for rule in rules if rule.needs <= release.available)
    return check_live(applicable, cluster, partial(_run_on_flux_object, cluster))


def _run_on_flux_object(cluster: LiveCluster, rule: Rule, subject: Resource | Release) -> RuleRun:
    run = run_rule(rule, subject, cluster)
    if Trait.MISSING_VALUES in rule.traits and run.was_forbidden:
        return RuleRun()  # the administrator chose not to let chartlint read values, which no user can change
    if Trait.UNSERVED_API in rule.traits and cluster.session.inventory.api:
        # The request itself shows that the API is served.
        run.problems = [problem for problem in run.problems if not problem.is_certain]
    run.problems = [_for_response(rule, problem, cluster.subject, cluster.session) for problem in run.problems]
    return run


def _for_response(rule: Rule, problem: Problem, release: Release, session: Session) -> Problem:
    if Trait.DUPLICATE in rule.traits:
        problem = allowing_for_a_rename(problem, release.resources[0], session)
    if Trait.UNINSTALL in rule.traits and not first_lost_object(release.previous(), session):
        problem = with_condition(problem, "if that is still there")
    if (rule.anonymous or rule.family == "release") and _names_a_hidden_object(problem, release, session):
        message = (rule.anonymous or _ANONYMOUS).format(subject=title_of(release.resources[0]))
        help = f"see `chartlint explain {rule.id}`, or ask an administrator to try the same change"
        # A condition may name the object too, so only its effect on the level is kept.
        problem = replace(settled(problem), message=message, outcome="", help=help)
    # Flux dry-runs all objects before it applies any, so a denial would also block a fix in another object.
    if Trait.FIXED_BY_OTHER_OBJECTS in rule.traits or (Trait.CYCLE in rule.traits and problem.related):
        problem = with_condition(problem, "unless that is fixed before Flux acts")
    return problem


def _names_a_hidden_object(problem: Problem, release: Release, session: Session) -> bool:
    """Whether the problem points at an object that the requester, who may be a tenant, may not read."""
    (subject,) = release.resources
    # An object of a stored release may have no namespace. It is then in the release's namespace.
    namespace = HelmRelease((release.previous() or release).helm_release or subject).target_namespace
    pointers = (problem.at, *(pointer for pointer, _ in problem.related))
    for other in (pointer.resource for pointer in pointers if isinstance(pointer, Field)):
        other_namespace = other.namespace or namespace
        if other is not subject and not session.may_read(other.api_version, other.kind, other_namespace, other.name):
            return True
    return False
