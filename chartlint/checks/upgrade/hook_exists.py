"""An upgrade hook already exists in the cluster. Helm 3 neither deletes nor patches it, so the upgrade fails."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.change import Change, allowing_for_hidden_values, as_upgrade_of, delete_policies, on_change
from chartlint.analysis.change_conditions import client_side_conditions, condition_about, expires, may_edit
from chartlint.analysis.hook_timing import hooks_not_deleted_first
from chartlint.analysis.hooks import events_of
from chartlint.analysis.matching import identity, in_variant
from chartlint.analysis.templates import condition_about_name, content_in_name
from chartlint.analysis.version_inputs import all_at_once, version_inputs
from chartlint.kube.workloads import workloads_of
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, RuleResults, rule, with_condition


@rule("upgrade/hook-exists", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> RuleResults:
    hooks = hooks_not_deleted_first(release, cluster)
    if not hooks:
        return
    problems = [result for result in _was_ordinary(release, cluster) if isinstance(result, Problem)]
    yield from problems
    left = [hook for hook in hooks if "hook-succeeded" not in delete_policies(hook) and not expires(hook)]
    if problems or not left:
        return
    later = release.variant(replace(all_at_once(version_inputs(release)), live=as_upgrade_of(release).live))
    for hook in left:
        if in_variant(hook, later) and content_in_name(release, hook) is not Answer.YES:
            message = f"the hook {hook} is not deleted after it succeeds, so the next upgrade fails on Helm 3"
            problem = _problem(hook, message, "replaces the default, before-hook-creation", release, cluster)
            problem = with_condition(replace(problem, key=hook.kind), _condition(hook, release, cluster))
            yield allowing_for_hidden_values(problem, release)


@on_change
def _was_ordinary(change: Change) -> Iterator[Problem]:
    """Helm prunes the old object only after the pre-upgrade hooks have run."""
    for hook in hooks_not_deleted_first(change.new, change.cluster):
        old = change.before.get(identity(hook, change.new, change.cluster))
        if old and "pre-upgrade" in hook.hook_events and not expires(old) and in_variant(hook, change.as_upgrade):
            message = f"{hook} becomes a hook while the ordinary object still exists, so the upgrade fails on Helm 3"
            problem = _problem(hook, message, "does not delete the old object first", change.new, change.cluster)
            problem = replace(problem, related=((Field(old), "it was an ordinary object"),))
            yield with_condition(problem, condition_about(change, old))


def _problem(hook: Resource, message: str, label: str, release: Release, cluster: Cluster) -> Problem:
    return Problem(
        Level.ERROR,
        message,
        Field(hook, ("metadata", "annotations", "helm.sh/hook-delete-policy")),
        label,
        outcome=f'"{hook.name}" already exists',
        help="add before-hook-creation to the delete policy",
        conditions=client_side_conditions(release, cluster),
    )


def _condition(hook: Resource, release: Release, cluster: Cluster) -> str:
    """Some charts have a Job that cleans up. The hook's name may also change in a way that no render shows."""
    namespace = release.namespace_of(hook)
    for workload in workloads_of(release):
        if events_of(workload.resource, release) and may_edit(workload, ["delete"], hook, namespace, release, cluster):
            return f"unless the hook {workload.resource} deletes it"
    if content_in_name(release, hook) is Answer.UNKNOWN:
        return "unless a hash in its name changes"
    return condition_about_name(release, hook)
