"""One change moves an object from one declaration, such as a HelmRelease, to another."""

from collections.abc import Iterator

from chartlint.analysis.flux.order import applies_change_after
from chartlint.analysis.matching import NAME, OWNERSHIP_ERROR, Identity, listed, manifest_of, other_owners, title
from chartlint.analysis.pruning import Pruned, copies_of, loss_in, pruned_from
from chartlint.analysis.resource_policy import is_kept
from chartlint.deployers import declared_by, deployer_of, takes_ownership
from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait, rule


@rule("upgrade/object-moved", needs={Requirement.PREVIOUS}, modes=FILES_AND_CLUSTER, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    yield from _between_charts(release, cluster)
    yield from _between_builds(release, cluster)


def _between_builds(release: Release, cluster: Cluster) -> Iterator[Problem]:
    """The old owner prunes what still has its labels. That matters only where a deletion loses something."""
    moves: dict[Resource, list[Pruned]] = {}
    for pruned in pruned_from(release, cluster):
        if pruned.heir_deployer and pruned.heir_deployer.declaration and _loss(pruned.old, cluster):
            moves.setdefault(pruned.heir_deployer.declaration, []).append(pruned)
    for new_owner, moved in moves.items():
        first = min(moved, key=lambda pruned: pruned.old.kind != "PersistentVolumeClaim")
        assert first.heir and first.heir_deployer
        if (conditions := _conditions(first, new_owner, deployer_of(release).declaration, cluster)) is None:
            continue
        annotation = deployer_of(release.previous() or release).spare_annotation
        more = f" and {len(moved) - 1} more" if moved[1:] else ""
        yield Problem(
            Level.ERROR,
            f"{first.old}{more} move{'' if more else 's'} from {release.label} to {title_of(new_owner)}: "
            f"the old owner deletes it with {_loss(first.old, cluster)}",
            Field(new_owner, NAME) if release.is_removed else Field(first.heir, NAME),
            "its new owner",
            related=((Field(first.old, NAME), "its old owner applied it"),),
            help=f"first deploy `{annotation}` on it, and move it in a later change",
            conditions=conditions,
        )


def _conditions(
    moved: Pruned, new_owner: Resource, old_owner: Resource | None, cluster: Cluster
) -> tuple[str, ...] | None:
    """For the deletion. None if the new owner has put its own labels on the object by then."""
    assert moved.heir and moved.heir_deployer
    if moved.heir_deployer.is_suspended or not moved.heir_deployer.updates(moved.heir):
        is_late = True
    elif old_owner and applies_change_after(old_owner, new_owner, cluster):
        return None
    else:
        is_late = old_owner is not None and applies_change_after(new_owner, old_owner, cluster)
    old = moved.old
    key = Identity(old.group, old.kind, old.namespace, old.name)
    if len(copies_of(key, cluster.before() or cluster)) > 1:
        return ("if the old owner was the last to apply it: several had a copy",)
    return moved.conditions if is_late else ("unless the new owner applies it first",)


def _loss(resource: Resource, cluster: Cluster) -> str:
    deployer = declared_by(resource)
    if not deployer:
        return loss_in(cluster, resource)
    return "" if deployer.is_suspended or not deployer.deletes_when_deleted else "what it deploys"


def _between_charts(release: Release, cluster: Cluster) -> Iterator[Problem]:
    old = release.previous() if (deployer_of(release).declaration and release.rendered) or release.is_removed else None
    if not (old and old.rendered and deployer_of(old).runs_helm):
        return
    remaining = manifest_of(release, cluster)
    dropped = {key: resource for key, resource in manifest_of(old, cluster).items() if key not in remaining}
    for other, shared in other_owners(dropped, old, cluster):
        adopts = takes_ownership(other, cluster, Operation.UPGRADE if other.previous() else Operation.INSTALL)
        kept = {key: resource for key, resource in shared.items() if is_kept(dropped[key])}
        pruned = {key: resource for key, resource in shared.items() if key not in kept}
        conditions: tuple[str, ...] = ()
        if kept and adopts is Answer.NO:
            shared, result = kept, "it is kept with the old ownership metadata, so the new owner fails"
        elif not pruned or (deployer_of(other).depends_on(deployer_of(old)) and not release.is_removed):
            continue
        else:
            shared, conditions = pruned, ("if the new owner is deployed first",)
            result = (
                "the new owner fails"
                if adopts is Answer.NO
                else "the new owner adopts it, and the old owner then deletes it"
            )
        key, theirs = next(iter(shared.items()))
        yield Problem(
            Level.ERROR,
            f"{listed(shared)} moves from {title(old)} to {title(other)}: {result}",
            Field(theirs, NAME),
            "its new owner",
            related=((Field(dropped[key], NAME), "its old owner"),),
            outcome=OWNERSHIP_ERROR if adopts is Answer.NO else "",
            help="remove it in one change and add it in the next"
            if adopts is Answer.NO
            else f"first deploy `{RESOURCE_POLICY}: keep` on it, and move it in a later change",
            conditions=conditions,
        )
