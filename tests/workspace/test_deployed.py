"""Which files and charts count as deployed."""

from pathlib import Path

import pytest

from chartlint.workspace.discovery import find_scan_roots
from tests.support.cli import Files, chart, check, commit, write
from tests.support.samples import BUDGET, OLD_BUDGET

PROGRAM = {"go.mod": "module example.com/shop", "main.go": "package main"}
OLD = {"templates/pdb.yaml": OLD_BUDGET}
LIBRARY = chart({}, "charts/common", type="library")
HEAD = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"
PARTIAL = f"{HEAD}spec: {{replicas: 2}}\n"
WHOLE = f"{HEAD}spec: {{template: {{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{image: web}}]}}}}}}\n"
APPLICATION = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec:\n  source:\n    path: {}\n"
FLUX = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"
CHAINSAW = (
    "apiVersion: chainsaw.kyverno.io/v1alpha1\nkind: Test\nspec:\n  steps:\n  - try:\n    - {}:\n        file: {}\n"
)
KYVERNO = "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\npolicies: [policy.yaml]\nresources: [{}]\n"
GATOR = "apiVersion: test.gatekeeper.sh/v1alpha1\nkind: Suite\ntests: [{template: t.yaml, cases: [{object: a/x.yaml}]}]"
CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: carts.shop.example.com}
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: Cart, plural: carts}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}
"""


def user_of_library(at: str, url: str = "file://../common", **metadata: str) -> Files:
    return chart({}, at, dependencies=[{"name": "common", "repository": url}], **metadata)


def status_of(root: Path, files: Files, path: str, *named: str) -> str:
    """`path` gets a whole manifest unless `files` has it, or a chart there."""
    is_chart = f"{path}/Chart.yaml" in files
    write(root, {".git/HEAD": "", **({} if is_chart else {path: BUDGET}), **files})
    (scan_root,) = find_scan_roots([root / name for name in named or ["."]], [])[1]
    status = (scan_root.evidence.about_chart if is_chart else scan_root.evidence.about_file)(root / path)
    return "deployed" if status.is_deployed else "conditional" if status.is_checked else "skipped"


MANIFESTS: dict[str, tuple[str, Files, str]] = {
    "only manifests": ("apps/x.yaml", {}, "deployed"),
    "only manifests, in tests/": ("tests/x.yaml", {"apps/y.yaml": BUDGET}, "deployed"),
    "only manifests, in examples/": ("examples/x.yaml", {}, "deployed"),
    "a helper script is no program": ("apps/x.yaml", {"scripts/rotate.py": ""}, "deployed"),
    "retired": ("_archive/x.yaml", {}, "conditional"),
    "superseded": ("deploy/v1.9.0/x.yaml", {"deploy/v1.10.0/x.yaml": BUDGET}, "conditional"),
    "the latest version": ("deploy/v1.10.0/x.yaml", {"deploy/v1.9.0/x.yaml": BUDGET}, "deployed"),
    "an example of a chart": ("examples/x.yaml", chart({}, "web"), "conditional"),
    "an environment beside a chart": ("test/x.yaml", chart({}, "web") | {"prod/x.yaml": BUDGET}, "deployed"),
    "an overlay beside a chart": ("overlays/test/x.yaml", chart({}, "web"), "deployed"),
    "an application with test in its name": ("apps/load-test/x.yaml", chart({}, "web"), "deployed"),
    "in a program": ("k8s/x.yaml", PROGRAM, "conditional"),
    "an overlay in a program": ("prod/kustomization.yaml", PROGRAM, "conditional"),
    "an overlay for Flux": ("prod/kustomization.yaml", PROGRAM | {"base/apps.yaml": FLUX}, "deployed"),
    "a program's tests": ("test-kuttl/x.yaml", PROGRAM, "skipped"),
    "a golden file": ("pkg/x.golden.yaml", PROGRAM, "skipped"),
    "vendored": ("vendor/a/x.yaml", PROGRAM, "skipped"),
    "placeholders": ("hack/x.yaml", PROGRAM | {"hack/x.yaml": f"{BUDGET}  minAvailable: $COUNT\n"}, "skipped"),
    "a generator's input": ("new/app/x.yaml", {"new/cookiecutter.json": "{}"}, "skipped"),
    "named by test code": ("pkg/cases/x.yaml", PROGRAM | {"pkg/a_test.go": 'Join("cases", name)'}, "skipped"),
    "tested where it lies": ("web/x.yaml", {"web/smoke_test.sh": "kubectl apply -f x.yaml"}, "deployed"),
    "a Chainsaw test": ("smoke/x.yaml", {"smoke/t.yaml": CHAINSAW.format("apply", "x.yaml")}, "skipped"),
    "a shared assertion": ("all/x.yaml", {"smoke/t.yaml": CHAINSAW.format("assert", "../all/x.yaml")}, "skipped"),
    "tried by Chainsaw": ("web/x.yaml", {"smoke/t.yaml": CHAINSAW.format("apply", "../web/x.yaml")}, "deployed"),
    "a kuttl step": ("smoke/00-install.yaml", {"smoke/00-assert.yaml": PARTIAL}, "skipped"),
    "numbered like a kuttl step": ("web/00-app.yaml", {"web/01-errors.yaml": BUDGET}, "deployed"),
    "Kyverno's resource": ("p/x.yaml", {"p/t.yaml": KYVERNO.format("x.yaml")}, "skipped"),
    "Kyverno's policy": ("p/policy.yaml", {"p/t.yaml": KYVERNO.format("x.yaml")}, "deployed"),
    "tried by Kyverno": ("web/x.yaml", {"p/t.yaml": KYVERNO.format("../web/x.yaml")}, "deployed"),
    "shown in a README": ("p/a/x.yaml", {"p/s.yaml": GATOR, "README.md": "kubectl apply -f p/a/x.yaml"}, "skipped"),
    "an unlisted patch": ("web/p/x.yaml", {"web/p/x.yaml": PARTIAL, "web/kustomization.yaml": ""}, "skipped"),
    "an unlisted object": ("web/x.yaml", {"web/kustomization.yaml": ""}, "conditional"),
    "a fragment of another": ("a/x.yaml", {"a/x.yaml": PARTIAL, "b/x.yaml": WHOLE}, "skipped"),
    "a status to compare": ("a/x.yaml", {"a/x.yaml": f"{HEAD}status: {{readyReplicas: 1}}"}, "skipped"),
    "a patch directive": ("a/x.yaml", {"a/x.yaml": f"{BUDGET}$patch: delete"}, "skipped"),
    "incomplete by mistake": ("a/x.yaml", {"a/x.yaml": PARTIAL}, "deployed"),
}


@pytest.mark.parametrize(("path", "files", "expected"), MANIFESTS.values(), ids=MANIFESTS)
def test_manifest(path: str, files: Files, expected: str, tmp_path: Path) -> None:
    assert status_of(tmp_path, files, path) == expected


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("README.md", "kubectl apply -f https://raw.githubusercontent.com/a/shop/main/k8s/web/x.yaml"),
        ("k8s/web/README.md", "kubectl create -f ."),
        ("Makefile", "DIR ?= k8s/web\ndeploy:\n\t$(KUBECTL) apply \\\n -f $(DIR)"),
        ("hack/up.sh", 'envsubst < "$ROOT/k8s/web/x.yaml" | kubectl apply -f -'),
        (".github/workflows/deploy-test.yaml", "run: kubectl apply -R -f k8s/${{ inputs.app }}"),
        ("argo/web.yaml", APPLICATION.format("k8s/web")),
        ("skaffold.yaml", "apiVersion: skaffold/v4beta1\nmanifests:\n  rawYaml:\n  - k8s/web/*.yaml"),
        ("Tiltfile", "k8s_yaml('k8s/web/x.yaml')"),
        ("tf/main.tf", 'resource "kubectl_manifest" "a" {\n  yaml_body = file("${path.module}/../k8s/web/x.yaml")\n}'),
    ],
)
def test_what_deploys_a_manifest_of_a_program(file: str, text: str, tmp_path: Path) -> None:
    assert status_of(tmp_path, PROGRAM | {file: text}, "k8s/web/x.yaml") == "deployed"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("README.md", "See k8s/web/x.yaml.\nkubectl apply -n k8s -f other.yaml"),
        ("docs/install.md", "kubectl apply -f .."),
        ("Makefile", "test-e2e:\n\tkubectl apply -f k8s/web"),
        ("Makefile", "lint:\n\tkubectl apply --dry-run=client -f k8s/web"),
        (".github/workflows/ci.yaml", "- uses: helm/kind-action@v1\n- run: kubectl apply -f k8s/web"),
        ("examples/argo.yaml", APPLICATION.format("k8s/web")),
    ],
)
def test_what_does_not(file: str, text: str, tmp_path: Path) -> None:
    assert status_of(tmp_path, PROGRAM | {file: text}, "k8s/web/x.yaml") == "conditional"


CHARTS: dict[str, tuple[str, Files, str]] = {
    "an operator's own": ("hack/helm/shop", PROGRAM, "deployed"),
    "installed by tests": ("charts/shop", PROGRAM | {"e2e/a_test.go": '"../charts/shop"'}, "deployed"),
    "beside its tests": ("charts/shop", PROGRAM | {"charts/a_test.go": '"shop"'}, "deployed"),
    "called load-test": ("charts/load-test", LIBRARY | user_of_library("charts/load-test"), "deployed"),
    "called docs": ("charts/docs", LIBRARY, "deployed"),
    "the only chart, in test/": ("test/shop", {}, "deployed"),
    "an example": ("examples/shop", PROGRAM, "conditional"),
    "an example to install": ("examples/shop", PROGRAM | {"README.md": "helm install a ./examples/shop"}, "deployed"),
    "published": ("test/shop", PROGRAM | {"release.sh": "helm package test/shop"}, "deployed"),
    "in a helmfile": ("test/shop", PROGRAM | {"helmfile.yaml": "releases:\n- chart: ./test/shop"}, "deployed"),
    "test data": ("pkg/testdata/shop", PROGRAM, "skipped"),
    "named by test code": ("pkg/in/shop", PROGRAM | {"pkg/a_test.go": '"in/shop"'}, "skipped"),
    "inside another": ("web/extra", chart({}, "web"), "conditional"),
    "inside its library": ("charts/common/ci", LIBRARY | user_of_library("charts/common/ci", "file://.."), "skipped"),
    "named after its library": ("charts/common-test", LIBRARY | user_of_library("charts/common-test"), "skipped"),
    "described as a test": ("charts/a", LIBRARY | user_of_library("charts/a", description="To test it"), "skipped"),
    "a product that tests": (
        "a",
        LIBRARY | user_of_library("a", "file://../charts/common", description="A service to test your speed"),
        "deployed",
    ),
    "a mark in its notes": ("base", {"base/templates/NOTES.txt": "Run helm status <CHARTNAME>"}, "deployed"),
    "unversioned": ("charts/a", LIBRARY | user_of_library("charts/a", version="0.0.0"), "conditional"),
    "a starter": ("base", {"base/templates/a.yaml": '{{ include "<CHARTNAME>.name" . }}'}, "skipped"),
    "named like a starter": ("charts/_template", LIBRARY, "conditional"),
}


@pytest.mark.parametrize(("path", "files", "expected"), CHARTS.values(), ids=CHARTS)
def test_chart(path: str, files: Files, expected: str, tmp_path: Path) -> None:
    assert status_of(tmp_path, {**chart({}, path), **files}, path) == expected


@pytest.mark.parametrize(
    ("named", "expected"),
    [("pkg", "skipped"), ("pkg/testdata", "deployed"), ("pkg/testdata/x.yaml", "deployed")],
)
def test_naming_overrules_only_what_lies_around_the_name(named: str, expected: str, tmp_path: Path) -> None:
    assert status_of(tmp_path, PROGRAM, "pkg/testdata/x.yaml", named) == expected


with_and_without_kustomize = pytest.mark.parametrize(
    "beside", [{}, {"other/kustomization.yaml": "resources: []"}], ids=["plain", "kustomize"]
)


@with_and_without_kustomize
def test_reports_each_standing(beside: dict[str, str], tmp_path: Path) -> None:
    manifests = dict.fromkeys(["deploy/x.yaml", "hack/x.yaml", "testdata/x.yaml"], OLD_BUDGET)
    charts = chart(OLD, "helm/shop") | chart(OLD, "testdata/old")
    commit(tmp_path, PROGRAM | beside | manifests | charts | {"Makefile": "up:\n\tkubectl apply -f deploy"})

    report = check(tmp_path)

    levels = {finding.file: finding.level for finding in report.findings}
    assert levels == {"deploy/x.yaml": "error", "helm/shop/templates/pdb.yaml": "error", "hack/x.yaml": "warning"}
    assert "if it is deployed: nothing in this repository applies it" in report.findings[-1].message
    assert {(entry.subject, entry.kind, entry.reason) for entry in report.unchecked} == {
        (subject, "not-deployed", "it is the input of a test") for subject in ("testdata/old", "testdata/x.yaml")
    }


@with_and_without_kustomize
def test_a_changed_file_is_not_a_named_one(beside: dict[str, str], tmp_path: Path) -> None:
    commit(tmp_path, PROGRAM | beside | {"testdata/x.yaml": OLD_BUDGET})

    assert check(tmp_path, "--changed", "testdata/x.yaml").findings == []
    assert check(tmp_path, "testdata/x.yaml").brief == [("skew/removed-api", "error", "testdata/x.yaml:1")]


@with_and_without_kustomize
def test_a_crd_that_nothing_deploys_is_not_in_the_cluster(beside: dict[str, str], tmp_path: Path) -> None:
    cart = "apiVersion: shop.example.com/v1\nkind: Cart\nmetadata: {name: a}\nsize: large\n"
    commit(tmp_path, PROGRAM | beside | chart({"templates/cart.yaml": cart}, "helm/shop") | {"hack/crd.yaml": CRD})
    assert check(tmp_path).findings == []

    write(tmp_path, {"README.md": "kubectl apply -f hack/crd.yaml"})
    assert check(tmp_path).brief == [("skew/custom-resource", "error", "helm/shop/templates/cart.yaml:4")]


def test_a_tests_overlay_does_not_hide_the_base_that_it_includes(tmp_path: Path) -> None:
    files = {
        "deploy/kustomization.yaml": "resources: [x.yaml]",
        "deploy/x.yaml": OLD_BUDGET,
        "e2e/kustomization.yaml": "resources: [../deploy]",
        "README.md": "kubectl apply -k deploy",
    }
    commit(tmp_path, PROGRAM | files)

    assert check(tmp_path).brief == [("skew/removed-api", "error", "deploy/x.yaml:1")]


def test_flux_objects_in_test_data_do_not_take_over(tmp_path: Path) -> None:
    flux = """
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: flux-system, namespace: flux-system}
        spec: {interval: 1m, prune: true, path: ./testdata, sourceRef: {kind: GitRepository, name: flux-system}}
        ---
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: shop, namespace: flux-system}
        spec: {interval: 1m, chart: {spec: {chart: ./shop, sourceRef: {kind: GitRepository, name: flux-system}}}}
    """
    commit(tmp_path, PROGRAM | chart(OLD, "shop") | {"testdata/sync.yaml": flux})

    assert check(tmp_path).brief == [("skew/removed-api", "error", "shop/templates/pdb.yaml:1")]
