"""Finds unintended changes that a fix causes in the built objects, such as a patch that no longer matches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from chartlint.documents.source import Source
from chartlint.flux import migration, versions
from chartlint.model.data import KeyPath, children, dig, text_at
from chartlint.model.fix import edited
from chartlint.model.resource import Resource
from chartlint.model.semver import Version
from chartlint.workspace.workspace import Workspace

_PATCH_KEYS = ("patch", "patchesStrategicMerge")


@dataclass(frozen=True)
class Applied:
    resource: Resource
    flux: Version | None


Snapshot = Mapping[tuple[object, ...], Applied]


def snapshot(workspace: Workspace) -> Snapshot:
    """The plain objects of the workspace's clusters. Chart output can be random, so only the rules check it."""
    found: dict[tuple[object, ...], Applied] = {}
    for cluster in dict.fromkeys(task.cluster for task in workspace.tasks):
        for task_input in cluster.manifests:
            for resource in cluster.build(task_input).release.resources:
                key = (
                    workspace.target,
                    cluster.name,
                    task_input.subject,
                    resource.kind,
                    resource.namespace,
                    resource.name,
                )
                found[key] = Applied(resource, cluster.target.flux)
    return found


def drifts(before: Snapshot, after: Snapshot) -> Iterator[tuple[Resource, KeyPath]]:
    """Each object and field that differs. Ignores API versions, and fields that a new version renames."""
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        if not (old and new):
            yield (old or after[key]).resource, ()
        elif old.resource.body != new.resource.body:
            meanings = (_normalized(applied.resource.body, (), old.flux) for applied in (old, new))
            yield from ((old.resource, path) for path in _differences(*meanings))


def _normalized(value: Any, path: KeyPath, flux: Version | None) -> Any:
    key = next((step for step in reversed(path) if isinstance(step, str)), "")
    if isinstance(value, str) and key in _PATCH_KEYS:
        return [_normalized(document.value, (*path, ""), flux) for document in Source("", value).documents] or value
    if isinstance(value, list):
        return [_normalized(item, (*path, index), flux) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    ignored = {"group", "version"} if key == "target" else set()
    if text_at(value, "apiVersion") and text_at(value, "kind"):
        api = versions.find(value["apiVersion"], value["kind"])
        # No rule sees a reference to a version that the cluster does not have yet.
        is_early = api and flux and path and "metadata" not in value and api.introduced > flux.minor
        ignored = set() if is_early else {"apiVersion"}
        value = value if is_early else edited(value, migration.migrate(value, versions.newest_minor()) or ())
    return {name: _normalized(child, (*path, name), flux) for name, child in value.items() if name not in ignored}


def _differences(old: Any, new: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    if old == new:
        return
    if type(old) is not type(new) or not isinstance(old, dict | list):
        yield path
        return
    for step in dict([*children(old), *children(new)]):
        yield from _differences(dig(old, step), dig(new, step), (*path, step))
