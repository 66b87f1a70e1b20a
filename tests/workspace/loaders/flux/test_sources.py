"""What a source's artifact holds, and checkouts of other repositories."""

import pytest

from chartlint.documents.reader import read_all
from tests.support import cli
from tests.support.flux import (
    OLD_BUDGET,
    URL,
    cluster_set,
    config_map,
    joined,
    kustomization,
    made,
    reasons,
    release,
    source,
    yaml,
)
from tests.support.rbac import workload

OTHER = "https://git.example.com/tenants/shop"
SHOP = {"kind": "GitRepository", "name": "shop", "namespace": "flux-system"}
TENANT = {"deploy/budget.yaml": OLD_BUDGET} | cli.chart({"templates/budget.yaml": OLD_BUDGET}, at="chart")


def fleet(root, user, files=None):
    return cluster_set(root, {"apps/shop.yaml": joined(source("GitRepository", "shop", OTHER), user), **(files or {})})


@pytest.mark.parametrize(
    ("user", "file"),
    [
        (kustomization("shop", "./deploy", sourceRef=SHOP), "../shop/deploy/budget.yaml"),
        (release(chart={"chart": "./chart", "sourceRef": SHOP}), "../shop/chart/templates/budget.yaml"),
    ],
    ids=["manifests", "chart"],
)
def test_a_checkout_is_checked_as_the_source(tmp_path, user, file):
    root = fleet(tmp_path / "fleet", user)
    cli.commit(tmp_path / "shop", TENANT)

    assert cli.check(root).findings == []
    assert cli.check(root, "--source", f"{OTHER}.git=../shop").only("skew/removed-api").file == file


def test_the_config_names_a_checkout_inside_the_repository(tmp_path):
    config = {".chartlint.yaml": yaml({"version": 1, "sources": {OTHER: "vendor/shop"}}), ".gitignore": "vendor\n"}
    root = fleet(tmp_path, kustomization("shop", "./deploy", sourceRef=SHOP), config)
    cli.commit(root / "vendor/shop", TENANT)

    assert cli.check(root).only("skew/removed-api").file == "vendor/shop/deploy/budget.yaml"


def test_a_path_that_the_checkout_lacks(tmp_path):
    root = fleet(tmp_path / "fleet", kustomization("shop", "./absent", sourceRef=SHOP))
    cli.commit(tmp_path / "shop", TENANT)

    assert cli.check(root, "--source", f"{OTHER}=../shop").only("release/missing-path").level == "error"


def test_a_checkout_is_the_same_in_the_base(tmp_path):
    claim = made("v1", "PersistentVolumeClaim", "data", "apps", spec={"resources": {"requests": {"storage": "5Gi"}}})
    root = fleet(tmp_path / "fleet", kustomization("shop", "./old", sourceRef=SHOP))
    cli.commit(tmp_path / "shop", {"old/claim.yaml": claim, "new/settings.yaml": config_map("settings")})
    user = kustomization("shop", "./new", sourceRef=SHOP)
    cli.write(root, {"apps/shop.yaml": joined(source("GitRepository", "shop", OTHER), user)})

    report = cli.check(root, "--source", f"{OTHER}=../shop", "--base", "HEAD")

    assert "prunes PersistentVolumeClaim data with its 5Gi" in report.only("upgrade/data-deleted").message


@pytest.mark.parametrize(("value", "error"), [(OTHER, "write it as URL=DIR"), (f"{OTHER}=absent", "not a directory")])
def test_a_bad_source_option(tmp_path, value, error):
    result = cli.run(tmp_path, "check", "--source", value)

    assert result.code == 2 and error in result.stderr


@pytest.mark.parametrize(("paths", "rules"), [(["apps"], ["release/missing-path"]), (["apps", "more"], [])])
def test_a_sparse_checkout(tmp_path, paths, rules):
    users = source("GitRepository", "shop", URL, sparseCheckout=paths), kustomization("more", "./more", sourceRef=SHOP)
    report = cli.check(cluster_set(tmp_path, {"apps/all.yaml": joined(*users), "more/a.yaml": config_map("a")}))

    assert [finding.rule for finding in report.findings] == rules


@pytest.mark.parametrize(("flag", "levels"), [("--no-remote-bases=true", ["error"]), ("--log-level=info", [])])
def test_a_remote_base(tmp_path, flag, levels):
    controller = workload("Deployment", "flux", "flux-system", image="kustomize-controller:v1", args=[flag])
    files = {"clusters/prod/flux.yaml": yaml(controller), "apps/kustomization.yaml": yaml({"resources": [OTHER]})}

    report = cli.check(cluster_set(tmp_path, files))

    assert [finding.level for finding in report.of("release/build-fails")] == levels
    assert "remote base" in reasons(report)


def test_the_flux_operator_turns_the_artifact_gate_on_itself(tmp_path):
    patch = {"target": {"name": "kustomize-controller"}, "patch": "value: --concurrent=10"}
    instance = {"sync": {"url": URL, "path": "cluster"}, "kustomize": {"patches": [patch]}}
    user = kustomization("web", "./", sourceRef={"kind": "ExternalArtifact", "name": "web"})
    cli.commit(tmp_path, {"values.yaml": yaml({"instance": instance}), "cluster/web.yaml": user})

    report = cli.check(tmp_path)

    assert (report.summary.kustomizations, report.of("release/external-artifact")) == (1, [])


def test_render_prints_plain_objects_too(tmp_path):
    root = cluster_set(tmp_path, {"apps/all.yaml": joined(config_map("plain"), release())}, targetNamespace="shop")

    def rendered(*options):
        bodies = [document.value for document in read_all(cli.run(root, "render", "--offline", *options).stdout)]
        return [f"{body['kind']} {body['metadata']['namespace']}/{body['metadata']['name']}" for body in bodies]

    assert {"ConfigMap shop/plain", "HelmRelease shop/web", "ConfigMap shop/web"} < set(rendered())
    assert rendered("--charts-only") == ["ConfigMap shop/web"]
