"""What Flux waits for before it applies a Kustomization or installs a HelmRelease."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from chartlint.analysis.flux.references import named_by, source_of
from chartlint.flux.references import dependencies_of, is_kustomization, references_in
from chartlint.model.cluster import ANY_KIND, Cluster, once_a_cluster
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of


class State(Enum):
    CREATED = auto()  # the object is in the cluster
    STARTED = auto()  # Flux applies what it declares
    READY = auto()


class Step(NamedTuple):
    resource: Resource
    state: State


@dataclass(frozen=True)
class Wait:
    on: Step
    at: Field | None = None  # the field that asks for it
    is_certain: bool = True


def waits_of(step: Step, cluster: Cluster) -> list[Wait]:
    known = _waits(cluster)
    if step not in known:
        known[step] = list(_find_waits(*step, cluster))
    return known[step]


def steps_before(start: Step, cluster: Cluster, *, certain: bool = False) -> dict[Step, tuple[Step, Wait]]:
    """Each with the step that first waits for it. It has `start` itself only if that is in a cycle."""
    found: dict[Step, tuple[Step, Wait]] = {}
    queue = deque([start])
    while queue:
        step = queue.popleft()
        for wait in waits_of(step, cluster):
            if wait.on not in found and (wait.is_certain or not certain):
                found[wait.on] = (step, wait)
                queue.append(wait.on)
    return found


def comes_after(later: Resource, kustomization: Resource, cluster: Cluster) -> bool:
    """Whether Flux starts a HelmRelease or Kustomization only after that Kustomization has applied its objects."""
    return Step(kustomization, State.STARTED) in steps_before(Step(later, State.STARTED), cluster, certain=True)


def applies_change_after(later: Resource, earlier: Resource, cluster: Cluster) -> bool:
    """Whether one Kustomization applies a new revision only after another has.

    It may get the revision before its parent gives it its new spec, so its old spec must wait too.
    """
    before = cluster.before() or cluster
    versions = [(later, cluster), *((old, before) for old in _copies(later, before))]
    return all(title_of(earlier) in map(title_of, _up_to_date_first(*version)) for version in versions)


@once_a_cluster
def unseen_heir(cluster: Cluster) -> Resource | None:
    """A new Kustomization whose objects are unknown, as those of another repository are. It may take any over."""
    appliers = {title_of(applier) for applier in map(cluster.declaration_of, cluster.list(ANY_KIND)) if applier}
    known = appliers.union(map(title_of, (cluster.before() or cluster).list("Kustomization")))
    unseen = (other for other in cluster.list("Kustomization") if title_of(other) not in known)
    return None if cluster.is_closed else next(unseen, None)


def _up_to_date_first(kustomization: Resource, cluster: Cluster) -> list[Resource]:
    """It, and the dependencies that must have applied its revision. One with another source need only be ready."""
    found = [kustomization]
    for member in found:
        for reference in dependencies_of(member):
            named = () if dig(member.body, *reference.path, "readyExpr") else named_by(reference, cluster)
            found += [other for other in named if other not in found and source_of(other) == source_of(member)]
    return found


def _copies(resource: Resource, cluster: Cluster) -> list[Resource]:
    return [other for other in cluster.list(resource.kind, resource.name) if title_of(other) == title_of(resource)]


def _find_waits(resource: Resource, state: State, cluster: Cluster) -> Iterator[Wait]:
    if state is State.CREATED:
        parent = cluster.declaration_of(resource)
        # An object with several copies may come from any of them.
        if parent and len(_copies(resource, cluster)) < 2 and not _is_bootstrapped(resource, parent, cluster):
            yield Wait(Step(parent, State.STARTED))
    elif state is State.STARTED:
        yield Wait(Step(resource, State.CREATED))
        for reference in dependencies_of(resource):
            at, has_own_test = (
                Field(resource, (*reference.path, "name")),
                dig(resource.body, *reference.path, "readyExpr"),
            )
            yield from (Wait(Step(other, State.READY), at, not has_own_test) for other in named_by(reference, cluster))
        yield from _for_source(resource, cluster)
    else:
        yield Wait(Step(resource, State.STARTED))
        if is_kustomization(resource):
            yield from _for_health(resource, cluster)


def _is_bootstrapped(resource: Resource, parent: Resource, cluster: Cluster) -> bool:
    """A root applies itself, so it was first applied by hand, along with what it depends on."""
    grandparent = cluster.declaration_of(parent)
    if grandparent and title_of(grandparent) != title_of(parent):
        return False
    needed = (other for reference in dependencies_of(parent) for other in named_by(reference, cluster))
    return title_of(resource) in map(title_of, (parent, *needed))


def _for_source(resource: Resource, cluster: Cluster) -> Iterator[Wait]:
    """Any other source may have been created by hand, as that of a root is."""
    source = source_of(resource)
    if source and source.kind == "ExternalArtifact":
        for generator in cluster.list("ArtifactGenerator"):
            names = [text_at(artifact, "name") for artifact in list_at(generator.body, "spec", "artifacts")]
            if generator.namespace == source.namespace and source.name in names:
                yield Wait(Step(generator, State.CREATED), Field(resource, source.path))


def _for_health(kustomization: Resource, cluster: Cluster) -> Iterator[Wait]:
    """A health check may name an object of a release and not the release, so it may wait for any of them."""
    waits = dig(kustomization.body, "spec", "wait")
    checks = list(references_in(kustomization, "spec", "healthChecks"))
    for child in _children(cluster).get(kustomization, ()) if checks or waits not in (None, False) else ():
        is_certain = waits is True and not dig(child.body, "spec", "suspend")
        yield Wait(Step(child, State.READY), Field(kustomization, ("spec", "wait")), is_certain)
    for check in (check for check in checks if not check.names(kustomization)):  # Flux skips a check of itself
        for other in named_by(check, cluster) if check.kind in ("HelmRelease", "Kustomization") else ():
            at = Field(kustomization, (*check.path, "name"))
            yield Wait(Step(other, State.READY), at, waits in (None, False))  # `wait` replaces the health checks


@once_a_cluster
def _children(cluster: Cluster) -> dict[Resource, list[Resource]]:
    children: dict[Resource, list[Resource]] = {}
    for resource in (*cluster.list("HelmRelease"), *cluster.list("Kustomization")):
        if (parent := cluster.declaration_of(resource)) and title_of(parent) != title_of(resource):
            children.setdefault(parent, []).append(resource)
    return children


@once_a_cluster
def _waits(_cluster: Cluster) -> dict[Step, list[Wait]]:
    return {}
