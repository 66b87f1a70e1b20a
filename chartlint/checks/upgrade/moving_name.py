"""A PVC or Namespace whose name changes from one release to the next, so that an upgrade deletes the old one."""

from functools import partial

from chartlint.analysis.generated_secrets import is_random
from chartlint.analysis.resource_policy import loss_with
from chartlint.analysis.templates import name_actions
from chartlint.analysis.version_inputs import VersionInput, may_be_versioned, moving_names, name_problem
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import Deployer
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, RuleResults, rule, with_condition


@rule("upgrade/moving-name", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> RuleResults:
    suspects = (resource for resource in release.resources if _may_lose_data(resource, release))
    return moving_names(release, suspects, partial(_problem, deployer_of(release)))


def _may_lose_data(resource: Resource, release: Release) -> bool:
    if resource.role is not ResourceClass.ORDINARY or deployer_of(release).keeps(resource) or not loss_with(resource):
        return False
    if resource.kind == "CustomResourceDefinition":  # its name cannot change, because it names the API
        return False
    return may_be_versioned(resource.name, release) or any(map(is_random, name_actions(release, resource)))


def _problem(deployer: Deployer, resource: Resource, cause: VersionInput) -> Problem:
    upgrade = "each upgrade" if cause.at_every_upgrade else "an upgrade that renames it"
    message = f"the name of {resource} changes with {cause.name}, so {upgrade} deletes it with {loss_with(resource)}"
    advice = "give it a fixed name; if it is already installed, use the name that it has now"
    problem = name_problem(resource, cause, Level.ERROR if cause.at_every_upgrade else Level.WARNING, message, advice)
    return with_condition(problem, deployer.pruning_condition(resource))
