"""A snapshot shows the cluster before the change, so what the change may add or remove gives no error."""

import pytest

from chartlint.snapshot.snapshot import StoredRelease
from tests.support import cli, crds, flux, policies
from tests.support.changes import deployment
from tests.support.rbac import thing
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

REMOTE = {"chart": "far", "version": "1.0.0", "sourceRef": flux.OWN | {"kind": "HelmRepository", "name": "charts"}}
FAR = StoredRelease("default", "far", 1, "deployed", "far", "1.0.0")
SOURCES = flux.joined(
    flux.source("HelmRepository", "charts", "https://charts.example.com"),
    flux.source("GitRepository", "platform", "https://git.example.com/acme/platform", ref={"tag": "v1"}),
)
PLATFORM = flux.kustomization("platform", "./deploy", sourceRef=flux.OWN | {"name": "platform"})
TENANT = crds.crd(kind="Tenant").replace("example.com", "tenants.example.org")
# A Secret, an account, a namespace and an API that the cluster lacks.
NEEDY = chart(
    reader(),
    policies.web(name="worker", pod={"serviceAccountName": "worker"}),
    thing("v1", "ConfigMap", "dashboard", "monitoring"),
) | {"apps/sources.yaml": flux.joined(SOURCES, crds.resource(namespace="shop"))}


def errors(report):
    return {rule for rule, level in found(report) if level == "error"}


def test_nothing_in_the_change_fills_the_gaps(tmp_path):
    deployed = {"apps/far.yaml": flux.release("far", "default", REMOTE), "apps/platform.yaml": PLATFORM}

    report = check(fleet(tmp_path, NEEDY | deployed), {}, in_fleet(PLATFORM, releases=[FAR]), "--base", "HEAD")

    assert errors(report) == {
        "reference/missing-object",
        "rbac/missing-account",
        "chart/missing-namespace",
        "skew/unserved-api",
    }


@pytest.mark.parametrize(
    "added",
    [
        flux.release("far", "default", REMOTE),
        flux.yaml(OPERATOR),
        flux.yaml(
            thing(RBAC, "ClusterRoleBinding", "operator")
            | {
                "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
                "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "default"}],
            }
        ),
        flux.made("tenants.example.org/v1", "Tenant", "acme", "default"),
    ],
    ids=["remote-chart", "operator", "cluster-admin", "custom-resource"],
)
def test_what_the_change_adds_may_fill_the_gaps(tmp_path, added):
    report = check(fleet(tmp_path, NEEDY | {"apps/added.yaml": added}), {}, in_fleet(TENANT))

    assert errors(report) == set()
    assert report.only("reference/missing-object").level == "warning"


@pytest.mark.parametrize(
    "changed",
    [
        {"apps/far.yaml": flux.release("far", "default", REMOTE, values={"installCRDs": True})},
        {"apps/sources.yaml": NEEDY["apps/sources.yaml"].replace("tag: v1", "tag: v2")},
        {"apps/kustomization.yaml": "resources: [shop.yaml, web.yaml, sources.yaml, 'https://example.com/all.yaml']"},
    ],
    ids=["values", "tag", "remote-base"],
)
def test_a_change_to_what_cannot_be_built_may_fill_the_gaps(tmp_path, changed):
    deployed = {"apps/far.yaml": flux.release("far", "default", REMOTE), "apps/platform.yaml": PLATFORM}
    taken = in_fleet(PLATFORM, flux.kustomization("apps", "./apps"), releases=[FAR])

    report = check(fleet(tmp_path, NEEDY | deployed), changed, taken, "--base", "HEAD")

    assert errors(report) == set()


def test_a_new_operator_may_upgrade_its_crd(tmp_path):
    files = chart(crds.resource(spec={"size": "big"})) | {"apps/operator.yaml": flux.yaml(OPERATOR)}

    assert errors(check(fleet(tmp_path, files), {}, in_fleet(crds.crd()))) == set()


def test_another_chart_creates_the_values(tmp_path):
    store = {"secretStoreRef": {"name": "vault", "kind": "ClusterSecretStore"}, "dataFrom": [{"extract": {"key": "a"}}]}
    external = flux.made("external-secrets.io/v1", "ExternalSecret", "values", "shop", spec=store)
    other = {"apps/other.yaml": flux.release("other", "shop", {"chart": "./charts/other"})}
    files = chart(deployment()) | chart(external, at="charts/other") | other
    root = fleet(tmp_path, files, valuesFrom=[{"kind": "Secret", "name": "values"}])

    assert found(check(root, {}, in_fleet(), "--select", "release")) == []


def test_a_controller_may_add_a_key_to_its_own_secret(tmp_path):
    owned = secret(key="old")
    owned["metadata"]["ownerReferences"] = [{"apiVersion": "example.com/v1", "kind": "Database", "name": "main"}]
    root = fleet(tmp_path, chart(reader()), valuesFrom=[{"kind": "Secret", "name": "database"}])

    assert found(check(root, {}, in_fleet(owned))) == []


LIMITS = policies.limit_range(max={"memory": "1Gi"})
OF_OLD_RELEASE = {"helm.toolkit.fluxcd.io/name": "old", "helm.toolkit.fluxcd.io/namespace": "shop"}


@pytest.mark.parametrize(
    ("limits", "owner"),
    [
        (marked(of_release(LIMITS, "old"), OF_OLD_RELEASE), flux.release("old", "shop")),
        (of_kustomization(LIMITS, "old"), flux.kustomization("old", "./old")),
    ],
    ids=["helm-release", "kustomization"],
)
def test_an_object_goes_with_the_owner_that_the_change_removes(tmp_path, limits, owner):
    root = fleet(tmp_path, chart(policies.web(memory="2Gi")))

    assert found(check(root, {}, in_fleet(limits, of_kustomization(owner)))) == []


@pytest.mark.parametrize(
    ("annotations", "spec"),
    [({"kustomize.toolkit.fluxcd.io/reconcile": "disabled"}, {}), ({}, {"suspend": True})],
    ids=["not-reconciled", "suspended"],
)
def test_flux_does_not_prune(tmp_path, annotations, spec):
    files = chart(reader()) | {"clusters/prod/secrets.yaml": flux.kustomization("secrets", "./secrets", **spec)}
    root = fleet(tmp_path, files | {"secrets/other.yaml": flux.config_map("other", "shop")})

    report = check(root, {}, in_fleet(marked(of_kustomization(secret(), "secrets"), {}, annotations)))

    assert report.of("reference/") == []


def test_an_object_of_the_release_may_have_another_manager(tmp_path):
    settings = thing("v1", "ConfigMap", "settings", "shop")
    taken = snapshot(SHOP, marked(of_release(settings), {"app.kubernetes.io/managed-by": "operator"}), releases=[WEB])

    assert found(check(tmp_path, chart(settings), taken, *NAMED)) == []


def test_another_standalone_chart_may_fill_the_gaps(tmp_path):
    files = chart(reader()) | chart(secret(), at="charts/database")

    assert (
        errors(check(tmp_path, files, snapshot(SHOP, of_release(deployment()), releases=[WEB]), "-n", "shop")) == set()
    )


@pytest.mark.parametrize(("path", "code"), [("./clusters/staging", 2), ("./moved", 0)])
def test_the_snapshot_of_another_cluster_is_refused(tmp_path, path, code):
    root = fleet(tmp_path, chart(deployment()) | flux.bootstrap("clusters/staging"))
    cli.write(root, {"s.json": in_fleet(of_kustomization(flux.kustomization("flux-system", path), "flux-system"))})

    result = cli.run(root, "check", "--offline", "--snapshot", "s.json", "clusters/prod")

    assert result.code == code
    assert ("s.json is the snapshot of clusters/staging, not of clusters/prod" in result.stderr) == (code == 2)
