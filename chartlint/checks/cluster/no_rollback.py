"""Whether `helm rollback` would work now."""

from collections.abc import Iterator

from chartlint.analysis import resource_policy
from chartlint.analysis.crds.definitions import no_matches
from chartlint.analysis.matching import manifest_of
from chartlint.kube import immutable
from chartlint.kube.equality import first_change
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dotted
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.rule import Problem, rule, with_condition
from chartlint.model.wording import some


@rule("cluster/no-rollback", needs={Requirement.LIVE})
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    live_status, helm = release.live_status, cluster.target.helm
    if not (live_status.last and live_status.before_last):
        return
    now, then = manifest_of(live_status.last, cluster), manifest_of(live_status.before_last, cluster)
    fails = f"the rollback of {release.label} to revision {live_status.revision - 1} fails"
    advice = "upgrade to a fixed chart instead of rolling back"
    left = []
    for key, old in then.items():
        if cluster.serves(old.api_version, old.kind) is Answer.NO:
            yield Problem(
                Level.ERROR,
                f"{fails} on {cluster.target}: that revision has {old} at {old.api_version}, which is not served",
                Field(old, ("apiVersion",)),
                outcome=no_matches(old),
                help=advice,
                operation=Operation.ROLLBACK,
            )
        elif key not in now:
            if resource_policy.trips_on_rollback(helm) and live_status.find(old):
                left.append(old)
        else:
            for rejection in immutable.rejections(now[key], old, cluster.target.minor):
                path, live = rejection.difference.path, live_status.find(old)
                if live and first_change(live, old, path):
                    problem = Problem(
                        Level.ERROR,
                        f"{fails}: it changes {dotted(rejection.field)} of {old} back",
                        Field(old, path),
                        outcome=rejection.error,
                        help=advice,
                        operation=Operation.ROLLBACK,
                    )
                    yield with_condition(problem, rejection.unless and f"unless {rejection.unless}")
    # A failed upgrade prunes nothing, so many objects may be left. They all have the same fix.
    if left:
        others = f"; the same applies to {some(map(str, left[1:]))}" if left[1:] else ""
        yield Problem(
            Level.ERROR if resource_policy.surely_trips(cluster.target) else Level.WARNING,
            f"{fails} on {resource_policy.affected(cluster.target)}: "
            f"{left[0]} was removed from the manifest but is still in the cluster{others}",
            Field(left[0]),
            outcome=resource_policy.rollback_error(left[0], helm),
            help=f"run `helm rollback {release.name} {live_status.revision - 1}` twice",
            operation=Operation.ROLLBACK,
        )
