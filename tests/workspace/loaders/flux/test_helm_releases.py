import base64
import json

import pytest

from tests.support import cli
from tests.support.changes import claim
from tests.support.chart_servers import Server, files_of, run, without_user_settings
from tests.support.flux import (
    OLD_BUDGET,
    cluster_set,
    config_map,
    joined,
    lines,
    made,
    reasons,
    release,
    rendered,
    source,
    yaml,
)

ACME = {"kind": "HelmRepository", "name": "acme"}
SCHEMA = json.dumps({"properties": {"replicas": {"type": "integer"}}, "required": ["password"]})
HOOK = made("v1", "ConfigMap", "hook", "").replace("name: hook", "name: hook\n  annotations: {helm.sh/hook: test}")


def values_in(root):
    return json.loads(rendered(root, "--show-secrets")[0]["data"]["values"])


def from_map(name, **fields):
    return {"kind": "ConfigMap", "name": name, **fields}


@pytest.mark.parametrize(
    ("name", "spec", "expected"),
    [
        ("web", {}, ("web", "apps")),
        ("web", {"targetNamespace": "shop"}, ("shop-web", "shop")),
        ("web", {"targetNamespace": "shop", "releaseName": "main", "storageNamespace": "helm"}, ("main", "shop")),
        # The example in Flux's own manual.
        (
            "with-a-nice-object-name",
            {"targetNamespace": "a-very-lengthy-target-namespace"},
            ("a-very-lengthy-target-namespace-with-a-n-97af5d7f41f3", "a-very-lengthy-target-namespace"),
        ),
    ],
)
def test_the_release_name_and_namespace(tmp_path, name, spec, expected):
    metadata = rendered(cluster_set(tmp_path, {"apps/web.yaml": release(name, **spec)}))[0]["metadata"]
    assert (metadata["name"], metadata["namespace"]) == expected


def test_values_merge_in_order(tmp_path):
    first = config_map("first", **{"values.yaml": yaml({"a": {"x": 1, "w": 1}, "list": [1, 2], "dropped": None})})
    second = config_map("second", other=yaml({"a": {"w": 2, "z": 2}, "list": [3]}), number="42", text="'42'")
    references = [
        from_map("first"),
        from_map("second", valuesKey="other"),
        from_map("second", valuesKey="absent", optional=True),
        from_map("second", valuesKey="number", targetPath="set.items[1].number"),
        from_map("second", valuesKey="text", targetPath="set.a\\.b"),
    ]
    web = release(valuesFrom=references, values={"a": {"z": 3}, "b.c": 1})
    cluster_set(
        tmp_path, {"apps/web.yaml": joined(first, second, web), "charts/web/values.yaml": "own: 0\ndropped: 0\n"}
    )
    assert values_in(tmp_path) == {
        "own": 0,
        "a": {"x": 1, "w": 2, "z": 3},
        "list": [3],
        "b.c": 1,
        "set": {"items": [None, {"number": 42}], "a.b": "42"},
    }


def test_values_files_replace_the_charts_own_and_mark_its_version(tmp_path):
    chart = {"valuesFiles": ["stages/prod.yaml", "gone.yaml"], "ignoreMissingValuesFiles": True}
    files = {"charts/web/values.yaml": "own: 0\n", "stages/prod.yaml": "stage: prod\n"}
    cluster_set(tmp_path, files | {"apps/web.yaml": release(chart=chart | {"reconcileStrategy": "Revision"})})
    assert rendered(tmp_path)[0]["data"] == {"values": '{"stage":"prod"}', "version": "1.0.0+000000000000.1"}


def test_a_value_is_traced_into_the_file_of_a_generated_config_map(tmp_path):
    generator = {"name": "values", "files": ["values.yaml=prod.yaml"], "options": {"disableNameSuffixHash": True}}
    files = {
        "apps/kustomization.yaml": yaml(
            {"namespace": "apps", "resources": ["web.yaml"], "configMapGenerator": [generator]}
        ),
        "apps/prod.yaml": "password: a\nreplicas: many\n",
        "apps/web.yaml": release(valuesFrom=[from_map("values")]),
        "charts/web/values.schema.json": SCHEMA,
    }
    assert cli.check(cluster_set(tmp_path, files)).brief == [("chart/values-schema", "error", "apps/prod.yaml:2")]
    lenient = {"disableSchemaValidation": True}
    cli.write(tmp_path, {"apps/web.yaml": release(valuesFrom=[from_map("values")], install=lenient, upgrade=lenient)})
    assert cli.check(tmp_path).findings == []


@pytest.mark.parametrize(
    ("flux", "hook_is_patched"), [("2.7", False), ("2.8.5", True), ("2.8.6", False), ("2.9", True)]
)
def test_post_renderers_and_common_metadata(tmp_path, flux, hook_is_patched):
    patch = {"target": {"kind": "ConfigMap"}, "patch": yaml([{"op": "add", "path": "/immutable", "value": True}])}
    web = release(postRenderers=[{"kustomize": {"patches": [patch]}}], commonMetadata={"labels": {"team": "shop"}})
    cluster_set(tmp_path, {"apps/web.yaml": web, "charts/web/templates/hook.yaml": HOOK})
    ordinary, hook = rendered(tmp_path, "--flux-version", flux)
    assert ordinary["immutable"] is True
    assert ordinary["metadata"]["labels"] == {
        "team": "shop",
        "helm.toolkit.fluxcd.io/name": "web",
        "helm.toolkit.fluxcd.io/namespace": "apps",
    }
    assert ("immutable" in hook) == hook_is_patched


def test_rules_see_what_the_post_renderer_leaves(tmp_path):
    def moved(version):
        operation = f"- op: replace\n  path: /apiVersion\n  value: {version}\n"
        patch = {"target": {"kind": "PodDisruptionBudget"}, "patch": "PATCH"}
        text = release(postRenderers=[{"kustomize": {"patches": [patch]}}])
        return text.replace("PATCH", "|\n" + "".join(f"          {line}\n" for line in operation.splitlines()))

    cluster_set(tmp_path, {"apps/web.yaml": moved("policy/v1"), "charts/web/templates/old.yaml": OLD_BUDGET})
    assert cli.check(tmp_path).of("skew/") == []
    cli.write(tmp_path, {"apps/web.yaml": moved("policy/v9")})
    assert lines(tmp_path, cli.check(tmp_path), "skew/") == [("error", "apps/web.yaml", "value: policy/v9")]


def test_a_post_renderer_that_fails(tmp_path):
    patch = {"target": {"kind": "ConfigMap"}, "patch": yaml([{"op": "remove", "path": "/spec/none"}])}
    cluster_set(tmp_path, {"apps/web.yaml": release(postRenderers=[{"kustomize": {"patches": [patch]}}])})
    finding = cli.check(tmp_path).only("release/build-fails")
    assert (finding.level, finding.file) == ("error", "apps/web.yaml")
    assert "its post-renderer fails" in finding.message


def test_a_finding_in_a_remote_chart_points_at_the_release(tmp_path, monkeypatch):
    without_user_settings(monkeypatch, tmp_path / "home")
    for version, template in (("1.0.0", config_map("a")), ("1.4.0", OLD_BUDGET), ("2.0.0", config_map("a"))):
        cli.write(tmp_path / "source", cli.chart({"templates/a.yaml": template}, version=version))
        run("helm", "package", tmp_path / "source", "--destination", tmp_path / "served")
    run("helm", "repo", "index", tmp_path / "served")
    web = release(chart={"chart": "web", "version": "1.x", "sourceRef": ACME})
    with Server(files_of(tmp_path / "served")) as server:
        files = {"apps/web.yaml": joined(source("HelmRepository", "acme", server.url, "apps"), web)}
        root = cluster_set(tmp_path / "fleet", files)
        assert (cli.check(root).findings, server.calls) == ([], [])
        report = cli.check(root, offline=False)
    assert lines(root, report, "skew/removed-api") == [("error", "apps/web.yaml", "version: 1.x")]
    assert "(in templates/a.yaml:1)" in report.findings[0].message
    assert cli.check(root).brief == report.brief

    down = cli.check(root, "--no-cache", "--allow-unchecked", offline=False)
    assert down.findings == []
    assert "HelmRelease apps/web: " in reasons(down)


@pytest.mark.parametrize(
    ("objects", "spec"),
    [
        (
            source("OCIRepository", "web", "oci://registry.example.com/charts/old", "apps", ref={"semver": "1.x"}),
            {"chartRef": {"kind": "OCIRepository", "name": "web"}},
        ),
        (
            joined(
                source("HelmRepository", "acme", "https://charts.example.com", "apps"),
                made(
                    *("source.toolkit.fluxcd.io/v1", "HelmChart", "web", "apps"),
                    spec={"interval": "1h", "chart": "old", "sourceRef": ACME},
                ),
            ),
            {"chartRef": {"kind": "HelmChart", "name": "web"}},
        ),
        (
            source("GitRepository", "vendor", "https://git.example.com/vendor/charts", "apps"),
            {"chart": {"chart": "stable/old", "sourceRef": {"kind": "GitRepository", "name": "vendor"}}},
        ),
    ],
    ids=["OCIRepository", "HelmChart", "foreign Git"],
)
def test_a_mirror_stands_in_for_each_kind_of_source(tmp_path, objects, spec):
    mirror = cli.chart({"templates/old.yaml": OLD_BUDGET}, at="mirror/old")
    cluster_set(tmp_path, mirror | {"apps/sources.yaml": objects, "apps/web.yaml": release(**spec)})
    finding = cli.check(tmp_path, "--chart-mirror", "mirror").only("skew/removed-api")
    assert (finding.level, finding.file) == ("error", "apps/web.yaml")


def test_values_out_of_a_secret_are_not_printed(tmp_path):
    encoded = base64.b64encode(b"password: a\nreplicas: hunter-two\n").decode()
    secret = made("v1", "Secret", "values", "apps", data={"values.yaml": encoded})
    cluster_set(tmp_path, {"apps/web.yaml": joined(secret, release(valuesFrom=[{"kind": "Secret", "name": "values"}]))})
    assert "hunter-two" not in cli.run(tmp_path, "render", "--offline").stdout
    assert values_in(tmp_path)["replicas"] == "hunter-two"
    cli.write(tmp_path, {"charts/web/values.schema.json": SCHEMA})
    text = cli.run(tmp_path, "check", "--offline").stdout
    assert "chart/values-schema" in text
    assert "hunter-two" not in text
    assert encoded not in text


def test_keys_that_are_there_for_others_are_not_called_unread(tmp_path):
    everyone = made("helm.toolkit.fluxcd.io/v2", "HelmRelease", "any", "", spec={"values": {"stage": "prod"}})
    web = release() + "  values:\n    shared: &name web\n    name: *name\n    nmae: typo\n"
    files = {
        "apps/web.yaml": web,
        "charts/web/templates/echo.yaml": config_map("NAME").replace("NAME", "{{ .Values.name }}"),
    }
    cluster_set(tmp_path, files, patches=[{"target": {"kind": "HelmRelease"}, "patch": everyone}])
    assert lines(tmp_path, cli.check(tmp_path), "release/") == [("warning", "apps/web.yaml", "nmae: typo")]


def test_a_values_file_that_cannot_be_read_is_not_passed_over(tmp_path):
    contents = {"broken": "a: b: c\n", "list": "- a\n", "empty": "# nothing\n"}
    files = {f"values/{name}.yaml": text for name, text in contents.items()} | {"charts/web/values.yaml": ""}
    files |= {f"apps/{name}.yaml": release(name, chart={"valuesFiles": [f"values/{name}.yaml"]}) for name in contents}
    assert cli.check(cluster_set(tmp_path, files)).brief == [
        ("release/build-fails", "error", "values/broken.yaml:1"),
        ("release/build-fails", "error", "values/list.yaml:1"),
    ]


@pytest.mark.parametrize(("flux", "expected"), [("2.2", "false true"), ("2.7", "true false")])
def test_a_chart_sees_the_apis_of_the_target_flux(tmp_path, flux, expected):
    guards = (
        f'{{{{ .Capabilities.APIVersions.Has "helm.toolkit.fluxcd.io/{version}" }}}}' for version in ("v2", "v2beta1")
    )
    template = config_map("a", has=" ".join(guards))
    cluster_set(tmp_path, {"charts/web/templates/echo.yaml": template, "apps/web.yaml": release()})
    assert rendered(tmp_path, "--flux-version", flux)[0]["data"]["has"] == expected


def test_a_chart_lacks_the_files_that_its_source_leaves_out(tmp_path):
    listing = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\ndata:\n"
    listing += '{{- range $name, $_ := .Files.Glob "files/*" }}\n  {{ base $name }}: ""\n{{- end }}\n'
    files = {"templates/echo.yaml": listing, "files/logo.png": "", "files/kept.txt": ""}
    charts = cli.chart(files, "charts/web") | cli.chart(files, "charts/web/charts/db")
    cluster_set(tmp_path, charts | {"apps/web.yaml": release()})

    assert [list(body["data"]) for body in rendered(tmp_path) if body["kind"] == "ConfigMap"] == [["kept.txt"]] * 2


@pytest.mark.parametrize(("version", "levels"), [("v2", []), ("v2beta1", ["error"])])
def test_a_lookup_fails_in_an_api_that_flux_has_removed(tmp_path, version, levels):
    lookup = f'{{{{ $_ := lookup "helm.toolkit.fluxcd.io/{version}" "HelmRelease" "" "" }}}}'
    cluster_set(tmp_path, {"charts/web/templates/a.yaml": lookup, "apps/web.yaml": release()})

    assert [
        finding.level for finding in cli.check(tmp_path, "--flux-version", "2.7").of("skew/unserved-lookup")
    ] == levels


def test_a_harmful_bump_is_reported_at_the_tag_that_changed(tmp_path):
    def pinned(tag):
        return {
            "apps/source.yaml": source("OCIRepository", "db", "oci://registry.example.com/db", "apps", ref={"tag": tag})
        }

    mirror = cli.chart({"templates/claim.yaml": claim()}, "mirror/old", name="db", version="1.0.0")
    mirror |= cli.chart({}, "mirror/new", name="db", version="2.0.0")
    cluster_set(
        tmp_path,
        mirror | pinned("1.0.0") | {"apps/db.yaml": release("db", chartRef={"kind": "OCIRepository", "name": "db"})},
    )
    cli.write(tmp_path, pinned("2.0.0"))

    report = cli.check(tmp_path, "--base", "HEAD", "--chart-mirror", "mirror")

    assert lines(tmp_path, report, "upgrade/data-deleted") == [("error", "apps/source.yaml", "tag: 2.0.0")]
