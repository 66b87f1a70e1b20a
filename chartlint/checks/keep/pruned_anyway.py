"""A PVC has `keep`, and its deployer does not read that when it prunes."""

from collections.abc import Iterator

from chartlint.analysis.resource_policy import POLICY, is_kept
from chartlint.deployers import deployer_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule


@rule("keep/pruned-anyway", modes=FILES_ONLY, traits=Trait.LATER)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    deployer = deployer_of(release)
    for claim in release.resources if deployer.syncs_charts else ():
        if claim.kind == "PersistentVolumeClaim" and is_kept(claim) and not deployer.keeps(claim):
            yield Problem(
                Level.NOTE,
                f"keep does not protect {claim}: {deployer.name} prunes it with its data once it is no longer deployed",
                Field(claim, POLICY),
                f"counts only for {deployer.removal}",
                help=f"annotate it with `{deployer.keep_annotation}` too",
            )
