"""A Pod reads a key that its Secret or ConfigMap does not have."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from chartlint.analysis.hooks import described
from chartlint.analysis.pods import pod_templates
from chartlint.analysis.references.operators import may_be_filled
from chartlint.analysis.references.providers import (
    Provider,
    existing,
    in_other_releases,
    may_be_written,
    nearby,
    references_in,
)
from chartlint.kube.references import ObjectReference
from chartlint.kube.workloads import TEMPLATE_KINDS, workloads_in
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import as_text, dig, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule, with_condition

_MOST_NAMED = 5
# An annotation or label with any other prefix may ask a controller to add keys.
_PASSIVE = re.compile(r"[^/]*|([^/]*\.)?(helm\.sh|kubernetes\.io|fluxcd\.io|argoproj\.io|stakater\.com|checksum)/.*")


@rule("reference/missing-key", traits=Trait.RUNTIME)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for reference in references_in(release, cluster):
        if not reference.keys:
            continue
        providers = nearby(reference, release, cluster) or existing(reference, release, cluster)
        for at in reference.keys if providers else ():
            key = as_text(dig(at.resource.body, *at.path))
            if not _lack(providers, key) or may_be_written(reference, ("patch", "update"), release, cluster):
                continue
            if _lack(in_other_releases(reference, release, cluster), key):
                condition = _condition(reference, providers[0].resource, release, cluster)
                problem = with_condition(_problem(reference, at, key, providers[0]), condition)
                pods = (pod for pod in pod_templates(release, cluster) if pod.resource is reference.user)
                yield from (pod.once_it_runs(problem) for pod in pods)


def _lack(providers: list[Provider], key: str) -> bool:
    return all(provider.keys is not None and key not in provider.keys for provider in providers)


def _problem(reference: ObjectReference, at: Field, key: str, provider: Provider) -> Problem:
    keys, holder = sorted(provider.keys or ()), provider.resource
    created = f", which {holder} creates," if holder.kind != reference.kind else ""
    near = get_close_matches(key.lower(), by_lowercase := {name.lower(): name for name in keys}, 1)
    in_volume = f"references non-existent {'secret' if reference.kind == 'Secret' else 'config'} key: {key}"
    return Problem(
        Level.ERROR,
        f"{described(reference.user)} cannot start: {reference}{created} has no key {key}",
        at,
        related=((Field(holder, ("metadata", "name")), f"it has {', '.join(keys[:_MOST_NAMED])}"),),
        outcome=in_volume if "volumes" in at.path else f"couldn't find key {key} in {reference.kind}",
        help=f"did you mean {by_lowercase[near[0]]}?" if near else "add the key, or read one that exists",
        key=f"{reference.user} {reference} {key}",
    )


def _condition(reference: ObjectReference, holder: Resource, release: Release, cluster: Cluster) -> str:
    marks = [*holder.annotations, *map_at(holder.body, "metadata", "labels")]
    if not all(_PASSIVE.fullmatch(str(mark)) for mark in marks) or may_be_filled(reference, release, cluster):
        return "unless a controller adds it"
    if writer := next(_named_in_commands(reference, cluster), None):
        return f"unless {writer} adds it"
    is_looked_up = any(lookup.name == reference.name for lookup in release.lookups)
    return "unless the object in the cluster has it already" if is_looked_up else ""


def _named_in_commands(reference: ObjectReference, cluster: Cluster) -> Iterator[Resource]:
    """The workloads of any release with a command such as `kubectl patch secret NAME`."""
    command = re.compile(rf"\b(patch|apply|create|replace)\b.{{0,200}}[ /]{re.escape(reference.name)}(?![\w.-])")
    for workload in workloads_in(other for kind in TEMPLATE_KINDS for other in cluster.list(kind, scope=Scope.ALL)):
        scripts = (" ".join(word for word, _ in container.words()) for container in workload.containers())
        if any("kubectl" in script and command.search(script) for script in scripts):
            yield workload.resource
