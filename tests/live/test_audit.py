"""`chartlint cluster` on releases that real helm installed. Each rule's page shows what is printed here."""

import base64
import gzip
import json
import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import urllib3

from chartlint.cli.cluster import cluster
from chartlint.live.api import Api
from chartlint.report.formats import FORMATS
from tests.support import cli, pages, rbac
from tests.support.changes import KEEP, claim, deployment, manifest
from tests.support.control_plane import ControlPlane
from tests.support.flux_crds import crd_of, install_crd, install_flux
from tests.support.flux_examples import flux_object
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.webhook import key_pair, pair_without_key_identifiers

STORED = "skew/flux-stored-version"  # of the cluster, whichever namespace is audited
SETTINGS = manifest("ConfigMap", "settings")
OLD_SCHEMA = manifest(
    "FlowSchema",
    "web",
    rest="spec: {priorityLevelConfiguration: {name: global-default}}",
    api_version="flowcontrol.apiserver.k8s.io/v1beta2",
)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    """Old enough to serve APIs that later versions of Kubernetes and Flux lack."""
    with ControlPlane("1.25.3", pair=pair_without_key_identifiers(tmp_path_factory.mktemp("pair"))) as plane:
        install_flux(plane, 3)
        yield plane


@pytest.fixture
def site(plane, helm3, tmp_path):
    with Site(plane, helm3, tmp_path) as site:
        yield site


def deploy(site, *objects):
    return site.deploy(Example(cli.chart({"templates/all.yaml": "---\n".join(objects)})))


def history(site, *revisions):
    for objects in revisions:
        attempt = deploy(site, *objects)
        assert attempt.succeeded, attempt.output


def run(site, *arguments, kubeconfig=None):
    everywhere = kubeconfig or "--all" in arguments
    scope = [] if everywhere else ["--namespace", site.namespace]
    rest = [argument for argument in arguments if argument != "--all"]
    file = kubeconfig or site.plane.kubeconfig
    return cli.run(file.parent, "cluster", "--kubeconfig", file, *scope, *rest)


def audit(site, *arguments, **options):
    return cli.report_of(run(site, "--format=json", *arguments, **options))


def assert_page_shows(site, finding):
    title = f"{finding.level}[{finding.rule}]: {finding.message}".replace(site.namespace, "shop")
    assert title in (pages.CATALOGUE / f"{finding.rule}.md").read_text(), title


def add_helm_release(site, version="", **spec):
    body = flux_object("HelmRelease", version, **spec) | {"metadata": {"name": "web", "namespace": site.namespace}}
    path = f"/apis/{body['apiVersion']}/namespaces/{site.namespace}/helmreleases/web"
    site.plane.apply(path, body)
    return path


def leave_pending(site, since):
    """As a killed `helm upgrade` leaves its record."""
    path = f"/api/v1/namespaces/{site.namespace}/secrets/sh.helm.release.v1.web.v2"
    record = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(site.plane.get(path)["data"]["release"]))))
    record["info"] |= {"status": "pending-upgrade", "last_deployed": (datetime.now(UTC) - since).isoformat()}
    packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(record).encode()))).decode()
    site.plane.request(
        "PATCH", path, {"metadata": {"labels": {"status": "pending-upgrade"}}, "data": {"release": packed}}
    )


def test_a_valid_release_gives_nothing_and_an_account_that_only_reads_is_enough(site, tmp_path):
    history(site, [SETTINGS], [SETTINGS, claim()])
    reader = rbac.role(site.namespace, "", rbac.rule("*", "*", "get list"))
    account = rbac.account(site.namespace, "default")
    rbac.apply(site.plane, [reader, rbac.binding(site.namespace, "", f"ClusterRole/{site.namespace}", account)])
    kubeconfig = site.plane.kubeconfig_of(site.namespace, "default", tmp_path / "reader")

    report = audit(site, "--namespace", site.namespace, kubeconfig=kubeconfig)

    assert (report.code, report.unchecked, report.summary.releases) == (0, [], 1)
    assert report.findings == report.of(STORED)


def test_a_release_that_the_next_kubernetes_blocks(site):
    history(site, [OLD_SCHEMA])

    assert audit(site).code == 0
    finding = audit(site, "--kube-version=1.32").only("skew/removed-api")

    assert finding.level == "error" and "can be neither upgraded nor uninstalled" in finding.message
    assert "on Kubernetes 1.32, which does not serve its stored FlowSchema web" in finding.message


def test_a_helm_release_that_the_next_flux_blocks(site):
    add_helm_release(site, "v2beta1")

    assert {finding.level for finding in audit(site).of("skew/flux-api")} <= {"warning", "note"}
    report = audit(site, "--flux-version=2.7")

    assert report.only("skew/flux-api").level == "error"


def test_a_rollback_over_a_kept_object(site):
    history(site, [SETTINGS, claim(metadata=KEEP)], [SETTINGS])

    report = audit(site, "--helm-version=3.19")

    site.assert_fails(site.helm("rollback", "web"), report.only("cluster/no-rollback").outcome)
    assert_page_shows(site, report.only("cluster/orphan"))


def test_all_that_is_in_the_way_of_a_rollback_is_one_finding(site):
    history(site, [SETTINGS, claim("one", KEEP), claim("two", KEEP)], [SETTINGS])

    assert "same applies to PersistentVolumeClaim two" in audit(site).only("cluster/no-rollback").message


def test_a_rollback_over_an_immutable_field(site):
    history(site, [deployment("old")])
    site.plane.request("DELETE", f"/apis/apps/v1/namespaces/{site.namespace}/deployments/web")
    history(site, [deployment("new")])

    finding = audit(site).only("cluster/no-rollback")

    site.assert_fails(site.helm("rollback", "web"), finding.outcome)
    assert_page_shows(site, finding)


def test_what_an_uninstall_kept_is_an_orphan_that_no_other_release_can_take(site):
    history(site, [claim(metadata=KEEP)])
    assert site.helm("uninstall", "web").succeeded

    (finding,) = (orphan for orphan in audit(site, "--all").of("cluster/orphan") if site.namespace in orphan.message)

    site.release = "other"
    site.assert_fails(deploy(site, claim()), finding.outcome)


def test_a_kept_object_of_a_release_that_is_stored_elsewhere_is_no_orphan(site):
    history(site, [SETTINGS, claim(metadata=KEEP)])
    site.plane.request("DELETE", f"/api/v1/namespaces/{site.namespace}/secrets/sh.helm.release.v1.web.v1")

    report = audit(site, "--all")

    assert not any(site.namespace in finding.message for finding in report.of("cluster/orphan"))
    assert f"{site.namespace}/web" in {gap.subject for gap in report.unchecked if "SQL" in gap.reason}


@pytest.mark.parametrize(("minutes", "levels"), [(1, []), (90, ["warning"]), (3 * 24 * 60, ["error"])])
def test_a_stuck_release(site, minutes, levels):
    history(site, [SETTINGS], [SETTINGS])
    leave_pending(site, timedelta(minutes=minutes))

    findings = audit(site).of("cluster/stuck")

    assert [finding.level for finding in findings] == levels
    if levels == ["error"]:
        site.assert_fails(deploy(site, SETTINGS), findings[0].outcome)
        assert_page_shows(site, findings[0])
        assert site.helm("rollback", "web").succeeded
        assert audit(site).of("cluster/") == []


def test_a_stalled_helm_release_is_reported_without_its_message(site):
    stalled = {"type": "Stalled", "status": "True", "reason": "RetriesExceeded", "message": "password: hunter2"}
    condition = stalled | {"lastTransitionTime": "2026-01-01T00:00:00Z"}
    site.plane.request("PATCH", f"{add_helm_release(site)}/status", {"status": {"conditions": [condition]}})

    report = audit(site)

    assert_page_shows(site, report.only("cluster/stalled"))
    assert "hunter2" not in report.stdout


@pytest.mark.parametrize(
    ("condition", "levels"),
    [
        ({"type": "Stalled", "status": "True", "reason": "URLInvalid"}, ["error"]),
        ({"type": "Ready", "status": "False", "reason": "GitOperationFailed"}, ["warning"]),
        ({"type": "Ready", "status": "True", "reason": "Succeeded"}, []),
    ],
)
def test_a_source_that_is_not_ready(site, condition, levels):
    body = flux_object("GitRepository") | {"metadata": {"name": "web", "namespace": site.namespace}}
    path = f"/apis/{body['apiVersion']}/namespaces/{site.namespace}/gitrepositories/web"
    conditions = [condition | {"message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]
    site.plane.apply(path, body)
    site.plane.request("PATCH", f"{path}/status", {"status": {"conditions": conditions}})

    assert [finding.level for finding in audit(site).of("cluster/stalled")] == levels


def test_an_installer_that_lacks_permissions(site):
    history(site, [SETTINGS])
    add_helm_release(site, serviceAccountName="default")

    assert "error" in {finding.level for finding in audit(site).of("rbac/installer-rights")}

    account = rbac.account(site.namespace, "default")
    rbac.apply(site.plane, [rbac.binding("flux", site.namespace, "ClusterRole/admin", account)])
    assert audit(site).of("rbac/") == []


def test_a_consumer_of_a_version_that_is_not_stored(site):
    history(
        site, [pages.page("skew/api-consumer").failing.files["kubeapps.yaml"].replace("  namespace: kubeapps\n", "")]
    )

    finding = audit(site).only("skew/api-consumer")

    assert finding.level == "error" and "the CRD has only v1" in finding.message


def test_a_stored_version_that_the_next_flux_lacks(site):
    install_crd(site.plane, crd_of("Bucket", 3))

    findings = audit(site, "--flux-version=2.8").of(STORED)

    assert [finding.level for finding in findings if "Bucket v1beta2" in finding.message] == ["error"]
    with pytest.raises(Exception, match=r"status\.storedVersions"):
        install_crd(site.plane, crd_of("Bucket", 8))


def test_a_forbidden_namespace_is_unchecked(site, tmp_path):
    history(site, [SETTINGS])
    account, name = rbac.account(site.namespace, "default"), f"{site.namespace}-namespaces"
    lister = rbac.role(name, "", rbac.rule("core", "namespaces", "list"))
    own = rbac.binding("own", site.namespace, "ClusterRole/admin", account)
    rbac.apply(site.plane, [lister, rbac.binding(name, "", f"ClusterRole/{name}", account), own])

    report = audit(site, kubeconfig=site.plane.kubeconfig_of(site.namespace, "default", tmp_path / "tenant"))

    assert (report.summary.releases, report.findings) == (1, report.of(STORED))
    [forbidden] = [entry for entry in report.unchecked if entry.reason == "you may not list secrets there"]
    assert "namespace kube-system" in forbidden.members and report.stderr == ""
    assert f"namespace {site.namespace}" not in forbidden.members and report.code != 2


def test_a_release_on_a_later_page_is_found_and_an_unreadable_one_is_reported(site):
    records = []
    for number in range(201):
        labels = {"owner": "helm", "name": "broken", "version": str(number + 1), "status": "superseded"}
        metadata = {"name": f"a{number}", "namespace": site.namespace, "labels": labels}
        records.append({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "helm.sh/release.v1"})
    created = site.plane.kubectl("create", "--validate=false", "--filename=-", stdin="".join(map(json.dumps, records)))
    assert created.returncode == 0, created.stderr
    history(site, [OLD_SCHEMA])

    report = audit(site, "--kube-version=1.32")

    assert report.of("skew/removed-api")
    assert any("its record cannot be read" in entry.reason for entry in report.unchecked)


def test_every_format(site, tmp_path):
    history(site, [OLD_SCHEMA])

    result = run(site, "--kube-version=1.32", *(f"--also={name}={tmp_path / name}" for name in FORMATS))

    assert result.code == 1
    for name in FORMATS:
        assert re.search(r"skew\\?/removed\\?-api", (tmp_path / name).read_text()), name


def test_a_namespace_that_is_not_there_is_a_clear_error(site):
    result = run(site, "--namespace=nowhere")

    assert result.code == 2 and "the cluster has no namespace nowhere" in result.stderr


def test_an_empty_namespace_is_no_failure(site):
    report = audit(site)

    assert report.code == 0 and [gap.kind for gap in report.unchecked] == ["not-deployed"]


def test_an_extension_api_that_is_down_is_no_failure(site):
    spec = {"group": "metrics.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec |= {"service": {"name": "metrics", "namespace": site.namespace}, "insecureSkipTLSVerify": True}
    service = rbac.thing("apiregistration.k8s.io/v1", "APIService", "v1.metrics.example.com") | {"spec": spec}
    history(site, [SETTINGS])
    rbac.apply(site.plane, [service])
    try:
        site.plane.wait_for("its group", lambda: "metrics.example.com" in json.dumps(site.plane.get("/apis")))
        report = audit(site)
    finally:
        rbac.remove(site.plane, [service])

    assert report.code == 0 and [gap.subject for gap in report.unchecked] == ["metrics.example.com/v1"]


def test_a_certificate_without_key_identifiers_is_accepted_as_by_kubectl(plane, monkeypatch):
    """This API server's has none, like those of older EKS and GKE clusters. urllib3 is strict from Python 3.13."""
    monkeypatch.setattr(urllib3.util.ssl_, "sys", SimpleNamespace(version_info=(3, 13)))
    api = Api.of_kubeconfig(plane.kubeconfig)
    cluster = json.loads(plane.kubeconfig.read_text())["clusters"][0]["cluster"]

    with pytest.raises(urllib3.exceptions.SSLError, match="Missing Authority Key Identifier"):
        urllib3.PoolManager(ca_certs=cluster["certificate-authority"], retries=False).request("GET", cluster["server"])
    assert api.get("/version")["minor"] == "25"


def test_a_certificate_of_another_authority_is_rejected(plane, tmp_path):
    config = json.loads(plane.kubeconfig.read_text())
    config["clusters"][0]["cluster"]["certificate-authority"] = "ca.crt"
    cli.write(tmp_path, {"kubeconfig": json.dumps(config), "ca.crt": key_pair(tmp_path)["ca.crt"]})

    result = cli.run(tmp_path, "cluster", "--kubeconfig=kubeconfig")

    assert result.code == 2 and "SSLError" in result.stderr


def test_an_api_server_that_fails_in_mid_run_gives_exit_2_with_the_findings_so_far(site, monkeypatch, capsys):
    history(site, [OLD_SCHEMA])
    site.release = "zoo"
    history(site, [SETTINGS])
    site.release, get = "web", Api.get
    scope = ["--kubeconfig", str(site.plane.kubeconfig), "--namespace", site.namespace]

    with ExitStack() as outage:

        def get_until_the_second_release(api, path, *arguments, **query):
            if path.endswith(".zoo.v1") and not killed:
                killed.append(outage.enter_context(site.plane.away()))
            return get(api, path, *arguments, **query)

        killed = []
        monkeypatch.setattr(Api, "get", get_until_the_second_release)
        code = cluster.main([*scope, "--kube-version=1.32", "--format=json"], standalone_mode=False)

    report = json.loads(capsys.readouterr().out)
    assert code == 2 and "skew/removed-api" in {finding["rule"] for finding in report["findings"]}
    assert "the rest of the cluster" in {gap["subject"] for gap in report["unchecked"] if gap["kind"] == "network"}
