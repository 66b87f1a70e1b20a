"""A list entry with no name, which installs and which Helm 3 can then never patch."""

from collections.abc import Iterator

from chartlint.analysis.applying import decoded, is_server_side, nearest
from chartlint.analysis.change import Change, allowing_for_hidden_values, on_change
from chartlint.deployers import deployer_of, may_upgrade_server_side
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, dotted, list_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, RuleResults, rule

# The lists that are merged by name, and in which the server takes an entry without one.
_LISTS = {"v1/PodSpec": "imagePullSecrets", "v1/ServiceAccount": "secrets"}
_OUTCOME = "failed to create patch: … does not contain declared merge key: name"


@rule("upgrade/nameless-entry", needs={Requirement.RENDER})
def check(release: Release, cluster: Cluster) -> RuleResults:
    if deployer_of(release).is_forced:
        return
    stuck = [each for each in _stuck(release, cluster) if isinstance(each, Problem)]
    yield from stuck
    reported = [each.at.resource for each in stuck if isinstance(each.at, Field)]
    for resource in release.resources:
        if resource.role is ResourceClass.ORDINARY and resource not in reported:
            for path in _nameless(resource, release, cluster):
                problem = Problem(
                    Level.WARNING if may_upgrade_server_side(release, cluster) else Level.ERROR,
                    f"{dotted(path)} of {resource} has no name, so it installs and Helm 3 then fails every upgrade",
                    nearest(resource, (*path, "name")),
                    "the list is merged by this name",
                    outcome=_OUTCOME,
                    help=f"leave {path[-2]} out when there is no name to put in it",
                    key=f"{resource.kind} {dotted(path)}",
                )
                yield allowing_for_hidden_values(problem, release)


@on_change
def _stuck(change: Change) -> Iterator[Problem]:
    """Helm compares the live list with the new one, so a name that the change adds comes too late."""
    is_certain = not may_upgrade_server_side(change.new, change.cluster)
    for key, old in change.before.items():
        for path in _nameless(old, change.old, change.cluster):
            if (new := change.after.get(key)) and dig(new.body, *path[:-1]) is not None and key in change.upgraded:
                yield Problem(
                    Level.ERROR if is_certain else Level.WARNING,
                    f"{dotted(path)} of {old} was deployed with no name, so Helm 3 cannot work out the upgrade",
                    Field(new, path[:-1]),
                    "cannot be merged with the live list",
                    related=((nearest(old, (*path, "name")), "as it was deployed"),),
                    outcome=_OUTCOME,
                    help=f"first release it with no {path[-2]} at all, or take the entry out of the live object",
                )


def _nameless(resource: Resource, release: Release, cluster: Cluster) -> list[KeyPath]:
    if is_server_side(resource, release, cluster) is Answer.YES:
        return []
    paths: list[KeyPath] = [
        (*path, _LISTS[struct], index)
        for struct, path, fields in decoded(resource, release, cluster).structs
        if struct in _LISTS
        for index, entry in enumerate(list_at(fields, _LISTS[struct]))
        if isinstance(entry, dict) and not entry.get("name")
    ]
    return paths[:1]
