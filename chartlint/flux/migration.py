"""Migrates a Flux object to the apiVersion that a Flux release stores, as edits for `--fix`."""

from collections.abc import Callable
from dataclasses import dataclass
from io import StringIO
from typing import Any

from chartlint.flux import schemas, versions
from chartlint.kube.objects import paths_matching
from chartlint.model.data import KeyPath, dig, has, list_at, text_at
from chartlint.model.fix import Edit, Insert, Remove, Rename, Set, edited, unshared
from chartlint.model.semver import Version


@dataclass(frozen=True)
class RetiredField:
    """A field that the newer versions of a kind lack."""

    kind: str
    field: str  # `*` stands for each item of a list
    successor: str = ""  # the sibling list that replaces it; empty if the field had no effect
    items: Callable[[Any], list[Any] | None] = lambda _value: []  # None for content that is not well formed
    goes_first: bool = False  # it was applied before what the successor holds

    def paths_in(self, body: dict[str, Any]) -> list[KeyPath]:
        return paths_matching(body, self.field)


def _files(name: Any) -> list[Any] | None:
    return [name] if isinstance(name, str) else None


def _merge_patches(patches: Any) -> list[Any] | None:
    is_valid = isinstance(patches, list) and all(isinstance(patch, dict) for patch in patches)
    return [{"patch": _as_yaml(patch)} for patch in patches] if is_valid else None


def _json_patches(patches: Any) -> list[Any] | None:
    is_valid = isinstance(patches, list) and all(list_at(patch, "patch") for patch in patches)
    return [patch | {"patch": _as_yaml(patch["patch"])} for patch in patches] if is_valid else None


RETIRED = (
    RetiredField("Bucket", "spec.accessFrom"),
    RetiredField("GitRepository", "spec.accessFrom"),
    RetiredField("GitRepository", "spec.gitImplementation"),
    RetiredField("HelmChart", "spec.accessFrom"),
    RetiredField("HelmChart", "spec.valuesFile", "valuesFiles", _files, goes_first=True),
    RetiredField("HelmRelease", "spec.chart.spec.valuesFile", "valuesFiles", _files, goes_first=True),
    RetiredField(
        "HelmRelease", "spec.postRenderers.*.kustomize.patchesStrategicMerge", "patches", _merge_patches, True
    ),
    RetiredField("HelmRelease", "spec.postRenderers.*.kustomize.patchesJson6902", "patches", _json_patches),
    RetiredField("Kustomization", "spec.patchesStrategicMerge", "patches", _merge_patches, goes_first=True),
    RetiredField("Kustomization", "spec.patchesJson6902", "patches", _json_patches),
    RetiredField("Kustomization", "spec.validation"),
)


def migrate(body: dict[str, Any], minor: int) -> list[Edit] | None:
    """The edits, to apply in order. None if the migration is manual, as for Flux v1 objects.

    The body may be a patch or a partial base. The result may be invalid, so check it again.
    """
    api_version, kind = text_at(body, "apiVersion"), text_at(body, "kind")
    destination = versions.stored(kind, minor)
    if not destination or not versions.find(api_version, kind):
        return None
    edits: list[Edit] = []
    if api_version != destination.api_version:
        edits.append(Set(("apiVersion",), destination.api_version))
    for retired, path in retired_in(body, minor):
        replacement = _replace(retired, path, edited(body, edits))
        if replacement is None:
            return None
        edits += replacement
    return edits


def retired_in(body: dict[str, Any], minor: int) -> list[tuple[RetiredField, KeyPath]]:
    """The fields of this object that are gone from the version that this Flux stores."""
    kind = text_at(body, "kind")
    found = [(field, path) for field in RETIRED if field.kind == kind for path in field.paths_in(body)]
    if not found or not (stored := versions.stored(kind, minor)):
        return []
    schema = schemas.in_force(stored.api_version, kind, Version(2, minor))[-1].schema
    return [(retired, path) for retired, path in found if not _declares(schema, path)]


def _replace(retired: RetiredField, path: KeyPath, body: dict[str, Any]) -> list[Edit] | None:
    value, successor = dig(body, *path), (*path[:-1], retired.successor)
    items = retired.items(value) if value else []
    if not items:
        return None if items is None else [Remove(path)]
    if not has(body, successor):
        return [Rename(path, retired.successor), Set(successor, items)]
    if not (present := dig(body, *successor)):
        return [Set(successor, items), Remove(path)]
    if not isinstance(present, list):
        return None
    start = 0 if retired.goes_first else len(present)
    return [*(Insert((*successor, index), item) for index, item in enumerate(items, start)), Remove(path)]


def _declares(schema: Any, path: KeyPath) -> bool:
    for step in path:
        schema = dig(schema, "items") if isinstance(step, int) else dig(schema, "properties", step)
    return schema is not None


def _as_yaml(value: Any) -> str:
    from ruamel.yaml import YAML

    yaml, text = YAML(typ="safe", pure=True), StringIO()
    # As YAML 1.1, in which the strings `on` and `no` need quotes.
    yaml.version, yaml.default_flow_style, yaml.width = (1, 1), False, 2**31
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(unshared(value), text)
    return text.getvalue().removeprefix("%YAML 1.1\n---").removeprefix("\n").removeprefix(" ")
