"""HelmReleases or Kustomizations that wait for each other."""

from collections import deque
from collections.abc import Iterator

from chartlint.analysis.flux.order import State, Step, steps_before
from chartlint.flux.references import Reference, dependencies_of, is_helm_release, is_kustomization
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, qualified, title_of
from chartlint.model.rule import Problem, Trait, object_rule

_Link = tuple[Resource, Reference]


@object_rule(
    "release/dependency-cycle",
    plain_only=True,
    traits=Trait.CYCLE,
    anonymous="{subject} is in a dependsOn cycle with a HelmRelease that you may not read",
)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if not (is_helm_release(resource) or is_kustomization(resource)):
        return
    if not (cycle := _cycle(resource, cluster)):
        yield from _on_a_new_cluster(resource, cluster)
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


def _on_a_new_cluster(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    """A cycle through a parent, a source or a health check. A cluster that grew step by step may never have met it."""
    if not cluster.has_entry_point or not cluster.declaration_of(resource):
        return
    start = Step(resource, State.READY if is_kustomization(resource) else State.STARTED)
    earlier = steps_before(start, cluster, certain=True)
    if start not in earlier:
        return
    links = [earlier[start]]
    while links[0][0] != start:
        links.insert(0, earlier[links[0][0]])
    written = [wait.at for _, wait in links if wait.at]
    dependencies = [at for at in written if at.path[1] == "dependsOn"] or written
    first = min(dependencies, key=lambda at: title_of(at.resource))
    members = list(dict.fromkeys(step.resource for step, _ in links))
    members = members[members.index(first.resource) :] + members[: members.index(first.resource)]
    yield Problem(
        Level.ERROR,
        f"these wait for each other, so none becomes ready: {' -> '.join(map(title_of, (*members, members[0])))}",
        first,
        related=tuple(
            (at, "part of the cycle") for at in sorted(written, key=lambda at: title_of(at.resource)) if at != first
        ),
        outcome="dependency '…' is not ready" if first.path[1] == "dependsOn" else "",
        help="remove one of these waits, or move what is waited for to a Kustomization of its own",
        conditions=("on a new cluster",),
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
