"""One change moves an object from one HelmRelease to another."""

from collections.abc import Iterator

from chartlint.analysis.matching import NAME, OWNERSHIP_ERROR, listed, manifest_of, other_owners, title
from chartlint.analysis.resource_policy import ANNOTATION, is_kept
from chartlint.deployers import deployer_of, takes_ownership
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait, rule


@rule("upgrade/object-moved", needs={Requirement.PREVIOUS}, modes=FILES_AND_CLUSTER, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    old = release.previous() if (deployer_of(release).declaration and release.rendered) or release.is_removed else None
    if not old:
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
            else f"first deploy `{ANNOTATION}: keep` on it, and move it in a later change",
            conditions=conditions,
        )
