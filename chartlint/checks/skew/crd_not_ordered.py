"""Flux may apply a custom resource before its CRD."""

from collections.abc import Iterator

from chartlint.analysis.crds.definitions import Definition, Definitions, is_custom, no_matches
from chartlint.analysis.flux.order import State, Step, comes_after, steps_before
from chartlint.analysis.hooks import events_of
from chartlint.deployers import declared_by, deployer_of
from chartlint.deployers.flux_helmrelease import FluxHelmRelease
from chartlint.flux.references import is_kustomization
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass, title_of
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule


@rule("skew/crd-not-ordered", modes=FILES_ONLY, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    deployer = deployer_of(release)
    is_flux_chart = isinstance(deployer, FluxHelmRelease) and release.helm_release
    if not (is_flux_chart or (not deployer.installs_charts and cluster.is_closed)):
        return
    definitions, reported = Definitions(release, cluster), set[str]()
    for resource in filter(is_custom, release.resources):
        if definitions.own_of(resource) or not _is_installed(resource, release):
            continue
        serving = definitions.others_serving(resource)
        is_plain = cluster.serves(resource.api_version, resource.kind) is Answer.YES
        providers = list(filter(None, (crd.declaration or cluster.declaration_of(crd.resource) for crd in serving)))
        if any(deployer.syncs_charts for deployer in filter(None, map(declared_by, providers))):
            continue  # Flux cannot wait for that
        if not serving or len(providers) < len(serving) or title_of(providers[0]) in reported:
            continue
        if not release.helm_release:
            problem = _deadlock(resource, providers, cluster)
        elif is_plain:
            continue  # Flux applies plain objects long before it has fetched a chart
        else:
            problem = _race(release.helm_release, resource, serving[0], providers, cluster)
        if problem:
            reported.add(title_of(providers[0]))
            yield problem


def _is_installed(resource: Resource, release: Release) -> bool:
    runs_at_install = any(event.endswith("-install") for event in events_of(resource, release))
    return runs_at_install or resource.role is not ResourceClass.HOOK


def _race(
    user: Resource, resource: Resource, crd: Definition, providers: list[Resource], cluster: Cluster
) -> Problem | None:
    earlier = steps_before(Step(user, State.STARTED), cluster)
    if any((provider, State.READY) in earlier for provider in providers):
        return None
    needs = f"{title_of(user)} needs the CRD for {resource} from {crd.provider}"
    appliers = filter(None, map(cluster.declaration_of, providers))
    if early := next((applier for applier in appliers if (applier, State.READY) in earlier), None):
        level, message = Level.NOTE, f"{needs}, but {title_of(early)} does not wait for that release"
        remedy = f"set wait: true in {title_of(early)}"
    elif all((user, State.READY) in steps_before(Step(provider, State.STARTED), cluster) for provider in providers):
        level, message = Level.WARNING, f"{needs}, which waits for it, so on a new cluster neither installs"
        remedy = "install the CRD in a release that both depend on"
    else:
        level, message = Level.WARNING, f"{needs} but does not depend on it, so its first install can fail"
        location = "" if providers[0].namespace == user.namespace else f", namespace: {providers[0].namespace}"
        remedy = f"add {{name: {providers[0].name}{location}}} to spec.dependsOn"
    related = ((Field(resource), "needs the CRD"), (Field(providers[0], ("metadata", "name")), "installs the CRD"))
    key = f"{title_of(user)} {crd.provider}"
    return Problem(level, message, Field(user), related=related, outcome=no_matches(resource), help=remedy, key=key)


def _deadlock(resource: Resource, providers: list[Resource], cluster: Cluster) -> Problem | None:
    """A Kustomization retries until the CRD exists, but applies nothing while one of its objects is rejected."""
    applier = cluster.declaration_of(resource)
    if not applier or not all(comes_after(provider, applier, cluster) for provider in providers):
        return None
    is_chart = not is_kustomization(providers[0])
    return Problem(
        Level.WARNING,
        f"on a new cluster {title_of(applier)} never applies: {resource} needs the CRD of "
        f"{title_of(providers[0])}, which is {'installed' if is_chart else 'applied'} only after it",
        Field(resource),
        related=((Field(providers[0], ("metadata", "name")), "installs the CRD"),),
        outcome=no_matches(resource),
        help=f"move {resource} to a Kustomization of its own that depends on this one"
        if is_chart
        else f"let {title_of(applier)} depend on {title_of(providers[0])}, and not the other way round",
    )
