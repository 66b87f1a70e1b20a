"""Programs that install without complaint, and then find that an API which they need is gone or not there yet."""

from collections.abc import Iterator, Sequence
from functools import partial

from chartlint.analysis.applying import nearest
from chartlint.analysis.flux.installation import flux_of
from chartlint.analysis.kubernetes_versions import allowing_for_older
from chartlint.flux import versions
from chartlint.flux.consumers import Consumer, RequiredApi, is_exact, known_consumers
from chartlint.flux.references import title_of
from chartlint.kube.crds import plural_of
from chartlint.kube.serving import is_unserved
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import as_text, dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, group_of
from chartlint.model.rule import Problem, Trait, rule, with_condition
from chartlint.model.unchecked import Unchecked

_CONTAINERS = ("spec", "template", "spec", "containers")
_CHART = ("spec", "chart", "spec")


@rule("skew/api-consumer", traits=Trait.RUNTIME)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    return unserved_needs(release, cluster, ())


def unserved_needs(release: Release, cluster: Cluster, more: Sequence[Consumer]) -> Iterator[Problem | Unchecked]:
    consumers = (*known_consumers(), *more)
    for resource in release.resources:
        for index, container in enumerate(list_at(resource.body, *_CONTAINERS)):
            for consumer in consumers:
                if consumer.runs_in(container):
                    at = Field(resource, (*_CONTAINERS, index, "image"))
                    yield from _unserved(consumer, f"{consumer.name} in {resource}", at, cluster)
    if release.helm_release and not release.rendered:
        yield from _by_chart(release.helm_release, consumers, cluster)


def _by_chart(helm_release: Resource, consumers: Sequence[Consumer], cluster: Cluster) -> Iterator[Problem | Unchecked]:
    spec = dig(helm_release.body, *_CHART)
    version = as_text(dig(spec, "version")) or "*"
    # Only a Helm repository has versions to choose from.
    if not is_exact(version) and text_at(spec, "sourceRef", "kind") != "HelmRepository":
        return
    for consumer in consumers:
        if consumer.comes_with(text_at(spec, "chart"), version, dig(helm_release.body, "spec", "values")):
            subject = f"{consumer.name} in {title_of(helm_release)}"
            subject += "" if is_exact(version) else f', at the newest version that "{version}" admits,'
            # Another publisher's chart may have the same name.
            condition = "unless the chart only shares that name"
            for result in _unserved(consumer, subject, nearest(helm_release, (*_CHART, "version")), cluster):
                yield with_condition(result, condition) if isinstance(result, Problem) else result


def _unserved(consumer: Consumer, subject: str, at: Field, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    flux, level = flux_of(cluster), consumer.level
    of_flux = [need for need in consumer.needs if versions.is_flux_group(group_of(need.api_version))]
    others = [need for need in consumer.needs if need not in of_flux]

    def problem(level: Level, message: str) -> Problem:
        return Problem(level, message, at, outcome=consumer.outcome, help=consumer.help, key=consumer.name)

    stored = {need: _stored_versions(need, cluster) for need in consumer.needs if need.stored}
    if lacking := [need for need, listed in stored.items() if listed and need.version not in listed]:
        has = ", ".join(stored[lacking[0]])
        yield problem(level, f"{subject} needs {_listed(lacking)} as a stored version, and the CRD has only {has}")
    elif lacking := [need for need in others if cluster.serves(need.api_version, need.kind) is Answer.NO]:
        unserved = problem(level, f"{subject} needs {_listed(lacking)}, which {cluster.target} does not serve")
        yield allowing_for_older(unserved, cluster.target, partial(is_unserved, *lacking[0].pair))
    elif of_flux and not flux:
        reason = f"it needs {_listed(of_flux)}, and the version of Flux is unknown"
        yield Unchecked(consumer.name, reason, "pass --flux-version")
    elif flux and (lacking := [need for need in of_flux if need.pair not in versions.served(flux.minor)]):
        yield problem(level, f"{subject} needs {_listed(lacking)}, which Flux 2.{flux.minor} does not serve")
    elif flux:
        for need in of_flux:
            api = versions.find(*need.pair)
            if need.stored and not stored[need] and api and api.stored and flux.minor > api.stored[-1]:
                message = (
                    f"{subject} needs {_listed([need])} as a stored version, which it is on Flux 2.{flux.minor} only "
                    f"if the cluster once ran 2.{api.stored[-1]} or older and was never migrated"
                )
                yield problem(Level.WARNING, message)


def _stored_versions(need: RequiredApi, cluster: Cluster) -> list[str]:
    """Only a live cluster tells them."""
    crds = cluster.list("CustomResourceDefinition", f"{plural_of(need.kind)}.{group_of(need.api_version)}")
    return [as_text(stored_version) for crd in crds for stored_version in list_at(crd.body, "status", "storedVersions")]


def _listed(needs: list[RequiredApi]) -> str:
    return " and ".join(f"{need.kind} {need.api_version}" for need in needs)
