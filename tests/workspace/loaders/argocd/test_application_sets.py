"""What an ApplicationSet generates."""

import pytest

from tests.support import cli
from tests.support.argocd import (
    BAD_PORT,
    URL,
    application,
    application_set,
    dumped,
    line_of,
    repository,
    source,
    values_of,
    web_chart,
)
from tests.support.diffs import diff


def with_value(text):
    return source("web", helm={"valuesObject": {"got": text}})


def generated(root, files):
    return {name: values["got"] for name, values in values_of(repository(root, {**web_chart(), **files})).items()}


def listed(*elements):
    return {"list": {"elements": list(elements)}}


def cluster_secret(name, stage):
    labels = {"argocd.argoproj.io/secret-type": "cluster", "stage": stage}
    data = {"name": name, "server": f"https://{name}.example.com"}
    return dumped(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "labels": labels}, "stringData": data}
    )


def test_a_list_with_a_selector(tmp_path):
    elements = listed({"id": "a", "use": "sure", "values": {"v": "1"}}, {"id": "b", "use": "never"})
    generator = elements | {"selector": {"matchLabels": {"use": "sure"}}}
    files = {"set.yaml": application_set([generator], "{{id}}", with_value("{{ values.v }} {{other}}"))}

    assert generated(tmp_path, files) == {"a": "1 {{other}}"}


@pytest.mark.parametrize(
    ("uses_go", "name", "value"),
    [
        (False, "{{path.basenameNormalized}}", "{{path}} {{path[0]}}"),
        (True, "{{ .path.basename | normalize }}", "{{ .path.path }} {{ index .path.segments 0 }}"),
    ],
)
def test_directories(tmp_path, uses_go, name, value):
    entries = [{"path": "teams/old", "exclude": True}, {"path": "teams/*"}]
    files = {f"teams/{team}/sub/notes.txt": "" for team in ("My_Shop", "old", ".hidden")}
    generator = {"git": {"repoURL": URL, "revision": "HEAD", "directories": entries}}
    files["set.yaml"] = application_set([generator], name, with_value(value), goTemplate=uses_go)

    assert generated(tmp_path, files) == {"my-shop": "teams/My_Shop teams"}


def test_a_matrix_whose_second_generator_uses_the_first(tmp_path):
    git = {
        "repoURL": URL,
        "files": [{"path": "env/{{ .stage }}/*.json"}],
        "values": {"both": "{{ .stage }}-{{ .app.id }}"},
    }
    matrix = {"matrix": {"generators": [listed({"stage": "dev"}, {"stage": "prod"}), {"git": git}]}}
    files = {"env/dev/a.json": '{"app": {"id": "a"}}', "env/prod/deep/b.json": '[{"app": {"id": "b"}}]'}
    files["set.yaml"] = application_set(
        [matrix], "{{ .values.both }}", with_value("{{ .path.filename | upper }}"), goTemplate=True
    )

    assert generated(tmp_path, files) == {"dev-a": "A.JSON", "prod-b": "B.JSON"}


def test_a_merge_over_the_clusters_that_the_files_define(tmp_path):
    clusters = {"clusters": {"values": {"size": "small"}}}
    large = {"clusters": {"selector": {"matchLabels": {"stage": "prod"}}, "values": {"size": "large"}}}
    merge = {"merge": {"mergeKeys": ["server"], "generators": [clusters, large]}}
    destination = {"server": "{{server}}", "namespace": "shop"}
    files = {f"clusters/{name}.yaml": cluster_secret(name, name) for name in ("dev", "prod")}
    files["set.yaml"] = application_set([merge], "web-{{name}}", with_value("{{values.size}}"), destination=destination)

    assert generated(tmp_path, files) == {"web-dev": "small", "web-prod": "large", "web-in-cluster": "small"}
    assert [
        "clusters that the repository does not define" in entry.reason for entry in cli.check(tmp_path).unchecked
    ] == [True]


def test_a_template_patch_and_a_generator_template(tmp_path):
    patch = "{{ if .big }}spec: {source: {helm: {valuesObject: {got: patched}}}}{{ end }}"
    own = {
        "list": {
            "elements": [{"id": "c"}],
            "template": {"metadata": {"name": "own-{{ .id }}"}, "spec": {"project": ""}},
        }
    }
    generators = [listed({"id": "a", "big": True}, {"id": "b", "big": False}), own]
    files = {
        "set.yaml": application_set(generators, "{{ .id }}", with_value("plain"), goTemplate=True, templatePatch=patch)
    }

    assert generated(tmp_path, files) == {"a": "patched", "b": "plain", "own-c": "plain"}


@pytest.mark.parametrize(
    ("generator", "name", "reason"),
    [
        ({"pullRequest": {"github": {}}}, "a", "asks a server"),
        ({"git": {"repoURL": "https://example.com/other", "directories": [{"path": "*"}]}}, "a", "not this repository"),
        (listed({"id": "a"}), "{{ .absent }}", "a parameter that the files do not give"),
        (listed({"id": "a"}), "{{ slugify .id }}", "cannot be evaluated"),
    ],
)
def test_what_cannot_be_expanded_is_listed(tmp_path, generator, name, reason):
    files = {"set.yaml": application_set([generator], name, source("gone"), goTemplate=True)}
    report = cli.check(repository(tmp_path, files))

    assert report.findings == []
    assert [(entry.subject, reason in entry.reason) for entry in report.unchecked] == [
        ("ApplicationSet argocd/apps", True)
    ]


def test_a_finding_points_at_the_template(tmp_path):
    files = {"set.yaml": application_set([listed({"id": "web"}, {"id": "gone"})], "{{id}}", source("{{id}}"))}
    finding = cli.check(repository(tmp_path, {**web_chart(), **files})).only("release/missing-path")

    assert (finding.level, line_of(tmp_path, finding)) == ("error", "path: '{{id}}'")
    assert "Application argocd/gone" in finding.message


def test_a_deleted_directory_removes_its_release(tmp_path):
    generator = {"git": {"repoURL": URL, "directories": [{"path": "apps/*"}]}}
    files = {"set.yaml": application_set([generator], "{{path.basename}}", source("{{path}}"))}
    repository(tmp_path, {**web_chart("apps/a"), **web_chart("apps/b"), **files})
    cli.git(tmp_path, "rm", "-rq", "apps/b")

    assert [(change["release"], change["action"]) for change in diff(tmp_path)["changes"]] == [
        ("Application argocd/b", "removed")
    ]


def test_clusters_that_a_chart_registers(tmp_path):
    selected = {"clusters": {"selector": {"matchLabels": {"stage": "prod"}}}}
    secrets = {f"templates/{name}.yaml": cluster_secret(name, stage) for name, stage in (("a", "prod"), ("b", "dev"))}
    files = cli.chart(secrets, "clusters") | {"root.yaml": application("root", source("apps"))}
    files["apps/clusters.yaml"] = application("clusters", source("clusters"))
    files["apps/set.yaml"] = application_set([selected], "{{name}}", with_value("{{server}}"))

    assert generated(tmp_path, files) == {"a": "https://a.example.com"}


def test_a_pattern_for_directories_has_no_braces_and_stays_within_a_name(tmp_path):
    generator = {"git": {"repoURL": URL, "directories": [{"path": "teams/**"}, {"path": "{other,more}"}]}}
    files = {"teams/a/sub/notes.txt": "", "other/notes.txt": ""}
    files["set.yaml"] = application_set([generator], "{{path.basename}}", with_value("{{path}}"))

    assert generated(tmp_path, files) == {"a": "teams/a"}


def test_the_hook_checks_the_application_of_a_new_directory(tmp_path):
    generator = {"git": {"repoURL": URL, "directories": [{"path": "teams/*"}]}}
    files = {"set.yaml": application_set([generator], "{{path.basename}}", source("apps/{{path.basename}}"))}
    repository(tmp_path, files | {"teams/a/team.yaml": "a: b", "teams/b/team.yaml": "a: b"})

    report = cli.check(tmp_path, "--changed", "teams/b/team.yaml")

    assert "apps/b does not exist" in report.only("release/missing-path").message
    assert report.unchecked == []


def test_two_applications_of_one_name_are_listed(tmp_path):
    repository(tmp_path, {**web_chart(), "set.yaml": application_set([listed({}, {})], "cart", source("web"))})

    reasons = [entry.reason for entry in cli.check(tmp_path).unchecked]

    assert reasons == ["it generates 2 Applications called cart, which Argo CD rejects"]


@pytest.mark.parametrize("files", [cli.chart({"templates/a.yaml": BAD_PORT}, "web"), {"web/a.yaml": BAD_PORT}])
def test_an_annotation_in_the_template_suppresses_what_it_deploys(tmp_path, files):
    annotation = "      name: cart\n      annotations: {chartlint/ignore: chart/invalid-field -- accepted}\n"
    text = application_set([listed({})], "cart", source("web")).replace("      name: cart\n", annotation)

    report = cli.check(repository(tmp_path, files | {"set.yaml": text}))

    assert (report.findings, report.summary.suppressed) == ([], 1)


def test_a_generator_names_the_file_that_does_not_parse(tmp_path):
    generator = {"git": {"repoURL": URL, "files": [{"path": "env/*.yaml"}]}}
    files = {"env/a.yaml": "a: [", "set.yaml": application_set([generator], "cart", source("web")), **web_chart()}

    assert "reads env/a.yaml, which" in cli.check(repository(tmp_path, files)).unchecked[0].reason
