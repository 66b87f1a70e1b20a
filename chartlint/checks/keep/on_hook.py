"""A hook has `keep`, which Helm ignores when it deletes hooks."""

from collections.abc import Iterator

from chartlint.analysis.change import delete_policies
from chartlint.analysis.generated_secrets import is_looked_up
from chartlint.analysis.hooks import events_of, hook_field
from chartlint.analysis.resource_policy import POLICY, loss_with
from chartlint.analysis.templates import condition_about_name, condition_actions, only_install_renders, revision_in_name
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule

# Nothing is lost when these are recreated.
_STATELESS = {"Job", "Pod", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}
_AT_REINSTALL = "at a reinstall"


@rule("keep/on-hook", traits=Trait.LATER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    deployer = deployer_of(release)
    reuse = "" if deployer.renders_as_template else "; if it has a generated value, reuse the live one with `lookup`"
    for hook in release.resources:
        # Helm never deletes a CRD that is a hook.
        if hook.annotations.get(RESOURCE_POLICY) != "keep" or hook.kind == "CustomResourceDefinition":
            continue
        when, condition = _deleted_when(hook, release)
        if when:
            loss = loss_with(hook)
            yield Problem(
                Level.ERROR if loss and when != _AT_REINSTALL else Level.WARNING,
                f"{deployer.program} deletes the hook {hook}{loss and f' with {loss}'} {when}, despite keep",
                Field(hook, POLICY),
                f"{deployer.program} ignores this when it deletes hooks",
                related=((hook_field(hook), "makes it a hook"),),
                help=f"make it an ordinary object{reuse}",
                key=" ".join(sorted({*hook.hook_events, *delete_policies(hook)})),
                conditions=(condition,) if condition else (),
            )


def _deleted_when(hook: Resource, release: Release) -> tuple[str, str]:
    """When Helm deletes the hook, and on what condition. Both are empty if nothing is lost."""
    policies, events = delete_policies(hook), set(events_of(hook, release))
    operations = {operation for operation in Operation if events.intersection(operation.hook_events)} - {Operation.TEST}
    if operations and "hook-succeeded" in policies:
        return "as soon as it has run", ""
    if "before-hook-creation" not in policies or hook.kind in _STATELESS or _reuses_live_object(hook, release):
        return "", ""
    is_install_only = only_install_renders(release, hook)
    operations -= {Operation.UNINSTALL, Operation.UPGRADE} if is_install_only is Answer.YES else {Operation.UNINSTALL}
    if not operations or revision_in_name(release, hook) is Answer.YES:
        return "", ""
    if operations == {Operation.INSTALL}:
        return _AT_REINSTALL, ""
    if is_install_only is Answer.UNKNOWN and max(operations) is Operation.UPGRADE:
        return "at every upgrade", "unless only an install renders it"
    return f"at every {max(operations)}", condition_about_name(release, hook)


def _reuses_live_object(hook: Resource, release: Release) -> bool:
    """Whether it copies the data of the live object, or is rendered only while that is missing."""
    is_guarded = any(test.calls("lookup") for test in condition_actions(release, hook))
    return is_looked_up(release, hook) and (hook.kind in ("Secret", "ConfigMap") or is_guarded)
