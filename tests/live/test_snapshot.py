"""`chartlint snapshot` on a real cluster."""

import base64
import json
import random
import re

import pytest

from chartlint.documents.reader import read_one
from chartlint.model.cluster import Answer
from chartlint.snapshot.file import SnapshotFile
from chartlint.snapshot.snapshot import StoredRelease, Unread
from tests.support import cli, crds, flux, policies
from tests.support.control_plane import HOST, reserve_port
from tests.support.flux_crds import install_crd
from tests.support.oracle import Site
from tests.support.rbac import thing, workload
from tests.support.records import record_of, secret_holding
from tests.support.webhook import Server, review_of

RBAC = "rbac.authorization.k8s.io/v1"
TOKENS = [f"{random.Random(seed).getrandbits(96):024x}" for seed in range(40)]
DEPLOYED = """
    apiVersion: v1
    kind: Secret
    metadata:
      name: database
      labels: {hint: {{ quote .Values.a }}}
      annotations: {copy: {{ quote .Values.a }}}
    stringData: {password: {{ quote .Values.a }}}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {url: {{ quote .Values.b }}}
""".replace("}}}", "}} }")


@pytest.fixture(scope="module")
def site(control_plane, helm3, tmp_path_factory):
    """A namespace with a release, policies, and more Secrets than one page holds."""
    with Site(control_plane, helm3, tmp_path_factory.mktemp("site"), "db") as site:
        files = {"templates/all.yaml": DEPLOYED, "values.yaml": f"unused: x{TOKENS[0]}"}
        chart = cli.write(tmp_path_factory.mktemp("db"), cli.chart(files, name="db", version="1.2.3"))
        attempt = site.helm("install", "db", chart, "--set-string", f"a={TOKENS[1]},b={TOKENS[2]},c={TOKENS[3]}")
        assert attempt.succeeded, attempt.output
        name = site.namespace
        by_hand = [
            *(thing("v1", "Secret", f"s{n}", name) | {"stringData": {"k": TOKENS[n]}} for n in range(5, 35)),
            *(thing("v1", "ConfigMap", f"c{n}", name) | {"data": {"k": TOKENS[n]}} for n in range(35, 40)),
            policies.namespace(name, **{"pod-security.kubernetes.io/enforce": "baseline"}),
            policies.quota({"pods": "2"}, name),
            policies.limit_range(where=name, max={"memory": "1Gi"}),
            thing("v1", "ServiceAccount", "reader", name),
            thing(RBAC, "Role", "reader", name)
            | {"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}]},
            thing(RBAC, "RoleBinding", "reader", name)
            | {
                "roleRef": {"kind": "Role", "name": "reader"},
                "subjects": [{"kind": "ServiceAccount", "name": "reader"}],
            },
        ]
        # kubectl copies each object, with its values, into an annotation.
        applied = control_plane.kubectl("apply", "--validate=false", "-f", "-", stdin=flux.yaml(*by_hand))
        assert applied.returncode == 0, applied.stderr
        install_crd(control_plane, read_one(crds.crd(kind="PodMonitor")).value)
        secrets = f"/api/v1/namespaces/{name}/secrets"
        control_plane.request("POST", secrets, record_of("", name, "db", 2, "failed"))
        control_plane.request("POST", secrets, secret_holding(TOKENS[4].encode(), name, "torn", 1, "deployed"))
        yield site
        control_plane.request("DELETE", secrets)
        control_plane.request(
            "DELETE", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/podmonitors.example.com"
        )


def take(root, kubeconfig, *arguments):
    result = cli.run(root, "snapshot", "--kubeconfig", kubeconfig, "--output", "snapshot.json", *arguments)
    assert result.code == 0, result.stderr
    return SnapshotFile("snapshot.json", (root / "snapshot.json").read_text()), result.stderr


@pytest.fixture(scope="module")
def taken(site, tmp_path_factory):
    return take(tmp_path_factory.mktemp("taken"), site.plane.kubeconfig)[0]


def test_it_holds_the_facts_of_the_cluster(site, taken):
    snapshot, name = taken.snapshot, site.namespace

    assert snapshot.kubernetes == site.plane.version
    assert snapshot.release(name, "db") == StoredRelease(name, "db", 2, "failed", "db", "1.2.3")
    assert Unread("it is not gzipped JSON in base64", f"the release {name}/torn") in snapshot.unread
    assert [str(found) for found in snapshot.objects if found.owning_release == (name, "db")] == [
        "ConfigMap settings",
        "Secret database",
    ]
    assert len([secret for secret in snapshot.list("Secret") if secret.namespace == name]) == 31
    assert list(snapshot.find("Secret", name, "database").resource.body["data"]) == ["password"]
    assert snapshot.find("Secret", name, "other").exists is Answer.NO
    assert snapshot.find("Pod", name, "other").exists is Answer.UNKNOWN
    assert snapshot.serves("policy/v1", "PodDisruptionBudget") is Answer.YES


def test_it_holds_no_value_of_a_secret_a_config_map_or_a_release(taken):
    forms = [form for token in TOKENS for form in (token, base64.b64encode(token.encode()).decode())]

    assert [form for form in forms if form in taken.text] == []
    assert "last-applied-configuration" not in taken.text
    assert "H4sI" not in taken.text
    assert base64.b64encode(b"H4sIAA").decode() not in taken.text


def test_it_is_stable(site, tmp_path):
    first, second = (take(tmp_path, site.plane.kubeconfig, "-n", site.namespace)[0] for _ in range(2))

    def own_lines(file):
        return [line for line in file.text.splitlines() if site.namespace in line]

    assert own_lines(first) == own_lines(second)
    assert first.snapshot.find("Secret", "default", "other").exists is Answer.UNKNOWN


def test_it_keeps_the_mode_of_the_old_file_and_a_link_to_it(site, tmp_path):
    old = cli.write(tmp_path, {"prod.json": "old"}) / "prod.json"
    old.chmod(0o600)
    (tmp_path / "snapshot.json").symlink_to(old)

    file, _ = take(tmp_path, site.plane.kubeconfig, "-n", site.namespace)

    assert (old.read_text(), old.stat().st_mode & 0o777) == (file.text, 0o600)


def test_what_may_not_be_read_stays_unknown(site, tmp_path):
    kubeconfig = site.plane.kubeconfig_of(site.namespace, "reader", tmp_path / "kubeconfig")

    file, said = take(tmp_path, kubeconfig)

    assert file.snapshot.find("Secret", site.namespace, "other").exists is Answer.NO
    assert file.snapshot.find("Secret", "default", "other").exists is Answer.UNKNOWN
    assert file.snapshot.find("ConfigMap", site.namespace, "settings").exists is Answer.UNKNOWN
    assert Unread("you may not list them", "deployments.apps") in file.snapshot.unread
    assert "not read, so it stays unknown: secrets: you may not list them in some namespaces" in said


def test_a_cluster_that_is_down_leaves_the_old_snapshot(site, tmp_path):
    config = json.loads(site.plane.kubeconfig.read_text())
    with reserve_port() as closed:
        config["clusters"][0]["cluster"]["server"] = f"https://{HOST}:{closed.getsockname()[1]}"
        cli.write(tmp_path, {"kubeconfig": json.dumps(config), "snapshot.json": "old"})

        result = cli.run(tmp_path, "snapshot", "--kubeconfig", "kubeconfig", "-o", "snapshot.json")

    assert (result.code, (tmp_path / "snapshot.json").read_text()) == (2, "old")
    assert "the cluster cannot be read" in result.stderr


def test_check_finds_what_the_webhook_finds(site, taken, tmp_path):
    manifest = flux.yaml(
        workload(
            "Deployment", "sound", envFrom=[{"secretRef": {"name": "database"}}, {"configMapRef": {"name": "c35"}}]
        ),
        workload("Deployment", "no-secret", envFrom=[{"secretRef": {"name": "absent"}}]),
        policies.web(name="no-account", pod={"serviceAccountName": "absent"}, replicas=0),
        policies.web(name="on-the-host", pod={"hostNetwork": True}),
        thing("example.com/v1", "PodMonitor", "wrong") | {"spec": {"size": "big"}},
        policies.web(name="too-large", memory="2Gi"),
        policies.pvc("1Gi") | {"spec": policies.pvc("1Gi")["spec"] | {"storageClassName": "absent"}},
    )
    cli.write(tmp_path, cli.chart({"templates/all.yaml": manifest}, at="web") | {"snapshot.json": taken.text})
    names = ("--namespace", site.namespace, "--release-name", "web")
    with Server(tmp_path / "server", "--kubeconfig", site.plane.kubeconfig) as server:
        server.wait_until_it_answers("/readyz")
        response = server.review(review_of(record_of(manifest, site.namespace), namespace=site.namespace), 30)

    report = cli.check(tmp_path, "web", "--snapshot", "snapshot.json", *names)

    # The webhook adds conditions in brackets, because it denies only what stops this very request.
    sentence = re.compile(r"\[(\S+)\]: (.+?)(?: \([^()]+\))?\. (?:Fails with|Help):")
    of_webhook = [sentence.search(warning).groups() for warning in response["warnings"]]
    assert sorted(of_webhook) == sorted((finding.rule, finding.message) for finding in report.findings)
    assert {(finding.rule, finding.level) for finding in report.findings} == {
        (rule, "error")
        for rule in (
            *("reference/missing-object", "rbac/missing-account", "skew/custom-resource"),
            *("policy/pod-security", "policy/limit-range", "policy/quota"),
        )
    }
    assert cli.check(tmp_path, "web", *names).findings != report.findings


def test_helm_fails_to_adopt_as_predicted(site, taken, tmp_path):
    files = cli.chart({"templates/all.yaml": flux.config_map("c35", site.namespace)})
    cli.write(tmp_path, files | {"snapshot.json": taken.text})

    report = cli.check(tmp_path, "--snapshot", "snapshot.json", "-n", site.namespace, "--release-name", "web")

    site.assert_fails(site.helm("install", "web", tmp_path), report.only("upgrade/two-owners").outcome)
