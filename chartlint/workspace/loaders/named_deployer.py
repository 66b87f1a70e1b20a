"""A release that nothing declares, under the deployer that the user names or that its hook annotations suggest."""

from dataclasses import replace

from chartlint.deployers import NAMED
from chartlint.model.pointer import Field
from chartlint.model.release import Release, RenderOverrides
from chartlint.model.rule import Problem, Rule
from chartlint.workspace.input import Found, Recheck


def deployed_by(name: str, release: Release) -> Release:
    """The release and its variants as that deployer reads them. An empty name changes nothing."""
    if not name:
        return release

    def variant(overrides: RenderOverrides) -> Release | None:
        other = release.variant(overrides)
        return other and deployed_by(name, other)

    resources = NAMED[name](release.namespace).read_all(release.resources)
    return replace(release, deployer=name, resources=resources, variant=variant)


def allowing_for_other_hooks(release: Release, found: list[Found], recheck: Recheck) -> list[Found]:
    """An object that only another deployer takes for a hook was written for that one.

    A problem in it that only Helm has is then not certain to occur.
    """
    for name, deployer_in in NAMED.items() if found and not release.deployer else ():
        deployer = deployer_in(release.namespace)
        ordinary = [resource for resource in release.resources if not resource.hook_events]
        if hooks := {read.as_built for read in deployer.read_all(ordinary) if read.hook_events}:
            other = deployed_by(name, release)
            condition = f"unless {deployer.name} deploys it, for which it is a hook: set --deployer"
            found = [
                (rule, replace(problem, conditions=(*problem.conditions, condition)))
                if isinstance(problem.at, Field)
                and problem.at.resource in hooks
                and not _recurs(rule, problem.at, other, recheck)
                else (rule, problem)
                for rule, problem in found
            ]
    return found


def _recurs(rule: Rule, at: Field, other: Release, recheck: Recheck) -> bool:
    places = (result.at for result in recheck(rule, other) if isinstance(result, Problem))
    return any(isinstance(place, Field) and Field(place.resource.as_built, place.path) == at for place in places)
