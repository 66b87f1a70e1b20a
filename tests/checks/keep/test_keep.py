"""The keep/ rules: hazards that their pages do not show, and the myths and safe cases that must stay quiet."""

from pathlib import Path

import pytest

from tests.support import cli
from tests.support.changes import KEEP, bootstrap, check_change, claim, hazards, helm_release, job, manifest, only_if

POLICY = "helm.sh/resource-policy"
HELPERS = """
{{- define "hashed" }}routes-{{ toYaml .Values.routes | sha256sum | trunc 8 }}{{ end }}
{{- define "short" }}routes-{{ .Release.Name | sha256sum | trunc 8 }}{{ end }}
{{- define "versioned" }}routes-{{ .Chart.Version | replace "." "-" }}{{ end }}
{{- define "routes" }}{{ toYaml .Values.routes }}{{ end }}
{{- define "whole" }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "hashed" . }}
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
"""
CRD = """spec:
  group: example.com
  scope: Namespaced
  names: {kind: Note, plural: notes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]"""


def hook(events: str, policy: str = "") -> str:
    deletion = f", helm.sh/hook-delete-policy: {policy}" if policy else ""
    return f'annotations: {{{POLICY}: keep, helm.sh/hook: "{events}"{deletion}}}'


def test_each_template_gets_its_finding(tmp_path: Path) -> None:
    on_pod = job("{{ .Release.Revision }}", "a").replace("  template:", f"  template:\n    metadata: {{{KEEP}}}")
    item = f"apiVersion: v1\nkind: List\nitems:\n- {{apiVersion: v1, kind: Secret, metadata: {{name: item, {KEEP}}}}}"
    cases = {
        "capital": (claim("a", f"annotations: {{{POLICY}: Keep}}"), "ineffective"),
        "empty": (claim("b", f"annotations: {{{POLICY}: }}"), "ineffective"),
        "misspelt": (claim("c", "annotations: {helm.sh/resource_policy: keep}"), "ineffective"),
        "typo": (claim("f", "annotations: {helm.sh/resource-polcy: keep}"), "ineffective"),
        "under-spec": (f"{claim('g')}  {KEEP}", "ineffective"),
        "another-tool": (claim("h", "annotations: {werf.io/resource-policy: keep}"), None),
        "named-keep": (claim("i", "labels: {helm.sh/chart: keep}"), None),
        "whole-list": (item.replace("items:", f"metadata:\n  {KEEP}\nitems:").replace(": item", ": other"), None),
        "pod": (on_pod, "ineffective"),
        "item": (item, "ineffective"),
        "also-a-label": (claim("d", f"{KEEP}\n  labels: {{{POLICY}: keep}}"), None),
        "reinstalled": (manifest("Secret", "a", hook("pre-install")), "on-hook"),
        "short-lived": (manifest("ServiceAccount", "a", hook("pre-install", "hook-succeeded")), "on-hook"),
        "only-on-failure": (manifest("Secret", "b", hook("pre-install", "hook-failed")), None),
        "stateless": (manifest("ServiceAccount", "b", hook("pre-upgrade")), None),
        "looked-up": (
            '{{ $_ := lookup "v1" "Secret" "default" "c" }}\n' + manifest("Secret", "c", hook("pre-upgrade")),
            None,
        ),
        "if-missing": (
            only_if('not (lookup "v1" "PersistentVolumeClaim" "default" "j")', claim("j", hook("pre-upgrade"))),
            None,
        ),
        "new-each-time": (manifest("Secret", "d{{ .Release.Revision }}", hook("pre-upgrade")), None),
        "set-by-a-pipeline": (manifest("Secret", 'e-{{ .Values.version | default "dev" }}', KEEP), "moving-name"),
        "hashed": (manifest("ConfigMap", '{{ include "hashed" . }}', KEEP), "moving-name"),
        "hashed-in-steps": (
            '{{ $text := include "routes" . }}{{ $sum := sha1sum $text }}\n'
            + manifest("ConfigMap", "b{{ trunc 9 $sum }}", KEEP),
            "moving-name",
        ),
        "from-a-library": ('{{ include "whole" . }}', "moving-name"),
        "dated": (manifest("ConfigMap", 'd{{ now | date "20060102" }}', KEEP), "moving-name"),
        "short-commit": (manifest("ConfigMap", "{{ trunc 7 .Values.gitSha }}", KEEP), "moving-name"),
        "versioned": (manifest("ConfigMap", '{{ include "versioned" . }}', KEEP), "moving-name"),
        "revision": (manifest("ConfigMap", "r{{ .Release.Revision }}", KEEP), "moving-name"),
        "random": (manifest("ConfigMap", "a{{ randNumeric 12 }}", KEEP), "moving-name"),
        "hash-of-a-name": (manifest("ConfigMap", '{{ include "short" . }}', KEEP), None),
        "version-label": (claim("{{ .Release.Name }}", f"{KEEP}\n  labels: {{v: v{{{{ .Chart.Version }}}} }}"), None),
        "switchable": (only_if(".Values.routes", claim("{{ .Chart.Name }}-e", KEEP)), None),
        "crd": (manifest("CustomResourceDefinition", "notes.example.com", "", CRD, "apiextensions.k8s.io/v1"), None),
        "note": (manifest("Note", "a", KEEP, api_version="example.com/v1"), "deleted-with-parent"),
    }
    files = {f"templates/{name}.yaml": text for name, (text, _) in cases.items()}
    cli.write(
        tmp_path,
        cli.chart(files | {"templates/_helpers.tpl": HELPERS, "values.yaml": "routes: {a: b}\ngitSha: abcdef0123"}),
    )

    found = sorted((Path(finding.file).stem, finding.rule) for finding in cli.check(tmp_path).of("keep/"))

    assert found == sorted((name, f"keep/{rule}") for name, (_, rule) in cases.items() if rule)


def test_which_passwords_a_reinstall_loses(tmp_path: Path) -> None:
    def database(name: str, value: str, metadata: str = "", claims: str = "") -> str:
        volumes = (
            f"[{{name: a, persistentVolumeClaim: {{claimName: {name}}}}}, {{name: b, secret: {{secretName: {name}}}}}]"
        )
        spec = f"spec:\n  template: {{spec: {{volumes: {volumes}}}}}\n  volumeClaimTemplates: [{claims}]"
        documents = (
            manifest("Secret", name, metadata, f"data:\n  key: {value}"),
            manifest("StatefulSet", name, rest=spec, api_version="apps/v1"),
            claim(name, "" if claims else KEEP),
        )
        return "---\n".join(documents)

    reused = '{{ dig "data" "key" (randAlpha 16) (lookup "v1" "Secret" "default" "%s") }}'
    on_install = "annotations: {helm.sh/hook: pre-install}"
    files = {
        "templates/hook.yaml": database("a", "{{ randAlpha 16 }}", on_install),
        "templates/hook-that-looks.yaml": database("b", reused % "b", on_install),
        "templates/kept-template.yaml": database("c", reused % "c", claims=f"{{metadata: {{name: c, {KEEP}}}}}"),
        "templates/plain-template.yaml": database("d", reused % "d", claims="{metadata: {name: d}}"),
    }

    findings = cli.check(cli.write(tmp_path, cli.chart(files))).of("keep/lost-password")

    assert [Path(finding.file).stem for finding in findings] == ["hook", "kept-template"]


@pytest.mark.parametrize(("helm", "trips"), [("4.0.4", True), ("4.0.5", False), ("4.1.3", True), ("4.2.0", False)])
def test_the_affected_helms_are_not_one_range(helm: str, trips: bool, tmp_path: Path) -> None:
    before = cli.chart(
        {"templates/a.yaml": only_if(".Values.a.on", claim(metadata=KEEP)), "values.yaml": "a:\n  'on': 1"}
    )

    report = check_change(tmp_path, before, {"values.yaml": "a:\n  'on': 0"}, "--helm-version", helm)

    assert hazards(report) == [("keep/dropped-object", "error", "values.yaml:2")] * trips
    assert all(finding.outcome.startswith("original object") for finding in report.findings)


def test_a_misspelt_policy_does_not_save_a_claim(tmp_path: Path) -> None:
    before = cli.chart({"templates/a.yaml": claim(metadata=KEEP.replace("keep", "Keep"))})

    assert hazards(check_change(tmp_path, before, {"templates/a.yaml": None})) == [
        ("upgrade/data-deleted", "error", "Chart.yaml:3")
    ]


def test_the_message_says_what_remediation_does(tmp_path: Path) -> None:
    remediations = {
        "{}": "only if you roll back by hand",
        "{remediateLastFailure: true}": "stalls on the bad version",
        "{retries: 3}": "retries forever",
        "{retries: 3, strategy: uninstall}": "set to uninstall instead",
    }
    files = {**bootstrap()}
    for number, remediation in enumerate(remediations):
        name = f"app{number}"
        files |= cli.chart(
            {"templates/a.yaml": manifest("Secret", f"{name}-{{{{ .Chart.Version }}}}", KEEP)}, f"charts/{name}"
        )
        files[f"clusters/prod/{name}.yaml"] = helm_release(name, f"upgrade: {{remediation: {remediation}}}", chart=name)

    findings = cli.check(cli.write(tmp_path, files), "--flux-version", "2.7").of("keep/moving-name")

    for finding, words in zip(sorted(findings, key=lambda finding: finding.file), remediations.values(), strict=True):
        assert words in finding.message and "Helm 3." in finding.message


def test_a_hook_that_only_an_install_may_render_states_that_condition(tmp_path: Path) -> None:
    files = {
        "templates/a.yaml": only_if(".Release.IsInstall", claim("a", hook("pre-install,pre-upgrade"))),
        "templates/b.yaml": only_if(".Release.IsUpgrade", '{{ fail "no upgrade" }}'),
    }

    finding = cli.check(cli.write(tmp_path, cli.chart(files))).only("keep/on-hook")

    assert finding.level == "warning"
    assert "(unless only an install renders it)" in finding.message
