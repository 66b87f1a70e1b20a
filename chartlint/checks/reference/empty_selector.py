"""A Service or a monitor whose selector matches nothing, and misses an object of its own release by one value."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from chartlint.analysis.applying import applied, is_final, nearest
from chartlint.analysis.rbac.pod_permissions import authorizer_after
from chartlint.analysis.references.operators import has_custom_resources
from chartlint.analysis.references.selectors import POD, SERVICE, Labelled, in_cluster, in_release
from chartlint.kube.objects import selector_terms, type_of
from chartlint.kube.workloads import workloads_of
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import as_text, dig, list_at, map_at
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import FILES_ONLY, Problem, rule

_SELECTOR = ("spec", "selector")
_SIMILAR = 0.7
# What each type selects, and what happens if that is nothing.
_SELECTS = {
    "Service": (POD, "has no endpoints"),
    "monitoring.coreos.com/ServiceMonitor": (SERVICE, "scrapes nothing"),
    "monitoring.coreos.com/PodMonitor": (POD, "scrapes nothing"),
}


@rule("reference/empty-selector", modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource in applied(release, cluster):
        if type_of(resource) in _SELECTS and is_final(resource, release, cluster):
            yield from _check(resource, release, cluster)


def _check(resource: Resource, release: Release, cluster: Cluster) -> Iterator[Problem]:
    kind, harm = _SELECTS[type_of(resource)]
    terms = _terms_of(resource)
    if not terms or dig(resource.body, "spec", "type") == "ExternalName":
        return

    def is_in_reach(candidate: Labelled) -> bool:
        names = list_at(resource.body, "spec", "namespaceSelector", "matchNames") or [release.namespace_of(resource)]
        return candidate.namespace in ("", *names) or bool(dig(resource.body, "spec", "namespaceSelector", "any"))

    own = in_release(kind, release)
    if any(map(is_in_reach, own.matching(terms))):
        return
    misses = [(candidate, candidate.fails(terms)) for candidate in filter(is_in_reach, own.objects)]
    peers = (_terms_of(other) for other in release.resources if type_of(other) == type_of(resource))
    selected = {found.at.resource for peer in peers if peer for found in own.matching(peer)}
    near = [(candidate, failed[0]) for candidate, failed in misses if _is_near(candidate, failed, selected)]
    if not near or _labels_may_change(kind, release, cluster):
        return
    others = (other for scope in (Scope.PLAIN, Scope.RENDERED) for other in in_cluster(kind, cluster, scope))
    if any(is_in_reach(other) and not other.fails(terms) for other in others):
        return
    candidate, term = near[0]
    key, wanted = term["key"], " or ".join(map(as_text, term["values"]))
    path = (*_SELECTOR, key) if resource.kind == SERVICE else (*_SELECTOR, "matchLabels", key)
    yield Problem(
        Level.ERROR,
        f"{resource} {harm}: it selects {key}={wanted}, and {candidate.at.resource} has {candidate.labels[key]}",
        nearest(resource, path),
        related=((nearest(candidate.at.resource, (*candidate.at.path, key)), "the label is set here"),),
        help="make the selector and the label agree, or leave out what is not used",
        conditions=(f"unless such a {kind} is created elsewhere",),
    )


def _terms_of(resource: Resource) -> list[Any]:
    selector = map_at(resource.body, *_SELECTOR)
    return selector_terms({"matchLabels": selector} if resource.kind == SERVICE else selector)


def _is_near(candidate: Labelled, failed: list[Any], selected: set[Resource]) -> bool:
    """It has every label of the selector, and one of them has another value.

    If it is among `selected`, which the release's selectors find, it is another component, unless the values are alike.
    """
    if len(failed) != 1 or dig(failed[0], "operator") != "In" or not list_at(failed[0], "values"):
        return False
    label = candidate.labels.get(as_text(dig(failed[0], "key")))
    if label is None or candidate.at.resource.hook_events:
        return False
    is_alike = any(SequenceMatcher(a=label, b=as_text(value)).ratio() >= _SIMILAR for value in failed[0]["values"])
    return is_alike or candidate.at.resource not in selected


def _labels_may_change(kind: str, release: Release, cluster: Cluster) -> bool:
    """An operator may create what is selected, and a Pod may label itself, as the leader of a database does."""
    authorizer, plural = authorizer_after(release, cluster), f"{kind.lower()}s"
    return has_custom_resources(release) or any(
        authorizer.allows(workload.user, Access(verb, "", plural, workload.namespace)).allowed
        for workload in workloads_of(release)
        for verb in ("create", "patch", "update")
    )
