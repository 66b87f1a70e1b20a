"""A HelmRelease is removed or renamed, so pruning it uninstalls a release that has data."""

from collections.abc import Iterator

from chartlint.analysis.change import allowing_for_hidden_values, retarget
from chartlint.analysis.resource_policy import KEEP_FIRST, deletions, lost_in_uninstall, which_deletes
from chartlint.deployers import is_pruned
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind


@rule("upgrade/release-removed", needs={Requirement.PREVIOUS}, modes=FILES_AND_CLUSTER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    old = release.previous() if release.is_removed or release.helm_release else None
    if not (old and old.helm_release):
        return
    then, now = HelmRelease(old.helm_release), release.helm_release
    if (now and str(HelmRelease(now)) == str(then)) or (pruned := _is_pruned(then, cluster)) is Answer.NO:
        return
    lost = lost_in_uninstall(old)
    conditions = () if pruned is Answer.YES else ("once the old HelmRelease is pruned",)
    if now:
        which = "the old release" if retarget(old, release, cluster) else "the release that both manage"
        problem = Problem(
            Level.ERROR if lost else Level.WARNING,
            f"{then} becomes {HelmRelease(now)}, so Flux uninstalls {which}{which_deletes(lost, old)}",
            Field(now, ("metadata", "namespace" if now.name == then.resource.name else "name")),
            "Flux treats this as a new object",
            related=deletions(lost),
            help="first suspend the old HelmRelease in a separate change, which protects its release; then rename it, "
            f"with releaseName {then.release_name} and the same targetNamespace and storageNamespace",
            conditions=conditions,
        )
        yield allowing_for_hidden_values(problem, old)
    elif not old.rendered:
        reason = "it is removed and its chart did not render, so what that deletes is unknown"
        kind = old.not_rendered_because.kind if old.not_rendered_because else UncheckedKind.INVALID
        yield Unchecked(release.label, reason, kind=kind)
    elif lost:
        yield Problem(
            Level.WARNING,
            f"{then} is removed, so Flux uninstalls its release{which_deletes(lost, old)}",
            Field(old.helm_release),
            "no longer in this cluster",
            related=deletions(lost),
            help=f"if you do not want that, {KEEP_FIRST}, or suspend the HelmRelease",
            conditions=conditions,
        )


def _is_pruned(spec: HelmRelease, cluster: Cluster) -> Answer:
    """Whether removing the HelmRelease from the repository uninstalls its release."""
    return Answer.NO if spec.is_suspended else is_pruned(spec.resource, cluster)
