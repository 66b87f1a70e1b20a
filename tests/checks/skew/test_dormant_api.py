"""Removed APIs in templates that are switched off."""

from pathlib import Path

from tests.support.cli import chart, check, write

BUDGET = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: %s}\n"


def guarded(condition: str, name: str = "a") -> str:
    return f"{{{{- if {condition} }}}}\n{BUDGET % name}{{{{- end }}}}\n"


def test_only_what_a_render_confirms_is_reported(tmp_path: Path) -> None:
    files = {
        "values.yaml": "a: {enabled: false}\nb: {enabled: false, external: true}\n",
        "templates/two.yaml": guarded("and .Values.b.enabled (not .Values.b.external)"),
        "templates/sound.yaml": guarded('and .Values.a.enabled (.Capabilities.APIVersions.Has "policy/v1beta1")'),
        "templates/opposite.yaml": guarded("and .Values.b.enabled .Values.b.external", "b"),
    }

    report = check(write(tmp_path, chart(files)), "--kube-version", "1.25")

    assert [(finding.at, finding.message.partition(",")[0]) for finding in report.findings] == [
        ("templates/opposite.yaml:2", "with b.enabled=true"),
        ("templates/two.yaml:2", "with b.enabled=true and b.external=false"),
    ]
    assert check(tmp_path, "--kube-version", "1.24").findings == []


def test_the_version_may_come_from_a_helper_or_a_value_and_the_file_may_render_more(tmp_path: Path) -> None:
    def with_version(name: str, version: str) -> str:
        return guarded(".Values.enabled", name).replace("policy/v1beta1", version)

    files = {
        "values.yaml": "enabled: false\napi: policy/v1beta1\n",
        "templates/_helpers.tpl": '{{ define "api" }}policy/v1beta1{{ end }}',
        "templates/a.yaml": with_version("a", '{{ include "api" . }}'),
        "templates/b.yaml": with_version("b", "{{ .Values.api }}"),
        "templates/c.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: c}}\n---\n" + guarded(".Values.enabled"),
    }

    report = check(write(tmp_path, chart(files)), "--kube-version", "1.25")

    assert [finding.at for finding in report.of("skew/dormant-api")] == [
        "templates/a.yaml:2",
        "templates/b.yaml:2",
        "templates/c.yaml:4",
    ]


def test_a_branch_that_wants_more_values_is_listed_as_unchecked(tmp_path: Path) -> None:
    files = {
        "values.yaml": "enabled: false",
        "templates/a.yaml": guarded(".Values.enabled", '{{ required "name" .x }}'),
    }

    report = check(write(tmp_path, chart(files)), "--kube-version", "1.25")

    assert report.findings == []
    assert ["enabled=true" in entry.reason for entry in report.unchecked] == [True]


def test_an_api_version_may_follow_its_guard_on_one_line(tmp_path: Path) -> None:
    template = "{{- if .Values.budget -}}   apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\n"
    template += "metadata: {name: web}\n{{- end }}\n"
    write(tmp_path, chart({"values.yaml": "budget: false", "templates/pdb.yaml": template}))

    assert check(tmp_path).only("skew/dormant-api").at == "templates/pdb.yaml:1"
