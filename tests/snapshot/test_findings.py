"""The files lie over the snapshot, and what was unknown becomes yes or no."""

import re

import pytest

from chartlint.config.config import config_of
from chartlint.model.errors import ChartlintError
from chartlint.snapshot.snapshot import StoredRelease
from tests.support import cli, crds, flux, policies
from tests.support.changes import deployment
from tests.support.rbac import thing, workload
from tests.support.snapshot_checks import (
    NAMED,
    OPERATOR,
    RBAC,
    SHOP,
    WEB,
    chart,
    check,
    fleet,
    found,
    in_fleet,
    reader,
    secret,
)
from tests.support.snapshots import marked, of_kustomization, of_release, snapshot

MISSING = [("reference/missing-object", "error")]


@pytest.mark.parametrize(
    ("taken", "expected"),
    [
        (snapshot(SHOP), MISSING),
        (snapshot(SHOP, secret()), []),
        (snapshot(SHOP, secret(key="pass")), [("reference/missing-key", "error")]),
        (snapshot(SHOP, forbidden=["Secret"]), []),
        (snapshot(secret(namespace="a"), secret(namespace="b")), [("reference/missing-object", "warning")]),
    ],
    ids=["absent", "present", "other-key", "forbidden", "copied-to-new-namespaces"],
)
def test_a_secret(tmp_path, taken, expected):
    assert found(check(tmp_path, chart(reader()), taken, *NAMED)) == expected


def test_what_a_release_may_do_without_stays_a_warning(tmp_path):
    static = {"spec": policies.pvc("1Gi")["spec"] | {"storageClassName": "manual"}}
    service = {"service": {"name": "absent", "port": {"number": 80}}}
    spec = {"ingressClassName": "gce", "defaultBackend": service, "tls": [{"secretName": "tls"}]}
    files = chart(
        policies.pvc("1Gi") | static,
        thing("networking.k8s.io/v1", "Ingress", "web") | {"spec": spec},
        marked(reader("serving"), {}, {"service.beta.openshift.io/serving-cert-secret-name": "serving"}),
        workload("Deployment", "traced", env=[{"name": "A", "value": "http://jaeger.shop.svc"}]),
    )

    report = check(tmp_path, files, snapshot(SHOP, thing("v1", "PersistentVolume", "disk") | static), *NAMED)

    assert {re.search(r"creates (\w+ \w+)", finding.message)[1]: finding.level for finding in report.findings} == {
        "Service absent": "error",
        **dict.fromkeys(("StorageClass manual", "IngressClass gce", "Secret tls"), "warning"),
        **dict.fromkeys(("Secret serving", "Service jaeger"), "warning"),
    }


def test_a_guessed_namespace_or_name_gives_no_error(tmp_path):
    files = chart(reader(), reader("{{ .Release.Name }}-db") | {"metadata": {"name": "other"}})
    taken = snapshot(SHOP, secret(), of_release(thing("apps/v1", "Deployment", "web", "shop")), releases=[WEB])

    assert found(check(tmp_path, files, taken)) == [("reference/missing-object", "warning")]


def test_an_object_that_helm_may_not_adopt(tmp_path):
    mine, theirs, loose = (thing("v1", "ConfigMap", name, "shop") for name in ("mine", "theirs", "loose"))
    taken = snapshot(SHOP, of_release(mine), of_release(theirs, "cart"), loose)

    report = check(tmp_path, chart(mine, theirs, loose), taken, *NAMED)

    assert found(report) == [("upgrade/two-owners", "error")] * 2
    assert "ConfigMap theirs, which exists in the cluster and belongs to the release shop/cart" in report.stdout
    assert "ConfigMap loose, which exists in the cluster and belongs to no release" in report.stdout


@pytest.mark.parametrize(("version", "expected"), [("2.3.0", [("upgrade/two-owners", "error")]), ("2.7.0", [])])
def test_the_flux_version_comes_from_the_snapshot(tmp_path, version, expected):
    loose = thing("v1", "ConfigMap", "loose", "shop")

    assert found(check(fleet(tmp_path, chart(loose)), {}, snapshot(loose, flux=version))) == expected


def test_the_version_and_the_apis_reach_the_render(tmp_path):
    guard = '{{ if .Capabilities.APIVersions.Has "example.com/v1/Topic" }}\n%s{{ end }}\n'
    taken = snapshot(crds.crd(), minor=25)

    report = check(tmp_path, chart(guard % flux.OLD_BUDGET.replace("apps", "shop")), taken, *NAMED)

    assert "on Kubernetes 1.25" in report.only("skew/removed-api").message


@pytest.mark.parametrize(
    ("files", "installed", "expected"),
    [
        ({}, [], [("skew/unserved-api", "error")]),
        ({}, [crds.crd()], []),
        ({"apps/operator.yaml": flux.yaml(OPERATOR)}, [], []),
        (
            {
                "apps/other.yaml": flux.release(
                    "other", "shop", {"chart": "far", "sourceRef": flux.OWN | {"kind": "HelmRepository"}}
                )
            },
            [],
            [],
        ),
    ],
    ids=["absent", "from-an-operator", "new-operator", "new-release-that-does-not-render"],
)
def test_a_crd(tmp_path, files, installed, expected):
    root = fleet(tmp_path, chart(crds.resource()) | files)

    assert found(check(root, {}, in_fleet(*installed), "--select", "skew")) == expected


def test_a_crd_in_the_files_replaces_the_one_in_the_cluster(tmp_path):
    installed = marked(crds.crd("v1", "v1beta1", "v1alpha1"), {}) | {"status": {"storedVersions": ["v1beta1", "v1"]}}
    files = chart(crds.resource(spec={"size": "big"})) | {"apps/crd.yaml": crds.crd(spec={"size": {"type": "string"}})}

    report = check(fleet(tmp_path, files), {}, in_fleet(installed))

    assert found(report) == [("skew/crd-stored-version", "error")]
    assert "drops the version v1beta1" in report.findings[0].message


@pytest.mark.parametrize("is_done_by_hand", [False, True])
def test_what_was_done_by_hand_in_the_cluster_counts(tmp_path, is_done_by_hand):
    settings, old, new = thing("v1", "ConfigMap", "settings", "shop"), crds.crd(), crds.crd("v1", "v2")
    hook = marked(settings, {}, {"helm.sh/hook": "pre-install"})
    cli.commit(tmp_path, chart(hook) | {"charts/web/crds/crd.yaml": old})
    files = chart(settings, crds.resource("v2")) | {"charts/web/crds/crd.yaml": new}
    taken = snapshot(SHOP, *((of_release(settings), new) if is_done_by_hand else (hook, old)))

    report = check(tmp_path, files, taken, "--base", "HEAD", *NAMED)

    expected = {("upgrade/not-adopted", "error"), ("skew/crd-not-upgraded", "error")}
    assert {brief[:2] for brief in report.brief} == (set() if is_done_by_hand else expected)


def test_a_chart_replaces_its_own_quota_and_meets_the_others(tmp_path):
    taken = snapshot(SHOP, of_release(policies.quota({"pods": "1"})), policies.limit_range(max={"memory": "1Gi"}))
    files = chart(policies.quota({"pods": "5"}), policies.web(replicas=3, memory="2Gi"))

    assert found(check(tmp_path, files, taken, *NAMED)) == [("policy/limit-range", "error")]


def test_a_policy_with_parameters_in_a_config_map_stays_unknown(tmp_path):
    bound = {"paramRef": {"name": "limits", "namespace": "shop"}}
    kind = {"apiVersion": "v1", "kind": "ConfigMap"}
    policy = policies.policy("params.data.allow == 'yes'", bound=bound, paramKind=kind)
    taken = snapshot(SHOP, *policy, flux.config_map("limits", "shop", allow="yes"))

    report = check(tmp_path, chart(deployment()), taken, *NAMED)

    assert found(report) == []
    assert "depends on what only the cluster knows" in flux.reasons(report)


@pytest.mark.parametrize(
    ("left", "expected"),
    [
        (of_release(secret()), MISSING),
        (of_kustomization(secret()), MISSING),
        (marked(of_release(secret()), {}, {"helm.sh/resource-policy": "keep"}), []),
        (of_kustomization(secret(), "of-another-repository"), []),
    ],
    ids=["by-helm", "by-flux", "kept", "foreign"],
)
def test_what_the_files_no_longer_have_is_pruned(tmp_path, left, expected):
    assert found(check(fleet(tmp_path, chart(reader())), {}, in_fleet(left, releases=[WEB]))) == expected


def test_values_and_namespaces_of_a_helm_release(tmp_path):
    values = [{"kind": "Secret", "name": name} for name in ("there", "other-key", "absent")]
    root = fleet(tmp_path, chart(deployment()), valuesFrom=values, targetNamespace="manual", storageNamespace="nowhere")
    taken = in_fleet(policies.namespace("manual"), secret("there", key="values.yaml"), secret("other-key"))

    report = check(root, {}, taken)

    assert [(finding.level, finding.message.partition("shop/web ")[2]) for finding in report.findings] == [
        ("error", "gets no values: Secret shop/other-key has no key values.yaml"),
        ("error", "gets no values: the cluster has no Secret shop/absent"),
        ("error", "keeps its records in the namespace nowhere, which is not in the cluster before the install"),
    ]


def test_a_release_for_another_cluster_does_not_see_the_snapshot(tmp_path):
    root = fleet(tmp_path, chart(crds.resource()), kubeConfig={"secretRef": {"name": "far"}})

    assert found(check(root, {}, in_fleet(secret("far")))) == []


ADMIN = thing(RBAC, "ClusterRoleBinding", "deployer") | {
    "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
    "subjects": [{"kind": "ServiceAccount", "namespace": "ci", "name": "deployer"}],
}
DEPLOYER = "system:serviceaccount:ci:deployer"


@pytest.mark.parametrize(
    ("user", "taken", "expected"),
    [
        (DEPLOYER, snapshot(), {("rbac/installer-rights", "error")}),
        (DEPLOYER, snapshot(ADMIN), set()),
        (DEPLOYER, snapshot(forbidden=["ClusterRoleBinding"]), set()),
        ("alice", snapshot(), set()),
    ],
    ids=["unbound", "bound", "forbidden", "person-with-unknown-groups"],
)
def test_the_installer(tmp_path, user, taken, expected):
    assert set(found(check(tmp_path, chart(deployment()), taken, *NAMED, "--as", user))) == expected


def test_rbac_leaves_out_what_the_cluster_grants(tmp_path):
    cli.write(tmp_path, chart(deployment()) | {"s.json": snapshot(ADMIN, days_old=40)})

    result = cli.run(tmp_path, "rbac", "--offline", "--missing", "--snapshot", "s.json", "--as", DEPLOYER, *NAMED)

    assert "Nothing is missing." in result.stdout
    assert result.stderr.startswith("the snapshot s.json: it is old")


@pytest.mark.parametrize(
    ("deployed", "arguments", "expected"),
    [
        ("1.0.0", (), [("upgrade/immutable-field", "error")]),
        ("1.0.0+1", ("--base", "HEAD"), [("upgrade/immutable-field", "error")]),
        ("1.1.0", (), []),
    ],
)
def test_a_range_is_checked_from_the_deployed_version(tmp_path, deployed, arguments, expected):
    old, new = (chart(deployment(f"v{minor}"), at=f"{minor}/web", version=f"1.{minor}.0") for minor in (0, 1))
    mirror = cli.write(tmp_path / "mirror", old | new)
    wanted = {"chart": "web", "version": "1.x", "sourceRef": flux.OWN | {"kind": "HelmRepository", "name": "charts"}}
    source = {"apps/source.yaml": flux.source("HelmRepository", "charts", "https://charts.example.com")}
    root = fleet(tmp_path / "fleet", source, chart=wanted)
    taken = in_fleet(releases=[StoredRelease("shop", "web", 3, "deployed", "web", deployed)])

    assert found(check(root, {}, taken, "--chart-mirror", mirror, *arguments)) == expected


def test_each_cluster_has_its_own_snapshot(tmp_path):
    staging = flux.bootstrap("clusters/staging") | {"clusters/staging/apps.yaml": flux.kustomization("apps", "./apps")}
    config = """
        version: 1
        snapshot: snapshots/staging.json
        overrides:
          - paths: clusters/prod
            snapshot: snapshots/prod.json
    """
    snapshots = {"snapshots/staging.json": in_fleet(secret()), "snapshots/prod.json": in_fleet()}
    root = fleet(tmp_path, chart(reader()) | staging | snapshots | {".chartlint.yaml": config})

    assert cli.check(root).only("reference/missing-object").message.endswith("Secret database (in clusters/prod)")

    for_both = cli.run(root, "check", "--offline", "--snapshot", "snapshots/prod.json")
    assert for_both.code == 2
    assert "snapshots/prod.json is the snapshot of one cluster, but the paths reach both" in for_both.stderr


@pytest.mark.parametrize(
    ("name", "error"), [("../s.json", "lies outside"), ("absent.json", "does not exist"), ("charts", "is not a file")]
)
def test_the_config_names_a_file_in_the_repository(tmp_path, name, error):
    config = cli.write(tmp_path / "repo", chart() | {".chartlint.yaml": f"version: 1\nsnapshot: {name}\n"})

    with pytest.raises(ChartlintError, match=f".chartlint.yaml:2: {name} {error}"):
        config_of(config, ())


def test_the_hook_checks_everything_when_the_snapshot_changes(tmp_path):
    config = {".chartlint.yaml": "version: 1\nsnapshot: prod.json\n", "prod.json": in_fleet(secret())}
    root = cli.write(fleet(tmp_path, chart(reader()) | config), {"prod.json": in_fleet()})

    result = cli.run(root, "hook", "--offline", "prod.json")

    assert result.code == 1
    assert "error[reference/missing-object]" in result.stdout


def test_the_baseline_accepts_what_the_snapshot_shows(tmp_path):
    cli.write(tmp_path, chart(reader()) | {"snapshot.json": snapshot(SHOP, days_old=40)})

    assert cli.run(tmp_path, "baseline", "--offline", "--snapshot", "snapshot.json", *NAMED).code == 0

    report = check(tmp_path, {}, snapshot(SHOP, days_old=40), *NAMED)
    assert (report.findings, report.unchecked, report.summary.in_baseline) == ([], [], 1)


def test_rendered_input_needs_its_namespace(tmp_path):
    cli.write(tmp_path, {"s.json": snapshot()})

    result = cli.run(tmp_path, "check", "--snapshot", "s.json", "-", stdin=flux.yaml(reader()))

    assert result.code == 2
    assert "standard input needs --namespace" in result.stderr
