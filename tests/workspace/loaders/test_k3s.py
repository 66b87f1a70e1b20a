import base64
import io
import json
import tarfile

import pytest

from chartlint.helm.remote.query import ChartQuery
from tests.support import cli
from tests.support.declared import PVC, built, declared, only, web
from tests.support.flux import cluster_set

MIRROR = ("--chart-mirror", "mirror")
APPLICATION = """
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: apps, namespace: argocd}
    spec:
      source: {repoURL: "https://example.com/fleet", path: apps}
      destination: {server: "https://kubernetes.default.svc"}
    """


def helm_chart(content: str = "{}", kind: str = "HelmChart", **spec: object) -> str:
    fields = {"repo": "https://example.com", "chart": "web", "version": "1.0.0"} if kind == "HelmChart" else {}
    lines = "".join(f"  {key}: {json.dumps(value)}\n" for key, value in (fields | spec).items())
    head = f"apiVersion: helm.cattle.io/v1\nkind: {kind}\nmetadata: {{name: web, namespace: kube-system}}\n"
    return f"{head}spec:\n  valuesContent: |\n    {content}\n{lines}"


@pytest.mark.parametrize("applier", ["nothing", "kustomize", "Flux", "Argo CD"])
def test_it_is_found_whatever_applies_it(applier, tmp_path):
    files = web("mirror/web") | {"apps/web.yaml": helm_chart("memory: 2GB")}
    files |= {"apps/kustomization.yaml": "resources: [web.yaml]"} if applier == "kustomize" else {}
    if applier == "Flux":
        cluster_set(tmp_path, files)
    cli.commit(tmp_path, files | ({"app.yaml": APPLICATION} if applier == "Argo CD" else {}))

    report = cli.check(tmp_path, *MIRROR)

    assert [(level, at) for _, level, at in report.brief] == [("error", "apps/web.yaml:6")]
    assert report.findings[0].releases == ["HelmChart kube-system/web"]


def test_the_order_and_the_types_of_values(tmp_path):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: kube-system}\nstringData: {k: 'c: 3'}"
    assigned = {"e": 5, "text": "5", "flag": "True", "x.y": "a,b"}
    secrets = [{"name": "s", "keys": ["k"]}, {"name": "absent", "keys": ["k"]}]
    chart = helm_chart("{a: 1, b: 1, c: 1, d: 1}", values={"b": 2, "c": 2}, valuesSecrets=secrets, set=assigned)
    config = helm_chart("{d: 4, e: 4}", "HelmChartConfig")

    release = only(tmp_path, {"web.yaml": chart, "config.yaml": config, "secret.yaml": secret})

    assert release.values.data == {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "text": "5", "flag": True, "x": {"y": "a,b"}}
    assert release.values.hidden == ["Secret kube-system/absent"]
    assert release.chart.wanted == ChartQuery("https://example.com", "web", "1.0.0")


def test_a_chart_in_the_object_itself(tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.add(cli.write(tmp_path / "source", web("web")) / "web", "web")
    chart = helm_chart(chartContent=base64.b64encode(packed.getvalue()).decode(), targetNamespace="shop")

    (task,) = declared(tmp_path / "fleet", {"web.yaml": chart})

    assert (built(task).namespace, list(map(str, built(task).resources))) == ("shop", ["Deployment web"])


def test_values_that_do_not_parse_and_a_config_alone(tmp_path):
    alone = helm_chart(kind="HelmChartConfig").replace("name: web", "name: traefik")
    cli.commit(tmp_path, {"web.yaml": helm_chart("a: ["), "traefik.yaml": alone})

    report = cli.check(tmp_path)

    assert report.brief == [("release/build-fails", "error", "web.yaml:5")]
    assert any(entry.subject == "HelmChartConfig kube-system/traefik" for entry in report.unchecked)


def test_flux_does_not_take_it_for_its_own_helm_chart(tmp_path):
    release = """
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: app, namespace: kube-system}
        spec: {interval: 1h, chartRef: {kind: HelmChart, name: web}}
        """
    cluster_set(tmp_path, {"apps/web.yaml": helm_chart(), "apps/app.yaml": release})

    assert [finding.rule for finding in cli.check(tmp_path).findings] == ["release/missing-source"]


@pytest.mark.parametrize(
    ("values", "policy", "uninstalls"),
    [("app: other", "", True), ("app: Not/Valid", "", True), ("app: other", "abort", False)],
)
def test_a_failed_upgrade_uninstalls_by_default(values, policy, uninstalls, tmp_path):
    config = {"config.yaml": helm_chart(kind="HelmChartConfig", failurePolicy=policy)}
    cli.commit(tmp_path, web("mirror/web", more={"templates/pvc.yaml": PVC}) | {"web.yaml": helm_chart()} | config)
    cli.write(tmp_path, {"web.yaml": helm_chart(values)})

    findings = cli.check(tmp_path, "--base", "HEAD", *MIRROR).findings

    loss = "k3s is set to uninstall the release after that, which deletes PersistentVolumeClaim data"
    assert {(loss in found.message, "failurePolicy: abort" in found.help) for found in findings} == {(uninstalls,) * 2}


def test_a_removed_api_in_the_stored_manifest_is_migrated(tmp_path):
    budget = "apiVersion: policy/{{ .Values.api }}\nkind: PodDisruptionBudget\nmetadata: {name: web}\nspec: {}"
    cli.commit(tmp_path, cli.chart({"templates/a.yaml": budget}, "mirror/web") | {"a.yaml": helm_chart("api: v1beta1")})
    cli.write(tmp_path, {"a.yaml": helm_chart("api: v1")})

    report = cli.check(tmp_path, "--base", "HEAD", "--kube-version", "1.34", *MIRROR)

    assert (report.findings, report.summary.rendered) == ([], 1)


def test_removing_it_uninstalls_the_release(tmp_path):
    files = {"web.yaml": helm_chart(), "other.yaml": helm_chart().replace("name: web", "name: other")}
    cli.commit(tmp_path, web("mirror/web", more={"templates/pvc.yaml": PVC}) | files)
    cli.write(tmp_path, {"web.yaml": None})

    finding = cli.check(tmp_path, "--base", "HEAD", *MIRROR).only("upgrade/release-removed")

    assert (finding.level, finding.at) == ("warning", "web.yaml:2")
    assert "k3s uninstalls its release, which deletes PersistentVolumeClaim data" in finding.message
