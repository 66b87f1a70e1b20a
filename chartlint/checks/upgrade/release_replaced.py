"""A HelmRelease gets another release name, namespace or chart name, so Flux uninstalls the live release."""

from collections.abc import Iterator

from chartlint.analysis.change import allowing_for_hidden_values, retarget
from chartlint.analysis.resource_policy import KEEP_FIRST, deletions, lost_in_uninstall, which_deletes
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import Problem, Trait, rule


@rule(
    "upgrade/release-replaced",
    needs={Requirement.PREVIOUS},
    traits=Trait.UNINSTALL,
    anonymous="this change makes Flux uninstall the release of {subject}, with objects that you may not read",
)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    old = release.previous() if release.helm_release else None
    if not (old and old.helm_release and release.helm_release and (change := retarget(old, release, cluster))):
        return
    spec, lost, flux = HelmRelease(release.helm_release), lost_in_uninstall(old), cluster.target.flux
    if str(spec) != str(HelmRelease(old.helm_release)):
        return  # upgrade/release-removed reports a renamed HelmRelease
    conditions: tuple[str, ...] = ()
    if not change.uninstalls_first:
        result, lost = "Flux installs a second release and leaves the old one running", []
    else:
        result = f"Flux uninstalls the release before it installs the new one{which_deletes(lost, old)}"
        if spec.is_suspended:
            conditions = ("once it is resumed",)
        elif not flux and spec.resource.api_version.endswith("v2beta1"):
            conditions = ("from Flux 2.2 on",)
    undo = f"set releaseName to {change.old}" if change.what == "release name" else "undo it"
    problem = Problem(
        Level.ERROR if lost else Level.WARNING,
        f"the {change.what} of {spec} changes from {change.old} to {change.new}, so {result}",
        Field(release.helm_release, change.path),
        f"changes the {change.what} to {change.new}",
        related=deletions(lost),
        help=f"{undo}, or {KEEP_FIRST}",
        conditions=conditions,
    )
    yield allowing_for_hidden_values(problem, old)
