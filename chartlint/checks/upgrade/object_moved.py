"""One change takes an object out of one HelmRelease and puts it into another."""

from collections.abc import Iterator

from chartlint.analysis.matching import NAME, NOT_OURS, manifest_of, others_with, some, title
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
    for other, shared in others_with(dropped, old, cluster):
        takes = takes_ownership(other, cluster, Operation.UPGRADE if other.previous() else Operation.INSTALL)
        kept = {key: resource for key, resource in shared.items() if is_kept(dropped[key])}
        pruned = {key: resource for key, resource in shared.items() if key not in kept}
        if kept and takes is Answer.NO:
            level, shared, harm = Level.ERROR, kept, "it is kept with its old owner's marks, so the new owner fails"
        elif not pruned or (deployer_of(other).depends_on(deployer_of(old)) and not release.is_removed):
            continue
        elif takes is Answer.NO:
            level, shared, harm = Level.WARNING, pruned, "if the new owner goes first, it fails"
        else:
            level, shared, harm = Level.WARNING, pruned, "if the new owner goes first, the old one then deletes it"
        key, theirs = next(iter(shared.items()))
        yield Problem(
            level,
            f"{some(shared)} moves from {title(old)} to {title(other)}: {harm}",
            Field(theirs, NAME),
            "its new owner",
            related=((Field(dropped[key], NAME), "its old owner"),),
            outcome=NOT_OURS if takes is Answer.NO else "",
            help="drop it in one change and add it in the next"
            if takes is Answer.NO
            else f"first release `{ANNOTATION}: keep` on it, and move it in a later change",
        )
