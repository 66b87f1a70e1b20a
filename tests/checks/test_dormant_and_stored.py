"""The rules that need another render: of a branch that is off, or of the base."""

from pathlib import Path

from tests.support.cli import chart, check, commit, write
from tests.support.crds import helm_release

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

    assert [each.at for each in report.of("skew/dormant-api")] == [
        "templates/a.yaml:2",
        "templates/b.yaml:2",
        "templates/c.yaml:4",
    ]


def test_a_stored_flux_object_blocks_the_upgrade_too(tmp_path: Path) -> None:
    commit(tmp_path, chart({"templates/a.yaml": helm_release("a", "v2beta1")}))
    write(tmp_path, {"templates/a.yaml": helm_release("a", "v2")})

    assert "on Flux 2.7" in check(tmp_path, "--base", "HEAD", "--flux-version", "2.7").only("skew/stored-api").message
    assert check(tmp_path, "--base", "HEAD", "--flux-version", "2.6").of("skew/stored-api") == []


def test_a_branch_that_wants_more_values_is_listed_as_unchecked(tmp_path: Path) -> None:
    files = {
        "values.yaml": "enabled: false",
        "templates/a.yaml": guarded(".Values.enabled", '{{ required "name" .x }}'),
    }

    report = check(write(tmp_path, chart(files)), "--kube-version", "1.25")

    assert report.findings == []
    assert ["enabled=true" in each.reason for each in report.unchecked] == [True]


def test_a_removed_template_still_blocks_the_upgrade_but_an_old_hook_does_not(tmp_path: Path) -> None:
    hook = BUDGET % "b, annotations: {helm.sh/hook: pre-install}"
    commit(tmp_path, chart({"templates/a.yaml": BUDGET % "a", "templates/hook.yaml": hook}))
    write(tmp_path, {"templates/a.yaml": None, "templates/hook.yaml": None})

    report = check(tmp_path, "--base", "HEAD", "--kube-version", "1.25")

    assert "PodDisruptionBudget a at policy/v1beta1" in report.only("skew/stored-api").message
    assert report.code == 0


def test_an_api_version_may_follow_its_guard_on_one_line(tmp_path: Path) -> None:
    template = "{{- if .Values.budget -}}   apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\n"
    template += "metadata: {name: web}\n{{- end }}\n"
    write(tmp_path, chart({"values.yaml": "budget: false", "templates/pdb.yaml": template}))

    assert check(tmp_path).only("skew/dormant-api").at == "templates/pdb.yaml:1"
