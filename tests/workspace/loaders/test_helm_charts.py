"""kustomize's `helmCharts`."""

import json
import subprocess

import pytest

from chartlint.documents.reader import read_all
from tests.support import cli
from tests.support.declared import PVC, built, declared, web
from tests.support.diffs import diff, objects
from tests.support.flux import cluster_set

ENTRY = "helmCharts:\n- name: web\n  releaseName: web\n"
FACTS = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: {{ .Release.Name }}-facts }
    data:
      values: {{ toJson .Values | quote }}
      namespace: {{ .Release.Namespace }}
      version: {{ .Capabilities.KubeVersion.Minor | quote }}
      api: {{ .Capabilities.APIVersions.Has "example.com/v1" | quote }}
    """
CRD = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}"
POD = """
    apiVersion: v1
    kind: Pod
    metadata: {name: %s, annotations: {helm.sh/hook: %s}}
    spec: {containers: [{name: a, image: "web:1", envFrom: [{configMapRef: {name: settings}}]}]}
    """
APPLICATION = """
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: shop, namespace: argocd}
    spec:
      source: {repoURL: "https://example.com/fleet", path: app}
      destination: {server: "https://kubernetes.default.svc", namespace: shop}
      syncPolicy: {automated: {prune: true}}
    """
OVERLAY = """
    resources: [../base]
    namespace: outer
    namePrefix: prod-
    labels: [{pairs: {tier: prod}, includeSelectors: true}]
    images: [{name: web, newTag: "2"}]
    replicas: [{name: web, count: 3}]
    configMapGenerator: [{name: web-facts, behavior: merge, literals: [more=1]}]
    patches:
      - patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {minReadySeconds: 5}}'
      - target: {kind: Pod}
        patch: '[{"op": "add", "path": "/spec/hostname", "value": "patched"}]'
    """
INLINE = {"valuesInline": {"a": "inline", "list": [{"name": "b"}], "map": {"x": None}, "app": "inline"}}


@pytest.mark.parametrize(
    "settings",
    [
        {"valuesFile": "given.yaml", "additionalValuesFiles": ["last.yaml"], "includeCRDs": True, **INLINE},
        {"valuesFile": "given.yaml", "valuesMerge": "merge", "namespace": "own", "skipTests": True, **INLINE},
        {"valuesFile": "given.yaml", "valuesMerge": "replace", "skipHooks": True, **INLINE},
        {"valuesMerge": "merge", "apiVersions": ["example.com/v1"], **INLINE},
    ],
    ids=["override", "merge", "replace", "merge with the defaults"],
)
def test_the_objects_are_those_of_real_kustomize(settings, kustomize, helm4, tmp_path):
    more = {
        "templates/facts.yaml": FACTS,
        "crds/crd.yaml": CRD,
        "values.yaml": "{app: web, memory: 1Gi, d: 1, map: {x: 1}}",
    }
    more |= {"templates/test.yaml": POD % ("test", "test"), "templates/hook.yaml": POD % ("hook", "pre-install")}
    base = {
        "helmCharts": [{"name": "web", "releaseName": "web", "kubeVersion": "1.31", **settings}],
        "resources": ["pvc.yaml"],
        "configMapGenerator": [{"name": "settings", "literals": ["a=b"]}],
    }
    files = {"base/kustomization.yaml": json.dumps(base), "base/pvc.yaml": PVC, "prod/kustomization.yaml": OVERLAY}
    files |= {"base/given.yaml": "{a: file, list: [{name: a}], d: null}", "base/last.yaml": "app: last"}

    (task,) = declared(tmp_path, web("base/charts/web", more=more) | files)

    command = [kustomize, "build", "--enable-helm", "--helm-command", helm4, tmp_path / "prod"]
    real = [document.value for document in read_all(subprocess.check_output(command, text=True))]
    ours = [resource.body for resource in (*built(task).resources, *task.cluster.list(""))]
    assert sorted(ours, key=identity) == sorted(real, key=identity)


def identity(body):
    return body["kind"], body["metadata"]["name"]


def test_findings_lead_to_the_values_or_to_the_patch(tmp_path):
    patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: -1\n"
    files = {"base/kustomization.yaml": f"{ENTRY}  valuesFile: given.yaml\n", "base/given.yaml": "memory: 2GB"}
    files |= {"a/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]", "a/patch.yaml": patch}
    cli.commit(tmp_path, web("base/charts/web") | files)
    report = cli.check(tmp_path)
    (finding,) = (finding for finding in report.findings if "memory" in finding.message)
    assert {finding.at, *(place.at for place in finding.related)} == {
        "base/charts/web/templates/deployment.yaml:17",
        "base/given.yaml:1",
    }

    cli.write(tmp_path, {"base/given.yaml": "memory: 2Gi", "b/kustomization.yaml": "resources: [../base]"})
    report = cli.check(tmp_path)
    assert report.brief == [("chart/invalid-field", "error", "a/patch.yaml:5")]
    assert (report.summary.releases, report.unchecked) == (2, [])


def test_the_rest_is_checked_without_the_chart(tmp_path):
    base = f"{ENTRY}  repo: https://example.com\nresources: [pvc.yaml]\n"
    files = {"base/kustomization.yaml": base, "base/pvc.yaml": PVC.replace("Once", "Twice")}
    cli.commit(tmp_path, files | {"prod/kustomization.yaml": OVERLAY})

    report = cli.check(tmp_path)

    assert report.brief == [("chart/invalid-field", "error", "base/pvc.yaml:4")]
    assert [(entry.subject, entry.kind) for entry in report.unchecked] == [("helmCharts entry outer/web", "offline")]


def test_under_flux_it_is_an_error(tmp_path):
    cluster_set(tmp_path, web("apps/charts/web") | {"apps/kustomization.yaml": ENTRY})

    assert cli.check(tmp_path).brief == [("release/build-fails", "error", "apps/kustomization.yaml:1")]


@pytest.mark.parametrize(("applier", "level"), [({}, "warning"), ({"app.yaml": APPLICATION}, "error")])
def test_a_patch_or_a_values_file_that_fails_the_build(applier, level, tmp_path):
    patch = "patches:\n- patch: '{apiVersion: v1, kind: Service, metadata: {name: web}}'\n"
    cli.commit(tmp_path, web("app/charts/web") | applier | {"app/kustomization.yaml": ENTRY + patch})
    assert cli.check(tmp_path).brief == [("release/build-fails", level, "app/kustomization.yaml:5")]

    cli.write(tmp_path, {"app/kustomization.yaml": f"{ENTRY}  valuesFile: absent.yaml\n"})
    assert cli.check(tmp_path).brief == [("release/missing-path", level, "app/kustomization.yaml:4")]


def test_an_application_is_the_declaration(tmp_path):
    files = {"app.yaml": APPLICATION, "app/kustomization.yaml": f"{ENTRY}  namespace: other\n"}

    (task,) = declared(tmp_path, web("app/charts/web") | files)

    release = built(task)
    assert (str(release.declaration), release.namespace) == ("Application shop", "shop")
    assert release.label == "Application argocd/shop (chart web)"


@pytest.mark.parametrize("applier", [{}, {"app.yaml": APPLICATION}], ids=["kubectl", "Argo CD"])
def test_a_change_to_a_patch_is_an_upgrade(applier, tmp_path):
    cli.commit(tmp_path, web("app/charts/web") | applier | {"app/kustomization.yaml": ENTRY})
    cli.write(tmp_path, {"app/kustomization.yaml": f"{ENTRY}commonLabels:\n  tier: prod\n"})

    report = cli.check(tmp_path, "--base", "HEAD")

    assert [(rule, at) for rule, _, at in report.brief] == [("upgrade/immutable-field", "app/kustomization.yaml:5")]
    assert [list(objects(change)) for change in diff(tmp_path)["changes"]] == [["Deployment web"]]


def test_nothing_is_known_to_prune_what_the_chart_drops(tmp_path):
    chart = web("app/charts/web", more={"templates/pvc.yaml": PVC})
    cli.commit(tmp_path, chart | {"app/kustomization.yaml": ENTRY})
    cli.write(tmp_path, {"app/charts/web/templates/pvc.yaml": None})

    assert cli.check(tmp_path, "--base", "HEAD").only("upgrade/data-deleted").level == "warning"


@pytest.mark.parametrize("into_chart", [True, False])
def test_an_object_that_moves_between_a_chart_and_the_rest_is_not_pruned(into_chart, tmp_path):
    inside = {"app/kustomization.yaml": ENTRY, "app/charts/web/templates/pvc.yaml": PVC, "app/pvc.yaml": None}
    outside = {"app/kustomization.yaml": f"{ENTRY}resources: [pvc.yaml]", "app/pvc.yaml": PVC}
    outside["app/charts/web/templates/pvc.yaml"] = ""
    before, after = (outside, inside) if into_chart else (inside, outside)
    cli.commit(tmp_path, web("app/charts/web") | {"app.yaml": APPLICATION} | before)
    cli.write(tmp_path, after)

    assert cli.check(tmp_path, "--base", "HEAD").findings == []


def test_a_plain_copy_of_its_object_is_not_a_failed_helm_install(tmp_path):
    shared = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shared, namespace: shop}\ndata: {a: %s}\n"
    chart = cli.chart({"templates/shared.yaml": shared % "chart"}, at="app/charts/web")
    plain = {"plain/kustomization.yaml": "resources: [shared.yaml]", "plain/shared.yaml": shared % "plain"}
    cli.commit(tmp_path, chart | plain | {"app/kustomization.yaml": ENTRY})

    (finding,) = cli.check(tmp_path).of("upgrade/two-owners")

    assert finding.message.endswith("so each overwrites the other's version")
