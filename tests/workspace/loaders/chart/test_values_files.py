"""The values files beside a chart, and the values sets of the config."""

from pathlib import Path

import pytest

from tests.support import cli
from tests.support.samples import config_map

POD = """
    apiVersion: v1
    kind: Pod
    metadata: {name: {{ .Release.Name }}}
    spec:
      containers:
        - name: web
          image: web
          resources:
            limits:
              memory: {{ .Values.memory }}
    """
WEB = cli.chart({"templates/pod.yaml": POD, "values.yaml": "memory: 1Gi"}, at="web")


def configured(root: Path, sets: str, files: cli.Files) -> Path:
    config = f"version: 1\noverrides:\n  - paths: web\n    values:\n      {sets}\n"
    cli.commit(root, {**WEB, ".chartlint.yaml": config, **files})
    return root


def test_a_file_beside_the_chart_gives_warnings(tmp_path: Path) -> None:
    files = {
        "web/values-prod.yaml": "memory: 2GB",
        "web/envs/dev.yaml": "memory: 1Gi\nmemroy: 2Gi",
        "web/values-broken.yaml": "memory: [",
        "web/values-ci.yaml": "memory: ${MEMORY}",
        "web/values-jinja.yaml": "{% if big %}\nmemory: 2GB",
        "web/values-sops.yaml": "memory: ENC[AES256_GCM,data:a]",
        "web/envs/application.yaml": "logging: debug",
        "web/test-values.yaml": "memory: 4GB",
        "web/values-local.yaml": "memory: 3GB",
        ".gitignore": "values-local.yaml",
    }
    report = cli.check(cli.write(tmp_path, WEB | files))

    assert sorted(report.brief) == [
        ("chart/invalid-chart", "warning", "web/values-broken.yaml:1"),
        ("chart/wrong-type", "warning", "web/templates/pod.yaml:10"),
        ("release/unread-value", "warning", "web/envs/dev.yaml:2"),
    ]
    assert report.only("chart/wrong-type").message.endswith("on this file) (with values-prod.yaml)")
    assert {entry.subject.removeprefix("web with ") for entry in report.unchecked} == {
        f"values-{name}.yaml" for name in ("broken", "ci", "jinja", "sops")
    }
    assert cli.check(tmp_path, "--values", "web/values.yaml").findings == []


def test_the_diff_shows_a_changed_file(tmp_path: Path) -> None:
    cli.commit(tmp_path, WEB | {"web/values-prod.yaml": "memory: 2Gi"})
    added = {"web/values-sops.yaml": "memory: ENC[a]", "web/envs/map.yaml": config_map(a="b")}
    cli.write(tmp_path, added | {"web/values-prod.yaml": "memory: 3Gi"})

    shown = cli.run(tmp_path, "diff", "--base", "HEAD", "--offline").stdout

    assert "web with values-prod.yaml" in shown
    assert "+   3Gi" in shown
    assert "added" not in shown


def test_a_fault_of_the_chart_itself_is_reported_once(tmp_path: Path) -> None:
    report = cli.check(cli.write(tmp_path, WEB | {"web/values.yaml": "memory: 2GB", "web/values-prod.yaml": "{}"}))

    assert report.brief == [("chart/wrong-type", "error", "web/templates/pod.yaml:10")]


def test_another_layer_may_give_what_is_required(tmp_path: Path) -> None:
    template = (
        '{{ if eq .Values.mode "ha" }}{{ $_ := required "set it" .Values.password }}{{ end }}\n'
        '{{ if eq .Values.mode "old" }}{{ fail "no such mode" }}{{ end }}'
    )
    files = {"values.yaml": "mode: one", "values-ha.yaml": "mode: ha", "values-old.yaml": "mode: old"}
    report = cli.check(cli.write(tmp_path, cli.chart(files | {"templates/a.yaml": template})))

    assert report.brief == [("chart/values-refused", "warning", "templates/a.yaml:2")]
    assert "it asks for more values (password)" in [entry.reason for entry in report.unchecked]


def test_a_glob_is_one_render_for_each_file(tmp_path: Path) -> None:
    files = {"envs/a/web.yaml": "memory: 2GB", "envs/b/web.yaml": "{}", "envs/a/other.yaml": "memory: 3GB"}
    sets = "{env: '../envs/*/{chart}.yaml', own: values-*.yaml, none: nothing/*.yaml}"
    report = cli.check(configured(tmp_path, sets, files | {"web/values-prod.yaml": "memory: 4GB"}))

    assert [(finding.level, finding.message.rpartition(" (with ")[2]) for finding in report.findings] == [
        ("error", "env: ../envs/a/web.yaml, own: values-prod.yaml)")
    ]
    assert [entry.reason for entry in report.unchecked] == ["no file matches nothing/*.yaml"]


def test_a_change_to_inline_values_is_an_upgrade(tmp_path: Path) -> None:
    claim = """
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data}
        spec:
          accessModes: [ReadWriteOnce]
          storageClassName: {{ .Values.class }}
          resources: {requests: {storage: 1Gi}}
        """
    files = {"web/templates/claim.yaml": claim, "web/values.yaml": "{memory: 1Gi, class: slow}"}
    config = configured(tmp_path, "prod: {values: {class: fast}}", files) / ".chartlint.yaml"
    config.write_text(config.read_text().replace("fast", "faster") + "      new: {values: {class: other}}\n")

    report = cli.check(tmp_path, "--base", "HEAD")

    assert [(finding.rule, finding.releases) for finding in report.findings] == [
        ("upgrade/immutable-field", ["web with prod"])
    ]


def test_inline_values_a_name_and_a_namespace(tmp_path: Path) -> None:
    sets = "default:\n        files: a.yaml\n        releaseName: shop\n        namespace: 123\n        values:\n"
    sets += "          memory: 2GB\n          debug: false\n          typo: 1"
    template = config_map(a="x{{ .Release.Namespace }}-{{ kindOf .Values.debug }}")
    configured(tmp_path, sets, {"web/a.yaml": "memory: 2Gi", "web/templates/a.yaml": template})

    report = cli.check(tmp_path)

    invalid = report.only("chart/wrong-type")
    assert (invalid.level, invalid.related[0].at, "Pod shop" in invalid.message) == (
        "error",
        ".chartlint.yaml:10",
        True,
    )
    assert report.only("release/unread-value").at == ".chartlint.yaml:12"
    assert "x123-bool" in cli.run(tmp_path, "render").stdout
    assert "xflag-bool" in cli.run(tmp_path, "render", "--namespace", "flag").stdout


@pytest.mark.parametrize(
    ("sets", "cause"),
    [
        ("a: [a/*.yaml, b/*.yaml]", "is the second glob of its set"),
        ("default: a/*.yaml", "`default` is one render"),
        ("a: a/*/../b.yaml", "is not a glob such as"),
        ("a: {releasename: b}", "did you mean releaseName?"),
        ("a: {namespace: Shop}", "must be written like my-namespace"),
        ("a: {values: a.yaml}", "must be a map"),
    ],
)
def test_a_bad_values_set(sets: str, cause: str, tmp_path: Path) -> None:
    result = cli.run(configured(tmp_path, sets, {}), "check")

    assert result.code == 2
    assert ".chartlint.yaml:5: " in result.stderr
    assert cause in result.stderr
