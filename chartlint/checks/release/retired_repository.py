"""A chart repository's URL no longer answers."""

from collections.abc import Iterator

from chartlint.flux.references import SOURCE_GROUP, is_legacy_release
from chartlint.flux.urls import retired
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, dig, text_at
from chartlint.model.finding import Level
from chartlint.model.fix import Fix, Set
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, object_rule, with_condition


@object_rule("release/retired-repository")
def check(resource: Resource, _cluster: Cluster) -> Iterator[Problem]:
    is_repository = (resource.group, resource.kind) == (SOURCE_GROUP, "HelmRepository")
    path: KeyPath = ("spec", "url") if is_repository else ("spec", "chart", "repository")
    if (is_repository or is_legacy_release(resource)) and (gone := retired(text_at(resource.body, *path))):
        at = Field(resource, path)
        # Only a successor that Helm itself names surely has the same charts. Never send it the old credentials.
        is_safe = gone.sure and gone.successor and not dig(resource.body, "spec", "secretRef")
        state = "is shut down" if gone.sure else "is reported to be shut down, so its charts cannot be fetched"
        problem = Problem(
            Level.ERROR,
            f"{title_of(resource)} points at {gone.address}, which {state}",
            at,
            help=f"use {gone.successor}" if gone.successor else "find where its charts are published now",
            fix=Fix(f"use {gone.successor}", at, (Set(path, gone.successor),)) if is_safe else None,
            conditions=() if gone.sure else ("unless it is back",),
        )
        yield with_condition(problem, "it fails once it is resumed" if dig(resource.body, "spec", "suspend") else "")
