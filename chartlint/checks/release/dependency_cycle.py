"""HelmReleases or Kustomizations that wait for each other."""

from collections import deque
from collections.abc import Iterator

from chartlint.flux.references import Reference, dependencies_of, is_helm_release, is_kustomization, qualified, title_of
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, object_rule

_Link = tuple[Resource, Reference]


@object_rule(
    "release/dependency-cycle",
    plain_only=True,
    traits=Trait.CYCLE,
    anonymous="{subject} is in a dependsOn cycle with a HelmRelease that you may not read",
)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if not (is_helm_release(resource) or is_kustomization(resource)) or not (cycle := _cycle(resource, cluster)):
        return
    # Always start at the same member, so that the cycle is reported once.
    start = min(range(len(cycle)), key=lambda index: title_of(cycle[index][0]))
    cycle = cycle[start:] + cycle[:start]
    names = [qualified(member.namespace, member.name) for member, _ in (*cycle, cycle[0])]
    first, *others = (Field(member, (*reference.path, "name")) for member, reference in cycle)
    yield Problem(
        Level.ERROR,
        f"no {resource.kind} in this dependsOn cycle is ever reconciled: {' -> '.join(names)}",
        first,
        related=tuple((pointer, "part of the cycle") for pointer in others),
        outcome="dependency '…' is not ready",
        help="remove one of these dependencies",
    )


def _cycle(start: Resource, cluster: Cluster) -> list[_Link]:
    """The shortest path from `start` back to it."""
    paths: deque[tuple[Resource, list[_Link]]] = deque([(start, [])])
    seen = set()
    while paths:
        member, path = paths.popleft()
        for reference in dependencies_of(member):
            # With `readyExpr` a dependency need not be Ready.
            if not reference.is_known or dig(member.body, *reference.path, "readyExpr") or reference in seen:
                continue
            seen.add(reference)
            if (reference.namespace, reference.name) == (start.namespace, start.name):
                return [*path, (member, reference)]
            namesakes = cluster.list(start.kind, reference.name)
            found = [resource for resource in namesakes if resource.namespace == reference.namespace]
            paths += [(resource, [*path, (member, reference)]) for resource in found[-1:]]
    return []
