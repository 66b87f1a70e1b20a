"""`check --changed`: which releases the files of a change lead to."""

import json
from pathlib import Path

import pytest

from tests.support import flux, rbac
from tests.support.changes import bootstrap, claim, helm_release, manifest
from tests.support.cli import Files, Report, chart, check, commit, run, write
from tests.support.samples import OLD_BUDGET

HELPER = '{{- define "lib.api" -}}policy/v1{{- end }}'
BUDGET = OLD_BUDGET.replace("policy/v1beta1", '{{ include "lib.api" . }}')
CHARTS = {
    **chart({"templates/_api.tpl": HELPER}, at="lib", type="library"),
    **chart(at="middle", dependencies=[{"name": "lib", "version": "1.x", "repository": "file://../lib"}]),
    **chart(
        {"templates/pdb.yaml": BUDGET},
        at="web",
        dependencies=[{"name": "middle", "version": "1.x", "repository": "https://charts.example.com"}],
    ),
    **chart({"templates/pdb.yaml": OLD_BUDGET}, at="other"),
    "README.md": "Charts\n",
}
APPS = """
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: apps, namespace: flux-system}
    spec:
      interval: 1m
      path: ./apps
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
      postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}
"""
PATCH = manifest("HelmRelease", "web", "namespace: apps", "spec: {timeout: 9m}", "helm.toolkit.fluxcd.io/v2")
SETTINGS = manifest("ConfigMap", "settings", "namespace: flux-system", "data: {API: policy/v1}")
VALUES = manifest("ConfigMap", "db-values", "namespace: apps", "data: {values.yaml: 'api: policy/v1'}")
CLUSTER_SET = {
    **bootstrap(),
    **chart(
        {"templates/pdb.yaml": OLD_BUDGET.replace("policy/v1beta1", "{{ .Values.api }}"), "templates/c.yaml": claim()},
        at="charts/app",
    ),
    "clusters/prod/apps.yaml": APPS,
    "clusters/prod/settings.yaml": SETTINGS,
    "clusters/prod/values.yaml": VALUES,
    "apps/kustomization.yaml": "resources: [web, db]\n",
    "apps/web/kustomization.yaml": "resources: [release.yaml]\npatches: [{path: patch.yaml}]\n",
    "apps/web/patch.yaml": PATCH,
    "apps/web/release.yaml": helm_release("web", "targetNamespace: default", "values: {api: '${API}'}"),
    "apps/db/kustomization.yaml": "resources: [release.yaml]\n",
    "apps/db/release.yaml": helm_release("db", "valuesFrom: [{kind: ConfigMap, name: db-values}]"),
}


def changed(root: Path, before: Files, change: Files) -> Report:
    commit(root, before)
    return check(write(root, change), "--changed", "--base", "HEAD", "--jobs", "1", *change)


def test_a_helper_leads_to_every_chart_that_takes_it_in(tmp_path: Path) -> None:
    report = changed(tmp_path, CHARTS, {"lib/templates/_api.tpl": HELPER.replace("v1", "v1beta1")})
    assert [each.releases for each in report.of("skew/removed-api")] == [["web"]]
    assert (report.summary.releases, report.summary.libraries) == (2, 1)


def test_a_deleted_dependency_leads_to_the_charts_that_need_it(tmp_path: Path) -> None:
    report = changed(tmp_path, CHARTS, {"lib/Chart.yaml": None, "lib/templates/_api.tpl": None})
    assert [each.subject for each in report.unchecked] == ["middle", "web"]


@pytest.mark.parametrize("before", [CHARTS, CLUSTER_SET], ids=["charts", "flux"])
def test_files_that_no_cluster_gets_lead_nowhere(before: Files, tmp_path: Path) -> None:
    report = changed(tmp_path, before, {"README.md": "a: [", ".github/labels.yaml": "bug: red\n"})
    assert (report.findings, report.unchecked, report.summary.releases) == ([], [], 0)


@pytest.mark.parametrize(
    ("change", "rule", "releases"),
    [
        ({"apps/web/patch.yaml": PATCH.replace("timeout: 9m", "values: {api: policy/v1beta1}")}, "skew/removed-api", 1),
        ({"clusters/prod/values.yaml": VALUES.replace("policy/v1", "policy/v1beta1")}, "skew/removed-api", 1),
        ({"clusters/prod/settings.yaml": SETTINGS.replace("policy/v1", "policy/v1beta1")}, "skew/removed-api", 2),
        ({"clusters/prod/values.yaml": None}, "release/missing-values", 1),
        ({"apps/web/patch.yaml": None}, "release/build-fails", 0),
        ({"apps/kustomization.yaml": "resources: [web]\n"}, "upgrade/release-removed", 1),
        ({"charts/app/templates/c.yaml": None}, "release/chart-not-bumped", 2),
    ],
    ids=["patch", "values", "variable", "deleted values", "deleted patch", "dropped release", "deleted template"],
)
def test_a_change_to_a_flux_repository(change: Files, rule: str, releases: int, tmp_path: Path) -> None:
    report = changed(tmp_path, CLUSTER_SET, change)
    assert report.of(rule), report.stdout
    assert report.summary.releases == releases


def test_a_custom_rule_leads_to_everything(tmp_path: Path) -> None:
    rule = "version: 1\nrules: [{id: custom/a, match: {kinds: [Namespace]}, schema: {required: [kind]}, message: a}]\n"
    files = {".chartlint.yaml": "version: 1\ncustomRules: policy\n", "apps.yaml": manifest("Namespace", "apps")}
    report = changed(tmp_path, files | {"policy/a.yaml": rule}, {"policy/a.yaml": rule.replace("[kind]", "[spec]")})
    assert report.only("custom/a").file == "apps.yaml"


def test_it_needs_a_repository(tmp_path: Path) -> None:
    done = run(write(tmp_path, chart()), "check", "--changed", "Chart.yaml")
    assert (done.code, done.stderr) == (2, "error: --changed takes files of one git repository\n")


def test_a_role_reaches_what_a_kustomization_applies_with_its_account(tmp_path: Path) -> None:
    def permissions(verbs: str) -> Files:
        role = rbac.role("deployer", "", rbac.rule("core", "configmaps", verbs))
        binding = rbac.binding("deployer", "", "ClusterRole/deployer", rbac.account("flux-system", "deployer"))
        return {"clusters/prod/role.yaml": flux.joined(json.dumps(role) + "\n", json.dumps(binding) + "\n")}

    files = permissions("get list create patch delete") | {"apps/settings.yaml": flux.config_map("settings")}
    flux.cluster_set(tmp_path, files, serviceAccountName="deployer")
    write(tmp_path, permissions("get list"))

    assert check(tmp_path, "--changed", "--base", "HEAD", "clusters/prod/role.yaml").of("rbac/installer-rights")
