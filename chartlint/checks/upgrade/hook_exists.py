"""A hook of the upgrade that finds its object in the cluster, which Helm 3 neither deletes nor patches."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.applying import is_server_side
from chartlint.analysis.change import Change, allowing_for_hidden_values, as_upgrade_of, delete_policies, on_change
from chartlint.analysis.change_conditions import condition_about
from chartlint.analysis.hooks import events_of
from chartlint.analysis.rbac.pod_permissions import pod_may
from chartlint.analysis.templates import content_in_name, is_named_by_time
from chartlint.analysis.version_inputs import all_at_once, version_inputs
from chartlint.deployers import may_upgrade_server_side
from chartlint.kube import apis
from chartlint.kube.crds import plural_of
from chartlint.kube.workloads import workloads_of
from chartlint.model.access import Access
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, RuleResults, rule, with_condition

_POLICY = ("metadata", "annotations", "helm.sh/hook-delete-policy")
_HELP = "add before-hook-creation to the delete policy"


@rule("upgrade/hook-exists", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> RuleResults:
    hooks = _hooks_not_deleted_first(release, cluster)
    if not hooks:
        return
    problems = [result for result in _was_ordinary(release, cluster) if isinstance(result, Problem)]
    yield from problems
    left = [
        resource for resource in hooks if "hook-succeeded" not in delete_policies(resource) and not _expires(resource)
    ]
    if problems or not left:
        return
    later = release.variant(replace(all_at_once(list(version_inputs(release))), live=as_upgrade_of(release).live))
    for hook in left:
        if _renders(later, hook) and (has_hash := content_in_name(release, hook)) is not Answer.YES:
            problem = Problem(
                Level.WARNING if may_upgrade_server_side(release, cluster) else Level.ERROR,
                f"nothing deletes the hook {hook} once it has succeeded, so Helm 3 fails the upgrade after that",
                Field(hook, _POLICY),
                "this replaces the default, before-hook-creation",
                outcome=f'"{hook.name}" already exists',
                help=_HELP,
                key=hook.kind,
            )
            condition = _condition_by_cleanup(hook, release, cluster)
            if has_hash is Answer.UNKNOWN:
                condition = condition or "unless a hash in its name changes"
            yield allowing_for_hidden_values(with_condition(problem, condition), release)


@on_change
def _was_ordinary(change: Change) -> Iterator[Problem]:
    """The old object is pruned only after the pre-upgrade hooks."""
    for hook in _hooks_not_deleted_first(change.new, change.cluster):
        old = change.counterpart(hook, change.old)
        is_there = old in change.before.values() and "pre-upgrade" in hook.hook_events
        if old and is_there and not _expires(old) and _renders(change.as_upgrade, hook):
            problem = Problem(
                Level.WARNING if may_upgrade_server_side(change.new, change.cluster) else Level.ERROR,
                f"{hook} becomes a hook while the ordinary one is still there, so Helm 3 fails the upgrade",
                Field(hook, _POLICY),
                "does not delete the old one first",
                related=((Field(old), "it was an ordinary object"),),
                outcome=f'"{hook.name}" already exists',
                help=_HELP,
            )
            yield with_condition(problem, condition_about(change, old))


def _hooks_not_deleted_first(release: Release, cluster: Cluster) -> list[Resource]:
    return [
        resource
        for resource in release.resources
        if {"pre-upgrade", "post-upgrade"}.intersection(events_of(resource, release)) and resource.name
        if "before-hook-creation" not in delete_policies(resource) and not is_named_by_time(release, resource)
        if is_server_side(resource, release, cluster) is not Answer.YES
    ]


def _condition_by_cleanup(hook: Resource, release: Release, cluster: Cluster) -> str:
    """Some charts clean up with a Job of their own."""
    api = apis.find(hook.api_version, hook.kind)
    namespace = "" if api and not api.namespaced else release.namespace_of(hook)
    access = Access("delete", hook.group, api.plural if api else plural_of(hook.kind), namespace, hook.name)
    hooks = (workload for workload in workloads_of(release) if events_of(workload.resource, release))
    able = (workload for workload in hooks if pod_may(workload, access, release, cluster).allowed)
    return next((f"unless the hook {workload.resource} deletes it" for workload in able), "")


def _expires(resource: Resource) -> bool:
    return dig(resource.body, "spec", "ttlSecondsAfterFinished") is not None


def _renders(variant: Release | None, hook: Resource) -> bool:
    return bool(variant and str(hook) in map(str, variant.resources))
