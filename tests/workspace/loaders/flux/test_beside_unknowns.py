"""An unknown value hides only the failures that it may decide."""

import json
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.changes import manifest
from tests.support.flux import OLD_BUDGET, cluster_set, release

OUTSIDE = {"substituteFrom": [{"kind": "Secret", "name": "made-by-hand"}]}
VARIABLE = {"values": {"mode": "${MODE}", "disk": {"size": "${SIZE}"}, "on": True}}
SECRET = {"values": {"kind": "hot", "limits": {"memory": "2GB"}}, "valuesFrom": [{"kind": "Secret", "name": "values"}]}
REQUIRED = '{{ required "set the disk class" .Values.disk.class }}'
ENUM = '{{ if not (has .Values.mode (list "cold" "warm")) }}{{ fail "no such mode" }}{{ end }}'
POD = "spec:\n  containers:\n    - name: a\n      image: a\n      %s\n"


def template(text: str, name: str = "a.yaml") -> dict[str, str]:
    return {f"charts/web/templates/{name}": text}


def schema(**keywords: object) -> dict[str, str]:
    return {"charts/web/values.schema.json": json.dumps(keywords)}


def patch(text: str, **target: str) -> dict:
    return {"postRenderers": [{"kustomize": {"patches": [{"patch": text, "target": target}]}}]}


def pod(fields: str) -> dict[str, str]:
    return template(manifest("Pod", "web", rest=POD % fields))


REMOVAL = patch("- {op: remove, path: /spec/absent}", kind="ConfigMap")
LIMITS = pod("resources:\n        limits: {{ toJson .Values.limits }}")
BY_MODE = {"if": {"properties": {"mode": {"const": "cold"}}}, "else": {"required": ["fan"]}}
INDEPENDENT = {
    "required": (template(REQUIRED), VARIABLE, "chart/values-refused"),
    "required within with": (
        template('{{ with .Values.disk }}{{ required "set it" .class }}{{ end }}'),
        VARIABLE,
        "chart/values-refused",
    ),
    "required in a helper": (
        template('{{ include "all" . }}')
        | template('{{ define "all" }}# {{ .Values.mode }}' + REQUIRED + "{{ end }}", "_a.tpl"),
        VARIABLE,
        "chart/values-refused",
    ),
    "nil pointer": (template("{{ .Values.a.b }}"), VARIABLE, "chart/template-error"),
    "broken output": (template("a: {{ .Values.mode }}\nb: c\nd: e: f\n"), VARIABLE, "chart/template-error"),
    "behind a check of the variable": (template(ENUM + REQUIRED), VARIABLE, "chart/values-refused"),
    "behind a failure on the variable": (
        template('{{ semverCompare ">1" .Values.mode }}', "z.yaml") | template(REQUIRED),
        VARIABLE,
        "chart/values-refused",
    ),
    "behind the variable's schema": (
        template(REQUIRED) | schema(properties={"mode": {"enum": ["a"]}}),
        VARIABLE,
        "chart/values-refused",
    ),
    "an unknown key": (schema(properties={"disk": {"additionalProperties": False}}), VARIABLE, "chart/values-schema"),
    "a map of the wrong type": (schema(properties={"disk": {"type": "array"}}), VARIABLE, "chart/values-schema"),
    "a patch": ({}, VARIABLE | REMOVAL, "release/build-fails"),
    "an object behind a check": (template(ENUM + "\n" + OLD_BUDGET), VARIABLE, "skew/removed-api"),
    "an absent field": (
        template(manifest("Pod", "a", rest="spec: {hostname: {{ .Values.mode }}}")),
        VARIABLE,
        "chart/invalid-field",
    ),
    "an inline value beside a Secret": (template(ENUM.replace("mode (", "kind (")), SECRET, "chart/values-refused"),
    "an object beside a Secret": (template(OLD_BUDGET), SECRET, "skew/removed-api"),
    "a field beside a Secret": (LIMITS, SECRET, "chart/wrong-type"),
    "a broken patch beside a Secret": ({}, SECRET | patch("- [", kind="ConfigMap"), "release/build-fails"),
}
DEPENDENT = {
    "an enumeration": (template(ENUM), VARIABLE),
    "a condition": (template('{{ if ne .Values.mode "cold" }}' + REQUIRED + "{{ end }}"), VARIABLE),
    "a pattern in a helper": (
        template('{{ include "check" .Values.disk }}')
        | template(
            '{{ define "check" }}{{ if not (regexMatch "^[0-9]+Gi$" .size) }}{{ fail "bad" }}{{ end }}{{ end }}',
            "_a.tpl",
        ),
        VARIABLE,
    ),
    "a value that another template sets": (
        template(REQUIRED)
        | template('{{ if hasSuffix "-x" .Values.mode }}{{ $_ := set .Values.disk "class" "a" }}{{ end }}', "z.yaml"),
        VARIABLE,
    ),
    "a schema's condition": (schema(**BY_MODE), VARIABLE),
    "a subchart's switch": (
        cli.chart(at="charts/web", dependencies=[{"name": "db", "version": "1.0.0", "condition": "mode"}])
        | cli.chart({"templates/a.yaml": '{{ fail "no" }}'}, "charts/web/charts/db"),
        VARIABLE,
    ),
    "a field that a comparison adds": (
        template(
            manifest(
                "Service",
                "a",
                rest='spec:\n  type: ClusterIP\n  {{ if eq .Values.mode "cold" }}ports: [{port: 80}]{{ end }}',
            )
        ),
        VARIABLE,
    ),
    "a required value beside a Secret": (template('{{ required "set it" .Values.password }}'), SECRET),
    "a patch beside a Secret": ({}, SECRET | REMOVAL),
}


def check(root: Path, files: dict, spec: dict) -> cli.Report:
    return cli.check(cluster_set(root, files | {"apps/web.yaml": release(**spec)}, postBuild=OUTSIDE), "--jobs", "1")


@pytest.mark.parametrize("case", INDEPENDENT)
def test_a_failure_that_no_unknown_value_decides_is_an_error(case: str, tmp_path: Path) -> None:
    files, spec, rule = INDEPENDENT[case]

    assert check(tmp_path, files, spec).only(rule).level == "error"


@pytest.mark.parametrize("case", DEPENDENT)
def test_a_failure_that_an_unknown_value_may_decide_is_only_listed(case: str, tmp_path: Path) -> None:
    report = check(tmp_path, *DEPENDENT[case])

    assert [finding.message for finding in report.findings if finding.rule != "release/unread-value"] == []
    assert any(entry.subject == "HelmRelease apps/web" for entry in report.unchecked)


def test_a_failure_on_a_map_that_holds_an_unknown_value_is_a_warning(tmp_path: Path) -> None:
    files = template('{{ if not (regexMatch "[0-9]Gi" (toYaml .Values.disk)) }}{{ .Values.a.b }}{{ end }}')

    assert check(tmp_path, files, VARIABLE).only("chart/template-error").level == "warning"
