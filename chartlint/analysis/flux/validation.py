"""Checks a Flux object against its CRD, for `release/invalid-spec` and `skew/flux-field`."""

from collections.abc import Iterator
from functools import lru_cache

from chartlint.analysis.crds.definitions import CRD, definitions_in, version_of
from chartlint.analysis.crds.validation import DEPENDS_ON_HELM, field_of
from chartlint.analysis.flux.installation import flux_of
from chartlint.analysis.hooks import rejection_level
from chartlint.deployers.features import helm_has
from chartlint.flux import migration, schemas, versions
from chartlint.flux.schemas import Revision
from chartlint.kube.structural import Violation, ViolationKind, is_common_metadata
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, dotted
from chartlint.model.finding import Level
from chartlint.model.fix import Fix
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, with_condition
from chartlint.model.semver import Version
from chartlint.model.unknown import is_unknown

# The Flux Operator adds them to the CRDs of Alert and Receiver.
_OPERATOR_KINDS = ("FluxInstance", "ResourceSet", "ResourceSetInputProvider")


def is_checked(resource: Resource, cluster: Cluster, *path: str | int) -> bool:
    """Whether the value is final. If only part of a cluster is known, another Kustomization may replace a variable."""
    value = dig(resource.body, *path)
    return not is_unknown(value) and (cluster.is_closed or not (isinstance(value, str) and "${" in value))


def rejections_of(resource: Resource, cluster: Cluster) -> Iterator[tuple[Violation, Revision | None]]:
    """Each violation, with the other Flux or the other version of the kind that accepts the field, if any."""
    flux, helm = flux_of(cluster), cluster.target.helm
    found = _rejected(resource, flux) if versions.is_flux_group(resource.group) else []
    if found and not (helm and helm_has("server-side-apply", helm)) and resource not in cluster.list(resource.kind):
        # A chart renders it, and Helm 3 does not use server-side apply.
        found = schemas.rejections(resource.body, flux, server_side=False)
    for violation in found:
        if is_checked(resource, cluster, *violation.path) and not is_common_metadata(violation.path):
            accepted_by = schemas.first_to_accept(resource.body, violation, flux)
            if accepted_by or not _is_patched_in(resource, violation, cluster):
                yield violation, accepted_by


def violation_problem(resource: Resource, violation: Violation, cluster: Cluster, reason: str) -> Problem:
    flux, newest = flux_of(cluster), versions.newest_minor()
    level, effect, condition = rejection_level(resource), "is rejected by the API server", ""
    if flux and flux.minor > newest:
        level, effect = Level.WARNING, f"is invalid on Flux 2.{newest}, the newest that chartlint knows"
    elif violation.is_pruned:
        level, effect = Level.WARNING, DEPENDS_ON_HELM
    elif _names_a_watched_kind(resource, violation) and not violation.hint:
        condition = "" if schemas.first_to_accept(resource.body, violation, flux) else "unless its CRD is patched"
    message, key = f"{title_of(resource)} {effect}: {reason}", f"{violation.kind} {dotted(violation.path)}"
    problem = Problem(level, message, field_of(resource, violation), outcome=violation.outcome, key=key)
    return with_condition(problem, condition)


@lru_cache(maxsize=1024)
def _rejected(resource: Resource, flux: Version | None) -> list[Violation]:
    """Two rules ask this of each object."""
    return schemas.rejections(resource.body, flux)


def _is_patched_in(resource: Resource, violation: Violation, cluster: Cluster) -> bool:
    """Whether the cluster's CRD is patched to accept what Flux's own CRD rejects."""
    if _names_a_watched_kind(resource, violation) and dig(resource.body, *violation.path) in _OPERATOR_KINDS:
        return True
    is_incomplete = violation.kind in (ViolationKind.REQUIRED, ViolationKind.COMBINATION)
    if is_incomplete and not schemas.rejections(resource.body, None):
        return False  # an older Flux accepts it too, and the target may be an upgrade that is only planned
    own = [crd.schema(version_of(resource)) for crd in definitions_in(cluster.list(CRD)) if crd.serves(resource)]
    return any(schema and schemas.accepts(schema, resource.body, violation) for schema in own)


def _names_a_watched_kind(resource: Resource, violation: Violation) -> bool:
    """Add-ons tell their users to patch their kinds into the CRDs of Alert and Receiver."""
    is_kind_enum = violation.kind is ViolationKind.ENUM and violation.path[3:] == ("kind",)
    return is_kind_enum and resource.kind in ("Alert", "Receiver")


def migration_of(resource: Resource, cluster: Cluster, at: Field) -> Fix | None:
    """If the Flux version is unknown, this moves to the newest API version. `--fix` then skips it and says why."""
    flux = flux_of(cluster)
    minor = flux.minor if flux else versions.newest_minor()
    stored = versions.stored(resource.kind, minor)
    if not stored or (not flux and stored.api_version == resource.api_version):
        return None
    edits = migration.migrate(resource.body, minor)
    return Fix(f"migrate {title_of(resource)} to {stored.api_version}", at, tuple(edits)) if edits else None
