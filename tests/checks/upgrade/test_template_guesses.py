"""Template code that does not reach a field neither creates a finding nor hides one."""

from pathlib import Path

from tests.support import cli
from tests.support.changes import check_change, claim, deployment, hazards, manifest, only_if

NOW = "{{ now | unixEpoch }}"
NUMBER = "{{ adler32sum .Release.Name }}"  # the same in every render, but it looks like a timestamp
VALUES = {"values.yaml": "never: false\nmode: fixed\ndated: 'a-{{ now | date \"20060102\" }}'"}
HELPERS = {
    "templates/_helpers.tpl": '{{ define "unused-time" }}{{ $time := now }}' + NUMBER + "{{ end }}"
    '{{ define "password" }}{{ $live := lookup "v1" "Secret" .namespace .secret }}'
    '{{ dig "data" .key (randAlpha 16) $live }}{{ end }}'
}
FIXED_NAMES = {
    "label": f"{NUMBER}\n  labels:\n    name: x{NOW}",
    "yaml-comment": f"{NUMBER} # {NOW}",
    "string": '{{ adler32sum "now .Release.Time" }}',
    "dead-branch": "{{ if .Values.never }}" + NOW + "{{ else }}" + NUMBER + "{{ end }}",
    "unused-variable": '{{ include "unused-time" . }}',
}


def levels(report: cli.Report, rule: str) -> dict[str, str]:
    return {Path(finding.file).stem: finding.level for finding in report.of(rule)}


def check(root: Path, templates: dict[str, str]) -> cli.Report:
    files = {f"templates/{name}.yaml": text for name, text in templates.items()}
    return cli.check(cli.write(root, cli.chart(files | VALUES | HELPERS)))


def test_a_time_outside_the_name_does_not_hide_a_changed_selector(tmp_path: Path) -> None:
    def files(label: str) -> dict[str, str]:
        templates = {case: deployment(label, f"{case}-{name}") for case, name in FIXED_NAMES.items()}
        templates["neighbour"] = f"{deployment(label, NUMBER + 'a')}\n---\n{manifest('ConfigMap', NOW + 'a')}"
        return {f"templates/{case}.yaml": text for case, text in templates.items()}

    report = check_change(tmp_path, cli.chart(files("old") | VALUES | HELPERS), files("new"))

    assert levels(report, "upgrade/immutable-field") == dict.fromkeys([*FIXED_NAMES, "neighbour"], "error")


def test_a_name_that_may_change_is_a_condition(tmp_path: Path) -> None:
    branch = '{{ if eq .Values.mode "fixed" }}%s{{ end }}'
    names = {"time": branch % '{{ now | date "20060102" }}', "revision": branch % "{{ .Release.Revision }}"}
    no_upgrade = {"templates/fail.yaml": only_if(".Release.IsUpgrade", '{{ fail "no upgrade" }}')}

    def files(label: str) -> dict[str, str]:
        return {f"templates/{case}.yaml": deployment(label, f"{case}-{name}") for case, name in names.items()}

    report = check_change(tmp_path, cli.chart(files("old") | VALUES | no_upgrade), files("new"))

    assert levels(report, "upgrade/immutable-field") == dict.fromkeys(names, "warning")
    assert sorted(finding.message.rpartition("rejects ")[2] for finding in report.of("upgrade/immutable-field")) == [
        "(unless its name has the release revision)",
        "(unless the timestamp in its name comes from `now`)",
    ]


def test_a_time_in_any_form_that_may_reach_the_name_gives_no_error(tmp_path: Path) -> None:
    helper = {"templates/_meta.tpl": '{{ define "meta" }}name: {{ .name }}{{ end }}'}

    def files(label: str) -> dict[str, str]:
        passed = '{{ include "meta" (dict "name" (printf "b-%s" (now | date "2006"))) }}'
        return {
            "templates/default.yaml": deployment(label, 'a-{{ .Values.name | default (now | date "06") }}'),
            "templates/argument.yaml": deployment(label, "NAME").replace("name: NAME", passed, 1),
        }

    report = check_change(tmp_path, cli.chart(files("old") | helper), files("new"))

    assert levels(report, "upgrade/immutable-field") == {"default": "warning", "argument": "warning"}


def test_only_a_name_that_surely_moves_is_an_error(tmp_path: Path) -> None:
    moving = {
        "tpl": claim("{{ tpl .Values.dated . }}"),
        "with": claim("b{{ with .Release }}{{ .Revision }}{{ end }}"),
        "literal-beside-it": f"{manifest('ConfigMap', 'c1')}\n---\n{claim('c{{ .Release.Revision }}')}",
        "unknown-branch": claim('d{{ if eq .Values.mode "fixed" }}{{ now | date "20060102" }}{{ end }}'),
    }

    report = check(tmp_path, moving | {case: claim(f"{case}-{name}") for case, name in FIXED_NAMES.items()})

    assert levels(report, "upgrade/moving-name") == dict.fromkeys(moving, "error") | {"unknown-branch": "warning"}


def test_a_random_selector_without_a_digit_moves(tmp_path: Path) -> None:
    report = check(tmp_path, {"a": "{{ $word := randAlpha 12 | lower }}\n" + deployment("{{ $word }}")})

    assert levels(report, "upgrade/moving-field") == {"a": "error"}


def test_a_test_of_the_operation_that_drops_nothing_is_no_error(tmp_path: Path) -> None:
    is_missing = 'not (lookup "v1" "Namespace" "" "kube-system")'
    namespace = only_if(is_missing, manifest("Namespace", "kube-system"))

    report = check(tmp_path, {"a": only_if("or .Release.IsInstall .Values.mode", namespace)})

    assert hazards(report) == []


def test_a_helper_that_looks_up_the_wrong_key_is_not_trusted(tmp_path: Path) -> None:
    def secret(key: str) -> str:
        password = f'{{{{ include "password" (dict "namespace" .Release.Namespace "secret" "{key}" "key" "{key}") }}}}'
        return manifest("Secret", key, rest=f"data:\n  right: {password}")

    report = check(tmp_path, {key: secret(key) for key in ("right", "wrong")})

    assert levels(report, "upgrade/regenerated-secret") == {"wrong": "warning"}
