"""Custom resources that Flux may apply before the release that brings their CRD."""

from collections.abc import Iterator
from enum import Enum, auto

from chartlint.analysis.crds.definitions import Definition, Definitions, custom_resources, no_matches
from chartlint.analysis.flux.references import named_by
from chartlint.analysis.hooks import events_of
from chartlint.deployers import deployer_of
from chartlint.deployers.flux_helmrelease import FluxHelmRelease
from chartlint.flux.references import dependencies_of, is_kustomization, title_of
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dig, list_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule


class Ordering(Enum):
    """Of a HelmRelease or Kustomization."""

    STARTED = auto()
    READY = auto()


@rule("skew/crd-not-ordered", modes=FILES_ONLY, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    deployer = deployer_of(release)
    if not (isinstance(deployer, FluxHelmRelease) or (not deployer.runs_helm and cluster.is_closed)):
        return
    definitions, reported = Definitions(release, cluster), set[str]()
    for resource in custom_resources(release.resources):
        if definitions.own_of(resource) or not _is_installed(resource, release):
            continue
        if cluster.serves(resource.api_version, resource.kind) is Answer.YES:
            continue  # it is there before any release
        serving = definitions.others_serving(resource)
        bringers = [definition.declaration for definition in serving if definition.declaration]
        if not serving or len(bringers) < len(serving) or serving[0].bringer in reported:
            continue
        if release.helm_release:
            problem = _race(release.helm_release, resource, serving[0], bringers, cluster)
        else:
            problem = _deadlock(resource, serving[0], bringers, cluster)
        if problem:
            reported.add(serving[0].bringer)
            yield problem


def _is_installed(resource: Resource, release: Release) -> bool:
    return resource.role is not ResourceClass.HOOK or any(
        event.endswith("-install") for event in events_of(resource, release)
    )


def _race(
    user: Resource, resource: Resource, crd: Definition, bringers: list[Resource], cluster: Cluster
) -> Problem | None:
    earlier = _before(user, cluster)
    if any((bringer, Ordering.READY) in earlier for bringer in bringers):
        return None
    uses = f"{title_of(user)} makes {resource}, whose CRD {crd.bringer} brings"
    appliers = filter(None, map(cluster.kustomization_of, bringers))
    if hasty := next((applier for applier in appliers if (applier, Ordering.READY) in earlier), None):
        level, message = Level.NOTE, f"{uses}, and {title_of(hasty)} is ready before that release is"
        remedy = f"set wait: true in {title_of(hasty)}"
    elif all((user, Ordering.READY) in _before(bringer, cluster) for bringer in bringers):
        level, message = Level.WARNING, f"{uses}; that one waits for this one, so on a new cluster neither installs"
        remedy = "bring the CRD in a release that both depend on"
    else:
        level, message = Level.WARNING, f"{uses}, and on a new cluster nothing makes it wait for that"
        location = "" if bringers[0].namespace == user.namespace else f", namespace: {bringers[0].namespace}"
        remedy = f"add {{name: {bringers[0].name}{location}}} to spec.dependsOn"
    related = ((Field(resource), "needs the CRD"), (Field(bringers[0], ("metadata", "name")), "brings the CRD"))
    key = f"{title_of(user)} {crd.bringer}"
    return Problem(level, message, Field(user), related=related, outcome=no_matches(resource), help=remedy, key=key)


def _deadlock(resource: Resource, crd: Definition, bringers: list[Resource], cluster: Cluster) -> Problem | None:
    """A Kustomization tries again until the CRD is there, but applies nothing while it refuses one object."""
    applier = cluster.kustomization_of(resource)
    if not applier or not all((applier, Ordering.STARTED) in _before(bringer, cluster) for bringer in bringers):
        return None
    return Problem(
        Level.WARNING,
        f"on a new cluster {title_of(applier)} never applies: {resource} needs the CRD of {crd.bringer}, which is "
        "installed only after it",
        Field(resource),
        related=((Field(bringers[0], ("metadata", "name")), "brings the CRD"),),
        outcome=no_matches(resource),
        help=f"move {resource} to a Kustomization of its own that depends on this one",
    )


def _before(start: Resource, cluster: Cluster) -> set[tuple[Resource, Ordering]]:
    """All that must have happened before Flux starts on a HelmRelease."""
    steps = [(start, Ordering.STARTED)]
    seen = set(steps)
    for resource, state in steps:
        fresh = [step for step in dict.fromkeys(_prerequisites(resource, state, cluster)) if step not in seen]
        seen.update(fresh)
        steps += fresh
    return seen


def _prerequisites(resource: Resource, state: Ordering, cluster: Cluster) -> Iterator[tuple[Resource, Ordering]]:
    if state is Ordering.STARTED:
        if parent := cluster.kustomization_of(resource):
            yield parent, Ordering.STARTED
        for reference in dependencies_of(resource):
            yield from ((other, Ordering.READY) for other in named_by(reference, cluster))
        return
    yield resource, Ordering.STARTED
    if is_kustomization(resource):
        yield from ((other, Ordering.READY) for other in _waited_for(resource, cluster))


def _waited_for(kustomization: Resource, cluster: Cluster) -> Iterator[Resource]:
    """A health check may name what a release makes instead of the release, so any of them counts for all."""
    checks = list_at(kustomization.body, "spec", "healthChecks")
    waits = bool(checks) or dig(kustomization.body, "spec", "wait") not in (None, False)
    named = [(dig(each, "kind"), dig(each, "name")) for each in checks]
    for resource in (*cluster.list("HelmRelease"), *cluster.list("Kustomization")):
        if (resource.kind, resource.name) in named or (waits and cluster.kustomization_of(resource) is kustomization):
            yield resource
