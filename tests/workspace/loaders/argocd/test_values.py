"""The values that an Application gives to its chart."""

import pytest

from tests.support import cli
from tests.support.argocd import URL, application, line_of, rendered, repository, source, values_of, web_chart

REMOTE = {"repoURL": "https://charts.example.com", "chart": "web", "targetRevision": "1.0.0"}
LENDER = {"repoURL": URL, "ref": "values"}


def test_files_then_inline_values_then_parameters(tmp_path):
    helm = {
        "valueFiles": ["/env/*.yaml", "/env/a.yaml", "values-$ARGOCD_APP_NAME.yaml"],
        "values": "ignored: true",
        "valuesObject": {"c": "inline", "d": "inline", "list": [{"x": 1, "w": 2}]},
        "parameters": [
            {"name": "text", "value": "true", "forceString": True},
            {"name": "text", "value": "false"},
            {"name": "d", "value": "a,b $NONE$$"},
            {"name": "list[0].x", "value": "{p,2}"},
            {"name": "count", "value": "10000000"},
        ],
        "fileParameters": [{"name": "script", "path": "run.sh"}],
    }
    files = {
        "env/a.yaml": "a: named\nb: named\n",
        "env/z.yaml": "a: glob\nz: glob\n",
        "web/values-cart.yaml": "b: own\nc: own\n",
        "web/run.sh": "echo\n",
        "app.yaml": application("cart", source("web", helm=helm)),
    }
    repository(tmp_path, {**web_chart(), **files})

    expected = {"a": "named", "b": "own", "c": "inline", "d": "a,b $", "z": "glob", "text": "true", "script": "echo\n"}
    assert values_of(tmp_path) == {"cart": expected | {"list": [{"x": ["p", 2], "w": 2}], "count": 10000000}}
    assert rendered(tmp_path)["cart"]["data"]["count"] == "10000000", "a values file would give 1e+07"


def test_a_remote_chart_takes_its_own_files_and_those_of_a_ref(tmp_path):
    helm = {"releaseName": "shop", "valueFiles": ["values-ha.yaml", "$values/env/prod.yaml"]}
    cli.write(tmp_path / "mirror", {**web_chart(values="a: default"), "web/values-ha.yaml": "b: ha\nc: ha\n"})
    files = {"env/prod.yaml": "c: prod", "app.yaml": application("cart", REMOTE | {"helm": helm}, LENDER)}
    root = repository(tmp_path / "repo", files)

    assert values_of(root, "--chart-mirror", "../mirror") == {"shop": {"a": "default", "b": "ha", "c": "prod"}}


def test_an_override_file_beats_the_application(tmp_path):
    override = "helm:\n  parameters:\n    - {name: tag, value: new}\n"
    app = application("cart", source("web", helm={"parameters": [{"name": "tag", "value": "old"}]}))
    repository(tmp_path, {**web_chart(), "web/.argocd-source-cart.yaml": override, "app.yaml": app})

    assert values_of(tmp_path) == {"cart": {"tag": "new"}}


@pytest.mark.parametrize(
    ("sources", "rule", "line"),
    [
        ([source("web", helm={"valueFiles": ["gone.yaml"]})], "release/missing-path", "- gone.yaml"),
        ([source("web", helm={"valueFiles": ["env/*.yaml"]})], "release/missing-path", "- env/*.yaml"),
        ([REMOTE | {"helm": {"valueFiles": ["$values/a.yaml"]}}, LENDER], "release/missing-path", "- $values/a.yaml"),
        ([REMOTE | {"helm": {"valueFiles": ["$vals/a.yaml"]}}, LENDER], "release/missing-path", "- $vals/a.yaml"),
        ([source("gone", helm={"releaseName": "a"})], "release/missing-path", "path: gone"),
        ([source("web", helm={"values": "a: [b"})], "release/build-fails", "values: 'a: [b'"),
        ([source("web", helm={"releaseName": "a" * 54})], "release/build-fails", f"releaseName: {'a' * 54}"),
    ],
)
def test_what_stops_the_render(tmp_path, sources, rule, line):
    report = cli.check(repository(tmp_path, {**web_chart(), "app.yaml": application("cart", *sources)}))

    assert (report.only(rule).level, line_of(tmp_path, report.only(rule))) == ("error", line)


@pytest.mark.parametrize(
    "sources",
    [
        [source("web", helm={"valueFiles": ["gone.yaml", "env/*"], "ignoreMissingValueFiles": True})],
        [source("web", helm={"valueFiles": ["secrets://gone.yaml", "https://user:hunter2@example.com/a.yaml"]})],
        [source("web", helm={"valueFiles": ["$values/a.yaml"]}), LENDER | {"repoURL": "https://example.com/other"}],
        [source("web", helm={"valueFiles": ["$values/a.yaml"]}), LENDER | {"targetRevision": "v1.0.0"}],
    ],
)
def test_a_file_that_is_optional_or_elsewhere_is_not_missing(tmp_path, sources):
    report = cli.check(repository(tmp_path, {**web_chart(), "app.yaml": application("cart", *sources)}))

    assert (report.findings, report.summary.rendered) == ([], 1)
    assert "hunter2" not in report.stdout


def test_a_secret_parameter_stays_out_of_the_report(tmp_path):
    template = (
        "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n  ports:\n    - port: {{ .Values.password }}\n"
    )
    app = application("cart", source("web", helm={"parameters": [{"name": "password", "value": "s3cr3t-Hunter2"}]}))
    repository(tmp_path, {**cli.chart({"templates/a.yaml": template}, "web"), "app.yaml": app})

    done = cli.run(tmp_path, "check", "--offline")
    assert done.code == 1
    assert "Hunter2" not in done.stdout


@pytest.mark.parametrize(("key", "given"), [("values", {"a": 1}), ("valuesObject", "a: 1"), ("valueFiles", "a.yaml")])
def test_values_of_the_wrong_type_are_not_ignored(tmp_path, key, given):
    repository(tmp_path, {**web_chart(), "app.yaml": application("cart", source("web", helm={key: given}))})

    assert f"its helm.{key} must be a" in cli.check(tmp_path).only("release/build-fails").message


def test_the_hook_sees_that_a_glob_loses_its_file(tmp_path):
    given = source("web", helm={"valueFiles": ["/env/*.yaml"]})
    repository(tmp_path, {**web_chart(), "app.yaml": application("cart", given)})

    assert cli.check(tmp_path, "--changed", "env/gone.yaml").only("release/missing-path").level == "error"


@pytest.mark.parametrize(
    ("cluster", "file"), [("in-cluster", "app.yaml"), ("edge", "app.yaml"), ("edge", "parent/templates/app.yaml")]
)
def test_a_diff_hides_a_value_that_the_chart_puts_into_a_secret(tmp_path, cluster, file):
    def app(text):
        given = source("web", helm={"valuesObject": {"motto": text}})
        return {file: application("cart", given, destination={"name": cluster, "namespace": "shop"})}

    template = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  a: {{ .Values.motto }}\n"
    repository(
        tmp_path, {**cli.chart({"templates/a.yaml": template}, "web"), **cli.chart(at="parent"), **app("old-Hunter2")}
    )
    cli.write(tmp_path, app("new-Hunter2"))

    done = cli.run(tmp_path, "diff", "--base", "HEAD", "--offline")
    assert "motto" in done.stdout
    assert "Hunter2" not in done.stdout


def test_values_from_the_command_line_are_checked_on_a_named_chart_that_an_application_deploys(tmp_path):
    repository(tmp_path, web_chart() | {"app.yaml": application("shop", source("web"))})

    assert values_of(tmp_path, "web") == {"shop": {}}
    assert values_of(tmp_path, "web", "--set", "a=b") == {"shop": {}, "web": {"a": "b"}}
