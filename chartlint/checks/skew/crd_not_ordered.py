"""Flux may apply a custom resource before the release that installs its CRD."""

from collections.abc import Iterator
from enum import Enum, auto

from chartlint.analysis.crds.definitions import Definition, Definitions, is_custom, no_matches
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


class State(Enum):
    """How far Flux is with a HelmRelease or Kustomization."""

    STARTED = auto()
    READY = auto()


@rule("skew/crd-not-ordered", modes=FILES_ONLY, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    deployer = deployer_of(release)
    if not (isinstance(deployer, FluxHelmRelease) or (not deployer.runs_helm and cluster.is_closed)):
        return
    definitions, reported = Definitions(release, cluster), set[str]()
    for resource in filter(is_custom, release.resources):
        if definitions.own_of(resource) or not _is_installed(resource, release):
            continue
        if cluster.serves(resource.api_version, resource.kind) is Answer.YES:
            continue  # the CRD exists before any release is installed
        serving = definitions.others_serving(resource)
        providers = [definition.declaration for definition in serving if definition.declaration]
        if not serving or len(providers) < len(serving) or serving[0].provider in reported:
            continue
        if release.helm_release:
            problem = _race(release.helm_release, resource, serving[0], providers, cluster)
        else:
            problem = _deadlock(resource, serving[0], providers, cluster)
        if problem:
            reported.add(serving[0].provider)
            yield problem


def _is_installed(resource: Resource, release: Release) -> bool:
    runs_at_install = any(event.endswith("-install") for event in events_of(resource, release))
    return runs_at_install or resource.role is not ResourceClass.HOOK


def _race(
    user: Resource, resource: Resource, crd: Definition, providers: list[Resource], cluster: Cluster
) -> Problem | None:
    earlier = _before(user, cluster)
    if any((provider, State.READY) in earlier for provider in providers):
        return None
    needs = f"{title_of(user)} needs the CRD for {resource} from {crd.provider}"
    appliers = filter(None, map(cluster.kustomization_of, providers))
    if early := next((applier for applier in appliers if (applier, State.READY) in earlier), None):
        level, message = Level.NOTE, f"{needs}, but {title_of(early)} does not wait for that release"
        remedy = f"set wait: true in {title_of(early)}"
    elif all((user, State.READY) in _before(provider, cluster) for provider in providers):
        level, message = Level.WARNING, f"{needs}, which waits for it, so on a new cluster neither installs"
        remedy = "install the CRD in a release that both depend on"
    else:
        level, message = Level.WARNING, f"{needs} but does not depend on it, so its first install can fail"
        location = "" if providers[0].namespace == user.namespace else f", namespace: {providers[0].namespace}"
        remedy = f"add {{name: {providers[0].name}{location}}} to spec.dependsOn"
    related = ((Field(resource), "needs the CRD"), (Field(providers[0], ("metadata", "name")), "installs the CRD"))
    key = f"{title_of(user)} {crd.provider}"
    return Problem(level, message, Field(user), related=related, outcome=no_matches(resource), help=remedy, key=key)


def _deadlock(resource: Resource, crd: Definition, providers: list[Resource], cluster: Cluster) -> Problem | None:
    """A Kustomization retries until the CRD exists, but applies nothing while one of its objects is rejected."""
    applier = cluster.kustomization_of(resource)
    if not applier or not all((applier, State.STARTED) in _before(provider, cluster) for provider in providers):
        return None
    return Problem(
        Level.WARNING,
        f"on a new cluster {title_of(applier)} never applies: {resource} needs the CRD of {crd.provider}, which is "
        "installed only after it",
        Field(resource),
        related=((Field(providers[0], ("metadata", "name")), "installs the CRD"),),
        outcome=no_matches(resource),
        help=f"move {resource} to a Kustomization of its own that depends on this one",
    )


def _before(start: Resource, cluster: Cluster) -> set[tuple[Resource, State]]:
    """The states that must be reached before Flux starts to install a HelmRelease."""
    steps = [(start, State.STARTED)]
    seen = set(steps)
    while steps:
        unseen = set(_prerequisites(*steps.pop(), cluster)) - seen
        seen |= unseen
        steps += unseen
    return seen


def _prerequisites(resource: Resource, state: State, cluster: Cluster) -> Iterator[tuple[Resource, State]]:
    if state is State.STARTED:
        if parent := cluster.kustomization_of(resource):
            yield parent, State.STARTED
        for reference in dependencies_of(resource):
            yield from ((other, State.READY) for other in named_by(reference, cluster))
        return
    yield resource, State.STARTED
    if is_kustomization(resource):
        yield from ((other, State.READY) for other in _awaited_by(resource, cluster))


def _awaited_by(kustomization: Resource, cluster: Cluster) -> Iterator[Resource]:
    """A health check may name an object of a release and not the release, so any health check counts as `wait`."""
    checks = list_at(kustomization.body, "spec", "healthChecks")
    waits = bool(checks) or dig(kustomization.body, "spec", "wait") not in (None, False)
    named = [(dig(entry, "kind"), dig(entry, "name")) for entry in checks]
    for resource in (*cluster.list("HelmRelease"), *cluster.list("Kustomization")):
        if (resource.kind, resource.name) in named or (waits and cluster.kustomization_of(resource) is kustomization):
            yield resource
