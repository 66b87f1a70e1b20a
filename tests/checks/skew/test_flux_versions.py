"""Flux objects and Flux's own manifests that do not match the version of Flux."""

from pathlib import Path
from typing import Any

import pytest

from tests.support import cli
from tests.support.flux_crds import crd_of
from tests.support.flux_examples import OLD_PATCHES, flux_object
from tests.support.flux_findings import deployment, files_of, found, levels


def labelled(version: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
    labels = {"app.kubernetes.io/part-of": "flux", "app.kubernetes.io/version": version}
    return (body or {"apiVersion": "v1", "kind": "Namespace"}) | {"metadata": {"labels": labels}}


def test_a_flux_past_the_tables_gives_no_error_and_is_named(tmp_path: Path) -> None:
    objects = {"field": flux_object("HelmRepository", colour="red"), "version": flux_object("HelmRepository", "v2")}
    report = cli.check(cli.write(tmp_path, files_of(objects)), "--flux-version", "2.99")
    assert [finding.level for finding in report.findings] == ["warning", "warning"]
    assert "Flux 2.99" in [entry.subject for entry in report.unchecked]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (("--flux-version", "2.1"), {"stable": "error", "typo": "error"}),
        (("--flux-version", "2.3"), {"beta": "note", "typo": "error"}),
        (("--flux-version", "2.8"), {"beta": "error", "typo": "error"}),
        ((), {"beta": "note", "typo": "warning"}),
    ],
)
def test_api_versions_by_flux(args: tuple[str, ...], expected: dict[str, str], tmp_path: Path) -> None:
    objects = {
        "beta": flux_object("HelmRepository", "v1beta2"),
        "stable": flux_object("HelmRepository", "v1"),
        "typo": flux_object("HelmRepository") | {"kind": "HelmRepositry"},
    }
    findings = found(tmp_path, objects, "skew/", *args)
    assert levels(findings) == expected
    assert findings["typo"].help == "did you mean HelmRepository?"


def test_fields_of_other_versions(tmp_path: Path) -> None:
    patches = [{"kustomize": {"patchesJson6902": OLD_PATCHES["patchesJson6902"]}}]
    objects = {
        "retired": flux_object("HelmRelease", postRenderers=patches),
        "lost": flux_object("HelmRelease", "v2beta2", postRenderers=patches),
        "early": flux_object("HelmRelease", commonMetadata={}),
        "stable": flux_object("HelmRelease", "v2beta2", install={"disableTakeOwnership": True}),
        "value": flux_object("GitRepository", provider="aws"),
        "harmless": flux_object("Kustomization", "v1beta2", validation="client"),
    }
    findings = found(tmp_path, objects, "skew/flux-field", "--flux-version", "2.6")

    assert {name: (finding.level, finding.help) for name, finding in findings.items()} == {
        "retired": ("error", "move it into patches"),
        "lost": ("warning", "move it into patches"),
        "early": ("error", "upgrade to Flux 2.7, or do without it"),
        "stable": ("error", "use helm.toolkit.fluxcd.io/v2, which has it from Flux 2.5 on"),
        "value": ("error", "upgrade to Flux 2.9, or do without it"),
    }


def test_with_no_version_label_the_odd_controller_out_is_named(tmp_path: Path) -> None:
    tags = {"source": "v1.5.0", "helm": "v1.2.3", "kustomize": "v1.6.0"}
    bodies = [deployment(f"ghcr.io/fluxcd/{name}-controller:{tag}") for name, tag in tags.items()]
    cli.write(tmp_path, {"flux.yaml": "\n---\n".join(files_of(dict(zip(tags, bodies, strict=True))).values())})
    message = cli.check(tmp_path).only("skew/flux-controller").message
    assert message.startswith(
        "kustomize-controller v1.6.0 is from Flux 2.6, but the other controllers are from Flux 2.5"
    )


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (labelled("v2.6.4"), "v2.7.0", {"flux": "note"}),
        (labelled("v2.3.0"), "v2.2.3", {"flux": "warning"}),
        (labelled("v2.7.0"), "v2.7.5", {}),
        (labelled("v2.6.4", crd_of("ImagePolicy", 6)), "v2.9.0", {"flux": "warning"}),
        (labelled("v2.6.4"), "v2.9.0", {"flux": "note"}),
    ],
)
def test_stored_versions(old: dict[str, Any], new: str, expected: dict[str, str], tmp_path: Path) -> None:
    cli.commit(tmp_path, files_of({"flux": old}))
    assert levels(found(tmp_path, {"flux": labelled(new)}, "skew/flux-stored-version", "--base", "HEAD")) == expected


def test_a_planned_upgrade_names_the_flux_to_stop_at(tmp_path: Path) -> None:
    findings = found(tmp_path, {"flux": labelled("v2.2.3")}, "skew/flux-stored-version", "--flux-version", "2.8")
    assert findings["flux"].help == "upgrade to Flux 2.6 first, and run `flux migrate` there"


def test_a_field_of_another_flux_is_named_in_the_message(tmp_path: Path) -> None:
    objects = {"web": flux_object("HelmRelease", commonMetadata={})}
    message = found(tmp_path, objects, "skew/flux-field", "--flux-version", "2.6")["web"].message
    assert "is rejected by the API server: spec.commonMetadata" in message
