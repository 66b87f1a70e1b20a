"""A list entry has no name. The install works, but Helm 3 can never patch the object."""

from collections.abc import Iterator
from functools import partial

from chartlint.analysis.applying import decoded, is_server_side, nearest
from chartlint.analysis.change import Change, allowing_for_hidden_values, on_change
from chartlint.analysis.change_conditions import client_side_conditions
from chartlint.deployers import deployer_of
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, dotted, list_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, RuleResults, rule

# The lists that are merged by name, where the API server accepts an entry with no name.
_LISTS = {"v1/PodSpec": "imagePullSecrets", "v1/ServiceAccount": "secrets"}
_OUTCOME = "failed to create patch: … does not contain declared merge key: name"


@rule("upgrade/nameless-entry", needs={Requirement.RENDER})
def check(release: Release, cluster: Cluster) -> RuleResults:
    where = "on Helm 3" if deployer_of(release).runs_helm else "under client-side apply"
    deployed = [result for result in _already_deployed(release, cluster) if isinstance(result, Problem)]
    yield from deployed
    reported = [problem.at.resource for problem in deployed if isinstance(problem.at, Field)]
    for resource in release.resources:
        if resource.role is ResourceClass.ORDINARY and resource not in reported:
            for path in _nameless(resource, release, cluster):
                problem = Problem(
                    Level.ERROR,
                    f"{dotted(path)} of {resource} has no name, so it installs but every upgrade fails {where}",
                    nearest(resource, (*path, "name")),
                    "the list is merged by this name",
                    outcome=_OUTCOME,
                    help=f"leave out {path[-2]} when the name is empty",
                    key=f"{resource.kind} {dotted(path)}",
                    conditions=client_side_conditions(release, cluster),
                )
                yield allowing_for_hidden_values(problem, release)


@partial(on_change, helm_only=False)
def _already_deployed(change: Change) -> Iterator[Problem]:
    """Helm compares the live list with the new one, so adding the name now does not help."""
    deployer = deployer_of(change.new)
    patcher = "Helm 3" if deployer.runs_helm else "client-side apply"
    for key, old in change.before.items():
        for path in () if deployer.replaces(old) else _nameless(old, change.old, change.cluster):
            if (new := change.after.get(key)) and dig(new.body, *path[:-1]) is not None and key in change.upgraded:
                yield Problem(
                    Level.ERROR,
                    f"{dotted(path)} of {old} was deployed with no name, so {patcher} cannot patch it in this upgrade",
                    Field(new, path[:-1]),
                    "cannot be merged with the live list",
                    related=((nearest(old, (*path, "name")), "as it was deployed"),),
                    outcome=_OUTCOME,
                    help=f"first deploy it without {path[-2]}, or remove the entry from the live object",
                    conditions=client_side_conditions(change.new, change.cluster),
                )


def _nameless(resource: Resource, release: Release, cluster: Cluster) -> list[KeyPath]:
    if is_server_side(resource, release, cluster) is Answer.YES or deployer_of(release).replaces(resource):
        return []
    paths: list[KeyPath] = [
        (*path, _LISTS[struct], index)
        for struct, path, fields in decoded(resource, release, cluster).structs
        if struct in _LISTS
        for index, entry in enumerate(list_at(fields, _LISTS[struct]))
        if isinstance(entry, dict) and not entry.get("name")
    ]
    return paths[:1]
