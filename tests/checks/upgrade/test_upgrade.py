"""The upgrade/ rules: what their pages do not show. tests/oracle holds the table of immutable fields."""

from pathlib import Path

import pytest

from chartlint.kube.equality import differences
from chartlint.model.unknown import UNKNOWN
from tests.support import cli
from tests.support.changes import (
    KEEP,
    bootstrap,
    check_change,
    claim,
    deployment,
    hazards,
    helm_release,
    job,
    manifest,
    mending_hook,
    only_if,
)

APP, OTHER = "clusters/prod/app.yaml", "clusters/prod/other.yaml"
DATA = cli.chart({"templates/a.yaml": only_if("not .Values.off", claim("{{ .Release.Name }}"))}, "charts/app")
FLUX = ("--flux-version", "2.7")
RANDOM = "{{ randAlphaNum 16 | b64enc }}"
CRD = """spec:
  group: example.com
  scope: Cluster
  names: {kind: Note, plural: notes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]"""
NOTES = manifest("CustomResourceDefinition", "notes.example.com", "", CRD, "apiextensions.k8s.io/v1")


def secret(name: str, value: str, metadata: str = "") -> str:
    return manifest("Secret", name, metadata, f"data:\n  key: {value}")


def live(kind: str, name: str, api_version: str = "v1") -> str:
    return f'(lookup "{api_version}" "{kind}" .Release.Namespace "{name}")'


def verdicts(report: cli.Report) -> list[tuple[str, str, str]]:
    return sorted((Path(at).stem, rule.removeprefix("upgrade/"), level) for rule, level, at in hazards(report))


def test_a_chart_alone(tmp_path: Path) -> None:
    certificate = '{{ $ca := genCA "a" 1 }}{{ $_ := randInt 0 1 }}\n' + secret("tls", "{{ $ca.Cert | b64enc }}")
    cases = {
        "kept": (secret("a", RANDOM, KEEP), "regenerated-secret", "warning"),
        "helper": (secret("b", '{{ include "password" . }}'), "regenerated-secret", "warning"),
        "private-key": (secret("k", '{{ genPrivateKey "rsa" | b64enc }}'), "regenerated-secret", "warning"),
        "wrong-key": (
            secret("c", f'{{{{ dig "data" "other" (randAlpha 16) {live("Secret", "c")} }}}}'),
            "regenerated-secret",
            "warning",
        ),
        "in-values": (secret("h", "{{ tpl .Values.password . }}"), "regenerated-secret", "warning"),
        "key-once": (
            manifest("Secret", "i", rest=only_if(".Release.IsInstall", f"data:\n  key: {RANDOM}\n")),
            "regenerated-secret",
            "warning",
        ),
        "reused": (secret("d", f'{{{{ dig "data" "key" (randAlpha 16) {live("Secret", "d")} }}}}'),),
        "set": (secret("e", "{{ .Values.tag | default (randAlpha 8) | b64enc }}"),),
        "install-hook": (secret("f", RANDOM, "annotations: {helm.sh/hook: pre-install}"),),
        "certificate": (certificate,),
        "if-missing": (only_if(f"not {live('PersistentVolumeClaim', 'a')}", claim("a")), "install-only", "error"),
        "if-unserved": (
            only_if('not (.Capabilities.APIVersions.Has "example.com/v1")', NOTES),
            "install-only",
            "error",
        ),
        "always-there": (only_if(f"not {live('Namespace', 'kube-system')}", manifest("Namespace", "kube-system")),),
        "versioned-claim": (claim("c{{ .Chart.Version }}"), "moving-name", "warning"),
        "digit-in-claim": (claim("{{ .Release.Name }}-s3"),),
        "hook-a-version": (
            manifest(
                "Secret",
                "j{{ .Chart.Version }}",
                "annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed}",
            ),
        ),
        "kept-once": (only_if(".Release.IsInstall", claim("b", KEEP)), "install-only", "warning"),
        "unused-once": (only_if(".Release.IsInstall", secret("g", "YQ==")),),
        "tag-in-selector": (deployment("{{ .Values.tag }}", "a"), "moving-field", "warning"),
        "digit-in-selector": (deployment("s3", "b"),),
        "name-moves-too": (deployment("v{{ .Chart.Version }}", "c-{{ .Chart.Version }}"),),
        "fixed-job": (job("a", "a:{{ .Chart.AppVersion }}"), "moving-field", "warning"),
        "job-a-revision": (job("b-{{ .Release.Revision }}", "a:{{ .Chart.AppVersion }}"),),
        "job-a-day": (job('d-{{ now | date "20060102" }}', "a:{{ .Chart.AppVersion }}"),),
        "job-of-a-tool": (job("c", "a:{{ .Values.tag }}"),),
    }
    files = {f"templates/{name}.yaml": text for name, (text, *_) in cases.items()}
    files |= {"templates/_a.tpl": f'{{{{ define "password" }}}}{RANDOM}{{{{ end }}}}'}
    files |= {"values.yaml": f"tag: v1.2\npassword: '{RANDOM}'"}

    report = cli.check(cli.write(tmp_path, cli.chart(files, appVersion="2.0")))

    assert verdicts(report) == sorted((name, *verdict) for name, (_, *verdict) in cases.items() if verdict)


def test_a_change(tmp_path: Path) -> None:
    expiring, hook = "ttlSecondsAfterFinished: 60", "annotations: {helm.sh/hook: pre-install%s}"
    held = f'{{{{ dig "spec" "selector" "matchLabels" "app" "new" {live("Deployment", "held", "apps/v1")} }}}}'
    cases = {
        "expiring": (job("a", "a:1", expiring), job("a", "a:2", expiring), "immutable-field", "warning"),
        "by-revision": (job("b{{ .Release.Revision }}", "a:1"), job("b{{ .Release.Revision }}", "a:2")),
        "by-time": (job('d{{ now | date "2006" }}', "a:1"), job('d{{ now | date "2006" }}', "a:2")),
        "never-made": (job("e", "a:1").replace("Never", "Always"), job("e", "a:1"), "immutable-field", "warning"),
        "if-served": (
            claim("h"),
            only_if('.Capabilities.APIVersions.Has "a.b/v1"', claim("h")),
            "data-deleted",
            "warning",
        ),
        "if-found": (claim("i"), only_if(live("Secret", "theirs"), claim("i")), "data-deleted", "warning"),
        "unknown-field": (job("c", "a:1"), job("c", "a:1\n          colour: red")),
        "renamed-too": (deployment("a", "one"), deployment("b", "two")),
        "reads-the-live-one": (deployment("old", "held"), deployment(held, "held")),
        "grown": (claim("a"), claim("a", size="2Gi"), "immutable-field", "warning"),
        "stays-if-live": (claim("b"), only_if(live("PersistentVolumeClaim", "b"), claim("b"))),
        "namespace-spelt-out": (claim("c"), claim("c", "namespace: default")),
        "moved": (claim("d"), claim("d", "namespace: other"), "data-deleted", "error"),
        "keep-taken-off": (claim("e", KEEP), claim("e")),
        "renamed-and-kept": (claim("f"), claim("g", KEEP), "keep/added-too-late", "error"),
        "was-a-brief-hook": (
            secret("a", "YQ==", hook % ", helm.sh/hook-delete-policy: hook-succeeded"),
            secret("a", "YQ=="),
        ),
        "was-in-crds": ("", NOTES, "not-adopted", "error"),
    }
    before, after = ({f"templates/{name}.yaml": case[side] for name, case in cases.items()} for side in (0, 1))

    report = check_change(
        tmp_path, cli.chart(before | {"crds/a.yaml": NOTES}), after | {"crds/a.yaml": None}, "--namespace", "default"
    )

    assert verdicts(report) == sorted((name, *verdict) for name, (_, _, *verdict) in cases.items() if verdict)


@pytest.mark.parametrize(
    ("resource", "verb", "levels"),
    [("deployments", "delete", ["warning", "error"]), ("persistentvolumeclaims", "patch", ["error", "warning"])],
)
def test_a_hook_may_fix_it(resource: str, verb: str, levels: list[str], tmp_path: Path) -> None:
    before = cli.chart({"templates/a.yaml": deployment("a"), "templates/b.yaml": claim()})
    after = {"templates/a.yaml": deployment("b"), "templates/b.yaml": mending_hook(resource, verb)}

    report = check_change(tmp_path, before, after)

    assert [report.only(f"upgrade/{rule}").level for rule in ("immutable-field", "data-deleted")] == levels


def test_the_value_that_drops_it_is_the_line(tmp_path: Path) -> None:
    files = cli.chart(
        {"templates/a.yaml": "{{ with .Values.disk }}\n" + only_if(".wanted", claim("a")) + "{{ end }}"},
        dependencies=[{"name": "db", "version": "1.0.0", "alias": "store", "condition": "bundled"}],
    )
    files |= cli.chart({"templates/a.yaml": claim("b")}, "charts/db")
    values = "disk:\n  size: {0}\n  wanted: {0}\nbundled: {0}"

    report = check_change(
        tmp_path, files | {"values.yaml": values.format("true")}, {"values.yaml": values.format("false")}
    )

    assert [at for _, _, at in hazards(report)] == ["values.yaml:3", "values.yaml:4"]


def test_a_rejected_change_is_not_also_a_forecast(tmp_path: Path) -> None:
    files = {"templates/a.yaml": deployment("v{{ .Chart.Version }}")}

    report = check_change(tmp_path, cli.chart(files), cli.chart(version="1.0.1"))

    assert [hazard[:2] for hazard in hazards(report)] == [("upgrade/immutable-field", "error")]


def test_no_secret_is_quoted(tmp_path: Path) -> None:
    def sealed(word: str) -> dict[str, str]:
        return {"templates/a.yaml": manifest("Secret", "a", rest=f"immutable: true\nstringData:\n  type: {word}")}

    report = check_change(tmp_path, cli.chart(sealed("first-word")), sealed("second-word"))

    assert "stringData" in report.only("upgrade/immutable-field").message
    assert "-word" not in report.stdout + cli.run(tmp_path, "check", "--base", "HEAD").stdout


@pytest.mark.parametrize(
    ("after", "flux", "expected"),
    [
        (helm_release("app", "storageNamespace: flux-system"), "2.7", ("release-replaced", "error")),
        (helm_release("app", "releaseName: other"), "2.1", ("release-replaced", "warning")),
        (helm_release("app", chart="next"), "2.7", ("release-replaced", "error")),
        (helm_release("app", "upgrade: {chartNameChangeStrategy: InPlaceUpdate}", chart="next"), "2.9", None),
        (helm_release("shop"), "2.7", ("release-removed", "error")),
        (helm_release("app", metadata="namespace: flux-system"), "2.7", ("release-removed", "error")),
        (None, "2.7", ("release-removed", "warning")),
        (helm_release("app", "values: {'off': true}"), "2.7", ("data-deleted", "error")),
        (
            helm_release("app", "values: {'off': true}", "valuesFrom: [{kind: Secret, name: a}]"),
            "2.7",
            ("data-deleted", "warning"),
        ),
    ],
)
def test_a_change_to_a_helm_release(
    after: str | None, flux: str, expected: tuple[str, str] | None, tmp_path: Path
) -> None:
    successor = cli.chart({"templates/a.yaml": claim("{{ .Release.Name }}")}, "charts/next")
    before = {**bootstrap(), **DATA, **successor, APP: helm_release("app")}

    report = check_change(tmp_path, before, {APP: after}, "--flux-version", flux)

    assert verdicts(report) == ([("app", *expected)] if expected else [])


def test_a_rename_is_followed_into_another_file(tmp_path: Path) -> None:
    before = {**bootstrap(), **DATA, APP: helm_release("app")}

    report = check_change(tmp_path, before, {APP: None, OTHER: helm_release("shop")}, *FLUX)

    assert verdicts(report) == [("other", "release-removed", "error")]


def test_preserved_values_may_undo_a_change(tmp_path: Path) -> None:
    preserve = "upgrade: {preserveValues: true}"
    files = cli.chart({"templates/a.yaml": only_if(".Values.disk", claim())}, "charts/app")
    before = {**bootstrap(), **files, APP: helm_release("app", preserve, "values: {disk: true}")}

    for values, level in (("{}", "warning"), ("{disk: false}", "error")):
        after = {APP: helm_release("app", preserve, f"values: {values}")}
        assert verdicts(check_change(tmp_path, before, after, *FLUX)) == [("app", "data-deleted", level)]


def test_a_new_name_under_flux_v1_is_no_upgrade(tmp_path: Path) -> None:
    spec = "spec:\n  chart: {repository: 'https://charts.example.com', name: app, version: 1.0.0}\n  releaseName: %s"
    old, new = (manifest("HelmRelease", "app", "namespace: apps", spec % name, "helm.fluxcd.io/v1") for name in "ab")

    report = check_change(tmp_path, {**DATA, APP: old}, {APP: new}, "--chart-mirror", "charts")

    assert verdicts(report) == [("app", "release-replaced", "warning")]


def test_a_chart_that_looks_first_leaves_what_others_create(tmp_path: Path) -> None:
    templates = {
        "templates/a.yaml": only_if('not (.Capabilities.APIVersions.Has "example.com/v1")', NOTES),
        "templates/b.yaml": only_if(f"not {live('PersistentVolumeClaim', 'data')}", claim()),
    }
    files = {**bootstrap(), **cli.chart(templates, "charts/app"), **cli.chart({"templates/a.yaml": NOTES}, "charts/b")}
    files |= {
        APP: helm_release("app"),
        OTHER: f"{helm_release('b', chart='b')}---\n{claim(metadata='namespace: apps')}",
    }

    assert hazards(cli.check(cli.write(tmp_path, files), *FLUX)) == []


@pytest.mark.parametrize(
    ("directories", "spec", "level"),
    [
        (("a", "b"), "", "error"),
        (("staging", "prod"), "", "warning"),
        (("a", "b"), "valuesFrom: [{kind: Secret, name: a}]", "warning"),
    ],
)
def test_two_owners_must_be_sure_to_meet(directories: tuple[str, str], spec: str, level: str, tmp_path: Path) -> None:
    files = cli.chart({"templates/a.yaml": manifest("ConfigMap", "a")}, "charts/app")
    files |= {f"{directories[0]}/a.yaml": helm_release("a"), f"{directories[1]}/b.yaml": helm_release("b", spec)}

    assert {finding.level for finding in cli.check(cli.write(tmp_path, files), *FLUX).of("upgrade/two-owners")} == {
        level
    }


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({**bootstrap(prune=False), APP: helm_release("app")}, {APP: None}),
        ({**bootstrap(), APP: helm_release("app", "suspend: true")}, {APP: None}),
        ({**bootstrap(), APP: helm_release("app")}, {"clusters/prod/kustomization.yaml": "resources: [missing.yaml]"}),
    ],
)
def test_no_uninstall(before: dict[str, str], after: dict[str, str | None], tmp_path: Path) -> None:
    assert hazards(check_change(tmp_path, {**before, **DATA}, after, *FLUX)) == []


def test_a_patch_that_changes_a_selector_is_the_line(tmp_path: Path) -> None:
    patch = '[{"op": "add", "path": "/spec/selector/matchLabels/a", "value": "b"}]'
    renderers = f"postRenderers: [{{kustomize: {{patches: [{{target: {{kind: Deployment}}, patch: '{patch}'}}]}}}}]"
    before = {**bootstrap(), **cli.chart({"templates/a.yaml": deployment()}, "charts/app"), APP: helm_release("app")}

    report = check_change(tmp_path, before, {APP: helm_release("app", renderers)}, *FLUX)

    assert hazards(report) == [("upgrade/immutable-field", "error", f"{APP}:8")]


def test_a_kept_object_blocks_a_new_release_name(tmp_path: Path) -> None:
    before = {
        **bootstrap(),
        **cli.chart({"templates/a.yaml": claim(metadata=KEEP)}, "charts/app"),
        APP: helm_release("app"),
    }

    report = check_change(tmp_path, before, {APP: helm_release("app", "releaseName: shop")}, "--flux-version", "2.3")

    assert verdicts(report) == [("a", "not-adopted", "error"), ("app", "release-replaced", "warning")]
    assert verdicts(cli.check(tmp_path, "--base", "HEAD", *FLUX)) == [("app", "release-replaced", "warning")]


def test_a_rejection_says_what_remediation_then_deletes(tmp_path: Path) -> None:
    def release(label: str) -> str:
        return helm_release(
            "app", f"values: {{app: {label}}}", "upgrade: {remediation: {retries: 1, strategy: uninstall}}"
        )

    before = {**bootstrap(), **DATA, "charts/app/templates/b.yaml": deployment("{{ .Values.app }}"), APP: release("a")}

    finding = check_change(tmp_path, before, {APP: release("b")}, *FLUX).only("upgrade/immutable-field")

    assert finding.message.endswith("which deletes PersistentVolumeClaim app with its data")


def test_two_owners_need_one_object(tmp_path: Path) -> None:
    cluster_wide = manifest("ClusterRole", "%s", api_version="rbac.authorization.k8s.io/v1")
    templates = {
        "templates/shared.yaml": cluster_wide % "shared",
        "templates/namespaced.yaml": manifest("ConfigMap", "a"),
        "templates/polite.yaml": only_if('not (lookup "v1" "Namespace" "" "a")', manifest("Namespace", "a", KEEP)),
        "templates/hook.yaml": cluster_wide % "hook\n  annotations: {helm.sh/hook: pre-install}",
        "crds/notes.yaml": NOTES,
    }
    other = helm_release("app", metadata="namespace: flux-system")
    cli.write(tmp_path, {**bootstrap(), **cli.chart(templates, "charts/app"), APP: helm_release("app"), OTHER: other})

    finding = cli.check(tmp_path, "--flux-version", "2.3").only("upgrade/two-owners")

    assert "ClusterRole shared, so the second install fails" in finding.message


@pytest.mark.parametrize(
    ("metadata", "waits", "flux", "levels"),
    [("", True, "2.7", []), (KEEP, False, "2.7", []), (KEEP, True, "2.3", ["error"])],
)
def test_moving_an_object(metadata: str, waits: bool, flux: str, levels: list[str], tmp_path: Path) -> None:
    files = cli.chart({"templates/a.yaml": only_if(".Values.own", manifest("ConfigMap", "a", metadata))}, "charts/app")
    before = {**bootstrap(), **files, APP: helm_release("app", "values: {own: true}")}
    after = {
        APP: helm_release("app"),
        OTHER: helm_release("other", "values: {own: true}", *["dependsOn: [{name: app}]"] * waits),
    }

    report = check_change(tmp_path, before, after, "--flux-version", flux)

    assert [finding.level for finding in report.of("upgrade/object-moved")] == levels


def test_an_unknown_value_is_no_difference() -> None:
    assert list(differences({"a": "x", "b": ["x"]}, {"a": f"a-{UNKNOWN}", "b": ["x", UNKNOWN]})) == []
