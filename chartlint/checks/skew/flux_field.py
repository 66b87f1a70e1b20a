"""Fields of a Flux object that belong to another Flux, or to another version of its kind."""

from collections.abc import Iterator

from chartlint.analysis.flux.installation import flux_of
from chartlint.analysis.flux.validation import FluxValidationError, migration_of, rejections_of
from chartlint.flux import migration, versions
from chartlint.flux.references import title_of
from chartlint.flux.schemas import Revision
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, dotted
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, object_rule


@object_rule("skew/flux-field", modes=FILES_AND_CLUSTER)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    for rejection in rejections_of(resource, cluster):
        if rejection.accepted_by:
            cause, label, remedy = _explain(resource, rejection, rejection.accepted_by)
            message, outcome = f"{rejection.verdict}: {cause}", rejection.violation.outcome
            is_retired = any(rejection.at.path in field.paths_in(resource.body) for field in migration.RETIRED)
            fix = migration_of(resource, cluster, rejection.at) if is_retired else None
            yield Problem(
                rejection.level, message, rejection.at, label, outcome=outcome, help=remedy, key=rejection.key, fix=fix
            )
    if flux := flux_of(cluster):
        yield from _lost_in_storage(resource, cluster, flux.minor)


def _explain(resource: Resource, rejection: FluxValidationError, other: Revision) -> tuple[str, str, str]:
    path, since = rejection.violation.path, f"Flux {other.since}".removesuffix(".0")
    if other.api_version == resource.api_version:
        return (
            f"{rejection.violation.message} before {since}",
            f"needs {since}",
            f"upgrade to {since}, or do without it",
        )
    cause = f"{resource.api_version} has no {dotted(path)}"
    for retired in migration.RETIRED:
        if retired.kind == resource.kind and path in retired.paths_in(resource.body):
            remedy = f"move it into {retired.successor}" if retired.successor else "remove it: it had no effect"
            return cause, "only older versions have it", remedy
    return cause, "not in this version", f"use {other.api_version}, which has it from {since} on"


def _lost_in_storage(resource: Resource, cluster: Cluster, minor: int) -> Iterator[Problem]:
    """Flux has no conversion webhook: what the stored version lacks is pruned, and no controller ever sees it."""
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
            yield Problem(Level.WARNING, message, at, "dropped in silence", help=remedy, key=dotted(path), fix=fix)
