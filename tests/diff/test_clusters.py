"""`chartlint diff` on Flux repositories and plain manifests."""

import pytest

from chartlint.snapshot.snapshot import StoredRelease
from tests.support.changes import KEEP, bootstrap, claim, deployment, helm_release, job, manifest
from tests.support.cli import chart, commit, run, write
from tests.support.diffs import diff, highlights, objects, workload
from tests.support.snapshots import snapshot

APPS = "namespace: apps"
ROOT = "Kustomization flux-system/flux-system"
CHART = chart(
    {"templates/web.yaml": workload("nginx:{{ .Values.image.tag }}"), "values.yaml": "image: {tag: '1.0'}"},
    at="charts/app",
)


def kustomization(name, *spec, prune="true"):
    lines = [f"path: ./{name}", f"prune: {prune}", "sourceRef: {kind: GitRepository, name: flux-system}", *spec]
    rest = "spec:\n  interval: 1m\n  " + "\n  ".join(lines)
    return manifest("Kustomization", name, "namespace: flux-system", rest, "kustomize.toolkit.fluxcd.io/v1")


def cluster(*names, at="clusters/prod"):
    return bootstrap(at) | {f"{at}/{name}.yaml": kustomization(name) for name in names}


def by_release(report):
    return {change["release"]: highlights(change) for change in report["changes"]}


def test_the_same_change_in_many_clusters_is_shown_once(tmp_path):
    def release(tag):
        return {"apps/web.yaml": helm_release("web", "values:", "  image:", f"    tag: '{tag}'")}

    commit(tmp_path, cluster("apps") | cluster("apps", at="clusters/test") | CHART | release("1.0"))
    write(tmp_path, release("1.1"))

    assert run(tmp_path, "diff", "--base", "HEAD", "--offline").stdout.splitlines() == [
        "HelmRelease apps/web in clusters/prod, clusters/test",
        "  image     nginx 1.0 → 1.1  # apps/web.yaml:10",
        "  restarts  Deployment web",
        "",
        "4 objects against HEAD: 4 changed.",
    ]
    changes = diff(tmp_path, "clusters/test")["changes"]
    assert [(change["cluster"], change["release"], *objects(change)) for change in changes] == [
        ("clusters/test", "HelmRelease apps/web", "Deployment web"),
        ("clusters/test", "Kustomization flux-system/apps", "HelmRelease web"),
    ]


def test_what_flux_deletes_keeps_moves_and_recreates(tmp_path):
    generator = "namespace: apps\nconfigMapGenerator: [{name: settings, literals: [level=%s]}]"
    before = cluster("apps", "other", "generated") | {
        "clusters/prod/careful.yaml": kustomization("careful", "force: true", prune="false"),
        "apps/a.yaml": claim("lost", APPS),
        "apps/b.yaml": manifest("ConfigMap", "moving", APPS) + "---\n" + claim("racing", APPS),
        "apps/c.yaml": manifest("ConfigMap", "stays", APPS),
        "other/a.yaml": manifest("ConfigMap", "other", APPS),
        "careful/a.yaml": claim("orphan", APPS),
        "careful/b.yaml": deployment("a").replace("name: web\n", f"name: web\n  {APPS}\n"),
        "generated/kustomization.yaml": generator % "info",
    }
    commit(tmp_path, before)
    after = dict.fromkeys(["apps/a.yaml", "apps/b.yaml", "careful/a.yaml"]) | {"other/b.yaml": before["apps/b.yaml"]}
    after["careful/b.yaml"] = before["careful/b.yaml"].replace("app: a", "app: b")
    after["generated/kustomization.yaml"] = generator % "debug"

    report = diff(write(tmp_path, after))

    found = by_release(report)
    assert list(found.pop("Kustomization flux-system/generated")) == ["replaced"]
    assert found == {
        "Kustomization flux-system/apps": {"deleted": ["PersistentVolumeClaim lost (with its data)"]},
        "Kustomization flux-system/other": {
            "may be deleted": [
                "PersistentVolumeClaim racing"
                " (with its data, if Kustomization flux-system/apps prunes it before it has moved)"
            ],
            "moved": ["ConfigMap moving (from Kustomization flux-system/apps)"],
        },
        "Kustomization flux-system/careful": {
            "kept": ["PersistentVolumeClaim orphan (not pruned)"],
            "recreated": ["Deployment web"],
        },
    }
    added = [obj for change in report["changes"] for obj in change["objects"] if obj["action"] == "added"]
    assert [(field["old"], field["new"]) for field in added[0]["fields"] if field["path"] == "data.level"] == [
        ("info", "debug")
    ]


def test_releases_that_are_removed_added_or_renamed(tmp_path):
    data = claim("{{ .Release.Name }}") + "---\n" + claim("kept-{{ .Release.Name }}", KEEP)
    files = chart({"templates/data.yaml": data}, at="charts/app") | chart({"templates/a.yaml": claim()}, at="charts/db")
    files |= {"clusters/prod/old.yaml": helm_release("old"), "clusters/prod/db.yaml": helm_release("db", chart="db")}
    commit(tmp_path, cluster() | files)
    after = {"clusters/prod/old.yaml": None, "clusters/prod/db.yaml": helm_release("db", "releaseName: pg", chart="db")}
    after["clusters/prod/new.yaml"] = helm_release("new", "values: {a: 1}", "suspend: true")

    found = by_release(diff(write(tmp_path, after), "--flux-version", "2.7"))

    assert found["HelmRelease apps/old"] == {
        "chart": ["app 1.0.0"],
        "deleted": ["PersistentVolumeClaim old (with its data)"],
        "kept": ["PersistentVolumeClaim kept-old (helm.sh/resource-policy)"],
    }
    assert found["HelmRelease apps/db"] == {
        "reinstalled": ["release name db → pg; the old one is uninstalled first"],
        "recreated": ["PersistentVolumeClaim data (with its data)"],
    }
    assert found["HelmRelease apps/new"]["note"] == ["applies only once HelmRelease apps/new is resumed"]
    assert found[ROOT] == {"added": ["HelmRelease new"], "deleted": ["HelmRelease old"]}


def test_a_build_that_fails_is_not_taken_for_a_deletion(tmp_path):
    files = {"apps/web.yaml": helm_release("web"), "apps/inner.yaml": kustomization("inner")}
    commit(tmp_path, cluster("apps") | CHART | files | {"inner/a.yaml": claim(metadata=APPS)})

    report = diff(write(tmp_path, {"apps/kustomization.yaml": "resources: [missing.yaml]"}))

    assert report["changes"] == []
    assert [(entry["subject"], entry["reason"]) for entry in report["unchecked"]] == [
        ("Kustomization flux-system/apps", "it does not build")
    ]


def test_a_chart_that_is_not_available_is_named_only_if_it_changes(tmp_path):
    def release(name, tag):
        source = f"spec: {{url: 'oci://charts.example.com/{name}', ref: {{tag: {tag}}}}}"
        spec = f"spec: {{interval: 1m, chartRef: {{kind: OCIRepository, name: {name}}}}}"
        documents = manifest("OCIRepository", name, APPS, source, "source.toolkit.fluxcd.io/v1")
        documents += "---\n" + manifest("HelmRelease", name, APPS, spec, "helm.toolkit.fluxcd.io/v2")
        return {f"clusters/prod/{name}.yaml": documents}

    commit(tmp_path, cluster() | release("web", "1.0.0") | release("db", "1.0.0"))

    report = diff(write(tmp_path, release("web", "1.0.1")))

    assert by_release(report)["HelmRelease apps/web"] == {"chart": ["web 1.0.0 → 1.0.1"]}
    assert [(entry["subject"], entry["kind"]) for entry in report["unchecked"]] == [("HelmRelease apps/web", "offline")]


def test_a_change_to_encrypted_values_is_seen(tmp_path):
    def secret(ciphertext):
        rest = f"stringData: {{values.yaml: 'ENC[AES256_GCM,data:{ciphertext}]', b: 'ENC[b]'}}\nsops: {{mac: 'ENC[a]'}}"
        return {"apps/secret.yaml": manifest("Secret", "values", APPS, rest)}

    release = helm_release("web", "valuesFrom: [{kind: Secret, name: values}]")
    commit(tmp_path, cluster("apps") | CHART | {"apps/web.yaml": release} | secret("AAAA"))

    report = diff(write(tmp_path, secret("BBBB")))

    assert by_release(report) == {"Kustomization flux-system/apps": {"secret": ["Secret values: values.yaml changed"]}}
    assert [entry["subject"] for entry in report["unchecked"]] == ["HelmRelease apps/web"]
    assert "BBBB" not in str(report)


def test_plain_files_that_move_change_or_all_go(tmp_path):
    files = {"a.yaml": workload("a:1"), "b.yaml": manifest("ConfigMap", "b"), "c.yaml": claim()}
    commit(tmp_path, files)

    edited = diff(write(tmp_path, {"a.yaml": workload("a:2"), "b.yaml": None, "moved.yaml": files["b.yaml"]}))
    emptied = diff(write(tmp_path, dict.fromkeys([*files, "moved.yaml"])))

    assert by_release(edited) == {"a.yaml": {"image": ["a 1 → 2"], "restarts": ["Deployment web"]}}
    assert {release: list(topics) for release, topics in by_release(emptied).items()} == {
        name: ["may be deleted"] for name in files
    }


def test_a_cluster_that_is_added_or_removed(tmp_path):
    files = CHART | {"apps/web.yaml": helm_release("web")}
    commit(tmp_path, cluster("apps") | cluster("apps", at="clusters/old") | files)
    write(tmp_path, dict.fromkeys(cluster("apps", at="clusters/old")) | cluster("apps", at="clusters/new"))

    changes = diff(tmp_path)["changes"]

    assert {(change["cluster"], obj["action"]) for change in changes for obj in change["objects"]} == {
        ("clusters/old", "removed"),
        ("clusters/new", "added"),
    }
    assert sum(change["release"] == "HelmRelease apps/web" for change in changes) == 2
    assert diff(tmp_path, "clusters/prod")["changes"] == []


def test_a_snapshot_gives_the_version_that_a_range_has_deployed(tmp_path):
    def release(version):
        source = "spec: {url: 'https://charts.example.com'}"
        wanted = f"{{chart: app, version: '{version}', sourceRef: {{kind: HelmRepository, name: charts}}}}"
        documents = manifest("HelmRepository", "charts", APPS, source, "source.toolkit.fluxcd.io/v1") + "---\n"
        spec = f"spec: {{interval: 1m, chart: {{spec: {wanted}}}}}"
        return {"apps/web.yaml": documents + manifest("HelmRelease", "web", APPS, spec, "helm.toolkit.fluxcd.io/v2")}

    for version in ("1.0.0", "1.5.0", "2.0.0"):
        write(
            tmp_path / "mirror" / version, chart({"templates/a.yaml": workload(version)}, name="app", version=version)
        )
    deployed = StoredRelease(namespace="apps", name="web", revision=1, chart="app", version="1.0.0", status="deployed")
    config = "version: 1\noverrides: [{paths: [clusters/prod], snapshot: prod.yaml}]"
    files = {"prod.yaml": snapshot(releases=[deployed], flux="2.7.0"), ".chartlint.yaml": config}
    root = tmp_path / "repository"
    commit(root, cluster("apps") | cluster("apps", at="clusters/test") | files | release("1.x"))

    changes = diff(write(root, release("2.x")), "--chart-mirror", str(tmp_path / "mirror"))["changes"]

    assert sorted((change["cluster"], *highlights(change).get("chart", ())) for change in changes) == [
        ("clusters/prod",),
        ("clusters/prod", "app 1.0.0 → 2.0.0"),
        ("clusters/test",),
        ("clusters/test", "app 1.5.0 → 2.0.0"),
    ]


@pytest.mark.parametrize(
    ("file", "others"),
    [("apps/a.yaml", {}), ("clusters/prod/apps.yaml", {}), (*bootstrap(), {}), (*bootstrap(), bootstrap("clusters/b"))],
)
def test_a_file_that_does_not_parse_deletes_nothing(file, others, tmp_path):
    files = cluster("apps") | {"apps/a.yaml": claim("a", APPS), "apps/b.yaml": claim("b", APPS)}
    commit(tmp_path, files | others)

    report = diff(write(tmp_path, {file: files[file] + "a: [\n"}))

    assert report["changes"] == []
    assert [entry["kind"] for entry in report["unchecked"]] == ["invalid"]


def test_a_chart_that_is_deleted_under_its_release_and_an_old_snapshot_are_said(tmp_path):
    files = {"apps/web.yaml": helm_release("web"), "s.json": snapshot(flux="2.7.0", days_old=40)}
    commit(tmp_path, cluster("apps") | CHART | files)

    report = diff(write(tmp_path, dict.fromkeys(CHART)), "--snapshot", "s.json")

    assert [entry["subject"] for entry in report["unchecked"]] == ["HelmRelease apps/web", "the snapshot s.json"]
    assert report["unchecked"][1]["reason"].startswith("it is old")


def test_objects_with_generated_names_are_told_apart(tmp_path):
    def jobs(image):
        return {"jobs.yaml": (job("a-", image) + "---\n" + job("b-", "x")).replace("\n  name:", "\n  generateName:")}

    commit(tmp_path, jobs("x"))

    assert [list(objects(change)) for change in diff(write(tmp_path, jobs("y")))["changes"]] == [["Job a-"]]
