"""A failure that only a lack of values causes is the chart asking for them, and no error."""

import json
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.changes import check_change, manifest
from tests.support.samples import config_map


def pod(container: str = "", spec: str = "", image: str = "web") -> str:
    body = f"spec:\n  containers:\n    - name: web\n      image: {image}\n      {container}\n  {spec}"
    return manifest("Pod", "web", rest=body)


def service(ports: str, name: str = "web") -> str:
    return manifest("Service", name, rest=f"spec:\n  ports:\n{ports}")


def web(template: str, values: str = "", **more: str) -> dict:
    return cli.chart({"templates/a.yaml": template, "values.yaml": values, **more}, "charts/web")


def levels(report: cli.Report) -> list[str]:
    return [finding.level for finding in report.findings]


SECRET_NAME = pod("env: [{name: A, valueFrom: {secretKeyRef: {key: a, name: {{ .Values.login.secret }} }}}]")
MEMORY = pod("resources:\n        limits:\n          memory: {{ .Values.memory }}")
HOST = config_map(host="{{ .Values.site.host }}")
HELPER = '{{ define "host" }}{{ .site.host | upper }}{{ end }}'
HOSTS = "spec:\n  rules:\n  {{- range .Values.hosts }}\n    - host: {{ .host }}\n  {{- end }}"

ASKING = {
    "null in an object": (web(SECRET_NAME, "login: {secret: null}"), "login.secret"),
    "placeholder": (web(MEMORY, "memory: <your limit>"), "memory"),
    "word as placeholder": (web(MEMORY, "memory: CHANGE_ME"), "memory"),
    "through a variable": (
        web("{{- $limit := .Values.memory }}\n" + MEMORY.replace(".Values.memory", "$limit"), "memory: CHANGE_ME"),
        "memory",
    ),
    "through int": (web(service("    - port: {{ .Values.port | int }}"), "port: ''"), "port"),
    "two blanks in a name": (
        web(config_map("x{{ .Values.a }}.{{ .Values.b }}.{{ .Values.c }}", k="v"), "a: ''"),
        "b, c",
    ),
    "empty list": (web(manifest("Ingress", "web", "", HOSTS, "networking.k8s.io/v1"), "hosts: []"), "hosts"),
    "absent parent": (web(HOST), "site.host"),
    "two failures": (web(config_map(a="{{ b64enc .Values.a }}", b="{{ .Values.b.c }}"), "a: null"), "a, b.c"),
    "in a helper": (
        web(config_map(a='{{ include "host" .Values }}'), "site: {}", **{"templates/_a.tpl": HELPER}),
        "site.host",
    ),
    "through tpl": (web(config_map(a="{{ tpl .Values.url . }}"), "url: '{{ .Values.site.host }}'"), "site.host"),
    "broken output": (web(pod(image="{{ .Values.image }}:{{ .Values.tag }}"), "image: web\ntag: ''"), "tag"),
    "schema": (
        web(
            config_map(a="b"),
            "host: <host>",
            **{"values.schema.json": '{"properties": {"host": {"pattern": "^[a-z]+$"}}}'},
        ),
        "host",
    ),
}
BROKEN = {
    "a wrong default": web(MEMORY, "memory: 2GB"),
    "a wrong fallback": web(MEMORY.replace(".memory", '.memory | default "2GB"'), "memory: ''"),
    "a name that an override replaces": web(
        service("    - port: 80", '{{ .Values.name | default "Web_1" }}'), "name: ''"
    ),
    "a text that stays wrong": web(service("    - port: 80", "Web_{{ .Values.suffix }}x"), "suffix: ''"),
    "a misspelt key": web(config_map(a="{{ .Values.imgae.tag }}"), "image: {tag: v1}"),
    "a branch that a value avoids": web("{{ if not .Values.own }}{{ .Release.Time.Seconds }}{{ end }}", "own: ''"),
    "an error that a stand-in only hides": web(
        "{{ (.Values.key) .Values.other }}",
        "key: ''",
        **{"templates/b.yaml": '{{ if .Values.key }}{{ required "set the secret" .Values.secret }}{{ end }}'},
    ),
    "an error behind a blank": web(config_map(a="{{ .Values.a.b }}", b="{{ .Release.Time.Seconds }}")),
    "a default that no environment changes": web(MEMORY, "memory: 2GB", **{"values-prod.yaml": "replicas: 2"}),
}


@pytest.mark.parametrize("case", ASKING)
def test_a_blank_default_gives_one_warning_that_names_it(case: str, tmp_path: Path) -> None:
    files, names = ASKING[case]

    report = cli.check(cli.write(tmp_path, files))

    assert levels(report) == ["warning"], report.stdout
    assert names in report.findings[0].message.partition("(unless the chart is given values: ")[2]


@pytest.mark.parametrize("case", BROKEN)
def test_an_error_of_the_chart_stays_an_error(case: str, tmp_path: Path) -> None:
    assert levels(cli.check(cli.write(tmp_path, BROKEN[case]))).count("error") == 1


def test_all_blanks_of_a_chart_share_the_warning_and_hide_no_error(tmp_path: Path) -> None:
    others = {
        "templates/b.yaml": service("    - port: {{ .Values.port }}"),
        "templates/c.yaml": config_map("Bad_Name", a="b"),
    }

    report = cli.check(cli.write(tmp_path, web(SECRET_NAME, "login: {secret: ''}\nport:", **others)))

    assert levels(report) == ["error", "warning"]
    assert report.findings[1].message.endswith("(unless the chart is given values: login.secret, port)")


@pytest.mark.parametrize("template", [SECRET_NAME, HOST])
def test_under_the_users_values_a_blank_is_an_error(template: str, tmp_path: Path) -> None:
    assert levels(cli.check(cli.write(tmp_path, web(template, "login: {}")), "--set", "a=b")) == ["error"]


APPLICATION = """
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: web}
    spec:
      source:
        path: %s
        helm: %s
    """
GIVEN = "memory: 1Gi\n"
DEPLOYMENTS = {
    "a file in the chart": {"charts/web/values-prod.yaml": GIVEN},
    "a file elsewhere": {"environments/prod/web.yaml": GIVEN},
    "Argo CD's parameters": {
        "app.yaml": APPLICATION
        % ("charts/web", "{parameters: [{name: site.host, value: a}, {name: memory, value: 1Gi}]}")
    },
    "Argo CD's files": {"app.yaml": APPLICATION % ("charts/web", "{valueFiles: [/a.yaml]}"), "a.yaml": GIVEN},
    "helmfile": {"helmfile.yaml": "releases: [{name: web, chart: ./charts/web, values: [a.yaml]}]", "a.yaml": GIVEN},
    "helmCharts": {"kustomization.yaml": "helmCharts: [{name: web, valuesFile: a.yaml}]", "a.yaml": GIVEN},
    "the config": {
        ".chartlint.yaml": "version: 1\noverrides: [{paths: [charts/web], values: {prod: [a.yaml]}}]",
        "charts/web/a.yaml": GIVEN,
    },
}


@pytest.mark.parametrize("deployment", DEPLOYMENTS)
def test_a_default_that_the_repository_replaces_gives_no_finding(deployment: str, tmp_path: Path) -> None:
    cli.commit(tmp_path, web(MEMORY, "memory: per environment") | DEPLOYMENTS[deployment])

    assert cli.check(tmp_path).findings == []


@pytest.mark.parametrize(
    ("template", "values", "expected"),
    [(HOST, "", []), (MEMORY, "memory: 2GB", ["warning"]), (config_map("Bad_Name", a="b"), "", ["error"])],
    ids=["blank", "a value", "no value"],
)
def test_values_that_only_a_generator_knows(template: str, values: str, expected: list[str], tmp_path: Path) -> None:
    generated = APPLICATION % ("'charts/{{ name }}'", "{valueFiles: ['{{ cluster }}.yaml']}")
    cli.commit(tmp_path, web(template, values) | {"apps.yaml": generated})

    assert levels(cli.check(tmp_path)) == expected


REQUIRED = config_map(host='{{ required "set host" .Values.host }}')
RENAMED = {"charts/web/values.yaml": "hostname: a"}


@pytest.mark.parametrize(
    ("before", "after", "rule"),
    [
        (web(REQUIRED, "host: a"), RENAMED, "chart/no-longer-renders"),
        (web(REQUIRED, "host: a"), RENAMED | {"charts/web/values-prod.yaml": "{}"}, "chart/no-longer-renders"),
        (
            web(config_map(a="b")),
            {"charts/web/values.schema.json": json.dumps({"required": ["host"]})},
            "chart/no-longer-renders",
        ),
        (web(HOST, "site: {host: a}"), RENAMED, "chart/template-error"),
        (web(HOST, "site: {host: a}", **{"ci/a-values.yaml": "site: {host: a}"}), RENAMED, "chart/no-longer-renders"),
        (web(SECRET_NAME, "login: {secret: a}"), {"charts/web/values.yaml": "login: {name: a}"}, "chart/invalid-field"),
    ],
)
def test_a_change_that_takes_a_default_away_is_an_error(before: dict, after: dict, rule: str, tmp_path: Path) -> None:
    assert [finding[:2] for finding in check_change(tmp_path, before, after).brief] == [(rule, "error")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (web(REQUIRED), RENAMED),
        (web(REQUIRED, "host: a"), RENAMED | {"charts/web/values-prod.yaml": "host: b"}),
        (
            web(config_map(a="b")),
            cli.chart(
                at="charts/web",
                dependencies=[{"name": "db", "version": "1.0.0", "repository": "https://charts.example.com"}],
            ),
        ),
    ],
    ids=["it asked before", "the repository gives it", "offline"],
)
def test_a_change_that_is_not_the_cause_is_no_error(before: dict, after: dict, tmp_path: Path) -> None:
    report = check_change(tmp_path, before, after)

    # A chart that renders with a values file beside it is checked.
    assert (report.findings, len(report.unchecked)) == ([], int("charts/web/values-prod.yaml" not in after))


def test_a_short_key_with_swapped_letters_is_a_mistake(tmp_path: Path) -> None:
    files = web(service("    - port: {{ .Values.prot | int }}"), "port: 80")
    assert levels(cli.check(cli.write(tmp_path, files))) == ["error"]
