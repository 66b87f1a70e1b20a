"""The rules that depend on the flags of Flux's controllers."""

import pytest

from chartlint.checks.release import cross_namespace
from chartlint.flux.controllers import feature_gate
from tests.support.rbac import Body, cluster_of, release_of, thing, workload

FLAG, KEY = "--no-cross-namespace-refs", "sharding.fluxcd.io/key"


def controller(*args: str, name: str = "helm-controller", program: str = "helm-controller") -> Body:
    return workload("Deployment", name, "flux-system", image=f"ghcr.io/fluxcd/{program}:v1.4.0", args=list(args))


SHARDS = [controller(FLAG, f"--watch-label-selector=!{KEY}"), controller(f"--watch-label-selector={KEY}=a", name="a")]


@pytest.mark.parametrize(
    ("plain", "labels", "is_rejected"),
    [
        ([controller(f"{FLAG}=True", name="renamed")], {}, True),
        ([controller(FLAG, f"{FLAG}=false")], {}, False),
        ([controller(FLAG, name="kustomize-controller", program="kustomize-controller")], {}, False),
        ([controller(FLAG), controller(name="second")], {}, False),
        (SHARDS, {}, True),
        (SHARDS, {KEY: "a"}, False),
    ],
    ids=["renamed", "switched off", "other program", "they differ", "main shard", "other shard"],
)
def test_a_source_in_another_namespace(plain: list[Body], labels: Body, is_rejected: bool) -> None:
    body = thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "shop")
    body["metadata"]["labels"] = labels
    body["spec"] = {"chartRef": {"kind": "OCIRepository", "name": "web", "namespace": "far"}}

    assert len(list(cross_namespace.check.check(release_of(body).resources[0], cluster_of(plain)))) == is_rejected


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["--feature-gates", "Other=true,Gate=True"], True),
        (["--feature-gates=Gate=true", "--feature-gates=Gate=false"], False),
        (["--feature-gates=OtherGate=true"], None),
    ],
)
def test_feature_gates(args: list[str], expected: bool | None) -> None:
    assert feature_gate("HelmRelease", "Gate", cluster_of([controller(*args, name="renamed")])) is expected
