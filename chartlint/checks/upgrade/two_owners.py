"""Two HelmReleases of one cluster render the same object."""

import re
from collections.abc import Iterator

from chartlint.analysis.change import allowing_for_hidden_values, as_upgrade_of
from chartlint.analysis.matching import NAME, OWNERSHIP_ERROR, Identity, listed, manifest_of, other_owners, title
from chartlint.analysis.templates import condition_actions
from chartlint.deployers import deployer_of, takes_ownership
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule, with_condition

_ENVIRONMENT = re.compile(r"\bclusters?/[^/]+/|\b(?:dev|development|test|qa|uat|stage|staging|prod|production)\b")


@rule("upgrade/two-owners", needs={Requirement.RENDER}, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    own = manifest_of(release, cluster) if deployer_of(release).declaration else {}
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
        owners = sorted(map(title, (release, other)))
        problem = Problem(
            Level.ERROR,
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
    return bool(declaration and cluster.kustomization_of(declaration))
