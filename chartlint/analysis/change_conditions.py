"""Why a change may not do the harm that its two renders show."""

from chartlint.analysis.change import Change
from chartlint.analysis.generated_secrets import is_looked_up
from chartlint.analysis.hooks import events_of
from chartlint.analysis.rbac.pod_permissions import pod_may
from chartlint.analysis.templates import actions_run, condition_actions
from chartlint.deployers import deployer_of
from chartlint.kube import apis
from chartlint.kube.crds import plural_of
from chartlint.kube.decoding import decode
from chartlint.kube.immutable import ImmutableFieldError
from chartlint.kube.validation.objects import is_deferred, rejections
from chartlint.kube.workloads import workloads_of
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.release import Release
from chartlint.model.resource import Resource

_EDITS = ("delete", "patch", "update")


def condition_about(change: Change, old: Resource) -> str:
    """Empty if nothing but the files decides what becomes of the object."""
    if _could_not_be_made(change, old):
        return "if it was deployed: the API server refuses it as the base has it"
    if any(map(deployer_of(change.new).reuses_value, change.changed_values)):
        return "unless upgrade.preserveValues carries the old values over"
    if _newly_asks_the_cluster(change, old):
        return "unless the template finds what it looks for in the cluster"
    return condition_by_a_hook(change.new, old, change.old.namespace_of(old), change.cluster)


def _could_not_be_made(change: Change, old: Resource) -> bool:
    reading = decode(old.body, change.cluster.target.minor)
    return bool(reading.mistyped) or any(not is_deferred(reading, rejection) for rejection in rejections(reading))


def _newly_asks_the_cluster(change: Change, old: Resource) -> bool:
    """The render as an upgrade answers only for the release's own objects, and only if it succeeds."""
    new = change.counterpart(old, change.new)
    if not new and _tests_apis(change.new, old) and not _tests_apis(change.old, old):
        return True
    if not change.as_upgrade and is_looked_up(change.new, old):
        return True
    own = {resource.name for resource in change.old.resources + change.new.resources}
    if all(lookup.name in own or lookup in change.old.lookups for lookup in change.new.lookups):
        return False
    actions = actions_run(change.new, new) if new else condition_actions(change.new, old)
    return any(action.calls("lookup") for action in actions)


def _tests_apis(release: Release, resource: Resource) -> bool:
    return any(test.reads("APIVersions") for test in condition_actions(release, resource))


def condition_by_a_hook(release: Release, old: Resource, namespace: str, cluster: Cluster) -> str:
    """Some charts bring their own cure: a Job that deletes, annotates or migrates the object before the upgrade."""
    api = apis.find(old.api_version, old.kind)
    plural, scope = (api.plural, namespace if api.namespaced else "") if api else (plural_of(old.kind), namespace)
    parts = ("", "/status") if old.kind == "CustomResourceDefinition" else ("",)  # which lists the stored versions
    permissions = [Access(verb, old.group, plural + part, scope, old.name) for verb in _EDITS for part in parts]
    hooks = (workload for workload in workloads_of(release) if "pre-upgrade" in events_of(workload.resource, release))
    able = (hook for hook in hooks if any(pod_may(hook, right, release, cluster).allowed for right in permissions))
    return next((f"unless the hook {hook.resource} sees to that first" for hook in able), "")


def condition_by_force(rejection: ImmutableFieldError, release: Release) -> str:
    """Helm 3 replaces the object in place, which only a leftover default gives way to. Helm 2 made it anew."""
    deployer = deployer_of(release)
    if deployer.recreates_objects:
        return "unless Helm 2 deploys it, whose forceUpgrade makes the object anew"
    return "unless force replaces the object" if deployer.is_forced and rejection.field[-1] == "updateStrategy" else ""
