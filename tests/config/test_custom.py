import json

import pytest

from tests.support import cli, flux

RULES = """
    version: 1
    rules:
      - id: custom/registry
        level: warning
        match: {kinds: [Pod, "Dep*"], names: "web*", labels: {tier: "*"}}
        schema:
          $defs:
            container: {required: [resources], properties: {image: {pattern: ^registry\\.example\\.com/}}}
          properties: {spec: {properties: {containers: {items: {$ref: "#/$defs/container"}}}}}
        message: images come from <our> registry
        help: mirror it first
    """
POD = """apiVersion: v1
kind: Pod
metadata: {name: web, namespace: apps, labels: {tier: front}}
spec:
  containers:
    - name: a
      image: IMAGE
      resources: {}
"""


@pytest.fixture
def repo(repo):
    return repo.write({"policy/images.yaml": RULES}).config("customRules: policy")


def test_it_points_at_the_field_in_a_template_and_in_a_file(repo):
    sound = POD.replace("IMAGE", "registry.example.com/a")
    repo.write(cli.chart({"templates/pod.yaml": "# a\n" + POD}, at="web") | {"sound.yaml": sound})
    repo.write({"null.yaml": sound.replace("resources: {}", "resources:")})
    repo.write({"other.yaml": POD.replace("name: web", "name: db"), "bare.yaml": POD.replace("tier", "app")})

    findings = repo.check().of("custom/registry")

    assert [(finding.at, finding.level, finding.help) for finding in findings] == [
        ("null.yaml:8", "warning", "mirror it first"),
        ("web/templates/pod.yaml:8", "warning", "mirror it first"),
    ]
    assert findings[0].message == "Pod web: images come from <our> registry (spec.containers[0].resources is required)"


def test_a_value_that_only_the_cluster_knows_is_not_checked(repo):
    variables = {"substituteFrom": [{"kind": "Secret", "name": "settings"}]}
    flux.cluster_set(repo.root, {"apps/pod.yaml": POD.replace("IMAGE", "${REGISTRY}/a")}, postBuild=variables)
    report = repo.check()
    assert report.of("custom/") == []
    assert "custom/registry asks about a value that is only known in the cluster" in flux.reasons(report)


def test_a_schema_without_end_is_said(repo):
    repo.write({"policy/images.yaml": RULES.replace("$defs:", '$ref: "#"\n          $defs:'), "pod.yaml": POD})
    assert "its schema refers to itself without end" in flux.reasons(repo.check("--allow-unchecked"))


def test_it_is_a_rule_like_any_other(repo):
    repo.write({"pod.yaml": POD}).config("customRules: policy\nrules: {custom: error}")
    assert repo.check("--select", "custom").brief == [("custom/registry", "error", "pod.yaml:7")]
    rows = json.loads(repo.run("rules", "--format=json").stdout)
    assert [row["level"] for row in rows if row["rule"] == "custom/registry"] == ["error"]
    page = repo.run("explain", "custom/registry").stdout
    assert page.startswith("# custom/registry\n\nImages come from \\<our\\> registry.\n\nA custom rule, from policy/")
    assert "```yaml\n- id: custom/registry\n" in page
    [run] = json.loads(repo.run("check", "--offline", "--format=sarif").stdout)["runs"]
    assert run["tool"]["driver"]["rules"][run["results"][0]["ruleIndex"]]["help"]["markdown"] == page
