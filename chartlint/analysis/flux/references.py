"""References that lead nowhere.

An absent object can always have been made by hand. It takes a near miss in the same cluster to be sure of a fault."""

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
    title_of,
)
from chartlint.flux.variables import is_copied, variable_holders
from chartlint.model.cluster import Answer, Cluster, Scope, once_a_cluster
from chartlint.model.data import has
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, with_condition
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import is_unknown

_FAMILIES = (
    ("GitRepository", "HelmRepository", "OCIRepository", "Bucket", "HelmChart"),
    ("HelmRelease", "Kustomization"),
    ("ConfigMap", "Secret"),
)
_ROOT_SOURCES = ("GitRepository", "OCIRepository", "Bucket")
_MAKERS = ("HelmRelease", "Kustomization", "ResourceSet")  # what they bring in is not followed out of a chart
_HASH = re.compile(r"-[bcdfghkmt2456789]{10}")  # the letters of kustomize's suffix


@dataclass(frozen=True)
class NearMiss:
    resource: Resource
    help: str
    is_proof: bool = True


def absent(
    resource: Resource, reference: Reference, cluster: Cluster, effect: str, outcome: str, *, on_a_hint: bool = False
) -> Iterator[Problem | Unchecked]:
    """With `on_a_hint`, it takes a near miss or a live cluster's no: such objects are usually made by hand."""
    if not reference.is_known or _is_there(reference, cluster) or _is_bootstrapped(reference, cluster):
        return
    beside = [other for other in cluster.list(reference.kind) if other.namespace == reference.namespace]
    near = _near_miss(reference, resource, beside, cluster) or _misspelling(reference, resource, beside)
    is_absent = cluster.find(reference.kind, reference.namespace, reference.name).exists is Answer.NO
    if on_a_hint and not (near or is_absent):
        return
    if cluster.list(reference.kind, reference.name, Scope.RENDERED):
        return
    is_closed = cluster.is_closed and not any(cluster.list(kind, scope=Scope.RENDERED) for kind in _MAKERS)
    is_taken_away = (before := cluster.before()) is not None and _is_there(reference, before)
    if not (near or is_closed or is_absent or is_taken_away):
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
    yield with_condition(problem, "" if near and near.is_proof and is_closed else "unless it is created elsewhere")


def named_by(reference: Reference, cluster: Cluster) -> list[Resource]:
    return list(filter(reference.names, cluster.list(reference.kind, reference.name)))


def source_of(resource: Resource) -> Reference | None:
    if is_helm_release(resource):
        return HelmRelease(resource).source
    has_one = is_kustomization(resource) or (resource.group, resource.kind) == (SOURCE_GROUP, "HelmChart")
    return (
        reference_at(resource, "spec", "sourceRef") if has_one and has(resource.body, ("spec", "sourceRef")) else None
    )


def _is_there(reference: Reference, cluster: Cluster) -> bool:
    """An object whose name or namespace only the cluster knows may be the one."""
    namesakes = cluster.list(reference.kind, reference.name)
    if any(reference.names(resource) or is_unknown(resource.namespace) for resource in namesakes):
        return True
    return any(is_unknown(resource.name) for resource in cluster.list(reference.kind))


def _is_bootstrapped(reference: Reference, cluster: Cluster) -> bool:
    """A cluster's root and its source are there before any file is applied, so they are often in none."""
    if reference.name == BOOTSTRAP_NAME and reference.namespace in ("", BOOTSTRAP_NAME):
        is_shown = any(
            resource.namespace == resource.name
            for kind in _ROOT_SOURCES
            for resource in cluster.list(kind, reference.name)
        )
        return reference.kind == "Kustomization" or (reference.kind in _ROOT_SOURCES and not is_shown)
    return reference in _sources_of_roots(cluster)


@once_a_cluster
def _sources_of_roots(cluster: Cluster) -> set[Reference | None]:
    appliers = ((resource, cluster.kustomization_of(resource)) for resource in cluster.list("Kustomization"))
    return {source_of(resource) for resource, by in appliers if by and title_of(by) == title_of(resource)}


def _near_miss(reference: Reference, asker: Resource, beside: list[Resource], cluster: Cluster) -> NearMiss | None:
    """`beside` has the objects of the wanted kind in the wanted namespace."""
    is_data = reference.kind in _FAMILIES[2]
    for resource in beside if is_data else ():
        if resource.name.startswith(reference.name) and _HASH.fullmatch(resource.name, len(reference.name)):
            return NearMiss(
                resource, "kustomize adds a hash to the name: set disableNameSuffixHash, or add a nameReference"
            )
    for kind in next((family for family in _FAMILIES if reference.kind in family), ()):
        for each in cluster.list(kind, reference.name) if kind != reference.kind else ():
            if kind in _FAMILIES[1]:
                help = f"a {asker.kind} can depend only on a {asker.kind}"
                # An app's Kustomization and its HelmRelease usually share a name.
                if not cluster.list(reference.kind, reference.name):
                    return NearMiss(each, help)
            # A ConfigMap and a hand-made Secret of one name are often read side by side.
            elif each.namespace == reference.namespace and not _is_named_by(asker, each):
                return NearMiss(each, f"it is a {kind}", is_proof=not is_data)
    for other in cluster.list(reference.kind, reference.name):
        if not is_data:
            return NearMiss(other, f"write `namespace: {other.namespace}` in the reference")
        if not is_copied(other):
            return NearMiss(other, f"it has to be in the namespace {reference.namespace}", is_proof=False)
    renamed = next((each for each in beside if _is_renamed(each, reference, asker)), None)
    help = "namePrefix and nameSuffix do not reach a reference: write the new name"
    return NearMiss(renamed, help, is_proof=False) if renamed else None


def _is_renamed(resource: Resource, reference: Reference, asker: Resource) -> bool:
    """Whether it has the wanted name, within a prefix or a suffix that the asker's name has too."""
    prefix, found, suffix = re.sub(f"{_HASH.pattern}$", "", resource.name).partition(reference.name)
    is_shared = asker.name.startswith(prefix) and asker.name.endswith(suffix) and asker.name != prefix + suffix
    return bool(found and (prefix or suffix)) and is_shared and not _is_named_by(asker, resource)


def _is_named_by(asker: Resource, resource: Resource) -> bool:
    """What the asker is, or reads anyway, is not what it means by another name."""
    holders = [*(reference.holder for reference in HelmRelease(asker).values_from), *variable_holders(asker)]
    return resource is asker or any(holder.names(resource) for holder in holders)


def _misspelling(reference: Reference, asker: Resource, beside: list[Resource]) -> NearMiss | None:
    if reference.kind == "Secret":
        return None
    names = {resource.name: resource for resource in beside if not _is_named_by(asker, resource)}
    close = get_close_matches(reference.name, names, 1, 0.85)
    return NearMiss(names[close[0]], f"did you mean {close[0]}?", is_proof=False) if close else None
