import pytest

from chartlint.config.versions import Versions
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import open_workspace
from tests.support import cli
from tests.support.chart_servers import Reply, Server
from tests.support.flux import (
    OLD_BUDGET,
    cluster_set,
    config_map,
    joined,
    kustomization,
    lines,
    made,
    reasons,
    release,
    yaml,
)

FAILS = "release/build-fails"
SPEC = "release/invalid-spec"


def patch_of_release(**spec):
    return made("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "apps", spec=spec)


def listing(*resources, **fields):
    return yaml({"resources": list(resources), **fields})


INLINE = "patches:\n- target: {kind: HelmRelease}\n  patch: |\n    - op: replace\n      path: /spec/interval\n"
COMPONENT = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: slow.yaml}]\n"


@pytest.mark.parametrize(
    ("files", "spec", "expected"),
    [
        ({"apps/web.yaml": release(interval="1d")}, {}, ("apps/web.yaml", "interval: 1d")),
        (
            {
                "apps/kustomization.yaml": listing("web.yaml", patches=[{"path": "a.yaml"}, {"path": "b.yaml"}]),
                "apps/a.yaml": patch_of_release(interval="2d"),
                "apps/b.yaml": patch_of_release(interval="1d"),
            },
            {},
            ("apps/b.yaml", "interval: 1d"),
        ),
        (
            {"apps/kustomization.yaml": listing("web.yaml") + INLINE + "      value: 1d\n"},
            {},
            ("apps/kustomization.yaml", "value: 1d"),
        ),
        (
            {"part/kustomization.yaml": COMPONENT, "part/slow.yaml": patch_of_release(interval="1d")},
            {"components": ["../part"]},
            ("part/slow.yaml", "interval: 1d"),
        ),
        (
            {"apps/web.yaml": release(interval="${EVERY}")},
            {"postBuild": {"substitute": {"EVERY": "1d"}}},
            ("apps/web.yaml", "interval: ${EVERY}"),
        ),
    ],
    ids=["own file", "last patch", "inline JSON patch", "component", "variable"],
)
def test_a_field_is_traced_to_the_line_that_last_set_it(tmp_path, files, spec, expected):
    cluster_set(tmp_path, {"apps/web.yaml": release()} | files, **spec)
    assert lines(tmp_path, cli.check(tmp_path), SPEC) == [("error", *expected)]


def test_a_patch_that_a_parent_hands_down_is_traced_to_the_parent(tmp_path):
    handed_down = """
        resources: [flux-system/gotk-sync.yaml, apps.yaml]
        patches:
          - target: {kind: Kustomization, name: apps}
            patch: |
              apiVersion: kustomize.toolkit.fluxcd.io/v1
              kind: Kustomization
              metadata: {name: any}
              spec:
                patches:
                  - target: {kind: HelmRelease}
                    patch: |
                      - op: add
                        path: /spec/timeout
                        value: 1d
        """
    cluster_set(tmp_path, {"apps/web.yaml": release(), "clusters/prod/kustomization.yaml": handed_down})
    assert lines(tmp_path, cli.check(tmp_path), SPEC) == [("error", "clusters/prod/kustomization.yaml", "value: 1d")]


def test_a_stale_patch_that_is_handed_down_to_many_is_reported_once(tmp_path):
    stale = {"target": {"kind": "HelmRelease", "version": "v2beta1"}, "patch": "- {op: remove, path: /spec/values}"}
    handed_down = {
        "target": {"kind": "Kustomization"},
        "patch": yaml([{"op": "add", "path": "/spec/patches", "value": [stale]}]),
    }
    teams = joined(kustomization("a", "./a"), kustomization("b", "./b"))
    files = {"apps/teams.yaml": teams, "a/web.yaml": release("a"), "b/web.yaml": release("b")}
    assert len(cli.check(cluster_set(tmp_path, files, patches=[handed_down])).of("release/stale-patch")) == 1


@pytest.mark.parametrize(
    ("head", "key", "cause"),
    [
        ("apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n", "resources", "is a Component"),
        ("", "components", "is not a Component"),
    ],
)
def test_a_directory_under_the_wrong_key_is_named_at_its_entry(tmp_path, head, key, cause):
    files = {"part/kustomization.yaml": f"{head}resources: [a.yaml]", "part/a.yaml": config_map("a")}
    report = cli.check(cluster_set(tmp_path, files | {"apps/kustomization.yaml": f"{key}:\n  - ../part\n"}))
    assert lines(tmp_path, report, FAILS) == [("error", "apps/kustomization.yaml", "- ../part")]
    assert f"part {cause}, so it belongs under" in report.only(FAILS).message


def test_flux_edits_the_kustomization_in_place(tmp_path):
    files = {
        "apps/kustomization.yaml": listing("web.yaml", namePrefix="own-", namespace="own"),
        "apps/web.yaml": release(),
    }
    cluster_set(tmp_path, files, namePrefix="flux-", targetNamespace="shop")
    assert "HelmRelease shop/flux-web: templates/echo.yaml" in cli.run(tmp_path, "render", "--offline").stdout


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"apps/values.yaml": "replicas: 3\n"}, ("apps/values.yaml", "replicas: 3")),
        ({"apps/a.yaml": config_map("a") + "kind: ConfigMap\n"}, ("apps/a.yaml", "kind: ConfigMap")),
        ({"apps/a.yaml": config_map("a") + "b: [\n"}, ("apps/a.yaml", "b: [")),
        ({"apps/a.yaml": config_map("a"), "apps/b.yaml": config_map("a")}, ("apps/b.yaml", "name: a")),
        (
            {"apps/kustomization.yaml": listing("old.yaml", "gone.yaml")},
            ("apps/kustomization.yaml", "- gone.yaml"),
        ),
        (
            {
                "apps/kustomization.yaml": listing("old.yaml", patches=[{"path": "a.yaml"}]),
                "apps/a.yaml": patch_of_release(),
            },
            ("apps/kustomization.yaml", "- path: a.yaml"),
        ),
    ],
    ids=["no object", "key twice", "no YAML", "object twice", "missing file", "patch without object"],
)
def test_a_failing_build_names_its_line_and_hides_nothing_else(tmp_path, files, expected):
    cluster_set(tmp_path, files | {"apps/old.yaml": OLD_BUDGET})
    report = cli.check(tmp_path)
    assert lines(tmp_path, report, FAILS) == [("error", *expected)]
    assert report.only("skew/removed-api").file == "apps/old.yaml"


@pytest.mark.parametrize(
    ("patterns", "is_left_out"),
    [
        ({".sourceignore": "/*\n!/clusters/prod/\n!/apps/\n/apps/drafts/\n"}, True),
        ({"apps/.sourceignore": "values.yaml\n"}, True),
        ({"charts/.sourceignore": "values.yaml\n"}, False),
    ],
)
def test_sourceignore(tmp_path, patterns, is_left_out):
    cluster_set(tmp_path, patterns | {"apps/old.yaml": OLD_BUDGET, "apps/drafts/values.yaml": "replicas: 3\n"})
    report = cli.check(tmp_path)
    assert report.only("skew/removed-api").level == "error"
    assert bool(report.of(FAILS)) != is_left_out


def test_the_default_exclusions_end_with_the_first_pattern(tmp_path):
    cluster_set(tmp_path, {"apps/.sops.yaml": "creation_rules: []\n", "apps/a.yaml": config_map("a")})
    assert cli.check(tmp_path).findings == []
    cli.write(tmp_path, {".sourceignore": "docs/\n"})
    assert cli.check(tmp_path).only(FAILS).file == "apps/.sops.yaml"


@pytest.mark.parametrize(
    "field",
    [
        "resources: [old.yaml, URL/base.yaml]",
        "Resources: [URL/base.yaml]",
        "components: [URL/part]",
        "patches: [{path: URL/patch.yaml}]",
        "configMapGenerator: [{name: a, files: [key=URL/file]}]",
        "configurations: [URL/references.yaml]",
        "transformers: [URL/transformer.yaml]",
        "transformers: [settings.yaml]",
    ],
)
def test_kustomize_fetches_nothing(tmp_path, field):
    with Server(lambda _call: Reply(body=config_map("a").encode())) as server:
        settings = made("builtin", "PatchTransformer", "a", "", path=f"{server.url}/patch.yaml")
        files = {"apps/kustomization.yaml": field.replace("URL", server.url), "apps/settings.yaml": settings}
        report = cli.check(cluster_set(tmp_path, files | {"apps/old.yaml": OLD_BUDGET}), offline=False)
    assert (server.calls, report.of(FAILS)) == ([], [])
    assert "apps/kustomization.yaml:1: " in reasons(report)


def test_a_patch_for_a_remote_base_is_not_the_users_error(tmp_path):
    text = listing("https://git.example.com/vendor/base", "old.yaml", patches=[{"path": "a.yaml"}])
    cluster_set(
        tmp_path, {"apps/kustomization.yaml": text, "apps/a.yaml": patch_of_release(), "apps/old.yaml": OLD_BUDGET}
    )
    assert cli.check(tmp_path).brief == [("skew/removed-api", "error", "apps/old.yaml:1")]


@pytest.mark.parametrize("way_out", ["../../outside.yaml", "link.yaml"])
def test_nothing_outside_the_repository_is_read(tmp_path, way_out):
    cli.write(tmp_path, {"outside.yaml": OLD_BUDGET.replace("old", "private")})
    root = cluster_set(tmp_path / "repository", {"apps/kustomization.yaml": listing(way_out)})
    (root / "apps/link.yaml").symlink_to(tmp_path / "outside.yaml")
    report = cli.check(root)
    assert "private" not in report.stdout
    assert report.of(FAILS) or "apps/kustomization.yaml" in reasons(report)


def test_checking_writes_nothing(tmp_path):
    cluster_set(tmp_path, {"apps/web.yaml": release()}, targetNamespace="shop")
    assert cli.check(tmp_path).summary.rendered == 1
    assert cli.git(tmp_path, "status", "--porcelain", "--ignored") == ""


def test_what_a_suspended_kustomization_holds_is_no_error_yet(tmp_path):
    finding = cli.check(cluster_set(tmp_path, {"apps/old.yaml": OLD_BUDGET}, suspend=True)).only("skew/removed-api")
    assert finding.level == "warning"
    assert finding.message.endswith("(once Kustomization flux-system/apps is resumed)")


def test_a_path_narrows_the_report_and_not_the_build(tmp_path):
    files = {
        "apps/kustomization.yaml": listing("web.yaml", "other.yaml", patches=[{"path": "patch.yaml"}]),
        "apps/web.yaml": release(interval="1d", dependsOn=[{"name": "other"}]),
        "apps/other.yaml": joined(release("other", chart={"chart": "./charts/other"}), OLD_BUDGET),
        "apps/patch.yaml": patch_of_release(timeout="5m"),
    }
    cluster_set(tmp_path, files | cli.chart(at="charts/other"))
    for path in ("apps/web.yaml", "apps/patch.yaml"):
        report = cli.check(tmp_path, path)
        assert ([finding.rule for finding in report.findings], report.summary.releases) == ([SPEC], 1)
    assert cli.check(tmp_path, "charts/web/templates/echo.yaml").summary.rendered == 1
    assert len(cli.check(tmp_path, "clusters/prod/apps.yaml").findings) == 2


def test_variables_may_come_from_a_kustomization_that_is_found_later(tmp_path):
    files = {
        "apps/stage.yaml": kustomization("stage", "./${STAGE}", postBuild={}),
        "clusters/prod/more.yaml": kustomization("more", "./more"),
        "more/settings.yaml": kustomization("settings", "./settings"),
        "settings/settings.yaml": config_map("settings", "flux-system", STAGE="prod"),
        "prod/old.yaml": OLD_BUDGET,
    }
    cluster_set(tmp_path, files, postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]})
    assert cli.check(tmp_path).brief == [("skew/removed-api", "error", "prod/old.yaml:1")]


def test_an_undefined_variable_is_reported_once_in_each_file_of_one_object(tmp_path):
    generator = {"name": "a", "files": ["a.txt", "b.txt"]}
    files = {"apps/kustomization.yaml": yaml({"namespace": "apps", "configMapGenerator": [generator]})}
    files |= {"apps/a.txt": "${X}\n${X}\n", "apps/b.txt": "none\n${X}\n"}
    cluster_set(tmp_path, files, postBuild={"substitute": {"A": "a"}})

    assert [finding.at for finding in cli.check(tmp_path).of("release/undefined-variable")] == [
        "apps/a.txt:1",
        "apps/b.txt:2",
    ]


def test_an_undefined_variable_is_found_in_a_generators_file(tmp_path):
    files = {
        "apps/kustomization.yaml": yaml(
            {"namespace": "apps", "configMapGenerator": [{"name": "a", "files": ["a.json"]}]}
        ),
        "apps/a.json": '{\n  "kept": "$${SOURCE}",\n  "source": "${SOURCE}"\n}\n',
    }
    cluster_set(tmp_path, files, postBuild={"substitute": {"A": "a"}})
    assert cli.check(tmp_path).brief == [("release/undefined-variable", "warning", "apps/a.json:3")]


def test_flux_2_2_unescapes_backslashes_beside_an_undefined_variable(tmp_path):
    files = {"apps/web.yaml": release(values={"text": r"a\\b", "other": "${UNDEFINED}"})}
    cluster_set(tmp_path, files, postBuild={"substitute": {"A": "a"}})

    workspace = open_workspace([tmp_path], None, Settings(Versions(flux=("2.2",)).targets()[0], offline=True))

    [helm_release] = workspace.clusters[0].list("HelmRelease")
    assert helm_release.body["spec"]["values"]["text"] == r"a\b"


def test_a_variable_loses_its_quotes(tmp_path):
    files = {"apps/web.yaml": release(chart={"version": "${VERSION}"}, install={"remediation": {"retries": "${N}"}})}
    cluster_set(tmp_path, files, postBuild={"substitute": {"VERSION": "3.10", "N": "3"}})
    assert lines(tmp_path, cli.check(tmp_path), SPEC) == [("error", "apps/web.yaml", "version: ${VERSION}")]


def test_a_remote_file_of_a_generator_leaves_the_rest_to_be_built(tmp_path):
    generator = {"name": "dashboard", "files": ["https://git.example.com/vendor/dashboard.json"]}
    text = listing("old.yaml", namespace="apps", configMapGenerator=[generator])
    report = cli.check(cluster_set(tmp_path, {"apps/kustomization.yaml": text, "apps/old.yaml": OLD_BUDGET}))
    assert report.brief == [("skew/removed-api", "error", "apps/old.yaml:1")]
    assert "it names a remote file" in reasons(report)


def test_a_variable_with_a_dash_in_its_name(tmp_path):
    cluster_set(tmp_path, {"apps/a.yaml": config_map("a")}, postBuild={"substitute": {"cluster-name": "prod"}})
    expected = [("error", "clusters/prod/apps.yaml", "cluster-name: prod")]
    assert lines(tmp_path, cli.check(tmp_path), "release/bad-substitution") == expected


def test_a_patch_that_sets_all_annotations_does_not_lose_the_object(tmp_path):
    wipe = [{"target": {"name": "web"}, "patch": "- {op: add, path: /metadata/annotations, value: {a: b}}"}]
    web = release(interval="1d", postRenderers=[{"kustomize": {"patches": wipe}}])
    report = cli.check(cluster_set(tmp_path, {"apps/web.yaml": web}, patches=wipe))
    assert lines(tmp_path, report, "release/") == [("error", "apps/web.yaml", "interval: 1d")]
    assert (report.summary.rendered, report.summary.kustomizations, report.summary.manifests) == (1, 2, 0)


def test_an_inline_patch_is_never_tried_as_a_path(tmp_path):
    outside = cli.write(tmp_path, {"outside.yaml": release(interval="1d")}) / "outside.yaml"
    listing = yaml({"resources": ["web.yaml"], "patchesStrategicMerge": [f"a: b\nc: {'/..' * 20}{outside}"]})
    report = cli.check(
        cluster_set(tmp_path / "fleet", {"apps/kustomization.yaml": listing, "apps/web.yaml": release()})
    )
    assert [finding.rule for finding in report.findings] == ["release/build-fails"]


def test_a_failure_with_no_line_is_at_the_kustomization_that_fails(tmp_path):
    listing = yaml({"configMapGenerator": [{"name": "a", "behavior": "merge", "literals": ["a=b"]}]})
    report = cli.check(cluster_set(tmp_path, {"apps/kustomization.yaml": listing}))
    assert report.only("release/build-fails").file == "apps/kustomization.yaml"


def test_a_file_that_breaks_a_build_is_not_called_unapplied(tmp_path):
    files = {"apps/a.yaml": config_map("a") + "b: c: d\n", "apps/b.yaml": config_map("b", **{"${KEY}": "x"})}
    report = cli.check(cluster_set(tmp_path, files, postBuild={"substitute": {"A": "b"}}))
    assert lines(tmp_path, report, "release/") == [
        ("error", "apps/a.yaml", "b: c: d"),
        ("warning", "apps/b.yaml", "${KEY}: x"),
    ]
    assert report.unchecked == []
