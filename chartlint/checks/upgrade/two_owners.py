"""Two declarations of one cluster apply the same object, or a chart renders one that exists."""

import re
from collections.abc import Iterator

from chartlint.analysis.change import allowing_for_hidden_values, as_upgrade_of
from chartlint.analysis.matching import (
    NAME,
    OWNERSHIP_ERROR,
    Identity,
    listed,
    manifest_of,
    other_owners,
    title,
    with_identity,
)
from chartlint.analysis.pruning import copies_of
from chartlint.analysis.templates import condition_actions
from chartlint.deployers import applier_in, deployer_of, takes_ownership
from chartlint.deployers.interface import Deployer, agreed
from chartlint.model.cluster import Answer, Cluster, Scope
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule, with_condition
from chartlint.model.unknown import unknowns_in

_ENVIRONMENT = re.compile(r"\bclusters?/[^/]+/|\b(?:dev|development|test|qa|uat|stage|staging|prod|production)\b")


@rule("upgrade/two-owners", modes=FILES_ONLY, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = manifest_of(release, cluster) if deployer_of(release).declaration else {}
    if Requirement.RENDER in release.available:
        yield from _in_two_charts(own, release, cluster)
    if cluster.has_entry_point and not release.rendered:
        yield from _in_two_builds(own, release, cluster)
    elif Requirement.RENDER in release.available and not deployer_of(release).destination:
        yield from _also_plain(own, release, cluster)
    if release.rendered and not deployer_of(release).destination:
        yield from _in_the_cluster(release, cluster)


def _in_two_builds(own: dict[Identity, Resource], release: Release, cluster: Cluster) -> Iterator[Problem]:
    """Equal copies only take the object's labels from each other, until one of them is removed."""
    shared: dict[tuple[str, bool], list[tuple[Resource, Resource]]] = {}
    for key, resource in own.items():
        for copy in () if unknowns_in(list(key)) else copies_of(key, cluster):
            other = applier_in(cluster, copy)
            is_applied = _overwrites(other, copy) and _overwrites(deployer_of(release), resource)
            if other.declaration and title_of(other.declaration) != title(release) and is_applied:
                is_equal = _content(copy) == _content(resource)
                if not (is_equal and key.kind == "Namespace"):  # many repositories repeat it for each application
                    shared.setdefault((title_of(other.declaration), is_equal), []).append((resource, copy))
    for (other_title, is_equal), [(ours, theirs), *rest] in shared.items():
        owners, more = sorted((title(release), other_title)), f" and {len(rest)} more" if rest else ""
        result = "removing either copy can delete it" if is_equal else "each keeps overwriting the other's version"
        yield Problem(
            Level.NOTE if is_equal else Level.WARNING,
            f"{' and '.join(owners)} both apply {ours}{more}, so {result}",
            Field(ours, NAME),
            related=((Field(theirs, NAME), f"{other_title} applies it here"),),
            help="apply it in only one of them",
            key=" ".join((*owners, str(ours))),
        )


def _overwrites(deployer: Deployer, resource: Resource) -> bool:
    return deployer.updates(resource) and not deployer.may_ignore_fields(resource) and not deployer.is_suspended


def _disagree(one: object, other: object) -> bool:
    """Two field managers only fight over a field that both set."""
    if isinstance(one, dict) and isinstance(other, dict):
        return any(_disagree(one[key], other[key]) for key in one.keys() & other.keys())
    return one != other


def _content(resource: Resource) -> object:
    """Labels and annotations often differ by what a Kustomization adds to all its objects."""
    return {key: value for key, value in resource.body.items() if key not in ("metadata", "sops", "apiVersion")}


def _also_plain(own: dict[Identity, Resource], release: Release, cluster: Cluster) -> Iterator[Problem]:
    adopts = takes_ownership(release, cluster, Operation.INSTALL) if own else Answer.YES
    for key, resource in own.items():
        copies = [] if unknowns_in(list(key)) else copies_of(key, cluster)
        copy = next((copy for copy in copies if _overwrites(applier_in(cluster, copy), copy)), None)
        if not copy or "meta.helm.sh/release-name" in copy.annotations:
            continue
        if (applier := cluster.declaration_of(copy)) and title_of(applier) == title(release):
            continue  # one source of a declaration may override another's object
        if not _rendered_in_either_order({key: resource}, release, Release("", resources=(copy,)), cluster):
            continue
        is_first = key.kind == "Namespace" and key.name in deployer_of(release).namespaces
        level, result, condition = Level.ERROR, "the install fails", "" if is_first else "if the plain one is first"
        if adopts is Answer.UNKNOWN:
            condition = "unless Flux is 2.4 or later, which takes the object over"
        elif adopts is Answer.YES and not _disagree(_content(copy), _content(resource)):
            level, result, condition = Level.NOTE, "removing either copy deletes it", ""
        elif adopts is Answer.YES:
            level, result, condition = Level.WARNING, "each overwrites the other's version", ""
        problem = Problem(
            level,
            f"{title(release)} renders {resource}, which is a plain manifest too, so {result}",
            Field(resource),
            related=((Field(copy), "it is applied here"),),
            outcome="" if adopts is Answer.YES else OWNERSHIP_ERROR,
            help="disable it in the chart, or remove the manifest",
            key=f"{title(release)} {resource}",
        )
        yield with_condition(problem, condition if cluster.has_entry_point else condition or "if both are deployed")


def _in_the_cluster(release: Release, cluster: Cluster) -> Iterator[Problem]:
    """Objects that exist already and that Helm may not adopt. upgrade/not-adopted checks the base's objects."""
    for key, resource in manifest_of(release, cluster).items():
        namesakes = cluster.list(key.kind, key.name, Scope.EXISTING)
        copy = next(
            (other for other in namesakes if (other.group, other.namespace) == (key.group, key.namespace)), None
        )
        # Helm does not check the owner of an object that is in the deployed manifest, whatever its labels are.
        if not copy or copy.owning_release == (release.namespace, release.name):
            continue
        if with_identity(key, release.previous() or Release(""), cluster):
            continue
        if copy.owning_release and not release.name:
            continue  # rendered input does not show which release it is
        adopts = agreed(takes_ownership(release, cluster, step) for step in (Operation.INSTALL, Operation.UPGRADE))
        if adopts is Answer.YES or not _rendered_in_either_order(
            {key: resource}, release, Release("", resources=(copy,)), cluster
        ):
            continue
        owner = f"the release {'/'.join(copy.owning_release)}" if copy.owning_release else "no release"
        problem = Problem(
            Level.ERROR,
            f"{title(release)} renders {resource}, which exists in the cluster and belongs to {owner}, "
            "so Helm does not adopt it",
            Field(resource, NAME),
            related=((Field(copy), "it is in the cluster"),),
            outcome=OWNERSHIP_ERROR,
            help="disable or rename it in the chart, or give the live object this release's ownership metadata",
            key=f"{title(release)} {resource}",
        )
        condition = "unless Flux takes the object over" if adopts is Answer.UNKNOWN else ""
        yield allowing_for_hidden_values(with_condition(problem, condition), release)


def _in_two_charts(own: dict[Identity, Resource], release: Release, cluster: Cluster) -> Iterator[Problem]:
    for other, shared in other_owners(own, release, cluster):
        if _is_applied(release, cluster) and not _is_applied(other, cluster):
            continue  # a file that no Kustomization reaches
        if not (shared := _rendered_in_either_order(shared, release, other, cluster)):
            continue
        key, theirs = next(iter(shared.items()))
        adopts = takes_ownership(release, cluster, Operation.INSTALL)
        result = {
            Answer.YES: "each upgrade overwrites the other release's copy, and either uninstall deletes it",
            Answer.NO: "the second install fails",
            Answer.UNKNOWN: "the second install fails, or from Flux 2.4 on takes it from the first release",
        }[adopts]
        level, deployers = Level.ERROR, (deployer_of(release), deployer_of(other))
        if all(deployer.rejects_shared_objects for deployer in deployers):
            result = "the second sync fails"
        elif any(deployer.syncs_charts for deployer in deployers):
            level, adopts, result = Level.WARNING, Answer.YES, "each takes it from the other"
        owners = sorted(map(title, (release, other)))
        problem = Problem(
            level,
            f"{' and '.join(owners)} both render {listed(shared)}, so {result}",
            Field(own[key], NAME),
            "the same object in both",
            related=((Field(theirs, NAME), f"{title(other)} renders it here"),),
            outcome="" if adopts is Answer.YES else OWNERSHIP_ERROR,
            help="disable it in one release, or put the release name in its name",
            key=" ".join((*owners, str(theirs))),
        )
        yield allowing_for_hidden_values(with_condition(problem, _condition_about_pair(release, other, cluster)), other)


def _rendered_in_either_order(
    shared: dict[Identity, Resource], one: Release, other: Release, cluster: Cluster
) -> dict[Identity, Resource]:
    """Leaves out the objects that a chart renders only if the other release has not created them."""
    names = {key.name for key in shared}
    for second, first in ((one, other), (other, one)):
        copies = (resource for resource in second.resources if resource.name in names)
        guards = (test for resource in copies for test in condition_actions(second, resource))
        asks_cluster = second.lookups or any(test.reads("APIVersions") for test in guards)
        if asks_cluster and (variant := second.variant(as_upgrade_of(first))):
            rendered = manifest_of(variant, cluster)
            shared = {key: resource for key, resource in shared.items() if key in rendered}
    return shared


def _condition_about_pair(release: Release, other: Release, cluster: Cluster) -> str:
    """If no Kustomization applies them, two overlays of one file or two environments may go to different clusters."""
    ours, theirs = deployer_of(release).declaration, deployer_of(other).declaration
    assert ours and theirs
    if deployer_of(other).is_suspended:
        return f"if {title(other)} is installed, or once it is resumed"
    if _is_applied(release, cluster) or _is_applied(other, cluster):
        return ""
    environments = [_ENVIRONMENT.findall(resource.origin.file) for resource in (ours, theirs)]
    is_apart = ours.origin == theirs.origin or (all(environments) and environments[0] != environments[1])
    return "if they go to the same cluster, which the repository does not show" if is_apart else ""


def _is_applied(release: Release, cluster: Cluster) -> bool:
    declaration = deployer_of(release).declaration
    return bool(declaration and cluster.declaration_of(declaration))
