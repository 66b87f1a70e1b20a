"""The fields in which one object names another, from `rules/facts/references.json` and the config."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NotRequired, TypedDict

from chartlint.kube.objects import paths_matching, type_of
from chartlint.kube.workloads import Workload, workloads_in
from chartlint.model.catalog import read_facts
from chartlint.model.data import KeyPath, dig, list_at, text_at
from chartlint.model.facts import ExtraFacts
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.unknown import has_placeholder, is_unknown

_ADDRESS = re.compile(r"(?<![\w.${}-])([a-z][-a-z0-9]*)\.([a-z0-9][-a-z0-9]*)\.svc(?:\.cluster\.local\.?)?(?![\w.-])")


class _Row(TypedDict):
    """A row also has `in`: the types of object that have the field. `Pod` stands for the spec of any Pod template."""

    at: str  # the struct that holds the reference
    kind: str
    name: NotRequired[str]  # the struct's field with the name, if that is not `name`
    typed: NotRequired[bool]  # the struct may have a `kind` and a `namespace`
    clusterScoped: NotRequired[bool]  # for a `kind` that the table does not list as such
    key: NotRequired[str]
    port: NotRequired[list[str]]
    harm: NotRequired[str]  # what happens to the object that holds a broken reference


@dataclass(frozen=True)
class ObjectReference:
    at: Field  # the name
    kind: str
    namespace: str  # empty for a cluster-scoped kind
    name: str
    harm: str = ""
    keys: tuple[Field, ...] = ()
    port: Field | None = None
    stops_pod: bool = False

    @property
    def user(self) -> Resource:
        return self.at.resource

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def references_of(resource: Resource, namespace: str, extra: ExtraFacts) -> Iterator[ObjectReference]:
    """Those that must resolve, and whose name is known. `namespace` is that of the object."""
    for workload in workloads_in([resource]):
        for row in _rows(extra).get("Pod", ()):
            found = _matches(resource, namespace, row, (*workload.template, "spec"))
            yield from (reference for reference in found if not _is_unused_volume(reference, workload))
        yield from _addresses(workload)
    for row in _rows(extra).get(type_of(resource), ()) if resource.kind != "Pod" else ():
        yield from _matches(resource, namespace, row, ())


def holds_references(resource: Resource, extra: ExtraFacts) -> bool:
    return type_of(resource) in _rows(extra)


def referenced_kinds() -> set[str]:
    return {*(row["kind"] for row in _facts()["references"]), *_facts()["clusterScoped"]}


def _is_cluster_scoped(kind: str, row: _Row) -> bool:
    """A reference may name another project's kind, such as AWSPCAClusterIssuer, whose scope only its name shows."""
    return kind in _facts()["clusterScoped"] or (
        row.get("clusterScoped", False) if kind == row["kind"] else "Cluster" in kind
    )


def _matches(resource: Resource, namespace: str, row: _Row, base: KeyPath) -> Iterator[ObjectReference]:
    for below in paths_matching(dig(resource.body, *base), row["at"]) if row["at"] else [()]:
        path, name_key = (*base, *below), row.get("name", "name")
        struct = dig(resource.body, *path)
        own_type = struct if row.get("typed") else {}
        kind, name = text_at(own_type, "kind") or row["kind"], text_at(struct, name_key)
        where = "" if _is_cluster_scoped(kind, row) else text_at(own_type, "namespace") or namespace
        is_needed = dig(struct, "optional") in (None, False) and dig(struct, "weight") != 0
        if not (name and is_needed) or any(is_unknown(text) or has_placeholder(text) for text in (kind, where, name)):
            continue
        keys = _fields(resource, path, [row["key"]] if "key" in row else [])
        port = next(iter(_fields(resource, path, row.get("port", []))), None)
        harm = row.get("harm", "cannot start" if base else "does not work")
        yield ObjectReference(Field(resource, (*path, name_key)), kind, where, name, harm, keys, port, bool(base))


def _fields(resource: Resource, path: KeyPath, patterns: list[str]) -> tuple[Field, ...]:
    struct = dig(resource.body, *path)
    found = (below for pattern in patterns for below in paths_matching(struct, pattern))
    known = (below for below in found if dig(struct, *below) and not is_unknown(dig(struct, *below)))
    return tuple(Field(resource, (*path, *below)) for below in known)


def _is_unused_volume(reference: ObjectReference, workload: Workload) -> bool:
    """The kubelet skips a volume that no container mounts. The scheduler still waits for a PVC."""
    path, body = reference.at.path[: len(workload.template) + 3], workload.resource.body
    if path[-2] != "volumes":
        return False
    name = dig(body, *path, "name")
    if any(dig(pvc, "metadata", "name") == name for pvc in list_at(body, "spec", "volumeClaimTemplates")):
        return True  # a StatefulSet replaces it
    mounts = (mount for container in workload.containers() for mount in list_at(container.body, "volumeMounts"))
    return reference.kind != "PersistentVolumeClaim" and all(dig(mount, "name") != name for mount in mounts)


def _addresses(workload: Workload) -> Iterator[ObjectReference]:
    for container in workload.containers():
        env = enumerate(list_at(container.body, "env"))
        values = [(text_at(entry, "value"), container.field("env", index, "value")) for index, entry in env]
        for text, at in (*container.words(), *values):
            for name, namespace in () if is_unknown(text) else addresses_in(text):
                yield ObjectReference(at, "Service", namespace, name, "has an address that does not resolve")


def addresses_in(text: str) -> list[tuple[str, str]]:
    """The name and the namespace of each Service, as in `db.shop.svc`."""
    return _ADDRESS.findall(text) if ".svc" in text else []


@lru_cache(maxsize=8)
def _rows(extra: ExtraFacts) -> dict[str, list[_Row]]:
    rows: dict[str, list[_Row]] = {}
    for row in (*_facts()["references"], *extra.references):
        for holder in row["in"]:
            rows.setdefault(holder, []).append(row)
    return rows


@cache
def _facts() -> Any:
    return read_facts("references.json")
