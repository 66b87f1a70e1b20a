"""Rules check the whole life of a release. In the webhook, only what stops this install or upgrade is an error."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from chartlint.admission.recheck import condition_by_mutation, rechecked
from chartlint.analysis.applying import decoded
from chartlint.analysis.hooks import events_of
from chartlint.analysis.matching import manifest_of
from chartlint.analysis.rbac.required_permissions import RequiredPermission, required_permissions
from chartlint.deployers import behaviors_of
from chartlint.deployers.interface import Behavior
from chartlint.kube.validation.objects import is_deferred, rejections
from chartlint.live.checking import RuleRun, run_rule
from chartlint.live.cluster import LiveCluster
from chartlint.model.access import Access
from chartlint.model.cluster import Answer
from chartlint.model.data import dig, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Rule, Trait, with_condition

_LATER = "that need not stop this {}"
_IF_HELM_WAITS = "the {} itself fails only if Helm waits for it"
_UNLESS_NO_HOOKS = "unless helm runs with --no-hooks"


@dataclass(frozen=True)
class PendingOperation:
    """The part of a release that one install or upgrade sends to the API server."""

    cluster: LiveCluster
    action: Operation  # install or upgrade
    follows_a_success: bool
    enforced: Collection[str]  # the rules that the config sets to error
    runs_hooks: bool = True

    @cached_property
    def without_hooks(self) -> "PendingOperation | None":
        """A record does not show `--no-hooks`. None if there are no hooks, or a HelmRelease says whether they run."""
        if self.cluster.subject.helm_release or not any(resource.hook_events for resource in self.release.resources):
            return None
        return replace(self, runs_hooks=False)

    @cached_property
    def release(self) -> Release:
        """The release without the hooks of other operations."""
        release = self.cluster.subject
        events = (f"pre-{self.action}", f"post-{self.action}") if self.runs_hooks else ()
        resources = tuple(
            replace(resource, hook_events=tuple(event for event in events if event in resource.hook_events))
            for resource in release.resources
            if not resource.hook_events or set(events).intersection(events_of(resource, release))
        )
        return replace(release, resources=resources)

    @cached_property
    def changes(self) -> Release:
        """`release` and its previous revision, without the objects that are the same in both."""
        new, old = self.release, self.release.previous()
        if not old:
            return new
        before, unchanged = manifest_of(old, self.cluster), set()
        for key, resource in manifest_of(new, self.cluster).items():
            if key in before and before[key].body == resource.body:
                unchanged |= {before[key], resource}

        def changed(side: Release) -> Release:
            return replace(side, resources=tuple(resource for resource in side.resources if resource not in unchanged))

        previous = changed(old)
        return replace(changed(new), previous=lambda: previous)

    def sends(self, resource: Resource) -> bool:
        return id(resource.body) in self._sent_bodies

    def permissions_not_needed_now(self) -> frozenset[Access]:
        """The permissions that this operation does not need, on at least one version of Helm that may run it."""
        not_needed = set()
        for behavior in behaviors_of(self.release, self.cluster):
            required = required_permissions(self.release, self.cluster, behavior)
            needed_now = {permission.access for permission in required if self._fails_without(permission, behavior)}
            not_needed |= {permission.access for permission in required} - needed_now
        return frozenset(not_needed)

    def _fails_without(self, permission: RequiredPermission, behavior: Behavior) -> bool:
        # Helm continues without an error if it may not prune an object. That permission has a harm but no outcome.
        if permission.step not in ("install", self.action) or (permission.harm and not permission.outcome):
            return False
        if not isinstance(permission.at, Field) or (resource := permission.at.resource).hook_events:
            return True
        release, session, access = self.cluster.subject, self.cluster.session, permission.access
        if access.verb == "patch" and not behavior.server_side:
            return self.sends(resource)
        if access.verb == "create" and not self.cluster.allows(release.installer, access, release).allowed:
            # Helm may adopt an object that exists already, with `--take-ownership` or by its labels.
            found = session.find_for_requester(resource.api_version, resource.kind, access.namespace, resource.name)
            return self.sends(resource) and found.exists is Answer.NO
        return True

    @cached_property
    def _sent_bodies(self) -> set[int]:
        return {id(resource.body) for resource in self.changes.resources}


def run_in_gate(operation: PendingOperation, rule: Rule, subject: Resource | Release) -> RuleRun:
    """Run a rule, and add a condition to each error that may not stop this operation.

    A rule that the config enforces still denies if the failure comes at a later step, or if `--no-hooks` or a mutating
    webhook could avoid it.
    """
    cluster = operation.cluster
    if Trait.HELM_MINOR in rule.traits and (helm := cluster.target.helm) and helm.major > 3:
        cluster = replace(cluster, versions=replace(cluster.target, helm=None))
    run = _run(operation, rule, subject, cluster)
    if not run.problems:
        return run
    if isinstance(subject, Resource):
        if not operation.sends(subject):
            run.add_condition(_LATER.format(operation.action))
        elif subject.hook_events and rule.id not in operation.enforced and operation.without_hooks:
            run.add_condition(_UNLESS_NO_HOOKS)
    elif rule.traits & (Trait.DELETION | Trait.CHANGED_FIELD):
        run.problems = list(filter(None, (rechecked(rule, problem, cluster) for problem in run.problems)))
    elif run.errors and (condition := _condition_of_rule(operation, rule)):
        run.add_condition(condition)
    elif run.errors and Requirement.PREVIOUS not in rule.needs:
        others = [problem for problem in run.problems if not problem.is_certain]
        run.problems = [*_lower_unless_blocking(operation, rule, run.errors), *others]
    return run


def _run(operation: PendingOperation, rule: Rule, subject: Resource | Release, cluster: LiveCluster) -> RuleRun:
    run = run_rule(rule, subject, cluster)
    if run.was_forbidden:
        run.add_condition("as far as chartlint may read the cluster")
    waits = _IF_HELM_WAITS.format(operation.action)
    run.problems = [with_condition(problem, waits if problem.is_in_pod else "") for problem in run.problems]
    if rule.family == "policy":
        run.unchecked = []  # the API server applies its policies a moment later, so no response needs to say this
    if rule.id not in operation.enforced:
        run.problems = [with_condition(problem, _condition_of(operation, rule, problem)) for problem in run.problems]
    return run


def _condition_of(operation: PendingOperation, rule: Rule, problem: Problem) -> str:
    if Trait.LATER in rule.traits or problem.operation not in (None, Operation.INSTALL, operation.action):
        return _LATER.format(operation.action)
    if not (Trait.INVALID_VALUE in rule.traits and problem.is_certain and isinstance(problem.at, Field)):
        return ""
    resource, cluster = problem.at.resource, operation.cluster
    reading = decoded(resource, cluster.subject, cluster)
    if (errors := list(rejections(reading))) and all(is_deferred(reading, error) for error in errors):
        return _LATER.format(operation.action)
    return condition_by_mutation(resource, cluster)


def _condition_of_rule(operation: PendingOperation, rule: Rule) -> str:
    release, is_upgrade = operation.cluster.subject, operation.action is Operation.UPGRADE
    if is_upgrade and not release.previous() and rule.traits & (Trait.INSTALLER | Trait.CRD_SCHEMA):
        return "if this upgrade changes that"
    owner = release.helm_release
    if Trait.INSTALLER in rule.traits and owner and not text_at(owner.body, "spec", "serviceAccountName"):
        return "if Flux acts as that account"
    if Trait.RUNTIME in rule.traits:
        return _IF_HELM_WAITS.format(operation.action)
    if Trait.ON_CREATE in rule.traits and is_upgrade:
        return "unless it exists already"
    hook_kinds = {resource.kind for resource in operation.changes.resources if resource.hook_events}
    if Trait.CRD_SCHEMA in rule.traits and hook_kinds & {"Job", "Pod"}:
        return "unless a hook changes the CRD first"
    return ""


def _lower_unless_blocking(operation: PendingOperation, rule: Rule, errors: list[Problem]) -> list[Problem]:
    """Run the rule again on only what this operation sends. The errors that it no longer finds become warnings."""
    blocking = _errors_in_what_is_sent(operation, rule)
    problems = _add_as_warnings(blocking, errors, _LATER.format(operation.action))
    if blocking and rule.id not in operation.enforced and operation.without_hooks:
        problems = _add_as_warnings(_errors_in_what_is_sent(operation.without_hooks, rule), problems, _UNLESS_NO_HOOKS)
    old = operation.cluster.subject.previous()
    if not (old and operation.follows_a_success and Trait.INVALID_VALUE in rule.traits):
        return problems
    without_hooks = replace(old, resources=tuple(resource for resource in old.resources if not resource.hook_events))
    deployed = list(map(_invalid_value, _run(operation, rule, without_hooks, operation.cluster).errors))
    why = "but the deployed revision has it too, and an update may keep it"
    return [with_condition(problem, why) if _invalid_value(problem) in deployed else problem for problem in problems]


def _errors_in_what_is_sent(operation: PendingOperation, rule: Rule) -> list[Problem]:
    if Trait.REQUESTS not in rule.traits:
        return _run(operation, rule, operation.changes, operation.cluster).errors
    cluster = replace(operation.cluster, assumed_permissions=operation.permissions_not_needed_now())
    return _run(operation, rule, replace(operation.release, first_operation=operation.action), cluster).errors


def _add_as_warnings(errors: list[Problem], problems: list[Problem], condition: str) -> list[Problem]:
    """Add the `problems` at other locations to `errors`, as warnings."""
    locations = set(map(_location_of, errors))
    others = (problem for problem in problems if _location_of(problem) not in locations)
    return [*errors, *(with_condition(problem, condition) for problem in others)]


def _invalid_value(problem: Problem) -> object:
    """Equal in two revisions if the same field of the same object has the same invalid value."""
    if not isinstance(problem.at, Field):
        return problem.key, problem.at
    resource, path = problem.at.resource, problem.at.path
    return problem.key, resource.kind, resource.namespace, resource.name, path, dig(resource.body, *path)


def _location_of(problem: Problem) -> object:
    return (id(problem.at.resource.body), problem.at.path) if isinstance(problem.at, Field) else problem.at
