"""`chartlint diff` on a standalone chart, with real helm."""

import json

import pytest

from tests.support.changes import KEEP, claim, deployment, job, manifest, only_if
from tests.support.cli import chart, commit, run, write
from tests.support.diffs import diff, highlights, objects, workload

RBAC = "rbac.authorization.k8s.io/v1"
ROLE = "rules: [{apiGroups: [''], resources: [pods, secrets], verbs: %s}]"
INGRESS = "spec: {rules: [{host: shop.example.com, http: {paths: [{path: /}]}}]}"
CRD = "spec: {group: a.io, names: {kind: A, plural: as}, scope: Cluster, versions: [%s]}"


def crd(*names):
    versions = ", ".join(f"{{name: {name}, served: true, storage: {name == 'v1'}}}".lower() for name in names)
    return manifest("CustomResourceDefinition", "as.a.io", rest=CRD % versions, api_version="apiextensions.k8s.io/v1")


def test_what_matters_comes_first(tmp_path):
    before = {
        "values.yaml": "replicas: 3\nexposed: true\ntag: '1.0'\n",
        "templates/web.yaml": workload("nginx:{{ .Values.tag }}", replicas="{{ .Values.replicas }}"),
        "templates/worker.yaml": workload("worker:{{ .Values.tag }}", name="worker"),
        "templates/exposed.yaml": only_if(
            ".Values.exposed",
            manifest("Ingress", "web", rest=INGRESS, api_version="networking.k8s.io/v1")
            + "---\n"
            + manifest("Service", "web", rest="spec: {type: LoadBalancer, ports: [{port: 80}]}"),
        ),
        "templates/data.yaml": claim("data"),
        "templates/old.yaml": claim("old") + "---\n" + claim("kept", KEEP),
        "templates/role.yaml": manifest("Role", "web", rest=ROLE % "[get]", api_version=RBAC),
        "templates/crd.yaml": crd("v1"),
        "templates/migrate.yaml": job("migrate", "a").replace(
            "\n  \n", "\n  annotations: {helm.sh/hook: pre-upgrade}\n", 1
        ),
        "templates/fixed.yaml": deployment("a", "fixed"),
        "templates/same.yaml": manifest("ConfigMap", "same"),
    }
    commit(tmp_path, chart(before))
    after = {
        "values.yaml": "replicas: 0\nexposed: false\ntag: '1.1'\n",
        "templates/data.yaml": claim("data", size="5Gi"),
        "templates/old.yaml": None,
        "templates/role.yaml": manifest("Role", "web", rest=ROLE % "[get, delete]", api_version=RBAC),
        "templates/crd.yaml": crd("v1", "v2"),
        "templates/fixed.yaml": deployment("b", "fixed"),
        "templates/new.yaml": manifest("ConfigMap", "new"),
    }

    (change,) = diff(write(tmp_path, chart(after, version="1.1.0")))["changes"]

    assert highlights(change) == {
        "chart": ["web 1.0.0 → 1.1.0"],
        "rejected": ["Deployment fixed (spec.selector cannot change)"],
        "deleted": ["Ingress web", "PersistentVolumeClaim old (with its data)", "Service web"],
        "kept": ["PersistentVolumeClaim kept (helm.sh/resource-policy)"],
        "image": ["nginx 1.0 → 1.1", "worker 1.0 → 1.1"],
        "replicas": ["Deployment web 3 → 0"],
        "storage": ["PersistentVolumeClaim data 1Gi → 5Gi"],
        "unreachable": ["shop.example.com (Ingress)", "web:80/TCP (LoadBalancer)"],
        "permissions": ["Role web may delete on pods, secrets"],
        "CRD": ["as.a.io v1 → v1 (stored), v2"],
        "added": ["ConfigMap new"],
        "restarts": ["Deployment worker"],
        "hooks": ["Job migrate (pre-upgrade)"],
    }
    found = objects(change)
    assert "ConfigMap same" not in found
    assert (found["Ingress web"]["action"], found["Ingress web"]["source"]["line"]) == ("removed", 2)
    assert found["CustomResourceDefinition as.a.io"]["namespace"] == ""
    fields = [(f["path"], f["old"], f["new"], *f["source"].values()) for f in found["Deployment web"]["fields"]]
    assert sorted(fields) == [
        ("spec.replicas", 3, 0, "values.yaml", 1, ""),
        ("spec.template.spec.containers[app].image", "nginx:1.0", "nginx:1.1", "values.yaml", 3, ""),
    ]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_patch_bump_of_one_image_takes_five_lines(form, tmp_path):
    labels = "labels: {helm.sh/chart: web-{{ .Chart.Version }} }"
    files = {
        "templates/web.yaml": workload("nginx:{{ .Chart.AppVersion }}", metadata=labels),
        "templates/config.yaml": manifest("ConfigMap", "web", labels),
    }
    commit(tmp_path, chart(files, at="web", appVersion="1.25.0"))
    write(tmp_path, chart(at="web", version="1.0.1", appVersion="1.25.1"))

    done = run(tmp_path, "diff", "--base", "HEAD", "--offline", "--format", form)

    expected = {
        "text": [
            "web: chart web 1.0.0 → 1.0.1",
            "  image     nginx 1.25.0 → 1.25.1",
            "  restarts  Deployment web",
            "1 object against HEAD: 1 changed. Left out: 2 version labels.",
        ],
        "markdown": [
            "**chartlint diff:** 1 object against HEAD: 1 changed. Left out: 2 version labels.",
            "#### web: chart web 1.0.0 → 1.0.1",
            "- **image** nginx 1.25.0 → 1.25.1",
            "- **restarts** Deployment web",
        ],
    }
    assert (done.code, list(filter(None, done.stdout.splitlines()))) == (0, expected[form])


def test_noise_is_counted_and_hides_no_real_change(tmp_path):
    annotations = (
        """{checksum/config: {{ randAlpha 9 | sha256sum }}, at: {{ now | quote }}, n: "r{{ .Release.Revision }}"}"""
    )
    config = """data:
  app.conf: |
    id = {{ randAlphaNum 20 }}
    level = {{ .Values.level }}
  id: {{ .Values.id | default (randAlphaNum 20) }}
  ca: {{ (genCA "ca" 1).Cert | quote }}
  since: "{{ .Values.since }}"
"""
    kept = """{{ dig "data" "a" (randAlpha 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "kept") }}"""
    files = {
        "values.yaml": "level: info\nid: given\nsince: '2024-01-01'\n",
        "templates/web.yaml": workload("a", pod_metadata=f"annotations: {annotations}"),
        "templates/config.yaml": manifest("ConfigMap", "web", rest=config),
        "templates/random.yaml": manifest("Secret", "random", rest="data: {a: {{ randAlpha 20 | b64enc }} }"),
        "templates/kept.yaml": manifest("Secret", "kept", rest=f"data: {{a: {kept} }}"),
        "templates/test.yaml": manifest("Pod", "t-{{ randAlpha 9 | lower }}", "annotations: {helm.sh/hook: test}"),
        "templates/service.yaml": manifest("Service", "web", rest="spec: {ports: [{port: 80}]}"),
    }
    commit(tmp_path, chart(files))
    service = manifest("Service", "web", rest="spec: {ports: [{port: 80, protocol: TCP}]}")
    write(tmp_path, {"values.yaml": "level: debug\nsince: '2025-01-01'\n", "templates/service.yaml": service})

    report = diff(tmp_path)

    (change,) = report["changes"]
    assert {field["path"]: (field["old"], field["new"]) for field in objects(change)["ConfigMap web"]["fields"]} == {
        "data.app.conf": ("id = (generated)\nlevel = info\n", "id = (generated)\nlevel = debug\n"),
        "data.id": ("given", "(generated)"),
        "data.since": ("2024-01-01", "2025-01-01"),
    }
    assert list(objects(change)) == ["ConfigMap web"]
    assert highlights(change) == {
        "restarts": ["Deployment web (only for a generated value and a timestamp and a checksum)"]
    }
    assert {(entry["kind"], entry["noise"]) for entry in report["left_out"]} == {
        *(("Deployment", noise) for noise in ("checksum", "timestamp", "generated value")),
        *((kind, "generated value") for kind in ("ConfigMap", "Secret", "Pod")),
        ("Service", "default value"),
    }
    assert "kept" not in {entry["name"] for entry in report["left_out"]}


def test_charts_that_are_added_removed_broken_or_untouched(tmp_path):
    remote = [{"name": "db", "version": "1.0.0", "repository": "https://charts.example.com"}]
    files = {"templates/a.yaml": manifest("ConfigMap", "a")}
    before = {key: value for name in ("gone", "broken", "same") for key, value in chart(files, at=name).items()}
    commit(tmp_path, before | chart(files, "idle", dependencies=remote) | chart(files, "edited", dependencies=remote))
    after = dict.fromkeys(chart(files, at="gone")) | chart({"templates/b.yaml": claim()}, at="fresh")
    write(tmp_path, after | {"broken/templates/a.yaml": "{{ nope }}", "edited/templates/a.yaml": claim()})

    report = diff(tmp_path)

    assert [(change["release"], change["action"], highlights(change)) for change in report["changes"]] == [
        (
            "fresh",
            "added",
            {
                "chart": ["fresh 1.0.0"],
                "storage": ["PersistentVolumeClaim data 1Gi"],
                "added": ["PersistentVolumeClaim data"],
            },
        ),
        (
            "gone",
            "removed",
            {"chart": ["gone 1.0.0"], "may be deleted": ["ConfigMap a (if the release is uninstalled)"]},
        ),
    ]
    assert [(entry["subject"], entry["kind"]) for entry in report["unchecked"]] == [
        ("broken", "invalid"),
        ("edited", "offline"),
    ]
    assert diff(tmp_path, "same") | {"summary": 0} == {
        "base": "HEAD",
        "changes": [],
        "left_out": [],
        "unchecked": [],
        "summary": 0,
    }


def test_an_upgrade_skips_crds(tmp_path):
    commit(tmp_path, chart({"crds/a.yaml": crd("v1")}))
    (change,) = diff(write(tmp_path, {"crds/a.yaml": crd("v1", "v2")}), "--kube-version", "1.33,1.34")["changes"]
    assert highlights(change) == {"not applied": ["CustomResourceDefinition as.a.io (an upgrade skips crds/)"]}


def test_a_failure_to_compare_gives_exit_2(tmp_path):
    commit(tmp_path, chart({"templates/a.yaml": manifest("ConfigMap", "a")}))
    write(tmp_path, {"templates/a.yaml": manifest("ConfigMap", "late")})
    options = ("diff", "--base", "HEAD", "--offline", "--no-cache", "--timeout", "0.0001")

    failed, allowed = run(tmp_path, *options), run(tmp_path, *options, "--allow-unchecked", "--format=json", "-o", "d")

    assert (failed.code, allowed.code) == (2, 0)
    assert "No object changes against HEAD in what could be compared." in failed.stdout
    assert "error: the diff is incomplete" in failed.stderr
    assert json.loads((tmp_path / "d").read_text())["unchecked"][0]["kind"] == "program"


def test_diff_needs_a_base_and_render_points_to_it(tmp_path):
    commit(tmp_path, chart({"templates/a.yaml": manifest("ConfigMap", "a")}))
    without, rendered = run(tmp_path, "diff"), run(tmp_path, "render", "--base", "HEAD")
    assert (without.code, rendered.code) == (2, 0)
    assert "diff needs --base" in without.stderr
    assert "`chartlint diff --base HEAD` shows what changes" in rendered.stderr
