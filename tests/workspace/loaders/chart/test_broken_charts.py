"""A broken chart gives one error, at the line to edit, in the same words on each Helm."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support import programs
from tests.support.cli import Files, Report, chart, check, write
from tests.support.samples import config_map, package

HEAD = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
LOAD, TEMPLATE = "chart/invalid-chart", "chart/template-error"


def template(text: str) -> dict[str, str]:
    return {"templates/a.yaml": text}


def value(text: str) -> dict[str, str]:
    return template(config_map(a=text))


# The files, then the rule, the place and words of the message.
BROKEN: dict[str, tuple[Files, str, str, str]] = {
    "nil": (value("{{ .Release.Time.Seconds }}"), TEMPLATE, "templates/a.yaml:6", "nil pointer"),
    "function": (value("{{ nope 1 }}"), TEMPLATE, "templates/a.yaml:6", 'function "nope" not defined'),
    "no-helper": (value('{{ include "h" . }}'), TEMPLATE, "templates/a.yaml:6", 'no template "h"'),
    "in-helper": (
        value('{{ include "h" . }}') | {"templates/_h.tpl": '{{ define "h" }}\n{{ .Release.Time.Seconds }}\n{{ end }}'},
        TEMPLATE,
        "templates/_h.tpl:2",
        "nil pointer",
    ),
    "no-end": (template("\n\n{{ if true }}\n" + config_map()), TEMPLATE, "templates/a.yaml:2", "`if` has no `end`"),
    "notes": (
        {"templates/NOTES.txt": "Hi\n{{ .Release.Time.Seconds }}"},
        TEMPLATE,
        "templates/NOTES.txt:2",
        "nil pointer",
    ),
    "odd-name": (
        {"templates/a b:1é.yaml": "{{ .Release.Time.Seconds }}"},
        TEMPLATE,
        "templates/a b:1é.yaml:1",
        "nil pointer",
    ),
    "output": (
        template("{{ range until 5 }}\n# padding\n{{ end }}\n" + config_map(a="b: c")),
        TEMPLATE,
        "templates/a.yaml:9",
        "mapping values are not allowed",
    ),
    "list": (template("- a\n"), TEMPLATE, "templates/a.yaml:1", "a document holds a list where a map belongs"),
    "annotation": (
        template("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    a: {b: 1}\n"),
        TEMPLATE,
        "templates/a.yaml:5",
        "metadata.annotations holds a map where a string belongs",
    ),
    "no-name": ({"Chart.yaml": ""}, LOAD, "Chart.yaml:1", "name is required"),
    "type": ({"Chart.yaml": HEAD + "type: app"}, LOAD, "Chart.yaml:4", "application or library"),
    "keywords": ({"Chart.yaml": HEAD + "keywords: a"}, LOAD, "Chart.yaml:4", "keywords holds a string where a list"),
    "subchart": (chart({}, "charts/sub", version="x"), LOAD, "charts/sub/Chart.yaml:3", 'version "x" is invalid'),
    "values": ({"values.yaml": "a: 1\nb: c: d"}, LOAD, "values.yaml:2", "mapping values are not allowed"),
    "values-list": ({"values.yaml": "- a"}, LOAD, "values.yaml:1", "values.yaml is not a map"),
    "schema": ({"values.schema.json": '{\n"a": }'}, LOAD, "values.schema.json:2", "is not JSON"),
    "stray": ({"charts/README.md": "Hi"}, LOAD, "charts/README.md:1", "Chart.yaml file is missing"),
    "cut-short": ({"charts/db-1.0.0.tgz": package(chart({}, "db"))[:40]}, LOAD, "charts/db-1.0.0.tgz:1", "complete"),
    "escapes": ({"charts/db-1.0.0.tgz": package({"db/../../a": ""})}, LOAD, "charts/db-1.0.0.tgz:1", "lies outside"),
    "helmignore": ({".helmignore": "a\n**/b"}, LOAD, ".helmignore:2", "double-star"),
}


@pytest.fixture(scope="module")
def charts(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("broken")
    for name, (files, *_) in BROKEN.items():
        write(root, chart(files, name))
    return root


@pytest.fixture(scope="module", params=["3", "4"])
def major(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture(scope="module")
def report(charts: Path, major: str) -> Report:
    return check(charts, env={"PATH": f"{programs.helm(major).parent}{os.pathsep}{os.environ['PATH']}"})


@pytest.mark.parametrize("name", BROKEN)
def test_the_error_is_where_it_is_fixed(name: str, charts: Path, major: str, report: Report) -> None:
    _, rule, location, words = BROKEN[name]

    [finding] = [finding for finding in report.findings if finding.releases == [name]]

    assert (finding.rule, finding.level, finding.at) == (rule, "error", f"{name}/{location}")
    assert words in finding.message
    assert any(name in (entry.subject, *entry.members) for entry in report.unchecked)
    assert subprocess.run([programs.helm(major), "template", charts / name], capture_output=True).returncode == 1


def test_a_library_is_parsed_and_a_bad_ci_file_costs_only_its_own_render(tmp_path: Path) -> None:
    library = chart({"templates/_a.tpl": '{{ define "a" }}'}, "library", type="library")

    report = check(write(tmp_path, library | chart({"ci/a-values.yaml": "a: b: c"}, "web")))

    assert report.brief == [
        (TEMPLATE, "error", "library/templates/_a.tpl:1"),
        (LOAD, "error", "web/ci/a-values.yaml:1"),
    ]
    assert [entry.subject for entry in report.unchecked] == ["library", "web with ci/a-values.yaml"]


def test_a_scaffold_is_unchecked_and_not_broken(tmp_path: Path) -> None:
    placeholders = ["{{ cookiecutter.version }}", "${VERSION}", "@project.version@", "__VERSION__", "<VERSION>"]
    write(tmp_path, {f"{n}/Chart.yaml": HEAD.replace("1.0.0", text) for n, text in enumerate(placeholders)})

    report = check(tmp_path)

    assert report.findings == []
    assert [entry.reason for entry in report.unchecked] == [
        f"{number}/Chart.yaml:3 holds a placeholder for some other tool" for number in range(len(placeholders))
    ]


def test_a_function_of_a_newer_helm_is_no_error(helm3: Path, tmp_path: Path) -> None:
    report = check(write(tmp_path, chart(value("{{ mustToYaml 1 | quote }}"))), env={"PATH": str(helm3.parent)})

    assert report.findings == []
    assert [entry.reason for entry in report.unchecked] == ["it calls mustToYaml, which needs Helm 4.0 or later"]


@pytest.mark.parametrize(
    ("beside", "is_suppressed"),
    [
        ({"values-prod.yaml": "db: {host: a}"}, True),
        ({"values/prod.yml": "db: {host: a}", "dev.values.yaml": "{% no map %}"}, True),
        ({"values-prod.yaml": "{}"}, False),
    ],
)
def test_a_chart_may_count_on_the_values_of_an_environment(beside: dict, is_suppressed: bool, tmp_path: Path) -> None:
    report = check(write(tmp_path, chart(value("{{ .Values.db.host }}") | beside)))

    assert [finding.level for finding in report.findings] == ([] if is_suppressed else ["warning"])
    assert report.summary.rendered == is_suppressed
