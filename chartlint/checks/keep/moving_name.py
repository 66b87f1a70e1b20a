"""Kept objects whose name changes from one release to the next."""

import re
from collections.abc import Iterator
from dataclasses import replace

from chartlint.checks.change import as_upgrade_of
from chartlint.checks.keep.policy import POLICY, affected, is_kept, rollback_error, trips_on_rollback, under_flux
from chartlint.checks.templates import name_code
from chartlint.checks.versions import Mover, all_at_once, movers
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level, Unchecked
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Variation
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem

_HASH_OF_CONTENT = re.compile(r"^(?=.*\b(sha\d+|adler32)sum\b).*(\.Values\b(?!\.\w*Override)|\.Files|\.Template)", re.M)


def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    suspects = [each for each in release.resources if is_kept(each) and not _has_literal_name(release, each)]
    # No variant can tell which value to change to move a hash.
    hashed = [each for each in suspects if _holds_a_hash(release, each)]
    yield from (_problem(each, "with the content that it hashes", None, release, cluster) for each in hashed)
    if not (suspects := [each for each in suspects if each not in hashed]):
        return
    inputs, live = list(movers(release)), as_upgrade_of(release).live

    def render(variation: Variation) -> Release | None:
        """The chart may reuse the name that it finds in the cluster."""
        return release.variant(replace(variation, live=live))

    # One variant with everything changed clears nearly every chart.
    if variant := render(all_at_once(inputs)):
        suspects = _renamed(suspects, release, variant)
    if suspects and (again := render(Variation())):
        random = _renamed(suspects, release, again)
        suspects = [each for each in suspects if each not in random]
        yield from (_problem(each, "at every render", None, release, cluster) for each in random)
    for mover in inputs:
        if not suspects:
            break
        if variant := next(filter(None, map(render, mover.variations)), None):
            renamed = _renamed(suspects, release, variant)
            suspects = [each for each in suspects if each not in renamed]
            yield from (_problem(each, f"with {mover.name}", mover, release, cluster) for each in renamed)
        else:
            reason = f"it does not render with {mover.name} changed, so whether a kept name moves with it is unknown"
            yield Unchecked(release.label, reason)


def _has_literal_name(release: Release, resource: Resource) -> bool:
    line = rf"""^metadata:\r?\n(?:[ \t{{#].*\n)*? {{1,2}}name: *["']?{re.escape(resource.name)}["']?\s*$"""
    return bool(re.search(line, release.template(resource.origin.file), re.M))


def _holds_a_hash(release: Release, resource: Resource) -> bool:
    has_digest = re.search(r"(?<![a-z0-9])[0-9a-f]{5,}(?![a-z0-9])", resource.name.replace(release.name, "", 1))
    return bool(has_digest and _HASH_OF_CONTENT.search(name_code(release, resource)))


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


def _problem(resource: Resource, when: str, mover: Mover | None, release: Release, cluster: Cluster) -> Problem:
    helm = cluster.target.helm
    trips = trips_on_rollback(helm)
    flux = under_flux(release, "tries for ever, failing on the old and the new name in turn")
    fails = f"the first rollback after an upgrade fails on {affected(helm)}{flux}"
    harm = fails if trips else "each upgrade leaves an orphan"
    return Problem(
        Level.WARNING if trips else Level.NOTE,
        f"the name of the kept {resource} changes {when}, so {harm}",
        Field(resource, ("metadata", "name")),
        label=f"changes {when}",
        related=(
            (Field(resource, POLICY), "the old one stays behind, for good"),
            *([(mover.at, "the name follows this")] if mover and mover.at else []),
        ),
        outcome=rollback_error(resource, helm) if trips else "",
        help="give it a fixed name, or take the annotation off",
        gist=f"{resource.kind} {when}",
    )
