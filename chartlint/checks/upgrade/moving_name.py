"""A PVC or Namespace whose name changes from one release to the next, so that an upgrade deletes the old one."""

from collections.abc import Iterator

from chartlint.analysis.change import allowing_for_hidden_values
from chartlint.analysis.generated_secrets import is_random
from chartlint.analysis.renaming import Renaming, renamings
from chartlint.analysis.resource_policy import is_kept, loss_with
from chartlint.analysis.templates import name_actions
from chartlint.analysis.version_inputs import may_hold_a_version
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, rule, with_condition
from chartlint.model.unchecked import Unchecked


@rule("upgrade/moving-name", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    for renaming in renamings(
        release, (resource for resource in release.resources if _may_lose_data(resource, release))
    ):
        yield allowing_for_hidden_values(_problem(renaming), release) if isinstance(renaming, Renaming) else renaming


def _may_lose_data(resource: Resource, release: Release) -> bool:
    if resource.role is not ResourceClass.ORDINARY or is_kept(resource) or not loss_with(resource):
        return False
    if resource.kind == "CustomResourceDefinition":  # its name is that of its API
        return False
    return may_hold_a_version(resource.name, release) or any(map(is_random, name_actions(release, resource)))


def _problem(renaming: Renaming) -> Problem:
    resource, when = renaming.resource, renaming.when
    which = "every upgrade" if renaming.at_every_upgrade else "an upgrade that renames it"
    problem = Problem(
        Level.ERROR if renaming.at_every_upgrade else Level.WARNING,
        f"the name of {resource} changes {when}, and {which} deletes it with {loss_with(resource)}",
        Field(resource, ("metadata", "name")),
        f"changes {when}",
        related=renaming.related,
        help="give it a fixed name; where it is installed already, that must be the name which it has now",
        key=f"{resource.kind} {when}",
    )
    return with_condition(problem, renaming.condition)
