"""Which Applications are found, and what each deploys."""

import pickle

import pytest

from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import open_workspace
from tests.support import cli
from tests.support.argocd import (
    BAD_PORT,
    HERE,
    URL,
    application,
    line_of,
    rendered,
    repository,
    source,
    values_of,
    web_chart,
)
from tests.support.changes import claim, deployment, manifest
from tests.support.diffs import diff, objects

CHILD = f"""\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: cart, namespace: argocd}}
spec:
  destination: {{name: in-cluster, namespace: shop}}
  source:
    repoURL: {URL}
    path: web
    helm:
      valueFiles:
        - values-{{{{ .Values.stage }}}}.yaml
"""
PARENT = cli.chart({"templates/cart.yaml": CHILD, "values.yaml": "stage: null"}, "parent")
ROOT = application("root", source("parent", helm={"valuesObject": {"stage": "prod"}}))


def test_a_directory_gives_the_files_that_its_settings_choose(tmp_path):
    names = ("a.yaml", "b.yml", "skip.yaml", "sub/c.yaml")
    files = {f"plain/{name}": manifest("ConfigMap", name.replace("/", "-")) for name in names}
    files["plain/marked.yaml"] = "# +argocd:skip-file-rendering\n" + manifest("ConfigMap", "marked")
    directory = {"recurse": True, "include": "{*.yaml,*.json}", "exclude": "skip*"}
    repository(tmp_path, files | {"app.yaml": application("cart", source("plain", directory=directory))})

    in_shop = [name for name, obj in rendered(tmp_path).items() if obj["metadata"].get("namespace") == "shop"]
    assert sorted(in_shop) == ["a.yaml", "sub-c.yaml"]


def test_a_kustomization_gets_the_settings_of_its_application(tmp_path):
    settings = {"namePrefix": "p-", "images": ["a=registry.example.com:5000/b:2"], "commonLabels": {"team": "x"}}
    settings["replicas"] = [{"name": "web", "count": "3"}]
    files = {"k/kustomization.yaml": "resources: [web.yaml]", "k/web.yaml": deployment()}
    repository(tmp_path, files | {"app.yaml": application("cart", source("k", kustomize=settings))})

    spec = rendered(tmp_path, kind="Deployment")["p-web"]["spec"]
    assert (spec["replicas"], spec["selector"]["matchLabels"]["team"]) == (3, "x")
    assert spec["template"]["spec"]["containers"][0]["image"] == "registry.example.com:5000/b:2"


def test_a_generator_plugin_does_not_hide_the_other_objects(tmp_path):
    files = {
        "k/kustomization.yaml": "resources: [web.yaml]\ngenerators: [ksops.yaml]",
        "k/ksops.yaml": "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: secrets}",
        "k/web.yaml": BAD_PORT,
    }
    report = cli.check(repository(tmp_path, files | {"app.yaml": application("cart", source("k"))}))

    assert report.brief == [("chart/invalid-field", "error", "k/web.yaml:7")]
    assert [entry.subject for entry in report.unchecked] == ["k/kustomization.yaml:2"]


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"repoURL": "https://git.example.com/acme/other.git"}, "not this repository"),
        ({"targetRevision": "v1.2.0"}, "follows the revision v1.2.0"),
        ({"path": "plain", "plugin": {"name": "vault"}}, "plugins are never run"),
        ({"path": "{{ cookiecutter.name }}"}, "its path is unknown"),
    ],
)
def test_what_the_files_do_not_decide_is_listed(tmp_path, given, reason):
    files = {"plain/a.yaml": manifest("ConfigMap", "a"), "app.yaml": application("cart", source("gone") | given)}
    report = cli.check(repository(tmp_path, files))

    assert report.findings == []
    assert [reason in entry.reason for entry in report.unchecked] == [True]


def test_without_a_remote_other_applications_show_which_url_is_this_repository(tmp_path):
    cli.commit(tmp_path, {**web_chart("charts/web"), "apps/typo.yaml": application("typo", source("charts/wbe"))})
    assert cli.check(tmp_path).only("release/missing-path").level == "warning"

    cli.write(tmp_path, {"apps/web.yaml": application("web", source("charts/web"))})
    assert cli.check(tmp_path).only("release/missing-path").level == "error"


def test_an_application_that_its_kustomization_leaves_out_gives_no_error(tmp_path):
    files = {f"apps/{name}.yaml": application(name, source(name)) for name in ("used", "retired")}
    files |= {"apps/kustomization.yaml": "resources: [used.yaml]", "root.yaml": application("root", source("apps"))}
    report = cli.check(repository(tmp_path, files))

    assert sorted((finding.file, finding.level) for finding in report.findings) == [
        ("apps/retired.yaml", "warning"),
        ("apps/used.yaml", "error"),
    ]


def test_a_root_that_applies_itself_is_followed_once(tmp_path):
    files = {"apps/root.yaml": application("root", source("apps")), "apps/a.yaml": application("a", source("web"))}
    report = cli.check(repository(tmp_path, {**web_chart(), **files}))

    assert (report.findings, report.summary.releases, report.summary.kustomizations) == ([], 1, 1)


def test_an_application_that_a_chart_renders_is_traced_to_its_template(tmp_path):
    report = cli.check(repository(tmp_path, {**web_chart(), **PARENT, "root.yaml": ROOT}))

    finding = report.only("release/missing-path")
    assert (finding.level, finding.file) == ("error", "parent/templates/cart.yaml")
    assert line_of(tmp_path, finding) == "- values-{{ .Values.stage }}.yaml"


def test_without_a_root_each_environment_file_is_a_cluster_and_a_guess(tmp_path):
    files = {f"parent/values-{stage}.yaml": f"stage: {stage}" for stage in ("dev", "prod")}
    report = cli.check(repository(tmp_path, {**web_chart(), **PARENT, **files, "web/values-dev.yaml": "count: 1"}))

    finding = report.only("release/missing-path")
    assert (finding.level, finding.clusters) == ("warning", ["values-prod.yaml"])


def test_a_value_that_a_parent_chart_leaves_null_is_unknown(tmp_path):
    assert cli.check(repository(tmp_path, {**web_chart(), **PARENT})).findings == []


def test_destinations_and_namesakes_are_different_clusters(tmp_path):
    files = {
        "prod/a.yaml": application("a", source("plain")),
        "test-bed/a.yaml": application("a", source("plain")),
        "prod/b.yaml": application("b", source("plain"), destination={"name": "edge", "namespace": "shop"}),
    }
    report = cli.check(repository(tmp_path, files | {"plain/web.yaml": BAD_PORT}))

    clusters = {cluster for finding in report.of("chart/invalid-field") for cluster in finding.clusters}
    assert clusters == {"prod", "prod/edge", "test-bed"}
    assert report.of("upgrade/") == []


def test_a_path_selects_the_releases_that_it_affects(tmp_path):
    files = {"web/values-prod.yaml": "count: 1", "root.yaml": ROOT, "b.yaml": application("b", source("other"))}
    repository(tmp_path, {**web_chart(), **web_chart("other"), **PARENT, **files})

    assert set(values_of(tmp_path, "parent/values.yaml")) == {"cart"}
    assert set(values_of(tmp_path, "other/templates/values.yaml")) == {"b"}


def test_the_hook_sees_that_a_deleted_file_is_still_named(tmp_path):
    app = application("cart", source("web", helm={"valueFiles": ["/env/prod.yaml"]}))
    repository(tmp_path, {**web_chart(), "env/prod.yaml": "count: 1", "app.yaml": app})
    cli.git(tmp_path, "rm", "-q", "env/prod.yaml")

    done = cli.run(tmp_path, "hook", "--offline")
    assert done.code == 1
    assert "release/missing-path" in done.stdout


def test_a_change_is_compared_with_the_base(tmp_path):
    def files(label):
        given = {"parameters": [{"name": "label", "value": label}]}
        chart = cli.chart({"templates/web.yaml": deployment("{{ .Values.label }}")}, "web")
        apps = application("cart", source("web", helm=given), source("plain"))
        return {**chart, "plain/job.yaml": deployment(label, "worker"), "app.yaml": apps}

    repository(tmp_path, files("old"))
    cli.write(tmp_path, files("new"))

    assert [finding.level for finding in cli.check(tmp_path, "--base", "HEAD").of("upgrade/immutable-field")] == [
        "error"
    ] * 2
    changes = {change["release"]: list(objects(change)) for change in diff(tmp_path)["changes"]}
    assert changes["Application argocd/cart (web)"] == ["Deployment web"]
    assert changes["Application argocd/cart (plain)"] == ["Deployment worker"]


def test_tasks_reach_a_spawned_worker(tmp_path):
    files = {
        "web/values-prod.yaml": "count: 1",
        "root.yaml": ROOT,
        "b.yaml": application("b", source("gone"), destination=HERE),
    }
    repository(tmp_path, {**web_chart(), **PARENT, **files})
    tasks = open_workspace([tmp_path], None, Settings(Target(Version(1, 34)), offline=True, use_cache=False)).tasks

    built = {item.subject: cluster.build(item) for cluster, item, _ in pickle.loads(pickle.dumps(tasks))}
    assert built["Application argocd/cart"].release.rendered


def test_what_no_application_deploys_gives_no_error_unless_it_is_named(tmp_path):
    spare = {**cli.chart({"templates/web.yaml": BAD_PORT}, "spare"), "restore/web.yaml": BAD_PORT}
    repository(tmp_path, {**web_chart(), **spare, "app.yaml": application("cart", source("web"))})

    assert [finding.level for finding in cli.check(tmp_path).findings] == ["warning"] * 2
    assert [finding.level for finding in cli.check(tmp_path, "spare", "restore/web.yaml").findings] == ["error"] * 2


def test_what_one_root_leads_to_is_known_to_be_in_one_cluster(tmp_path):
    def service(name):
        return manifest("Service", name, rest="spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}")

    apps = {f"apps/{name}.yaml": application(name, source(name)) for name in ("a", "b")}
    repository(tmp_path, apps | {f"{name}/service.yaml": service(name) for name in ("a", "b")})
    assert {finding.level for finding in cli.check(tmp_path).of("chart/node-port-taken")} == {"warning"}

    cli.write(tmp_path, {"root.yaml": application("root", source("apps"))})
    assert {finding.level for finding in cli.check(tmp_path).of("chart/node-port-taken")} == {"error"}

    cli.write(tmp_path, {"b/service.yaml": manifest("ConfigMap", "b"), "spare/service.yaml": service("spare")})
    assert {finding.level for finding in cli.check(tmp_path).of("chart/node-port-taken")} == {"warning"}


def test_a_chart_that_renders_its_own_application_is_no_guess(tmp_path):
    report = cli.check(repository(tmp_path, {**web_chart(), **PARENT, "parent/templates/root.yaml": ROOT}))

    assert (report.only("release/missing-path").level, report.summary.releases) == ("error", 2)


@pytest.mark.parametrize(("paths", "errors"), [(("web", "plain"), 0), (("plain", "web"), 1)])
def test_a_later_source_replaces_an_object(tmp_path, paths, errors):
    files = {"plain/web.yaml": BAD_PORT.replace("99999", "80"), "app.yaml": application("cart", *map(source, paths))}
    report = cli.check(repository(tmp_path, cli.chart({"templates/web.yaml": BAD_PORT}, "web") | files))

    assert report.summary.errors == errors


@pytest.mark.parametrize(("allows_empty", "level"), [(False, "warning"), (True, "error")])
def test_an_automated_sync_refuses_to_prune_everything(tmp_path, allows_empty, level):
    app = application("cart", source("web"), syncPolicy={"automated": {"prune": True, "allowEmpty": allows_empty}})
    repository(tmp_path, cli.chart({"templates/data.yaml": claim()}, "web") | {"app.yaml": app})
    cli.write(tmp_path, {"web/templates/data.yaml": ""})

    assert cli.check(tmp_path, "--base", "HEAD").only("upgrade/data-deleted").level == level
