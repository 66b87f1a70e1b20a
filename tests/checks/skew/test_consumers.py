"""Programs that are known only by the chart that a HelmRelease names."""

from typing import Any

import pytest

from chartlint.checks.skew import api_consumer
from chartlint.engine.levels import settled
from chartlint.model.release import Release
from chartlint.model.resource import Origin, Resource
from chartlint.model.rule import Problem
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.model.unknown import UNKNOWN
from chartlint.workspace.cluster import FileCluster

SWITCHED_ON = {"packaging": {"flux": {"enabled": True}}}


def warnings(chart: str, version: str | None, values: Any, flux: int = 8, source: str = "HelmRepository") -> list[str]:
    spec = {"chart": {"spec": {"chart": chart, "version": version, "sourceRef": {"kind": source}}}, "values": values}
    body = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "spec": spec}
    release = Release("web", declaration=Resource(body, Origin("release.yaml")))
    results = api_consumer.check.check(release, FileCluster(Target(Version(1, 34), flux=Version(2, flux))))
    problems = [settled(result) for result in results if isinstance(result, Problem)]
    assert all(problem.level == "warning" for problem in problems)
    return [problem.message for problem in problems]


@pytest.mark.parametrize(
    ("version", "needed"),
    [
        (None, "v2beta2"),
        ("15.x", "v2beta2"),
        (">15.0.1", "v2beta2"),
        ("14", "v2beta1"),
        ("<15.0.2", "v2beta1"),
        ("^7 || ~9.1", "v2beta1"),
        ("<8", ""),
        ("latest", ""),
        (UNKNOWN, ""),
    ],
)
def test_a_range_counts_by_its_newest_version(version: str | None, needed: str) -> None:
    found = warnings("kubeapps", version, SWITCHED_ON)

    assert [f"HelmRelease helm.toolkit.fluxcd.io/{needed}" in message for message in found] == [True] * bool(needed)


def test_a_range_that_reaches_a_fixed_version_is_left_alone() -> None:
    assert len(warnings("tofu-controller", "0.15.x", {})) == 1
    assert warnings("tofu-controller", ">=0.15.0", {}) == []


def test_a_chart_from_git_has_no_version_to_go_by() -> None:
    assert warnings("./chart/kubeapps", None, SWITCHED_ON, source="GitRepository") == []


@pytest.mark.parametrize(
    ("plugins", "more", "count"),
    [(["resources", "fluxv2-packages"], {}, 1), (["helm-packages"], SWITCHED_ON, 0), ([], SWITCHED_ON, 1), ([], {}, 0)],
)
def test_a_list_of_plugins_overrides_the_switch(plugins: list[str], more: dict[str, Any], count: int) -> None:
    assert len(warnings("kubeapps", "17.0.0", {"kubeappsapis": {"enabledPlugins": plugins}} | more, flux=3)) == count
