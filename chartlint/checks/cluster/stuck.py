"""Releases that make no progress until somebody steps in."""

import re
from collections.abc import Iterator

from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import is_helm_release, title_of
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.place import Place
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem

_USUAL_SECONDS = 15 * 60  # three times Helm's default timeout, which holds for each hook anew
_DEAD_SECONDS = 24 * 3600
# Flux is at work on these, or waits for another release that has its own finding.
_PASSING = ("Progressing", "DependencyNotReady")


def pending(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    standing, flux = release.standing, release.helm_release and HelmRelease(release.helm_release)
    timeouts = [3 * (flux.timeout(action)[0] or 0) for action in ("install", "upgrade")] if flux else []
    is_unfinished = standing.status.startswith("pending-") or standing.status == "uninstalling"
    if not is_unfinished or standing.seconds < max([_USUAL_SECONDS, *timeouts]):
        return
    message = f"revision {standing.revision} of {release.label} has been {standing.status} for {_age(standing.seconds)}"
    outcome = "another operation (install/upgrade/rollback) is in progress"
    remedy = f"run `helm rollback {release.name}`" if standing.revision > 1 else f"run `helm uninstall {release.name}`"
    if standing.status == "uninstalling":
        outcome, remedy = "has no deployed releases", f"run `helm uninstall {release.name}` again"
    if flux and not flux.is_suspended:
        level, message = Level.WARNING, f"{message}, which helm-controller would have cleared if it were running"
        remedy = "see to helm-controller"
    elif standing.seconds < _DEAD_SECONDS:
        level, message = Level.WARNING, f"{message}, so every upgrade is refused unless Helm is still at it"
    else:
        level, message = Level.ERROR, f"{message}, so every upgrade is refused"
    yield Problem(level, message, Place(release.label), outcome=outcome, help=remedy, gist=standing.status)


def stalled(resource: Resource, _cluster: Cluster) -> Iterator[Problem]:
    if not is_helm_release(resource) or HelmRelease(resource).is_suspended:
        return
    generation = dig(resource.body, "metadata", "generation")
    # A condition's message may quote values, so only its reason is passed on.
    reasons = {
        (text_at(each, "type"), text_at(each, "status")): re.sub(r"\W", "", text_at(each, "reason"))
        for each in list_at(resource.body, "status", "conditions")
        if dig(each, "observedGeneration") in (None, generation)
    }
    title, at, named = title_of(resource), Field(resource), f"{resource.name} -n {resource.namespace}"
    if reason := reasons.get(("Stalled", "True")):
        message = f"{title} is stalled ({reason}): Flux does not try again, and what depends on it waits"
        yield Problem(Level.ERROR, message, at, help=f"mend the cause, then run `flux reconcile hr {named} --reset`")
    elif (reason := reasons.get(("Ready", "False"))) and reason not in _PASSING:
        message = f"{title} is not ready ({reason}), and what depends on it waits until it is"
        yield Problem(Level.WARNING, message, at, help=f"`flux get hr {named}` shows the cause")


def _age(seconds: float) -> str:
    units = ((86400, "days"), (3600, "hours"), (60, "minutes"))
    return next(f"{int(seconds // length)} {unit}" for length, unit in units if seconds >= 2 * length)
