"""A program installs, and then fails because an API that it needs is not served."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from chartlint.analysis.applying import nearest
from chartlint.analysis.crds.definitions import CRD
from chartlint.analysis.flux.installation import flux_of
from chartlint.analysis.kubernetes_versions import allowing_for_older
from chartlint.flux import versions
from chartlint.flux.consumers import Consumer, RequiredApi, known_consumers
from chartlint.kube.crds import plural_of
from chartlint.kube.serving import is_unserved
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import as_text, dig, list_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, group_of, title_of
from chartlint.model.rule import Problem, Trait, rule, with_condition
from chartlint.model.semver import is_pinned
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
    if not is_pinned(version) and text_at(spec, "sourceRef", "kind") != "HelmRepository":
        return
    for consumer in consumers:
        if consumer.comes_with(text_at(spec, "chart"), version, dig(helm_release.body, "spec", "values")):
            subject = f"{consumer.name} in {title_of(helm_release)}"
            subject += "" if is_pinned(version) else f', at the newest version that "{version}" allows,'
            condition = "unless it is another chart with the same name"
            for result in _unserved(consumer, subject, nearest(helm_release, (*_CHART, "version")), cluster):
                yield with_condition(result, condition) if isinstance(result, Problem) else result


def _unserved(consumer: Consumer, subject: str, at: Field, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    flux = flux_of(cluster)
    flux_needs = [need for need in consumer.needs if versions.is_flux_group(group_of(need.api_version))]
    others = [need for need in consumer.needs if need not in flux_needs]

    def problem(needed: str) -> Problem:
        message = f"{subject} needs {needed}"
        return Problem(consumer.level, message, at, outcome=consumer.outcome, help=consumer.help, key=consumer.name)

    stored = {need: _stored_versions(need, cluster) for need in consumer.needs if need.stored}
    if missing := [need for need, listed in stored.items() if listed and need.version not in listed]:
        has = ", ".join(stored[missing[0]])
        yield problem(f"{_listed(missing)} as a stored version, and the CRD has only {has}")
    elif missing := [need for need in others if cluster.serves(need.api_version, need.kind) is Answer.NO]:
        unserved = problem(f"{_listed(missing)}, which {cluster.target} does not serve")
        yield allowing_for_older(unserved, cluster.target, partial(is_unserved, *missing[0].pair))
    elif flux_needs and not flux:
        reason = f"it needs {_listed(flux_needs)}, and the version of Flux is unknown"
        yield Unchecked(consumer.name, reason, "pass --flux-version")
    elif flux and (missing := [need for need in flux_needs if need.pair not in versions.served(flux.minor)]):
        yield problem(f"{_listed(missing)}, which Flux 2.{flux.minor} does not serve")
    elif flux:
        for need in flux_needs:
            api = versions.find(*need.pair)
            if need.stored and not stored[need] and api and api.stored and flux.minor > api.stored[-1]:
                unstored = problem(f"{_listed([need])} as a stored version, which Flux 2.{flux.minor} does not store")
                condition = f"unless the cluster once ran 2.{api.stored[-1]} or older and was never migrated"
                yield replace(unstored, conditions=(condition,))


def _stored_versions(need: RequiredApi, cluster: Cluster) -> list[str]:
    """Empty unless the CRD was read from the cluster, because files have no status."""
    name = f"{plural_of(need.kind)}.{group_of(need.api_version)}"
    crds = filter(None, (*cluster.list(CRD, name), cluster.current(CRD, "", name).resource))
    return [as_text(stored_version) for crd in crds for stored_version in list_at(crd.body, "status", "storedVersions")]


def _listed(needs: list[RequiredApi]) -> str:
    return " and ".join(f"{need.kind} {need.api_version}" for need in needs)
