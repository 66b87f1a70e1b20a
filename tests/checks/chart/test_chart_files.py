"""The rules about a chart's own files. Real helm 3 and 4 say what `helm lint` fails, and what Helm reads."""

import os
import subprocess
from pathlib import Path

from tests.support import cli, programs
from tests.support.samples import config_map

HEAD = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
V1 = HEAD.replace("v2", "v1")
DB = cli.chart(at="charts/db")
NEEDS_DB = "dependencies: [{name: db, version: 1.0.0}]\n"
# The Chart.yaml, other files, and the start of the message. Without one, `helm lint` passes.
LINT: dict[str, tuple[str, cli.Files, str]] = {
    "number": (HEAD + "appVersion: 1.10", {}, "appVersion is 1.10 without quotes, which Helm reads as 1.1"),
    "anchor": (HEAD + "appVersion: &app 1.5", {}, "appVersion is 1.5 without quotes"),
    "null": (HEAD + "appVersion:", {}, "appVersion is empty"),
    "version": (HEAD.replace("1.0.0", "1.2"), {}, "version is 1.2 without quotes"),
    "no-api": (HEAD.partition("\n")[2], {}, "apiVersion is missing"),
    "type": (V1 + "type: application", {}, "type needs apiVersion v2"),
    "library": (HEAD + "type: library\nappVersion: 2", {}, "appVersion is 2 without quotes"),
    "dependencies": (V1 + NEEDS_DB, DB, "dependencies needs apiVersion v2"),
    "icon": (HEAD + "icon: logo.png", {}, "icon is not an absolute URL"),
    "source": (HEAD + "sources: ['git@example.com:a/b.git']", {}, "sources[0] is not an absolute URL"),
    "nameless": (HEAD + "maintainers: [{email: a@example.com}]", {}, "maintainers[0] has no name"),
    "email": (HEAD + "maintainers: [{name: a, email: a@b}]", {}, "maintainers[0].email is not"),
    "url": (HEAD + "maintainers: [{name: a, url: '@a'}]", {}, "maintainers[0].url is not"),
    "suffix": (HEAD, {"templates/_helpers": ""}, "templates/_helpers does not end in"),
    "unlisted": (HEAD, DB, "the subchart db is in charts/"),
    "crds": (HEAD, {"crds/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}"}, "crds/a.yaml holds a"),
    "requirements": (V1, DB | {"requirements.yaml": NEEDS_DB}, ""),
    "any-case": (HEAD.replace("apiVersion", "apiversion") + "appversion: 1.10", {}, ""),
    "ignored": (HEAD + "appVersion: 2024-01-02", {"templates/a.md": "", ".helmignore": "*.md"}, ""),
    "addresses": (
        HEAD + "icon: file://a b.png\nmaintainers: [{name: a, email: a+b@example.com, url: example.com}]",
        {},
        "icon is not an absolute URL",
    ),
    "sound": (HEAD + "icon: 'data:image/png;base64,AA'\nsources: ['https://example.com/a b']", {}, ""),
}


def helm(major: str, root: Path, *args: str) -> str:
    environment = os.environ | {"KUBECONFIG": os.devnull}
    command = [programs.helm(major), *args]
    return subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True).stdout


def test_what_helm_lint_fails(tmp_path: Path) -> None:
    for name, (metadata, files, _) in LINT.items():
        cli.write(tmp_path / name, {"Chart.yaml": metadata, "templates/_a.tpl": "", **files})

    report = cli.check(tmp_path, "--select", "chart/lint-fails")

    failing = {name: start for name, (_, _, start) in LINT.items() if start}
    assert sorted(finding.file.partition("/")[0] for finding in report.findings) == sorted(failing)
    for finding in report.findings:
        assert finding.message.startswith(f"`helm lint` fails: {failing[finding.file.partition('/')[0]]}")
    assert report.code == 0
    for major in "34":
        sections = helm(major, tmp_path, "lint", *LINT).split("==> Linting ")[1:]
        errors = {section.split()[0]: section for section in sections if "[ERROR]" in section}
        outcomes = {finding.file.partition("/")[0]: finding.outcome for finding in report.findings}
        assert errors.keys() == failing.keys() - ({"crds"} if major == "3" else set())
        assert all(outcomes[name] in text for name, text in errors.items())


def test_misspelt_keys(tmp_path: Path) -> None:
    metadata = (
        f"{HEAD}app_version: '2'\nkubeversion: '>=1.20.0-0'\nengine: gotpl\nowner: a\ngitVersion: a\n"
        "dependencies:\n  - {name: db, version: 1.0.0, conditon: db.on, importValues: []}\n"
    )
    template = config_map(a="x{{ .Chart.AppVersion }}{{ .Chart.KubeVersion }}")
    cli.write(tmp_path, DB | {"Chart.yaml": metadata, "templates/a.yaml": template})

    assert [(finding.line, finding.message) for finding in cli.check(tmp_path).findings] == [
        (4, "Helm ignores app_version in Chart.yaml; did you mean appVersion?"),
        (10, "Helm ignores dependencies[0].conditon in Chart.yaml; did you mean condition?"),
        (10, "Helm ignores dependencies[0].importValues in Chart.yaml; did you mean import-values?"),
    ]
    assert all("x>=1.20.0-0" in helm(major, tmp_path, "template", ".") for major in "34")


def test_duplicate_values(tmp_path: Path) -> None:
    values = """
        pod: {a: 1}
        base: &base
          password: first-7Qx9
          password: second-7Qx9
        copy: *base
        merged: {<<: *base, password: third}
        same: 1
        same: 1
        pod: {b: 2}
        """
    cli.write(tmp_path, cli.chart({"values.yaml": values, "templates/a.yaml": config_map(a="x{{ keys .Values.pod }}")}))

    report = cli.check(tmp_path)

    assert sorted((finding.line, finding.related[0].line, finding.level) for finding in report.findings) == [
        (4, 3, "warning"),
        (8, 7, "note"),
        (9, 1, "warning"),
    ]
    assert "7Qx9" not in cli.run(tmp_path, "check", "--offline").stdout
    assert all("x[b]" in helm(major, tmp_path, "template", ".") for major in "34")


def test_a_changed_chart_that_keeps_its_version(tmp_path: Path) -> None:
    changes: dict[str, cli.Files] = {
        "stays": {"stays/templates/_a.tpl": "{{/* new */}}"},
        "raised": cli.chart({"values.yaml": "a: 1"}, at="raised", version="1.0.1"),
        "docs": {"docs/README.md": "new", "docs/ci/a-values.yaml": "a: 1"},
    }
    cli.commit(tmp_path, cli.chart(at="stays", type="library") | cli.chart(at="raised") | cli.chart(at="docs"))
    cli.write(tmp_path, {path: text for files in changes.values() for path, text in files.items()})

    report = cli.check(tmp_path, "--base", "HEAD", "--select", "release/chart-not-bumped")

    assert report.brief == [("release/chart-not-bumped", "note", "stays/Chart.yaml:3")]
    assert "chart-not-bumped" not in cli.run(tmp_path, "hook", "--offline", "stays/templates/_a.tpl").stdout
    assert "chart-not-bumped" in cli.run(tmp_path, "hook", "--offline", "--base=main", "stays/templates/_a.tpl").stdout
