"""Fields of a Flux object that belong to another Flux, or to another version of its kind."""

from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.flux.installation import flux_of
from chartlint.analysis.flux.validation import migration_of, rejections_of, violation_problem
from chartlint.flux import migration, versions
from chartlint.flux.schemas import Revision
from chartlint.kube.structural import Violation
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, dotted
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, object_rule


@object_rule("skew/flux-field", modes=FILES_AND_CLUSTER)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    for violation, accepted_by in rejections_of(resource, cluster):
        if accepted_by:
            yield _rejected(resource, violation, accepted_by, cluster)
    if flux := flux_of(cluster):
        yield from _lost_in_storage(resource, cluster, flux.minor)


def _rejected(resource: Resource, violation: Violation, accepted_by: Revision, cluster: Cluster) -> Problem:
    path, since = violation.path, f"Flux {accepted_by.since}".removesuffix(".0")
    retired = [old for old in migration.RETIRED if old.kind == resource.kind and path in old.paths_in(resource.body)]
    reason = f"{resource.api_version} has no {dotted(path)}"
    if accepted_by.api_version == resource.api_version:
        reason = f"{violation.message} before {since}"
        label, remedy = f"needs {since}", f"upgrade to {since}, or do without it"
    elif retired:
        label = "only older versions have it"
        remedy = f"move it into {retired[0].successor}" if retired[0].successor else "remove it: it had no effect"
    else:
        label, remedy = "not in this version", f"use {accepted_by.api_version}, which has it from {since} on"
    fix = migration_of(resource, cluster, Field(resource, path)) if retired else None
    return replace(violation_problem(resource, violation, cluster, reason), label=label, help=remedy, fix=fix)


def _lost_in_storage(resource: Resource, cluster: Cluster, minor: int) -> Iterator[Problem]:
    """Flux has no conversion webhook, so the API server drops the fields that the stored version does not have."""
    api, stored = versions.find(resource.api_version, resource.kind), versions.stored(resource.kind, minor)
    if not (api and stored and api.is_served(minor) and api != stored):
        return
    for retired, path in migration.retired_in(resource.body, minor):
        if retired.successor and dig(resource.body, *path):
            message = (
                f"{title_of(resource)} loses {dotted(path)} on Flux 2.{minor}: "
                f"it is stored as {stored.api_version}, which has no such field"
            )
            remedy = f"move it into {retired.successor}"
            at = Field(resource, path)
            fix = migration_of(resource, cluster, at)
            yield Problem(Level.WARNING, message, at, "silently dropped", help=remedy, key=dotted(path), fix=fix)
