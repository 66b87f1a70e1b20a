"""What the API server makes of a Flux object. One rule takes the plain mistakes, another those of version."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from chartlint.analysis.flux.installation import flux_of
from chartlint.analysis.hooks import rejection_level
from chartlint.deployers.features import helm_has
from chartlint.flux import migration, schemas, versions
from chartlint.flux.references import title_of
from chartlint.flux.schemas import Revision
from chartlint.kube.structural import Violation, ViolationKind, is_common_metadata
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, dig, dotted, list_at, map_at, text_at
from chartlint.model.finding import Level
from chartlint.model.fix import Fix
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.semver import Version
from chartlint.model.unknown import is_unknown

# The Flux Operator adds them to the CRDs of Alert and Receiver.
_OPERATOR_KINDS = ("FluxInstance", "ResourceSet", "ResourceSetInputProvider")


@dataclass(frozen=True)
class FluxValidationError:
    violation: Violation
    level: Level
    verdict: str  # a message up to its colon
    at: Field
    accepted_by: Revision | None  # another Flux, or another version of the kind

    @property
    def key(self) -> str:
        return f"{self.violation.kind} {dotted(self.violation.path)}"


def is_checked(resource: Resource, cluster: Cluster, *path: str | int) -> bool:
    """Where not all of a cluster is known, a Kustomization elsewhere may still fill a variable in."""
    value = dig(resource.body, *path)
    return not is_unknown(value) and (cluster.is_closed or not (isinstance(value, str) and "${" in value))


def rejections_of(resource: Resource, cluster: Cluster) -> Iterator[FluxValidationError]:
    flux, helm = flux_of(cluster), cluster.target.helm
    found = _rejected(resource, flux) if versions.is_flux_group(resource.group) else []
    if found and not (helm and helm_has("server-side-apply", helm)) and resource not in cluster.list(resource.kind):
        # A chart renders it, and Helm 3 does not use server-side apply.
        found = schemas.rejections(resource.body, flux, server_side=False)
    for violation in found:
        if is_checked(resource, cluster, *violation.path) and not is_common_metadata(violation.path):
            accepted_by = schemas.first_to_accept(resource.body, violation, flux)
            if accepted_by or not _is_patched_in(resource, violation, cluster):
                level, verdict = _verdict(resource, violation, flux, accepted_by)
                yield FluxValidationError(violation, level, verdict, Field(resource, _at(violation)), accepted_by)


@lru_cache(maxsize=1024)
def _rejected(resource: Resource, flux: Version | None) -> list[Violation]:
    """Two rules ask this of each object."""
    return schemas.rejections(resource.body, flux)


def _is_patched_in(resource: Resource, violation: Violation, cluster: Cluster) -> bool:
    """Whether the cluster's CRD takes what Flux's own does not."""
    if _names_a_watched_kind(resource, violation) and dig(resource.body, *violation.path) in _OPERATOR_KINDS:
        return True
    if violation.kind in (ViolationKind.REQUIRED, ViolationKind.COMBINATION) and not schemas.rejections(
        resource.body, None
    ):
        return False  # an older Flux takes it too, and the target may be an upgrade that is only planned
    own = [
        map_at(version, "schema", "openAPIV3Schema")
        for crd in cluster.list("CustomResourceDefinition")
        for version in list_at(crd.body, "spec", "versions")
        if text_at(crd.body, "spec", "names", "kind") == resource.kind
        and f"{text_at(crd.body, 'spec', 'group')}/{text_at(version, 'name')}" == resource.api_version
    ]
    return any(schema and schemas.accepts(schema, resource.body, violation) for schema in own)


def _names_a_watched_kind(resource: Resource, violation: Violation) -> bool:
    """Add-ons tell their users to patch their kinds into these two lists."""
    return (
        violation.kind is ViolationKind.ENUM
        and resource.kind in ("Alert", "Receiver")
        and violation.path[3:] == ("kind",)
    )


def migration_of(resource: Resource, cluster: Cluster, at: Field) -> Fix | None:
    """For an unknown Flux it is the move to the newest version, which `--fix` then declines, saying why."""
    flux = flux_of(cluster)
    minor = flux.minor if flux else versions.newest_minor()
    stored = versions.stored(resource.kind, minor)
    if not stored or (not flux and stored.api_version == resource.api_version):
        return None
    edits = migration.migrate(resource.body, minor)
    return Fix(f"migrate {title_of(resource)} to {stored.api_version}", at, tuple(edits)) if edits else None


def _verdict(
    resource: Resource, violation: Violation, flux: Version | None, other: Revision | None
) -> tuple[Level, str]:
    title, newest = title_of(resource), versions.newest_minor()
    if flux and flux.minor > newest:
        return Level.WARNING, f"{title} is invalid on Flux 2.{newest}, the newest that chartlint knows"
    if _names_a_watched_kind(resource, violation) and not (violation.hint or other):
        return Level.WARNING, f"{title} is refused by the API server unless its CRD is patched"
    if violation.is_pruned:
        return Level.WARNING, f"{title} loses a field under Helm 3, and is refused under Helm 4"
    return rejection_level(resource), f"{title} is refused by the API server"


def _at(violation: Violation) -> KeyPath:
    return (violation.path[:-1] or ("kind",)) if violation.kind is ViolationKind.REQUIRED else violation.path
