"""A release's last revision has been pending for longer than an operation takes."""

from collections.abc import Iterator

from chartlint.deployers import deployer_of
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.location import Location
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import Problem, rule, with_condition

_USUAL_SECONDS = 15 * 60  # three times Helm's default timeout, which starts again for each hook
_DEAD_SECONDS = 24 * 3600


@rule("cluster/stuck", needs={Requirement.LIVE})
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    state, deployer = release.live_status, deployer_of(release)
    is_unfinished = state.status.startswith("pending-") or state.status == "uninstalling"
    if not is_unfinished or state.seconds < max(_USUAL_SECONDS, 3 * deployer.timeout):
        return
    message = f"revision {state.revision} of {release.label} has been {state.status} for {_age(state.seconds)}"
    outcome = "another operation (install/upgrade/rollback) is in progress"
    remedy = f"run `helm rollback {release.name}`" if state.revision > 1 else f"run `helm uninstall {release.name}`"
    if state.status == "uninstalling":
        outcome, remedy = "has no deployed releases", f"run `helm uninstall {release.name}` again"
    if deployer.declaration and not deployer.is_suspended:
        level, message = Level.WARNING, f"{message}, which helm-controller would have cleared if it were running"
        remedy = "check that helm-controller is running"
    else:
        level, message = Level.ERROR, f"{message}, so every upgrade is rejected"
    problem = Problem(level, message, Location(release.label), outcome=outcome, help=remedy, key=state.status)
    yield with_condition(problem, "unless Helm is still running" if state.seconds < _DEAD_SECONDS else "")


def _age(seconds: float) -> str:
    units = ((86400, "days"), (3600, "hours"), (60, "minutes"))
    return next(f"{int(seconds // length)} {unit}" for length, unit in units if seconds >= 2 * length)
