"""Conditions of a failure that two renders predict: what the cluster, a hook or the deployer may change."""

from collections.abc import Iterable

from chartlint.analysis.change import Change
from chartlint.analysis.generated_secrets import is_looked_up
from chartlint.analysis.hooks import events_of
from chartlint.analysis.rbac.pod_permissions import pod_may
from chartlint.analysis.templates import actions_run, condition_actions
from chartlint.deployers import deployer_of, may_upgrade_server_side
from chartlint.kube import apis
from chartlint.kube.crds import plural_of
from chartlint.kube.decoding import decode
from chartlint.kube.immutable import ImmutableFieldError
from chartlint.kube.validation.objects import is_deferred, rejections
from chartlint.kube.workloads import Workload, workloads_of
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig
from chartlint.model.release import Release
from chartlint.model.resource import Resource


def condition_about(change: Change, old: Resource) -> str:
    """Empty if only the files decide what happens to the object."""
    reading = decode(old.body, change.cluster.target.minor)
    if reading.mistyped or any(not is_deferred(reading, rejection) for rejection in rejections(reading)):
        return "if it was deployed: the API server rejects the object in the base revision"
    if deployer_of(change.old).is_suspended:
        return f"if it was deployed: {change.old.label} is suspended in the base revision"
    if not (change.old.rendered or change.old.is_complete):
        return f"if it was deployed: {change.old.label} does not build in full in the base revision"
    if any(map(deployer_of(change.new).reuses_value, change.changed_values)):
        return f"unless {deployer_of(change.new).reuse_setting} keeps the old values"
    if _has_new_lookup(change, old):
        return "unless the template finds what it looks for in the cluster"
    return condition_by_a_hook(change.new, old, change.old.namespace_of(old), change.cluster)


def _has_new_lookup(change: Change, old: Resource) -> bool:
    """Whether a new `lookup` or API test may change the object. A render finds only the release's own objects."""
    new = change.counterpart(old)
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
    """Some charts have a Job that deletes, annotates or migrates the object before the upgrade."""
    hooks = (workload for workload in workloads_of(release) if "pre-upgrade" in events_of(workload.resource, release))
    able = (hook for hook in hooks if may_edit(hook, ("delete", "patch", "update"), old, namespace, release, cluster))
    return next((f"unless the hook {hook.resource} fixes that first" for hook in able), "")


def may_edit(
    hook: Workload, verbs: Iterable[str], target: Resource, namespace: str, release: Release, cluster: Cluster
) -> bool:
    """Whether the hook has the permission for one of these verbs on the object."""
    api = apis.find(target.api_version, target.kind)
    plural, scope = (api.plural, namespace if api.namespaced else "") if api else (plural_of(target.kind), namespace)
    parts = ("", "/status") if target.kind == "CustomResourceDefinition" else ("",)  # status lists the stored versions
    requests = (Access(verb, target.group, plural + part, scope, target.name) for verb in verbs for part in parts)
    return any(pod_may(hook, access, release, cluster).allowed for access in requests)


def expires(resource: Resource) -> bool:
    """A Job with a time to live may be gone before the upgrade."""
    return dig(resource.body, "spec", "ttlSecondsAfterFinished") is not None


def client_side_conditions(release: Release, cluster: Cluster) -> tuple[str, ...]:
    """For an upgrade that fails only without server-side apply."""
    return ("unless the upgrade uses server-side apply",) if may_upgrade_server_side(release, cluster) else ()


def condition_by_force(rejection: ImmutableFieldError, release: Release) -> str:
    """With force, Helm 2 recreates the object. Helm 3 replaces it in place, which only clears an old default."""
    deployer = deployer_of(release)
    if deployer.recreates_objects:
        return "unless Helm 2 deploys it, because its forceUpgrade recreates the object"
    return "unless force replaces the object" if deployer.is_forced and rejection.field[-1] == "updateStrategy" else ""
