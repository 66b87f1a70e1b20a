"""Files as the first release wrote and read them. They are never edited: every later release must open them."""

import codecs
import json
import shutil
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from chartlint.engine import baseline
from tests.support import cli, flux
from tests.support.changes import KEEP, manifest
from tests.support.samples import OLD_BUDGET

STORED = Path(__file__).with_name("v1")
CRD = {
    "group": "example.com",
    "names": {"kind": "Widget", "plural": "widgets"},
    "scope": "Namespaced",
    "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}],
}
SCALER = """
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: scaler, labels: {tier: back}}
    spec:
      replicas: 1
      selector: {matchLabels: {app: scaler}}
      template:
        metadata: {labels: {app: scaler}}
        spec:
          containers: [{name: a, image: "acme/scaler:1.9.0", args: [--budgets]}]
    """
TREE = {
    **cli.chart({"templates/pdb.yaml": "{{- if .Values.old }}\n" + OLD_BUDGET + "{{- end }}\n"}, at="web"),
    "web/production.yaml": "old: true",
    "crds.yaml": flux.made("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", "", spec=CRD),
    "mirror/README": "",
    "skipped/pdb.yaml": OLD_BUDGET,
    "scaler.yaml": SCALER,
}
SAVED_AS = {
    "as stored": lambda data: data,
    "on Windows": lambda data: codecs.BOM_UTF16_LE + data.decode().replace("\n", "\r\n").encode("utf-16-le"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_config_the_rules_and_the_baseline_mean_what_they_did(repo, form, monkeypatch):
    monkeypatch.setattr(baseline, "__version__", "a later one")
    repo.write(TREE | {file.name: SAVED_AS[form](file.read_bytes()) for file in STORED.iterdir()})
    rules = "custom,skew/api-consumer,skew/removed-api"

    report = repo.check("--config=config.yaml", "--baseline=baseline.json", f"--select={rules}")

    assert (report.findings, repo.outdated) == ([], [])
    assert [(finding.rule, finding.level, finding.at, finding.suppression.by) for finding in repo.suppressed] == [
        ("custom/replicas", "note", "scaler.yaml:5", "baseline"),
        ("skew/api-consumer", "warning", "scaler.yaml:10", "baseline"),
        ("skew/removed-api", "warning", "web/templates/pdb.yaml:2", "baseline"),
    ]
    assert [target.kube_version for target in report.summary.targets] == ["1.24", "1.30", "1.31.2-eks-49c6de4"]


def test_a_repository_that_the_first_release_passed_still_passes(repo):
    shutil.copytree(STORED.with_name("v1-repository"), repo.root, dirs_exist_ok=True)

    report = repo.check("--fail-on=note")

    assert (report.code, report.findings, repo.outdated) == (0, [], [])
    assert sorted((finding.rule, finding.at, finding.suppression.by) for finding in repo.suppressed) == [
        ("chart/invalid-field", "apps/all.yaml:48", "baseline"),
        ("custom/team-label", "charts/shop/templates/deployment.yaml:3", "baseline"),
        ("keep/moving-name", "charts/shop/templates/signing-key.yaml:7", "comment"),
        ("rbac/hook-account", "charts/shop/templates/migrate.yaml:10", "baseline"),
        ("release/missing-dependency", "apps/all.yaml:13", "baseline"),
        ("release/unread-value", "apps/all.yaml:15", "baseline"),
        ("skew/removed-api", "apps/all.yaml:17", "baseline"),
        ("skew/removed-api", "apps/all.yaml:26", "annotation"),
    ]


def test_a_warning_that_was_accepted_stays_accepted_as_an_error(repo):
    key = manifest("Secret", "key-{{ .Chart.Version }}", KEEP)
    repo.write(cli.chart({"templates/key.yaml": key}, at="web"))
    repo.write({".chartlint-baseline.json": STORED.with_name("v1-warning-baseline.json").read_bytes()})

    assert repo.check("--helm-version=3.19.0", "--no-baseline").only("keep/moving-name").level == "error"
    assert repo.check("--helm-version=3.19.0").findings == []
    assert repo.run("baseline", "--prune", "--offline", "--helm-version=3.19.0").code == 0
    assert repo.check("--helm-version=3.19.0").findings == []


@pytest.mark.parametrize("name", ["config", "rules"])
def test_an_editor_accepts_them_by_the_published_schema(repo, name):
    schema = json.loads(repo.run("schema", name).stdout)
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate(YAML(typ="safe", pure=True).load(STORED / f"{name}.yaml"))
