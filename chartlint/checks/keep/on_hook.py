"""The policy on a hook, whose deletion never looks at it."""

from collections.abc import Iterator

from chartlint.analysis.change import delete_policies
from chartlint.analysis.generated_secrets import is_looked_up
from chartlint.analysis.hooks import events_of
from chartlint.analysis.resource_policy import ANNOTATION, POLICY, loss_with
from chartlint.analysis.templates import condition_actions, is_install_only, is_named_by_revision
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule

# Made anew, these are as good as the old ones.
_STATELESS = {"Job", "Pod", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}
_AT_REINSTALL = "at a reinstall"


@rule("keep/on-hook", traits=Trait.LATER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for hook in release.resources:
        # Helm never deletes a CRD that is a hook.
        if hook.annotations.get(ANNOTATION) != "keep" or hook.kind == "CustomResourceDefinition":
            continue
        if when := _deleted_when(hook, release):
            loss = loss_with(hook)
            yield Problem(
                Level.ERROR if loss and when != _AT_REINSTALL else Level.WARNING,
                f"Helm deletes the hook {hook}{loss and f' with {loss}'} {when}, in spite of keep",
                Field(hook, POLICY),
                "the deletion of hooks does not read this",
                related=((Field(hook, ("metadata", "annotations", "helm.sh/hook")), "makes it a hook"),),
                help="make it an ordinary object; if it holds a generated value, reuse the live one with `lookup`",
                key=" ".join(sorted({*hook.hook_events, *delete_policies(hook)})),
            )


def _deleted_when(hook: Resource, release: Release) -> str:
    policies = delete_policies(hook)
    events = set(events_of(hook, release))
    actions = {operation for operation in Operation if events.intersection(operation.hook_events)} - {Operation.TEST}
    if actions and "hook-succeeded" in policies:
        return "as soon as it has run"
    if "before-hook-creation" not in policies or hook.kind in _STATELESS or _spares_itself(hook, release):
        return ""
    actions -= {Operation.UNINSTALL, Operation.UPGRADE} if is_install_only(release, hook) else {Operation.UNINSTALL}
    if not actions:
        return ""
    return _AT_REINSTALL if actions == {Operation.INSTALL} else f"at every {max(actions)}"


def _spares_itself(hook: Resource, release: Release) -> bool:
    """It carries its data over, is rendered only while it is missing, or has a new name each time."""
    is_guarded = any(test.calls("lookup") for test in condition_actions(release, hook))
    if is_looked_up(release, hook) and (hook.kind in ("Secret", "ConfigMap") or is_guarded):
        return True
    return is_named_by_revision(release, hook)
