"""Two Services of one cluster ask for the same nodePort."""

from collections.abc import Iterable, Iterator
from functools import partial

from chartlint.analysis.applying import applied, is_final
from chartlint.analysis.change import Change, on_change
from chartlint.analysis.change_conditions import condition_about
from chartlint.analysis.matching import title
from chartlint.deployers import applier_in, deployer_of
from chartlint.kube.objects import paths_matching
from chartlint.model.cluster import Cluster, Scope, once_a_cluster
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_ONLY, Problem, RuleResults, Trait, rule, with_condition

_OUTCOME = "provided port is already allocated"


@rule("chart/node-port-taken", modes=FILES_ONLY, traits=Trait.FAILS_APPLY)
def check(release: Release, cluster: Cluster) -> RuleResults:
    if own := list(_node_ports(applied(release, cluster))):
        yield from _twice(own, release, cluster)
        yield from _still_held(release, cluster)


@partial(on_change, helm_only=False)
def _still_held(change: Change) -> Iterator[Problem]:
    """Most deployers create the new objects before they delete the old ones, and delete nothing after a failure."""
    wanted, deployer = dict(_node_ports(applied(change.new, change.cluster))), deployer_of(change.new)
    for old in change.dropped(lambda old: any(port in wanted for port, _ in _node_ports([old]))):
        if deployer.prunes_first and not deployer.keeps(old):
            continue
        port, held = next((port, at) for port, at in _node_ports([old]) if port in wanted)
        problem = Problem(
            Level.ERROR,
            f"{wanted[port].resource} is rejected: the old {old} still has the nodePort {port} during the upgrade",
            wanted[port],
            related=((held, "as it was deployed"),),
            outcome=_OUTCOME,
            help="remove the old Service in one change, and add the new one in the next",
            key=f"{port} {old}",
            operation=Operation.UPGRADE,
        )
        if not deployer_of(change.old).skips(old):
            yield with_condition(problem, condition_about(change, old))


def _twice(own: list[tuple[int, Field]], release: Release, cluster: Cluster) -> Iterator[Problem]:
    is_deployed = deployer_of(release).declaration and not deployer_of(release).destination
    for index, (port, at) in enumerate(own):
        if not is_final(at.resource, release, cluster):
            continue
        earlier = [other for number, other in own[:index] if number == port]
        others = [*earlier, *(_in_cluster(cluster).get(port, ()) if is_deployed else ())]
        for other in others:
            owner = release if other.resource in release.resources else cluster.release_of(other.resource)
            theirs = owner.namespace_of(other.resource) if owner else other.resource.namespace
            is_same = (theirs, other.resource.name) == (release.namespace_of(at.resource), at.resource.name)
            if not is_same and (other in earlier or owner is not release):
                yield with_condition(_problem(port, at, other, owner), _condition(release, owner, other, cluster))
                break


def _node_ports(resources: Iterable[Resource]) -> Iterator[tuple[int, Field]]:
    for resource in resources:
        has_ports = dig(resource.body, "spec", "type") in ("NodePort", "LoadBalancer") and not resource.hook_events
        if (resource.group, resource.kind) == ("", "Service") and has_ports:
            paths = paths_matching(resource.body, "spec.ports.*.nodePort")
            ports = ((dig(resource.body, *path), Field(resource, path)) for path in paths)
            yield from ((port, at) for port, at in ports if type(port) is int and port)


@once_a_cluster
def _in_cluster(cluster: Cluster) -> dict[int, list[Field]]:
    index: dict[int, list[Field]] = {}
    for port, at in _node_ports(cluster.list("Service", scope=Scope.ALL)):
        if not applier_in(cluster, at.resource).skips(at.resource):
            index.setdefault(port, []).append(at)
    return index


def _problem(port: int, at: Field, other: Field, owner: Release | None) -> Problem:
    services = sorted(str(field.resource) for field in (at, other))
    return Problem(
        Level.ERROR,
        f"{' and '.join(services)} both ask for the nodePort {port}, so the second one is rejected",
        at,
        related=((other, f"{title(owner)} takes it here" if owner else "it is taken here"),),
        outcome=_OUTCOME,
        help="give each Service its own nodePort, or leave it out",
        key=f"{port} {' '.join(services)}",
    )


def _condition(release: Release, owner: Release | None, other: Field, cluster: Cluster) -> str:
    if owner is release:
        return ""
    deployer = deployer_of(owner) if owner else applier_in(cluster, other.resource)
    if deployer.declaration and deployer.is_suspended:
        return f"if {title_of(deployer.declaration)} is installed"
    is_there = cluster.has_entry_point and (deployer.declaration or cluster.is_live)
    return "" if is_there else "if they go to the same cluster"
