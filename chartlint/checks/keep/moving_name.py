"""Kept objects whose name changes from one release to the next."""

from dataclasses import replace

from chartlint.analysis.resource_policy import POLICY, as_rollback_failure, is_kept, trips_on_rollback
from chartlint.analysis.version_inputs import VersionInput, moving_names, name_problem
from chartlint.deployers import deployer_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, RuleResults, rule

_RETRY = "retries forever, failing on the old and the new name in turn"


@rule("keep/moving-name", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> RuleResults:
    if not deployer_of(release).runs_helm:
        return ()
    fails = trips_on_rollback(cluster.target.helm)
    result = "the first rollback after an upgrade fails" if fails else "each upgrade leaves an orphan"

    def problem_of(kept: Resource, cause: VersionInput) -> Problem:
        message = f"the name of the kept {kept} changes with {cause.name}, so {result}"
        advice = "give it a fixed name, or remove the annotation"
        problem = name_problem(kept, cause, Level.ERROR if fails else Level.NOTE, message, advice)
        problem = replace(problem, related=((Field(kept, POLICY), "the old one is never deleted"), *problem.related))
        return as_rollback_failure(problem, kept, release, cluster.target, _RETRY) if fails else problem

    return moving_names(release, filter(is_kept, release.resources), problem_of)
