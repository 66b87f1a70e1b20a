import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from chartlint.flux import schemas, versions
from chartlint.flux.migration import RETIRED, migrate
from chartlint.model.data import map_at
from chartlint.model.fix import Insert, Remove, Rename, Set, edited
from chartlint.model.semver import Version
from tests.support import cli
from tests.support.flux_examples import BETA_OBJECTS, MERGE_PATCH, OLD_PATCHES, flux_object

NEWEST = versions.newest_minor()


def fields_of(schema: dict[str, Any], path: str) -> Iterator[str]:
    yield path
    for name, field in map_at(schema, "properties").items():
        yield from fields_of(field, f"{path}.{name}")
    if "items" in schema:
        yield from fields_of(schema["items"], f"{path}.*")


def test_the_retired_fields_are_all_that_the_schemas_lose() -> None:
    for kind in {api.kind for api in versions.apis()}:
        *older, newest = (
            set(fields_of(revision.schema["properties"]["spec"], "spec")) for revision in schemas.revisions(kind)
        )
        lost = {field for fields in older for field in fields - newest if field.rpartition(".")[0] in newest}
        assert lost == {retired.field for retired in RETIRED if retired.kind == kind}


@pytest.mark.parametrize("body", BETA_OBJECTS, ids=lambda body: body["kind"])
def test_a_migrated_object_is_valid_and_needs_no_second_migration(body: dict[str, Any]) -> None:
    moved = edited(body, migrate(body, NEWEST))
    assert (moved["apiVersion"], moved["kind"]) in versions.served(NEWEST)
    assert schemas.rejections(moved, Version(2, NEWEST)) == []
    assert migrate(moved, NEWEST) == []


def test_a_values_file_becomes_a_list_or_goes_first_in_it() -> None:
    old, new = ("spec", "valuesFile"), ("spec", "valuesFiles")
    assert migrate(flux_object("HelmChart", valuesFile="a"), 9) == [Rename(old, "valuesFiles"), Set(new, ["a"])]
    both = flux_object("HelmChart", valuesFile="a", valuesFiles=["b"])
    assert migrate(both, 9) == [Insert((*new, 0), "a"), Remove(old)]


def test_the_destination_is_what_that_flux_stores() -> None:
    body = flux_object("HelmRelease", "v2beta1", chart={"spec": {"valuesFile": "a"}})
    assert migrate(body, 2) == [Set(("apiVersion",), "helm.toolkit.fluxcd.io/v2beta2")]
    assert migrate(flux_object("HelmRepository"), 1) == [Set(("apiVersion",), "source.toolkit.fluxcd.io/v1beta2")]


@pytest.mark.parametrize(
    "body",
    [
        {"apiVersion": "helm.fluxcd.io/v1", "kind": "HelmRelease"},
        {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"},
        flux_object("Kustomization", "v1beta2", patchesStrategicMerge=["patch.yaml"]),
        flux_object("Kustomization", "v1beta2", patches="text", **OLD_PATCHES),
    ],
)
def test_what_takes_a_person(body: dict[str, Any]) -> None:
    assert migrate(body, NEWEST) is None


def test_kustomize_builds_the_same_from_migrated_patches(kustomize: Path, tmp_path: Path) -> None:
    def build(spec: dict[str, Any]) -> str:
        kustomization = {key: value for key, value in spec.items() if key.startswith("patches")}
        # As the controllers handed the old fields to kustomize.
        kustomization["patchesStrategicMerge"] = list(map(json.dumps, spec.get("patchesStrategicMerge", [])))
        old = spec.get("patchesJson6902", [])
        kustomization["patchesJson6902"] = [patch | {"patch": json.dumps(patch["patch"])} for patch in old]
        files = {"kustomization.yaml": kustomization | {"resources": ["a.yaml"]}, "a.yaml": MERGE_PATCH | {"data": {}}}
        cli.write(tmp_path, {name: json.dumps(content) for name, content in files.items()})
        return subprocess.check_output([kustomize, "build", tmp_path], text=True, stderr=subprocess.DEVNULL)

    between = {"patch": json.dumps(MERGE_PATCH | {"data": {"b": "2", "c": "3"}})}
    last = OLD_PATCHES["patchesJson6902"][0] | {"target": {"kind": "ConfigMap", "name": "web"}}
    body = flux_object("Kustomization", "v1beta2", patches=[between], **OLD_PATCHES | {"patchesJson6902": [last]})

    built = build(edited(body, migrate(body, NEWEST))["spec"])
    assert built == build(body["spec"])
    assert 'a: "on"\n  b: "2"\n  c: "no"\n' in built
