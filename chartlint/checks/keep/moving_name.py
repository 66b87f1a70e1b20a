"""Kept objects whose name changes from one release to the next."""

from collections.abc import Iterator

from chartlint.analysis.change import allowing_for_hidden_values
from chartlint.analysis.renaming import Renaming, renamings
from chartlint.analysis.resource_policy import (
    POLICY,
    affected,
    is_kept,
    rollback_error,
    rollback_level,
    trips_on_rollback,
    under_flux,
)
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import Problem, rule, with_condition
from chartlint.model.unchecked import Unchecked


@rule("keep/moving-name", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    for renaming in renamings(release, filter(is_kept, release.resources)):
        yield _problem(renaming, release, cluster) if isinstance(renaming, Renaming) else renaming


def _problem(renaming: Renaming, release: Release, cluster: Cluster) -> Problem:
    resource, when, helm = renaming.resource, renaming.when, cluster.target.helm
    trips = trips_on_rollback(helm)
    flux = under_flux(release, "tries for ever, failing on the old and the new name in turn")
    fails = f"the first rollback after an upgrade fails on {affected(cluster.target)}{flux}"
    harm = fails if trips else "each upgrade leaves an orphan"
    problem = Problem(
        rollback_level(release, cluster.target) if trips else Level.NOTE,
        f"the name of the kept {resource} changes {when}, so {harm}",
        Field(resource, ("metadata", "name")),
        label=f"changes {when}",
        related=((Field(resource, POLICY), "the old one stays behind, for good"), *renaming.related),
        outcome=rollback_error(resource, helm) if trips else "",
        help="give it a fixed name, or take the annotation off",
        key=f"{resource.kind} {when}",
    )
    return allowing_for_hidden_values(with_condition(problem, renaming.condition), release)
