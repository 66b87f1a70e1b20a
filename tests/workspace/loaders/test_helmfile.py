"""The releases of a helmfile."""

import pytest

from chartlint.deployers import declared_by
from chartlint.helm.remote.query import ChartQuery
from chartlint.model.unknown import UNKNOWN
from tests.support import cli
from tests.support.declared import PVC, declared, only, web
from tests.support.diffs import diff, objects
from tests.support.snapshots import snapshot

WEB = "releases:\n- name: web\n  namespace: shop\n  chart: ./web\n"


def test_a_finding_leads_to_the_values_and_the_defaults_are_not_checked(tmp_path):
    other = "- {name: other, namespace: shop, chart: ./web, set: [{name: memory, value: 3Gi}]}\n"
    files = {"prod.yaml": f"{WEB}  values: [given.yaml]\n{other}", "given.yaml": "memory: 2GB\n"}
    cli.commit(tmp_path, web("web", "unset") | files)

    report = cli.check(tmp_path)

    places = {place.at for finding in report.findings for place in (finding, *finding.related)}
    assert places == {"web/templates/deployment.yaml:17", "given.yaml:1"}
    assert {finding.level for finding in report.findings} == {"error"}
    assert (report.summary.releases, report.unchecked) == (2, [])
    assert cli.check(tmp_path, "given.yaml").summary.releases == 1

    cli.write(tmp_path, {"prod.yaml": f"releases:\n{other.replace('3Gi', '3GB')}"})
    assert [place.at for place in cli.check(tmp_path).findings[0].related] == ["prod.yaml:2"]


def test_the_order_and_the_types_of_values(tmp_path):
    helmfile = """
        bases: [bases/common.yaml]
        releases:
          - name: web
            inherit: [{template: app, except: [set]}]
            valuesTemplate: [{a: template, first: 1}]
            values: [{b: own, token: "ref+vault://web#/token"}, "env/*.yaml", made.yaml.gotmpl]
            secrets: [secret.yaml]
            set: [{name: f, value: 1.10}, {name: e, value: ""}, {name: l, values: [1, a]}, {name: x.y, value: "a,b"}]
            setString: [{name: s, value: 1}]
        """
    base = """
        templates:
          app: {chart: ./web, values: ["{{ .Release.Name }}.yaml"], set: [{name: dropped, value: 1}]}
        """
    files = {"helmfile.yaml": helmfile, "bases/common.yaml": base, "web.yaml": "a: file\nb: file\n"}
    files |= {"env/1.yaml": "g: 1", "env/2.yaml": "g: 2", "made.yaml.gotmpl": 'h: {{ exec "false" list }}'}

    release = only(tmp_path, web("web") | files)

    given = {"a": "file", "first": 1, "b": "own", "token": UNKNOWN, "g": 2}
    assert release.values.data == given | {"f": "1.10", "l": [1, "a"], "x": {"y": "a,b"}, "s": "1"}
    assert release.values.hidden == ["made.yaml.gotmpl", "secret.yaml"]
    assert release.chart.local_path == "web"


@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        ("plain/web, version: 1.10", ChartQuery("https://example.com/charts", "web", "1.10")),
        ("plain/locked, version: ^1", ChartQuery("https://example.com/charts", "locked", "1.2.3")),
        ("registry/team/web, version: 1.0.0", ChartQuery("oci://example.com/team", "web", "1.0.0")),
        ("'oci://example.com/web:1.0.0'", ChartQuery("oci://example.com", "web", tag="1.0.0")),
        ("unlisted/web", None),
        ("'git::https://example.com/web'", None),
    ],
)
def test_where_the_chart_comes_from(chart, expected, tmp_path):
    helmfile = f"""
        repositories:
          - {{name: plain, url: "https://example.com/charts/"}}
          - {{name: registry, url: example.com, oci: true}}
        releases: [{{name: web, chart: {chart}}}]
        """
    lock = "dependencies: [{name: locked, version: 1.2.3}]"

    spec = only(tmp_path, {"helmfile.yaml": helmfile, "helmfile.lock": lock}).chart

    assert (spec.wanted, bool(spec.obstacle)) == (expected, not expected)


def test_which_releases_go_to_which_cluster(tmp_path):
    root = """
        environments:
          dev: {values: [{debug: {enabled: true}}]}
          prod: {values: [prod.yaml]}
          stage: {values: [prod.yaml]}
        templates: {always: {installed: true}}
        helmfiles: [parts/*.yaml]
        releases:
          - {name: debug, chart: ./web, condition: debug.enabled}
          - {name: gone, chart: ./web, installed: false}
          - {name: inherits, chart: ./web, installed: false, inherit: [{template: always}], kubeContext: edge}
          - {name: open, chart: ./web, condition: other.enabled}
        """
    files = {"helmfile.yaml": root, "prod.yaml": "debug: {enabled: false}", "parts/a.yaml": WEB}
    files |= {"team/helmfile.d/1.yaml": WEB, "team/helmfile.d/2.yaml": WEB.replace("name: web", "name: two")}
    files |= {"values.yaml": f"image: web\n{WEB}", "helmwave.yml": WEB}

    tasks = declared(tmp_path, web("web") | files)

    assert {(task.cluster.name, task.input.subject.removeprefix("helmfile release ")) for task in tasks} == {
        ("helmfile.yaml -e dev", "debug"),
        ("team/helmfile.d", "shop/web"),
        ("team/helmfile.d", "shop/two"),
        *((f"helmfile.yaml -e {name}", "shop/web") for name in ("dev", "prod")),
        *((f"helmfile.yaml -e {name} through edge", "inherits") for name in ("dev", "prod")),
        *((f"helmfile.yaml -e {name} if other.enabled is true", "open") for name in ("dev", "prod")),
    }
    assert {task.condition for task in tasks} == {"", "if other.enabled is true"}


def test_the_deployer_reads_helm_defaults_and_needs(tmp_path):
    helmfile = """
        helmDefaults: {createNamespace: false, atomic: true, force: true}
        releases:
          - {name: db, namespace: shop, chart: ./web}
          - {name: web, namespace: shop, chart: ./web, createNamespace: true, force: false, needs: [db]}
        """
    cluster = declared(tmp_path, web("web") | {"helmfile.yaml": helmfile})[0].cluster

    db, app = map(declared_by, cluster.list("helmfile release"))

    assert db and app
    assert [(deployer.namespaces, deployer.is_forced) for deployer in (db, app)] == [((), True), (("shop",), False)]
    assert app.depends_on(db) and not db.depends_on(app)
    assert app.remediation and app.remediation.operation == "rollback"


def test_what_cannot_be_followed_is_listed(tmp_path):
    helmfile = """
        releases:
          - {name: patched, chart: ./web, jsonPatches: [patch.yaml]}
          - {name: hooked, chart: ./web, hooks: [{events: [prepare], command: "true"}]}
          - {name: ignored, chart: ./web, values: [local.yaml]}
          - {name: typo, chart: ./web, values: [absent.yaml]}
          - {name: gone, chart: ./web, installed: false}
        """
    cli.commit(tmp_path, web("web", "2GB") | {"helmfile.yaml": helmfile, ".gitignore": "local.yaml"})

    report = cli.check(tmp_path)

    assert {finding.level for finding in report.findings} == {"warning"}
    assert report.only("release/missing-path").at == "helmfile.yaml:5"
    assert {entry.subject.split()[2]: entry.reason.split(",")[0] for entry in report.unchecked} == {
        "patched": "it has jsonPatches",
        "hooked": "its helmfile hooks are never run",
        "ignored": "some of its values are not in the repository; fields that use them were not checked",
        "typo": "it cannot be installed",
        "gone": "it is disabled",
    }


@pytest.mark.parametrize("name", ["helmfile.yaml.gotmpl", "helmfile.yaml"])
def test_a_template_is_never_evaluated_and_its_charts_defaults_do_not_count(name, tmp_path):
    helmfile = f'bases: [base.yaml]\n{WEB}  values:\n  - memory: {{{{ exec "touch" (list "ran") }}}}\n'
    runs_a_file = {"templates/run.yaml": '{{ tpl (.Files.Get "run") . }}', "run": "{{ .Values.a.b }}"}
    cli.commit(tmp_path, web("web", "2GB") | cli.chart(runs_a_file, "job") | {name: helmfile})
    cli.commit(tmp_path, {"base.yaml": "releases:\n- name: job\n  chart: ./job\n  values: [absent.yaml]\n"})

    report = cli.check(tmp_path)

    assert report.findings == []
    assert "helmfile template" in next(entry.remedy for entry in report.unchecked if entry.subject == name)
    assert not (tmp_path / "ran").exists()


def test_a_change_is_an_upgrade_unless_it_renames_the_release(tmp_path):
    cli.commit(tmp_path, web("web", more={"templates/pvc.yaml": PVC}) | {"helmfile.yaml": WEB})
    changed = f"{WEB}  values: [{{app: other}}]\n"

    cli.write(tmp_path, {"helmfile.yaml": changed})
    assert [rule for rule, _, _ in cli.check(tmp_path, "--base", "HEAD").brief] == ["upgrade/immutable-field"]
    (change,) = diff(tmp_path)["changes"]
    assert list(objects(change)) == ["Deployment web"]

    cli.write(tmp_path, {"helmfile.yaml": changed.replace("shop", "store")})
    assert cli.check(tmp_path, "--base", "HEAD").findings == []


def test_a_snapshot_is_of_one_cluster(tmp_path):
    taken = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}}"
    split = f"{WEB}- {{name: edge, chart: ./web, kubeContext: edge}}"
    files = {"a.yaml": WEB, "b.yaml": WEB, "split.yaml": split, "snapshot.json": snapshot(taken)}
    cli.commit(tmp_path, web("web", more={"templates/pvc.yaml": PVC}) | files)
    given = ("--snapshot", "snapshot.json")

    assert cli.check(tmp_path, "a.yaml", *given).only("upgrade/two-owners").level == "error"
    assert "the snapshot of one cluster" in cli.run(tmp_path, "check", "a.yaml", "b.yaml", *given).stderr
    report = cli.check(tmp_path, "split.yaml", *given)
    assert (report.findings, [entry.subject for entry in report.unchecked]) == ([], ["split.yaml"])


@pytest.mark.parametrize(
    ("release", "effect", "warnings"),
    [("{name: db, chart: ./web, installed: false}", "deleted", 1), ("{name: other, chart: ./other}", "kept", 0)],
)
def test_only_installed_false_uninstalls(release, effect, warnings, tmp_path):
    charts = web("web", more={"templates/pvc.yaml": PVC}) | web("other")
    cli.commit(tmp_path, charts | {"helmfile.yaml": "releases: [{name: db, chart: ./web}]"})
    cli.write(tmp_path, {"helmfile.yaml": f"releases: [{release}]"})

    (change,) = (change for change in diff(tmp_path)["changes"] if change["release"].endswith(" db"))

    assert objects(change)["PersistentVolumeClaim data"]["effect"] == effect
    assert len(cli.check(tmp_path, "--base", "HEAD").of("upgrade/release-removed")) == warnings
