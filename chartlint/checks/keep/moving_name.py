"""Kept objects whose name changes from one release to the next."""

import re
from collections.abc import Iterator

from chartlint.checks.keep.policy import AFFECTED_HELMS, ANNOTATION, is_kept, rollback_error, trips_on_rollback
from chartlint.checks.versions import Mover, all_at_once, movers
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level, Unchecked
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Variation
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem


def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    suspects = [each for each in release.resources if is_kept(each) and not _has_literal_name(release, each)]
    if not suspects:
        return
    inputs = list(movers(release))
    # One variant with everything changed clears nearly every chart.
    if variant := release.variant(all_at_once(inputs)):
        suspects = _renamed(suspects, release, variant)
    if suspects and (again := release.variant(Variation())):
        random = _renamed(suspects, release, again)
        suspects = [each for each in suspects if each not in random]
        # With a lookup, the chart may reuse the name that it finds in the cluster.
        yield from (_problem(each, "at every render", None, cluster) for each in random if not release.lookups)
    for mover in inputs:
        if not suspects:
            break
        if variant := next(filter(None, map(release.variant, mover.variations)), None):
            renamed = _renamed(suspects, release, variant)
            suspects = [each for each in suspects if each not in renamed]
            yield from (_problem(each, f"with {mover.name}", mover, cluster) for each in renamed)
        else:
            reason = f"it does not render with {mover.name} changed, so whether a kept name moves with it is unknown"
            yield Unchecked(release.label, reason)


def _has_literal_name(release: Release, resource: Resource) -> bool:
    line = rf"""^metadata:\r?\n(?:[ \t{{#].*\n)*? {{1,2}}name: *["']?{re.escape(resource.name)}["']?\s*$"""
    return bool(re.search(line, release.template(resource.origin.file), re.M))


def _renamed(suspects: list[Resource], release: Release, variant: Release) -> list[Resource]:
    """Those that give way to a new name from the same template, rather than being switched off."""

    def names_like(suspect: Resource, within: Release) -> set[str]:
        return {
            each.name
            for each in within.resources
            if (each.origin.file, each.kind) == (suspect.origin.file, suspect.kind)
        }

    return [
        each
        for each in suspects
        if each.name not in names_like(each, variant) and names_like(each, variant) - names_like(each, release)
    ]


def _problem(resource: Resource, when: str, mover: Mover | None, cluster: Cluster) -> Problem:
    helm = cluster.target.helm
    trips = trips_on_rollback(helm)
    affected = f"Helm {helm}" if helm else AFFECTED_HELMS
    harm = f"the first rollback after an upgrade fails on {affected}" if trips else "each upgrade leaves an orphan"
    return Problem(
        Level.WARNING if trips else Level.NOTE,
        f"the name of the kept {resource} changes {when}, so {harm}",
        Field(resource, ("metadata", "name")),
        label=f"changes {when}",
        related=(
            (Field(resource, ("metadata", "annotations", ANNOTATION)), "the old one stays behind, for good"),
            *([(mover.at, "the name follows this")] if mover and mover.at else []),
        ),
        outcome=rollback_error(resource, helm) if trips else "",
        help="give it a fixed name, or take the annotation off",
        gist=f"{resource.kind} {when}",
    )
