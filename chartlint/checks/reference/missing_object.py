"""A reference to an object that is in no file, where something shows that it was meant to be."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from posixpath import basename, dirname

from chartlint.analysis.hooks import described
from chartlint.analysis.references.operators import has_custom_resources, may_be_created, mentions, refers_to
from chartlint.analysis.references.providers import (
    Provider,
    cluster_providers,
    in_other_releases,
    may_be_written,
    nearby,
    own_providers,
    references_in,
)
from chartlint.deployers import deployer_of, deployers_in
from chartlint.kube.creators import is_built_in
from chartlint.kube.references import ObjectReference
from chartlint.model.cluster import ANY_KIND, Answer, Cluster, Scope, is_certainly_absent, once_a_cluster
from chartlint.model.data import dig, leaves
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule

_PVC = "PersistentVolumeClaim"
# People create these by hand, or the cluster comes with them, so other objects of the kind are no evidence.
_OFTEN_ELSEWHERE = ("Secret", "StorageClass", "IngressClass", "GatewayClass", "PriorityClass", "RuntimeClass")
_KIND_SUFFIXES = {"Secret": "-secrets?$", "ConfigMap": "-(configmap|cm)$", _PVC: "-pvc$", "Service": "-(service|svc)$"}
_SIMILAR = 0.85
_MOST_NAMED = 3


@dataclass(frozen=True)
class _Evidence:
    help: str
    other: Resource | None = None  # what was probably meant


@rule("reference/missing-object", traits=Trait.MISSING_OBJECT | Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if deployer_of(release).destination:
        return
    seen = set()
    for reference in references_in(release, cluster):
        if (wanted := (reference.kind, reference.namespace, reference.name)) in seen:
            continue
        seen.add(wanted)
        if is_built_in(reference.kind, reference.name) or nearby(reference, release, cluster):
            continue
        if (evidence := _evidence(reference, release, cluster)) and _is_absent(reference, release, cluster):
            is_certain = is_certainly_absent(cluster, *wanted) and not _may_work(reference, release, cluster)
            yield Problem(
                Level.ERROR,
                f"{described(reference.user)} {reference.harm}: nothing creates {reference}",
                reference.at,
                related=((Field(evidence.other, ("metadata", "name")), "the repository has this"),)
                if evidence.other
                else (),
                outcome=f'"{reference.name}" not found' if reference.stops_pod else "",
                help=evidence.help,
                key=str(reference),
                conditions=() if is_certain else ("unless it is created elsewhere",),
            )


def _evidence(reference: ObjectReference, release: Release, cluster: Cluster) -> _Evidence | None:
    if _was_removed(reference, release, cluster):
        return _Evidence("this change removes or renames it: keep it, or change the reference too")
    wanted = (reference.kind, reference.namespace, reference.name)
    if (exists := cluster.find(*wanted).exists) is Answer.YES:
        return None
    if Answer.NO in (exists, cluster.current(*wanted).exists):
        return _Evidence("it is not in the cluster now: add it, or correct the name")
    if cluster.is_live:
        return None  # it may not be read, and it may well be there
    if _is_named_by_the_chart(reference, release) and not _is_brought_by_the_user(reference, release):
        return _Evidence("the chart builds this name from the release's name, and no template that is on renders it")
    if not cluster.has_entry_point:
        return None
    if unlisted := _unlisted(reference, release, cluster):
        return _Evidence(f"list {basename(unlisted.origin.file)} in the kustomization.yaml beside it", unlisted)
    own, plain = (
        own_providers(reference.kind, release, cluster),
        cluster_providers(reference.kind, cluster, Scope.PLAIN),
    )
    named = [provider for provider in (*own.all, *plain.all) if "*" not in provider.pattern]
    neighbours = {provider.pattern: provider for provider in named if _is_beside(provider, reference)}
    if near := _similar(reference, neighbours) or _unused(reference, neighbours, release, cluster):
        return _Evidence(f"did you mean {near[0]}?", neighbours[near[0]].resource)
    if reference.kind in _OFTEN_ELSEWHERE:
        return None
    declaration = _declarations(cluster).get((reference.namespace, reference.name))
    if declaration and reference.kind == "Service":
        return _Evidence(f"the chart of {declaration} gives its Services other names")
    if namesake := next((provider for provider in named if provider.pattern == reference.name), None):
        return _Evidence(f"there is one in the namespace {namesake.namespace}", namesake.resource)
    if neighbours and not reference.namespace:
        return _Evidence(f"the repository has {', '.join(sorted(neighbours)[:_MOST_NAMED])}")
    has_namespace = reference.namespace != "kube-system" and cluster.list("Namespace", reference.namespace)
    is_defined_here = cluster.is_closed or (neighbours and reference.stops_pod)
    return _Evidence("add it, or correct the name") if has_namespace and is_defined_here else None


def _may_work(reference: ObjectReference, release: Release, cluster: Cluster) -> bool:
    """Whether the release may work although neither the files nor the cluster has the object."""
    if reference.kind == "StorageClass":  # a PVC binds to a volume that only has the class's name
        volumes = (*release.resources, *cluster.list("PersistentVolume", scope=Scope.ALL))
        classes = (dig(other.body, "spec", "storageClassName") for other in volumes if other.kind == "PersistentVolume")
        return reference.name in classes
    # An address may be unused, and an ingress controller may have a class and a certificate of its own.
    is_optional = not reference.port if reference.kind == "Service" else reference.user.kind == "Ingress"
    is_asked_for = any(reference.name in resource.annotations.values() for resource in release.resources)
    return is_optional or is_asked_for or has_custom_resources(release)


def _unlisted(reference: ObjectReference, release: Release, cluster: Cluster) -> Resource | None:
    """What would provide it, in a file beside the one that needs it."""
    user = release.declaration if release.rendered and release.declaration else reference.user
    providers = cluster_providers(reference.kind, cluster, Scope.UNLISTED).of(reference)
    named = (provider.resource for provider in providers if provider.pattern == reference.name)
    return next((other for other in named if dirname(other.origin.file) == dirname(user.origin.file)), None)


def _similar(reference: ObjectReference, names: Collection[str]) -> list[str]:
    """Those that differ by a typo, or by a suffix that only repeats the kind."""
    suffix = _KIND_SUFFIXES.get(reference.kind, "")
    same = [name for name in names if re.sub(suffix, "", name) == re.sub(suffix, "", reference.name)]
    return same or get_close_matches(reference.name, names, 1, _SIMILAR)


@once_a_cluster
def _declarations(cluster: Cluster) -> dict[tuple[str, str], Resource]:
    declarations = (deployer.declaration for deployer in deployers_in(cluster) if deployer.declaration)
    return {(declaration.namespace, declaration.name): declaration for declaration in declarations}


def _is_beside(provider: Provider, reference: ObjectReference) -> bool:
    return not reference.namespace or provider.namespace == reference.namespace


def _unused(
    reference: ObjectReference, neighbours: dict[str, Provider], release: Release, cluster: Cluster
) -> list[str]:
    """The names that start with the same word, and that nothing refers to."""
    used = {other.name for other in references_in(release, cluster) if other.kind == reference.kind}
    return [
        name
        for name, provider in neighbours.items()
        if reference.namespace and _first_word(name) == _first_word(reference.name) and name not in used
        if not any(
            other is not provider.resource and other.namespace == reference.namespace and refers_to(other, name)
            for other in cluster.list(ANY_KIND)
        )
    ]


def _first_word(name: str) -> str:
    return name.partition("-")[0]


def _was_removed(reference: ObjectReference, release: Release, cluster: Cluster) -> bool:
    """The rules of `upgrade/` report a PVC that a change deletes."""
    if reference.kind == _PVC:
        return False
    before, previous = cluster.before(), release.previous()
    was_plain = before and cluster_providers(reference.kind, before, Scope.PLAIN).of(reference)
    return bool(was_plain or (previous and own_providers(reference.kind, previous, cluster).of(reference)))


def _is_named_by_the_chart(reference: ObjectReference, release: Release) -> bool:
    """A fixed name is no evidence, even in a template that is switched off: that lets users bring their own."""
    return bool(release.rendered and reference.stops_pod and release.name and reference.name.startswith(release.name))


def _is_brought_by_the_user(reference: ObjectReference, release: Release) -> bool:
    """A value gives the name, even as a template, or the README shows how to create or delete the object by hand."""
    texts = [text for _, text in leaves(release.values) if isinstance(text, str)]
    last_word = reference.name.rpartition("-")[2]
    own_word = re.escape(_first_word(reference.name.removeprefix(f"{release.name}-")))
    command = re.compile(
        rf"kubectl (create|delete) {re.escape(reference.kind)}( generic| tls)? \S*\b{own_word}\b", re.I
    )
    is_in_values = any(reference.name in text or ("{{" in text and last_word in text) for text in texts)
    return is_in_values or bool(command.search(release.files.get("README.md", b"").decode(errors="replace")))


def _is_absent(reference: ObjectReference, release: Release, cluster: Cluster) -> bool:
    if may_be_written(reference, ("create",), release, cluster):
        return False
    if any(may_be_created(reference, release, cluster, scope) for scope in (Scope.PLAIN, Scope.RENDERED)):
        return False
    unrendered = (other for other in cluster.releases() if not other.rendered)
    return not (
        in_other_releases(reference, release, cluster) or any(_may_render(other, reference) for other in unrendered)
    )


def _may_render(release: Release, reference: ObjectReference) -> bool:
    """Charts name what a Pod needs after themselves, or as a value says. Other objects may have any name."""
    is_mentioned = release.declaration is not None and mentions(release.declaration, reference.name)
    if not reference.namespace:
        return is_mentioned or reference.kind in _OFTEN_ELSEWHERE
    is_related = is_mentioned or _first_word(release.name) in reference.name
    return release.namespace == reference.namespace and (is_related or not reference.stops_pod)
