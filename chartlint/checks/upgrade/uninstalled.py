"""Changes to a HelmRelease after which Flux uninstalls its release."""

from collections.abc import Iterator

from chartlint.checks.change import allowing_for_hidden_values, retarget, uninstalls_first
from chartlint.checks.keep.policy import ANNOTATION, loss_with, survives_uninstall
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import title_of
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem
from chartlint.model.unchecked import Unchecked, UncheckedKind

_MOST_NAMED = 3
_PRUNE = "kustomize.toolkit.fluxcd.io/prune"
_KEEP_FIRST = f"first release `{ANNOTATION}: keep` on what must stay"


def replaced(release: Release, cluster: Cluster) -> Iterator[Problem]:
    old = release.previous() if release.helm_release else None
    if not (old and old.helm_release and release.helm_release and (change := retarget(old, release, cluster))):
        return
    spec, lost, flux = HelmRelease(release.helm_release), _lost(old), cluster.target.flux
    if str(spec) != str(HelmRelease(old.helm_release)):
        return  # another object, so the old one is pruned
    level = Level.WARNING
    if not uninstalls_first(old, release, cluster):
        harm, lost = "Flux installs a second release and leaves the old one running", []
    else:
        is_certain = bool(flux or not spec.resource.api_version.endswith("v2beta1")) and not spec.is_suspended
        level = Level.ERROR if lost and is_certain else Level.WARNING
        who = "Flux" if is_certain else "once it is resumed, Flux" if spec.is_suspended else "Flux from 2.2 on"
        harm = f"{who} uninstalls the release before it installs the new one{_which_deletes(lost, old)}"
    pin = f"set releaseName to {change.old}" if change.what == "release name" else "undo it"
    problem = Problem(
        level,
        f"the {change.what} of {spec} changes from {change.old} to {change.new}, so {harm}",
        Field(release.helm_release, change.path),
        f"makes the {change.what} {change.new}",
        related=_deletions(lost),
        help=f"{pin}, or {_KEEP_FIRST}",
    )
    yield allowing_for_hidden_values(problem, old)


def removed(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    old = release.previous() if release.is_removed or release.helm_release else None
    if not (old and old.helm_release):
        return
    then, now = HelmRelease(old.helm_release), release.helm_release
    if (now and str(HelmRelease(now)) == str(then)) or (is_pruned := _is_pruned(then, cluster)) is Answer.NO:
        return
    lost = _lost(old)
    when = "Flux" if is_pruned is Answer.YES else "once the old object is pruned, Flux"
    if now:
        which = "the old release" if retarget(old, release, cluster) else "the release that both stand for"
        problem = Problem(
            Level.ERROR if lost and is_pruned is Answer.YES else Level.WARNING,
            f"{then} becomes {HelmRelease(now)}, so {when} uninstalls {which}{_which_deletes(lost, old)}",
            Field(now, ("metadata", "namespace" if now.name == then.resource.name else "name")),
            "another object, for Flux",
            related=_deletions(lost),
            help="first suspend the old HelmRelease in a change of its own, which spares its release; then rename it, "
            f"with releaseName {then.release_name} and the same targetNamespace and storageNamespace",
        )
        yield allowing_for_hidden_values(problem, old)
    elif not old.rendered:
        reason = "it is removed and its chart did not render, so what that deletes is unknown"
        yield Unchecked(release.label, reason, kind=old.obstacle.kind if old.obstacle else UncheckedKind.INVALID)
    elif lost:
        yield Problem(
            Level.WARNING,
            f"{then} is removed, so {when} uninstalls its release{_which_deletes(lost, old)}",
            Field(old.helm_release),
            "no longer in this cluster",
            related=_deletions(lost),
            help=f"if that is not meant, {_KEEP_FIRST}, or suspend the HelmRelease",
        )


def _is_pruned(spec: HelmRelease, cluster: Cluster) -> Answer:
    """Whether taking the HelmRelease out of the repository uninstalls its release."""
    marks = spec.resource.annotations | map_at(spec.resource.body, "metadata", "labels")
    if spec.is_suspended or marks.get(_PRUNE) == "disabled":
        return Answer.NO
    applier = (cluster.before() or cluster).kustomization_of(spec.resource)
    if not applier:
        return Answer.UNKNOWN
    # The Kustomization as the change leaves it decides; one that goes too does so by its last spec.
    same = (each for each in cluster.objects("Kustomization") if title_of(each) == title_of(applier))
    current = next(same, None)
    settings = map_at((current or applier).body, "spec")
    if settings.get("prune") is False and (
        current or settings.get("deletionPolicy") in (None, "Orphan", "MirrorPrune")
    ):
        return Answer.NO
    return Answer.YES if current and settings.get("prune") is True and not settings.get("suspend") else Answer.UNKNOWN


def _lost(release: Release) -> list[Resource]:
    return [each for each in release.resources if loss_with(each) and not survives_uninstall(each)]


def _which_deletes(lost: list[Resource], release: Release) -> str:
    if not release.rendered:
        return ", which deletes any claim, CRD or Namespace that the chart does not keep"
    if len(lost) == 1:
        return f", which deletes {lost[0]} with {loss_with(lost[0])}"
    more = f" and {len(lost) - _MOST_NAMED} more" if len(lost) > _MOST_NAMED else ""
    return f", which deletes {', '.join(map(str, lost[:_MOST_NAMED]))}{more} with all that they hold" if lost else ""


def _deletions(lost: list[Resource]) -> tuple[tuple[Pointer, str], ...]:
    return tuple((Field(each), "it was deployed without keep") for each in lost[:_MOST_NAMED])
