"""A release is removed or renamed, so its deployer uninstalls it with its data."""

from collections.abc import Iterator

from chartlint.analysis.change import allowing_for_hidden_values, retarget
from chartlint.analysis.resource_policy import KEEP_FIRST, deletions, lost_in_uninstall, which_deletes
from chartlint.deployers import deployer_of, is_uninstalled
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import title_of
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind


@rule("upgrade/release-removed", needs={Requirement.PREVIOUS}, modes=FILES_AND_CLUSTER)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    old = release.previous() if release.is_removed or (release.declaration and deployer_of(release).runs_helm) else None
    if not (old and old.declaration and (deployer := deployer_of(old)).runs_helm):
        return
    title, kind, now = title_of(old.declaration), old.declaration.kind, release.helm_release
    is_same = release.declaration and title_of(release.declaration) == title
    is_handed_over = release.declaration and release.declaration.kind != kind
    if is_same or is_handed_over or (pruned := is_uninstalled(old, cluster)) is Answer.NO:
        return
    lost = lost_in_uninstall(old)
    conditions = () if pruned is Answer.YES else (f"once the old {kind} is pruned",)
    if now and old.helm_release:
        then = HelmRelease(old.helm_release)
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
        cause = old.not_rendered_because
        yield Unchecked(release.label, reason, kind=cause.kind if cause else UncheckedKind.INVALID)
    elif lost:
        yield Problem(
            Level.WARNING,
            f"{title} is removed, so {deployer.name} uninstalls its release{which_deletes(lost, old)}",
            Field(old.declaration),
            "no longer in this cluster",
            related=deletions(lost),
            help=f"if you do not want that, {KEEP_FIRST}{', or suspend the HelmRelease' * bool(old.helm_release)}",
            conditions=conditions,
        )
