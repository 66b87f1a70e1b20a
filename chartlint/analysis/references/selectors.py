"""Label selectors, and the Pods and Services that they may select."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chartlint.analysis.references.providers import default_namespace
from chartlint.kube.objects import term_holds
from chartlint.kube.webhooks import INSTALLER_LABELS
from chartlint.kube.workloads import TEMPLATE_KINDS, workloads_in
from chartlint.model.cluster import Cluster, Scope
from chartlint.model.data import as_text, list_at, map_at, text_at
from chartlint.model.memo import once_a_release
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import unknowns_in

POD, SERVICE = "Pod", "Service"


@dataclass(frozen=True)
class Labelled:
    """A Service, or the Pods of a workload."""

    at: Field  # the labels
    namespace: str

    @cached_property
    def labels(self) -> Mapping[str, str]:
        return {key: as_text(value) for key, value in map_at(self.at.resource.body, *self.at.path).items()}

    def fails(self, terms: Iterable[Any]) -> list[Any]:
        """The terms of a selector that it is certain not to meet."""
        labels = self.labels
        return [
            term
            for term in terms
            if not (key := text_at(term, "key")).startswith(INSTALLER_LABELS)
            and not unknowns_in([term, labels.get(key)])
            and not term_holds(text_at(term, "operator"), labels.get(key), list(map(as_text, list_at(term, "values"))))
        ]


class LabelIndex:
    """Finds what a selector matches without trying every object."""

    def __init__(self, objects: Iterable[Labelled]) -> None:
        self.objects = list(objects)
        self._by_label: dict[tuple[str, str | None], list[int]] = {}  # None for a value that is unknown
        for position, labelled in enumerate(self.objects):
            for key, value in labelled.labels.items():
                self._by_label.setdefault((key, None if unknowns_in([value]) else value), []).append(position)

    def matching(self, terms: Sequence[Any]) -> list[Labelled]:
        """Those that may meet all the terms, in order."""
        positions: Sequence[int] = range(len(self.objects))
        for term in terms:
            key = text_at(term, "key")
            if text_at(term, "operator") == "In" and not (key.startswith(INSTALLER_LABELS) or unknowns_in([term])):
                values = {None, *map(as_text, list_at(term, "values"))}
                found = [self._by_label.get((key, value), ()) for value in values]
                if sum(map(len, found)) < len(positions):
                    positions = sorted(position for group in found for position in group)
        return [self.objects[position] for position in positions if not self.objects[position].fails(terms)]


def in_release(kind: str, release: Release) -> LabelIndex:
    if kind not in (indexes := _indexes(release)):
        indexes[kind] = LabelIndex(_labelled(kind, release.resources, release.namespace if release.rendered else ""))
    return indexes[kind]


@once_a_release
def _indexes(_release: Release) -> dict[str, LabelIndex]:
    return {}


def in_cluster(kind: str, cluster: Cluster, scope: Scope) -> Iterator[Labelled]:
    for listed in TEMPLATE_KINDS if kind == POD else (kind,):
        for resource in cluster.list(listed, scope=scope):
            yield from _labelled(kind, [resource], default_namespace(resource, cluster, scope))


def _labelled(kind: str, resources: Iterable[Resource], namespace: str) -> Iterator[Labelled]:
    if kind == POD:
        for workload in workloads_in(resources, namespace):
            yield Labelled(Field(workload.resource, (*workload.template, "metadata", "labels")), workload.namespace)
        return
    for resource in resources:
        if (resource.group, resource.kind) == ("", kind):
            yield Labelled(Field(resource, ("metadata", "labels")), resource.namespace or namespace)
