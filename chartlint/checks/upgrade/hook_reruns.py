"""A hook that Helm runs or creates once, where the deployer deletes it and creates it again at every sync."""

from collections.abc import Iterator

from chartlint.analysis.change import delete_policies
from chartlint.analysis.hooks import HELM_HOOK, event_name, hook_field
from chartlint.analysis.resource_policy import loss_with
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import RESOURCE_POLICY, Deployer
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import FILES_ONLY, Problem, rule

_UPGRADE = Operation.UPGRADE.hook_events


@rule("upgrade/hook-reruns", modes=FILES_ONLY)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    deployer = deployer_of(release)
    for hook in release.resources if deployer.syncs_charts else ():
        if (event := next((event for event in hook.hook_events if event in _UPGRADE), None)) and (
            problem := _loses_data(hook, event, deployer) or _runs_again(hook, event, deployer)
        ):
            yield problem


def _loses_data(hook: Resource, event: str, deployer: Deployer) -> Problem | None:
    """keep/on-hook reports a kept hook, unless it is a CRD, which Helm never deletes."""
    is_reported = hook.annotations.get(RESOURCE_POLICY) == "keep" and hook.kind != "CustomResourceDefinition"
    if not (loss := loss_with(hook)) or delete_policies(hook) != {"before-hook-creation"} or is_reported:
        return None
    return Problem(
        Level.ERROR,
        f"{hook} is a {event_name(hook, event)} hook, so {deployer.name} deletes it with {loss} at every sync",
        hook_field(hook),
        "it is deleted before it is created again",
        help=f"make it an ordinary object; a negative {deployer.order_annotation} has it applied early",
        operation=Operation.UPGRADE,
    )


def _runs_again(hook: Resource, event: str, deployer: Deployer) -> Problem | None:
    """One with the deployer's own hook annotation is meant to run again."""
    of_helm, at = hook.as_built.hook_events, hook_field(hook)
    is_once = of_helm and set(of_helm).isdisjoint(_UPGRADE) and at.path == HELM_HOOK
    is_deleted = delete_policies(hook) & {"before-hook-creation", "hook-succeeded"}
    if not (is_once and is_deleted and hook.kind in ("Job", "Pod")):
        return None
    return Problem(
        Level.NOTE,
        f"Helm runs the hook {hook} only at the install, but {deployer.name} runs it at every sync",
        at,
        f"makes it a {event_name(hook, event)} hook",
        help="make sure that it is safe to repeat",
        operation=Operation.UPGRADE,
    )
