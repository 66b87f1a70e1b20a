"""References to objects that do not exist.

Someone can always create a missing object by hand. So an error needs a near miss in the same cluster."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import (
    BOOTSTRAP_NAME,
    SOURCE_GROUP,
    Reference,
    is_helm_release,
    is_kustomization,
    reference_at,
)
from chartlint.flux.variables import is_copied, variable_holders
from chartlint.model.cluster import Answer, Cluster, Scope, is_certainly_absent, once_a_cluster
from chartlint.model.data import has, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, with_condition
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import is_unknown

_SOURCE_KINDS = ("GitRepository", "HelmRepository", "OCIRepository", "Bucket", "HelmChart")
_DEPENDENCY_KINDS = ("HelmRelease", "Kustomization")
_DATA_KINDS = ("ConfigMap", "Secret")
_ROOT_SOURCES = ("GitRepository", "OCIRepository", "Bucket")
_DEPLOYING_KINDS = ("HelmRelease", "Kustomization", "ResourceSet")  # not followed if a chart renders them
_HASH = re.compile(r"-[bcdfghkmt2456789]{10}")  # the letters of kustomize's suffix
_GITHUB_OWNER = re.compile(r"\b(?:github\.com|ghcr\.io)[:/]([^/]+)/")


@dataclass(frozen=True)
class NearMiss:
    resource: Resource
    help: str
    is_proof: bool = True


def check_exists(
    resource: Resource,
    reference: Reference,
    cluster: Cluster,
    effect: str,
    outcome: str,
    *,
    needs_evidence: bool = False,
) -> Iterator[Problem | Unchecked]:
    """With `needs_evidence`, only a near miss or a live cluster counts, for objects that are often created by hand."""
    if not reference.is_known or _exists(reference, cluster) or _is_bootstrapped(reference, cluster):
        return
    neighbours = [other for other in cluster.list(reference.kind) if other.namespace == reference.namespace]
    near = _near_miss(reference, resource, neighbours, cluster) or _misspelling(reference, resource, neighbours)
    is_absent = cluster.find(reference.kind, reference.namespace, reference.name).exists is Answer.NO
    if existing_named_by(reference, cluster) or (needs_evidence and not (near or is_absent)):
        return
    if cluster.list(reference.kind, reference.name, Scope.RENDERED):
        return
    is_closed = cluster.is_closed and not any(cluster.list(kind, scope=Scope.RENDERED) for kind in _DEPLOYING_KINDS)
    was_removed = (before := cluster.before()) is not None and _exists(reference, before)
    if not (near or is_closed or is_absent or was_removed or _lacks_only_public_projects(cluster)):
        yield Unchecked(title_of(resource), f"it names a {reference.kind} that was not found in {cluster.source}")
        return
    instead = f", only {title_of(near.resource)}" if near else ""
    problem = Problem(
        Level.ERROR,
        f"{title_of(resource)} {effect}: {cluster.source} has no {reference}{instead}",
        Field(resource, (*reference.path, "name")),
        related=((Field(near.resource, ("metadata", "name")), f"this is {title_of(near.resource)}"),) if near else (),
        outcome=outcome,
        help=near.help if near else "add it, or correct the reference",
    )
    is_proved = near and near.is_proof and is_closed
    is_certain = is_proved or is_certainly_absent(cluster, reference.kind, reference.namespace, reference.name)
    yield with_condition(problem, "" if is_certain else "unless it is created elsewhere")


def named_by(reference: Reference, cluster: Cluster) -> list[Resource]:
    return list(filter(reference.names, cluster.list(reference.kind, reference.name)))


def existing_named_by(reference: Reference, cluster: Cluster) -> list[Resource]:
    return list(filter(reference.names, cluster.list(reference.kind, reference.name, Scope.EXISTING)))


def source_of(resource: Resource) -> Reference | None:
    if is_helm_release(resource):
        return HelmRelease(resource).source
    has_one = is_kustomization(resource) or (resource.group, resource.kind) == (SOURCE_GROUP, "HelmChart")
    path = ("spec", "sourceRef")
    return reference_at(resource, *path) if has_one and has(resource.body, path) else None


def _exists(reference: Reference, cluster: Cluster) -> bool:
    """An object whose name or namespace only the cluster knows may be the one that is meant."""
    namesakes = cluster.list(reference.kind, reference.name)
    if any(reference.names(resource) or is_unknown(resource.namespace) for resource in namesakes):
        return True
    return any(is_unknown(resource.name) for resource in cluster.list(reference.kind))


def _is_bootstrapped(reference: Reference, cluster: Cluster) -> bool:
    """The root Kustomization and its source exist before any file is applied, so often no file has them."""
    if reference.name == BOOTSTRAP_NAME and reference.namespace in ("", BOOTSTRAP_NAME):
        sources = (source for kind in _ROOT_SOURCES for source in cluster.list(kind, BOOTSTRAP_NAME))
        is_shown = any(source.namespace == BOOTSTRAP_NAME for source in sources)
        return reference.kind == "Kustomization" or (reference.kind in _ROOT_SOURCES and not is_shown)
    return reference in _sources_of_roots(cluster)


@once_a_cluster
def _sources_of_roots(cluster: Cluster) -> set[Reference | None]:
    appliers = ((resource, cluster.declaration_of(resource)) for resource in cluster.list("Kustomization"))
    return {source_of(resource) for resource, by in appliers if by and title_of(by) == title_of(resource)}


@once_a_cluster
def _lacks_only_public_projects(cluster: Cluster) -> bool:
    """Someone else's project, such as Gateway API, brings CRDs and controllers, not this cluster's Flux objects."""
    if not cluster.has_entry_point or cluster.list("ResourceSet"):
        return False
    if any(cluster.list(kind, scope=Scope.RENDERED) for kind in _DEPLOYING_KINDS):
        return False
    roots = _sources_of_roots(cluster)
    own = {_github_owner(source, cluster) for source in roots}
    others = {_github_owner(source, cluster) for source in {*map(source_of, cluster.list("Kustomization"))} - roots}
    return bool(own and others) and all(own) and all(others) and not own & others


def _github_owner(source: Reference | None, cluster: Cluster) -> str:
    urls = (text_at(resource.body, "spec", "url") for resource in (named_by(source, cluster) if source else ()))
    found = _GITHUB_OWNER.search(next(urls, "").lower())
    return found[1] if found else ""


def _near_miss(
    reference: Reference, referrer: Resource, neighbours: list[Resource], cluster: Cluster
) -> NearMiss | None:
    """`neighbours` are the objects of the wanted kind in the wanted namespace."""
    is_data, namesakes = reference.kind in _DATA_KINDS, cluster.list(reference.kind, reference.name)
    for other in neighbours:
        if is_data and other.name.startswith(reference.name) and _HASH.fullmatch(other.name, len(reference.name)):
            help = "kustomize adds a hash to the name: set disableNameSuffixHash, or add a nameReference"
            return NearMiss(other, help)
    similar = next((kinds for kinds in (_SOURCE_KINDS, _DEPENDENCY_KINDS, _DATA_KINDS) if reference.kind in kinds), ())
    for other in (found for kind in similar if kind != reference.kind for found in cluster.list(kind, reference.name)):
        if similar is _DEPENDENCY_KINDS:
            # An app's Kustomization and its HelmRelease usually share a name.
            if not namesakes:
                return NearMiss(other, f"a {referrer.kind} can depend only on a {referrer.kind}")
        elif other.namespace == reference.namespace and not _is_named_by(referrer, other):
            # A ConfigMap often has the same name as a Secret that is created by hand.
            return NearMiss(other, f"it is a {other.kind}", is_proof=not is_data)
    for other in namesakes:
        if not is_data:
            return NearMiss(other, f"write `namespace: {other.namespace}` in the reference")
        if not is_copied(other):
            return NearMiss(other, f"it has to be in the namespace {reference.namespace}", is_proof=False)
    renamed = next((other for other in neighbours if _is_renamed(other, reference, referrer)), None)
    help = "namePrefix and nameSuffix do not change a reference: write the new name"
    return NearMiss(renamed, help, is_proof=False) if renamed else None


def _is_renamed(resource: Resource, reference: Reference, referrer: Resource) -> bool:
    """Whether it has the wanted name, plus a prefix or a suffix that the referrer's name has too."""
    prefix, found, suffix = re.sub(f"{_HASH.pattern}$", "", resource.name).partition(reference.name)
    is_shared = referrer.name.startswith(prefix) and referrer.name.endswith(suffix) and referrer.name != prefix + suffix
    return bool(found and (prefix or suffix)) and is_shared and not _is_named_by(referrer, resource)


def _is_named_by(referrer: Resource, resource: Resource) -> bool:
    """The referrer itself, and the objects that it already reads, cannot be what another reference means."""
    holders = [*(reference.holder for reference in HelmRelease(referrer).values_from), *variable_holders(referrer)]
    return resource is referrer or any(holder.names(resource) for holder in holders)


def _misspelling(reference: Reference, referrer: Resource, neighbours: list[Resource]) -> NearMiss | None:
    if reference.kind == "Secret":
        return None
    names = {resource.name: resource for resource in neighbours if not _is_named_by(referrer, resource)}
    close = get_close_matches(reference.name, names, 1, 0.85)
    return NearMiss(names[close[0]], f"did you mean {close[0]}?", is_proof=False) if close else None
