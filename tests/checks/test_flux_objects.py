"""The rules on Flux objects and Flux's own manifests, through the command."""

import json
from pathlib import Path
from typing import Any

import pytest

from chartlint.flux.consumers import read_consumers
from chartlint.model.errors import ChartlintError
from tests.support import cli
from tests.support.flux_crds import crd_of
from tests.support.flux_examples import CHART, OLD_PATCHES, flux_object

Objects = dict[str, dict[str, Any]]


def files_of(objects: Objects) -> dict[str, str]:
    named = {name: body | {"metadata": body["metadata"] | {"name": name}} for name, body in objects.items()}
    return {f"{name}.yaml": json.dumps(body, indent=1) for name, body in named.items()}


def found(root: Path, objects: Objects, rule: str, *args: str) -> dict[str, cli.Entry]:
    """The one finding of the rule on each object that has any, by the object's name."""
    findings = cli.check(cli.write(root, files_of(objects)), *args).of(rule)
    by_name = {Path(finding.file).stem: finding for finding in findings}
    assert len(by_name) == len(findings), findings
    return by_name


def levels(findings: dict[str, cli.Entry]) -> dict[str, str]:
    return {name: each.level for name, each in findings.items()}


def chart_of(**spec: Any) -> dict[str, Any]:
    return {"spec": CHART["spec"] | spec}


def deployment(image: str, *args: str) -> dict[str, Any]:
    pod = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": image, "args": args}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": pod}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "default"}, "spec": spec}


def labelled(version: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
    labels = {"app.kubernetes.io/part-of": "flux", "app.kubernetes.io/version": version}
    return (body or {"apiVersion": "v1", "kind": "Namespace"}) | {"metadata": {"labels": labels}}


def test_invalid_specs_and_their_remedies(tmp_path: Path) -> None:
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


def test_the_crds_of_an_older_flux_do_not_hide_what_a_planned_one_refuses(tmp_path: Path) -> None:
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


def test_a_flux_past_the_tables_gives_no_error_and_is_named(tmp_path: Path) -> None:
    objects = {"field": flux_object("HelmRepository", colour="red"), "version": flux_object("HelmRepository", "v2")}
    report = cli.check(cli.write(tmp_path, files_of(objects)), "--flux-version", "2.99")
    assert [finding.level for finding in report.findings] == ["warning", "warning"]
    assert "Flux 2.99" in [each.subject for each in report.unchecked]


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

    assert {name: (each.level, each.help) for name, each in findings.items()} == {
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


@pytest.mark.parametrize(
    ("flux", "expected"),
    [
        ("2.2", {"new-tofu": "error"}),
        ("2.7", {"old-kubeapps": "error", "kubeapps": "warning", "ui": "warning"}),
        ("2.8", {"old-kubeapps": "error", "kubeapps": "error", "tofu": "error", "ui": "warning"}),
    ],
)
def test_consumers(flux: str, expected: dict[str, str], tmp_path: Path) -> None:
    objects = {
        "old-kubeapps": deployment("bitnami/kubeapps-apis:2.9.0-debian-11-r3", "/plugins/fluxv2-packages"),
        "kubeapps": deployment("bitnami/kubeapps-apis:2.10.0-debian-12-r0", "--plugin-dir=/plugins/fluxv2-packages"),
        "plugin-off": deployment("bitnami/kubeapps-apis:2.10.0", "/plugins/helm-packages"),
        "tofu": deployment("ghcr.io/flux-iac/tofu-controller:v0.16.0-rc.7"),
        "new-tofu": deployment("localhost:5000/tofu-controller:v0.16.0@sha256:00"),
        "untagged": deployment("localhost:5000/tofu-controller"),
        "ui": deployment("ghcr.io/weaveworks/wego-app:v0.38.0"),
    }
    assert levels(found(tmp_path, objects, "skew/api-consumer", "--flux-version", flux)) == expected


def test_a_consumer_is_known_by_a_chart_that_is_not_at_hand(tmp_path: Path) -> None:
    def kubeapps(version: str, is_on: bool) -> dict[str, Any]:
        values = {"packaging": {"flux": {"enabled": is_on}}}
        return flux_object("HelmRelease", chart=chart_of(chart="kubeapps", version=version), values=values)

    objects = {"on": kubeapps("15.1.1", True), "off": kubeapps("15.1.1", False), "range": kubeapps("15", True)}
    objects["web"] = flux_object("HelmRepository")
    assert levels(found(tmp_path, objects, "skew/api-consumer", "--flux-version", "2.8")) == {
        "on": "warning",
        "range": "warning",
    }


def test_a_consumer_is_unchecked_when_flux_is_unknown(tmp_path: Path) -> None:
    report = cli.check(cli.write(tmp_path, files_of({"ui": deployment("wego-app:v0.38.0")})))
    assert [(each.subject, each.remedy) for each in report.unchecked] == [("Weave GitOps", "pass --flux-version")]


def test_a_users_consumer_rows_are_read_or_refused_with_the_cause() -> None:
    row = {"name": "Scaler", "image": {"name": "scaler"}, "needs": [{"apiVersion": "batch/v1beta1", "kind": "CronJob"}]}
    (consumer,) = read_consumers([row], "mine.yaml")
    assert [consumer.runs_in({"image": image}) for image in ("a/scaler:edge", "a/autoscaler:1")] == [True, False]
    with pytest.raises(ChartlintError, match=r"mine.yaml: consumers\[0\].levl is not .*; did you mean level\?"):
        read_consumers([row | {"levl": "error"}], "mine.yaml")
