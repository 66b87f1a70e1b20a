"""The upgrade succeeds and deletes a PVC, a CRD or a Namespace."""

from collections.abc import Iterator
from functools import partial

from chartlint.analysis.change import Change, on_change
from chartlint.analysis.dropped_objects import is_kept_too_late, problem_about_dropped
from chartlint.analysis.matching import identity
from chartlint.analysis.pruning import (
    Pruned,
    heirs_of,
    loss_in,
    pruned_from,
    unless_emptied,
    unrendered_beside,
    user_of,
)
from chartlint.analysis.resource_policy import loss_with
from chartlint.deployers import deployer_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartLine, Field, Pointer
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, RuleResults, Trait, rule, with_condition
from chartlint.model.wording import some

_MOST_RELATED = 4


@rule("upgrade/data-deleted", needs={Requirement.PREVIOUS}, traits=Trait.FIXED_OUTSIDE_CHART | Trait.DELETION)
def check(release: Release, cluster: Cluster) -> RuleResults:
    yield from _of_chart(release, cluster) if release.rendered else _by_pruning(release, cluster)


def _by_pruning(release: Release, cluster: Cluster) -> Iterator[Problem]:
    """People remove whole applications on purpose, so only what is still in use gives an error."""
    unused: list[Pruned] = []
    for pruned in pruned_from(release, cluster):
        if pruned.heir or not loss_with(old := pruned.old):
            continue
        if user := user_of(old, cluster):
            yield Problem(
                Level.ERROR,
                f"{release.label} prunes {_with_loss(old, cluster)}, and {user.resource} still needs it",
                _removal(old, release),
                f"no longer has {old}",
                related=((Field(old), "as it was deployed"), (user, "it is needed here")),
                key=str(old),
                help=f"keep it, or {_keep_first(release)}",
                conditions=pruned.conditions,
            )
        elif loss_in(cluster, old):
            unused.append(pruned)
    # A PVC says more about what is lost than its Namespace does.
    if lost := sorted((pruned.old for pruned in unused), key=lambda old: old.kind != "PersistentVolumeClaim"):
        others = f", and also {some(map(str, lost[1:]))}" if lost[1:] else ""
        yield Problem(
            Level.WARNING,
            f"{release.label} {'is removed, and ' * release.is_removed}prunes {_with_loss(lost[0], cluster)}{others}",
            _removal(lost[0], release),
            f"no longer has {lost[0]}" if not release.is_removed else "no longer applied",
            related=tuple((Field(old), "as it was deployed") for old in lost[release.is_removed : _MOST_RELATED]),
            key=str(lost[0]),
            help=f"if you do not want that, {_keep_first(release)}",
            conditions=unused[0].conditions,
        )


def _removal(old: Resource, release: Release) -> Pointer:
    return Field(old) if release.is_removed else ChartLine(old.origin.file)


def _with_loss(old: Resource, cluster: Cluster) -> str:
    return f"{old} with {loss}" if (loss := loss_in(cluster, old)) else str(old)


def _keep_first(release: Release) -> str:
    deployer = deployer_of(release.previous() or release)
    return f"first deploy `{deployer.spare_annotation if release.is_removed else deployer.keep_annotation}` on it"


@partial(on_change, helm_only=False)
def _of_chart(change: Change) -> Iterator[Problem]:
    deployer, cluster = deployer_of(change.new), change.cluster
    for old in change.dropped(lambda old: loss_with(old) and not deployer.keeps(old)):
        has_moved = deployer.syncs_charts and heirs_of(identity(old, change.old, cluster), change.new, cluster)
        if has_moved or is_kept_too_late(change, old):
            continue
        message = f"the upgrade deletes {old} with {loss_with(old)}, because {_reason(change, old)}"
        advice = f"first deploy `{deployer.keep_annotation}` on it, and make this change in a later release"
        problem = problem_about_dropped(change, old, Level.ERROR, message, advice)
        condition = deployer.pruning_condition(old) or unless_emptied(change.new)
        yield with_condition(problem, condition or unrendered_beside(change.old, cluster))


def _reason(change: Change, old: Resource) -> str:
    if counterpart := change.counterpart(old):
        is_crd = counterpart.role is ResourceClass.CRD
        return "it moves to crds/, which Helm treats as a removal" if is_crd else "it becomes a hook"
    if successor := change.successor(old):
        return "it changes its namespace" if successor.name == old.name else f"it is renamed to {successor.name}"
    return "it is no longer rendered"
