"""What the rules on broken charts, APIs, hook accounts and kept names predict is what real Helm does."""

from pathlib import Path

import pytest

from tests.support import oracle, pages
from tests.support.control_plane import ControlPlane

# Where a finding's message is itself Helm's error, it has no outcome beside it.
OUTCOMES = {
    "chart/invalid-chart": 'chart.metadata.version "latest" is invalid',
    "chart/invalid-manifest": "",
    "chart/template-error": "settings.yaml:6:…nil pointer evaluating interface {}.host",
    "chart/values-refused": "",
    "chart/values-schema": "values don't meet the specifications of the schema…replicas",
    "skew/kube-version": "",
    "skew/removed-api": "",
    "skew/unserved-api": "",
    "skew/unserved-lookup": "",
}


@pytest.mark.parametrize("rule", OUTCOMES)
def test_the_install_fails(rule: str, control_plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
    oracle.prove(rule, control_plane, helm, tmp_path, outcome=OUTCOMES[rule])


def test_a_hook_without_its_account_hangs(control_plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
    oracle.prove("rbac/hook-account", control_plane, helm, tmp_path, hangs=True)


def test_a_moving_name_breaks_the_rollback_on_helm_3(control_plane: ControlPlane, helm3: Path, tmp_path: Path) -> None:
    page = pages.page("keep/moving-name")
    with oracle.Site(control_plane, helm3, tmp_path) as site:
        finding = site.predict(page.failing).only(page.rule)
        site.assert_fails(upgrade_and_roll_back(site, page.failing), finding.outcome)
    with oracle.Site(control_plane, helm3, tmp_path) as site:
        assert upgrade_and_roll_back(site, page.fixed).succeeded


def test_a_moving_name_only_leaves_orphans_on_helm_4(control_plane: ControlPlane, helm4: Path, tmp_path: Path) -> None:
    page = pages.page("keep/moving-name")
    with oracle.Site(control_plane, helm4, tmp_path) as site:
        finding = site.predict(page.failing).only(page.rule)
        assert (finding.level, finding.outcome) == ("note", "")
        assert upgrade_and_roll_back(site, page.failing).succeeded

    left = control_plane.get(f"/api/v1/namespaces/{site.namespace}/secrets")["items"]
    assert [secret["metadata"]["name"] for secret in left] == ["signing-key-2.4.0", "signing-key-2.5.0"]


def upgrade_and_roll_back(site: oracle.Site, example: pages.Example) -> oracle.Attempt:
    assert site.deploy(example).succeeded
    assert site.deploy(example, "--set", "version=2.5.0").succeeded
    return site.helm("rollback", site.release)
