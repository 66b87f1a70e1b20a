"""A HelmRelease is removed or renamed, so pruning it uninstalls a release that has data."""

from collections.abc import Iterator

from chartlint.analysis.change import allowing_for_hidden_values, retarget
from chartlint.analysis.resource_policy import KEEP_FIRST, deletions, lost_in_uninstall, which_deletes
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind

_PRUNE = "kustomize.toolkit.fluxcd.io/prune"


@rule("upgrade/release-removed", needs={Requirement.PREVIOUS}, modes=FILES_AND_CLUSTER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    old = release.previous() if release.is_removed or release.helm_release else None
    if not (old and old.helm_release):
        return
    then, now = HelmRelease(old.helm_release), release.helm_release
    if (now and str(HelmRelease(now)) == str(then)) or (is_pruned := _is_pruned(then, cluster)) is Answer.NO:
        return
    lost = lost_in_uninstall(old)
    conditions = () if is_pruned is Answer.YES else ("once the old HelmRelease is pruned",)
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
    marks = spec.resource.annotations | map_at(spec.resource.body, "metadata", "labels")
    if spec.is_suspended or marks.get(_PRUNE) == "disabled":
        return Answer.NO
    applier = (cluster.before() or cluster).kustomization_of(spec.resource)
    if not applier:
        return Answer.UNKNOWN
    # The Kustomization's new spec decides. If the change removes the Kustomization too, its old spec does.
    same_name = cluster.list("Kustomization", applier.name)
    current = next((resource for resource in same_name if resource.namespace == applier.namespace), None)
    settings = map_at((current or applier).body, "spec")
    follows_prune = current or settings.get("deletionPolicy") in (None, "Orphan", "MirrorPrune")
    if settings.get("prune") is False and follows_prune:
        return Answer.NO
    return Answer.YES if current and settings.get("prune") is True and not settings.get("suspend") else Answer.UNKNOWN
