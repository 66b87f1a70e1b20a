"""Flux objects that the API server or a controller rejects."""

import json
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.flux_crds import crd_of
from tests.support.flux_examples import flux_object
from tests.support.flux_findings import chart_of, found, levels


def test_invalid_specs_and_their_help(tmp_path: Path) -> None:
    objects = {
        "misplaced": flux_object("HelmRelease", createNamespace=True),
        "seconds": flux_object("HelmRelease", timeout=300),
        "hours": flux_object("HelmRepository", timeout="1h"),
        "scp": flux_object("GitRepository", url="git@example.com:team/web.git"),
        "number": flux_object("HelmRelease", chart=chart_of(version=1.2)),
        "latest": flux_object("HelmRelease", chart=chart_of(version="latest")),
        "range": flux_object("OCIRepository", ref={"semver": "1.2.3.4"}),
        "name": flux_object("HelmRelease", releaseName="My_App"),
        "values": flux_object("HelmRelease", values="a: 1"),
    }
    findings = found(tmp_path, objects, "release/invalid-spec")

    assert levels(findings) == dict.fromkeys(objects, "error") | {"values": "warning"}
    assert [findings[name].help for name in list(objects)[:6]] == [
        "it belongs at spec.install.createNamespace",
        "write 5m",
        "write 60m",
        "start it with ssh://, and put a slash in place of the colon",
        "put it in quotes",
        'write "*" for the newest',
    ]


def test_specs_that_only_look_invalid(tmp_path: Path) -> None:
    git = {"kind": "GitRepository", "name": "web"}
    objects = {
        "git": flux_object("HelmRelease", chart=chart_of(version="latest", sourceRef=git)),
        "pinned": flux_object("OCIRepository", ref={"semver": "none", "digest": "sha256:0"}),
        "variable": flux_object("HelmRelease", interval="${EVERY}", chart=chart_of(version="${VERSION}")),
        "encrypted": flux_object("HelmRelease", releaseName="ENC[AES256_GCM,data:AA==,type:str]") | {"sops": {}},
        "legacy": flux_object("HelmRelease", timeout=300, releaseName="a") | {"apiVersion": "helm.fluxcd.io/v1"},
        "newer": flux_object("HelmRelease", waitStrategy={"name": "poller"}),
    }
    assert found(tmp_path, objects, "release/invalid-spec") == {}


def test_add_ons_patch_their_kinds_into_the_crd_of_alert(tmp_path: Path) -> None:
    kinds = {"operator": "FluxInstance", "add-on": "Terraform", "typo": "HelmReleases"}
    objects = {name: flux_object("Alert", eventSources=[{"kind": kind, "name": "*"}]) for name, kind in kinds.items()}
    assert levels(found(tmp_path, objects, "release/invalid-spec")) == {"add-on": "warning", "typo": "error"}

    patched = json.loads(json.dumps(crd_of("Alert", 9)).replace('"Bucket"', '"Bucket", "Terraform"'))
    assert levels(found(tmp_path, objects | {"crd": patched}, "release/invalid-spec")) == {"typo": "error"}


def test_the_crds_of_an_older_flux_do_not_hide_what_a_planned_one_rejects(tmp_path: Path) -> None:
    objects = {"crd": crd_of("HelmChart", 7), "chart": flux_object("HelmChart", verify={})}
    assert levels(found(tmp_path, objects, "release/invalid-spec", "--flux-version", "2.8")) == {"chart": "error"}


@pytest.mark.parametrize(("flux", "count"), [("2.1", 1), ("2.2", 0)])
def test_a_long_default_name_fails_until_flux_shortens_it(flux: str, count: int, tmp_path: Path) -> None:
    objects = {"a" * 54: flux_object("HelmRelease", "v2beta1")}
    assert len(found(tmp_path, objects, "release/invalid-spec", "--flux-version", flux)) == count


@pytest.mark.parametrize(("helm", "level"), [("3.19", "warning"), ("4.2", "error")])
def test_in_a_chart_an_unknown_field_follows_the_helm(helm: str, level: str, tmp_path: Path) -> None:
    cli.write(tmp_path, cli.chart({"templates/a.yaml": json.dumps(flux_object("HelmRepository", colour="red"))}))
    assert cli.check(tmp_path, "--helm-version", helm).only("release/invalid-spec").level == level
