"""What the keep/ and upgrade/ rules predict of an upgrade, a rollback or an uninstall is what real Helm does."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from chartlint.system.install import CondaBuild
from tests.support import oracle, pages, programs
from tests.support.control_plane import ApiError, ControlPlane
from tests.support.pages import Example

CLAIM, SECRET = "persistentvolumeclaims/web-data", "secrets/db-auth"


@pytest.fixture
def site(control_plane: ControlPlane, helm: Path, tmp_path: Path) -> Iterator[oracle.Site]:
    with oracle.Site(control_plane, helm, tmp_path) as site:
        yield site


@pytest.fixture
def other_site(control_plane: ControlPlane, helm: Path, tmp_path: Path) -> Iterator[oracle.Site]:
    with oracle.Site(control_plane, helm, tmp_path) as site:
        yield site


@pytest.mark.parametrize("rule", ["upgrade/chart-refuses", "upgrade/immutable-field", "upgrade/not-adopted"])
def test_the_upgrade_is_refused(rule: str, control_plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
    oracle.prove(rule, control_plane, helm, tmp_path)


@pytest.mark.parametrize(
    ("rule", "path"),
    [
        ("keep/added-too-late", CLAIM),
        ("keep/on-hook", CLAIM),
        ("upgrade/data-deleted", CLAIM),
        ("upgrade/install-only", SECRET),
        ("upgrade/turned-hook", "configmaps/routes"),
    ],
)
def test_the_upgrade_deletes_it(rule: str, path: str, site: oracle.Site, other_site: oracle.Site) -> None:
    page = pages.page(rule)

    assert not survives_upgrade(site, page.failing, path)
    if rule == "upgrade/turned-hook":
        upgrade(other_site, page.fixed)
        assert live(other_site, "configmaps/hook-routes")
    else:
        assert survives_upgrade(other_site, page.fixed, path)


def test_a_label_keeps_nothing(site: oracle.Site) -> None:
    page = pages.page("keep/ineffective")
    for example, is_kept in ((page.failing, False), (page.fixed, True)):
        deploy(site, example)
        uninstall(site)
        assert bool(live(site, CLAIM)) == is_kept


def test_a_kept_claim_goes_with_its_namespace(site: oracle.Site, other_site: oracle.Site) -> None:
    page = pages.page("keep/deleted-with-parent")
    deploy(other_site, page.fixed)
    uninstall(other_site)
    deploy(site, page.failing)

    assert "[PersistentVolumeClaim] web-data" in uninstall(site)
    site.plane.wait_for("the claim to go", lambda: not live(site, CLAIM, f"{site.namespace}-storage"))
    assert live(other_site, CLAIM, f"{other_site.namespace}-storage")


def test_a_reinstall_meets_a_new_password(site: oracle.Site) -> None:
    page = pages.page("keep/lost-password")
    for example, is_same in ((page.failing, False), (page.fixed, True)):
        deploy(site, example)
        claim, secret = live(site, "persistentvolumeclaims/data"), live(site, SECRET)
        uninstall(site)
        deploy(site, example)
        assert live(site, "persistentvolumeclaims/data")["metadata"]["uid"] == claim["metadata"]["uid"]
        assert (live(site, SECRET)["data"] == secret["data"]) == is_same


def test_an_upgrade_makes_a_new_password(site: oracle.Site) -> None:
    page = pages.page("upgrade/regenerated-secret")
    deploy(site, page.failing)
    for example, is_same in ((page.failing, False), (page.fixed, True)):
        before = live(site, SECRET)["data"]
        deploy(site, example)
        assert (live(site, SECRET)["data"] == before) == is_same


def test_dropping_a_kept_object_breaks_the_rollback(site: oracle.Site, other_site: oracle.Site, helm: Path) -> None:
    page = pages.page("keep/dropped-object")
    findings = site.predict(page.failing).of(page.rule)
    upgrade(site, page.failing)
    rollback = site.helm("rollback", site.release, "1")

    assert bool(findings) == (helm == programs.helm("3"))
    if findings:
        site.assert_fails(rollback, findings[0].outcome)
        rollback = site.helm("rollback", site.release, "1")
    assert rollback.succeeded, rollback.output
    upgrade(other_site, page.fixed)
    deploy(other_site, page.failing)
    assert other_site.helm("rollback", other_site.release).succeeded


def test_the_next_version_is_refused(site: oracle.Site, other_site: oracle.Site) -> None:
    page = pages.page("upgrade/moving-field")

    def next_version(site: oracle.Site, example: Example) -> oracle.Attempt:
        deploy(site, example)
        return site.deploy(
            Example(example.files | {"Chart.yaml": example.files["Chart.yaml"].replace("1.0.0", "1.0.1")})
        )

    site.assert_fails(next_version(site, page.failing), site.predict(page.failing).only(page.rule).outcome)
    assert next_version(other_site, page.fixed).succeeded


def test_the_next_version_deletes_a_claim_that_it_renames(site: oracle.Site) -> None:
    example = pages.page("upgrade/moving-name").failing
    files = example.files | {"Chart.yaml": example.files["Chart.yaml"].replace("1.0.0", "1.0.1")}

    assert not survives_upgrade(site, Example(files, before=example), "persistentvolumeclaims/data-1.0.0")


def test_a_nameless_entry_stops_helm_3_until_its_list_goes(site: oracle.Site, helm: Path) -> None:
    page = pages.page("upgrade/nameless-entry")
    named = Example(page.failing.files | {"values.yaml": "pullSecret: a"}, ("--base", "HEAD"), before=page.failing)
    findings = site.predict(named).of(page.rule)
    deploy(site, page.failing)

    assert [finding.level for finding in findings] == ["error"] * (helm == programs.helm("3"))
    for attempt in map(site.deploy, (page.failing, named)):
        if findings:
            site.assert_fails(attempt, findings[0].outcome)
        else:
            assert attempt.succeeded, attempt.output
    deploy(site, page.fixed)


def test_a_hook_meets_its_object_under_helm_3(site: oracle.Site, other_site: oracle.Site, helm: Path) -> None:
    page = pages.page("upgrade/hook-exists")
    name, text = "templates/settings.yaml", page.failing.files["templates/settings.yaml"]
    ordinary = Example(page.failing.files | {name: text.partition("  annotations:")[0]})
    brief = page.failing.files | {name: text.replace("hook-failed", "hook-succeeded")}

    for where, example in ((site, page.failing), (other_site, Example(brief, ("--base", "HEAD"), before=ordinary))):
        findings = where.predict(example).of(page.rule)
        deploy(where, example.before or example)
        attempt = where.deploy(example)
        assert [finding.level for finding in findings] == ["error"] * (helm == programs.helm("3"))
        if findings:
            where.assert_fails(attempt, findings[0].outcome)
        else:
            assert attempt.succeeded, attempt.output
    deploy(site, page.fixed)


def test_recreate_is_refused_only_server_side(site: oracle.Site, other_site: oracle.Site, helm: Path) -> None:
    page = pages.page("upgrade/recreate-strategy")
    findings = site.predict(page.failing).of(page.rule)
    deploy(site, page.failing.before)
    attempt = site.deploy(page.failing)

    assert bool(findings) == (helm == programs.helm("4")) != attempt.succeeded
    if findings:
        site.assert_fails(attempt, findings[0].outcome)
        upgrade(other_site, page.fixed)
        deploy(other_site, page.failing)


def test_scaled_replicas_conflict_only_server_side(site: oracle.Site, helm: Path) -> None:
    page = pages.page("upgrade/replicas-conflict")
    findings = site.predict(page.failing).of(page.rule)
    deploy(site, page.failing)
    scale = f"/apis/apps/v1/namespaces/{site.namespace}/deployments/web/scale?fieldManager=autoscaler"
    site.plane.request("PATCH", scale, {"spec": {"replicas": 5}})
    attempt = site.deploy(page.failing)

    assert bool(findings) == (helm == programs.helm("4")) != attempt.succeeded
    if findings:
        site.assert_fails(attempt, findings[0].outcome)
    deploy(site, page.fixed)


def test_dropped_replicas_fall_back_to_one(site: oracle.Site) -> None:
    upgrade(site, pages.page("upgrade/replicas-dropped").failing)

    assert site.plane.get(f"/apis/apps/v1/namespaces/{site.namespace}/deployments/web")["spec"]["replicas"] == 1


def test_a_service_stays_headless(site: oracle.Site) -> None:
    page = pages.page("upgrade/still-headless")
    upgrade(site, page.failing)
    assert live(site, "services/web")["spec"]["clusterIP"] == "None"
    deploy(site, page.fixed)
    assert live(site, "services/web-http")["spec"]["clusterIP"] != "None"


def test_early_helm_4_prunes_a_new_api_version(control_plane: ControlPlane, helm4: Path, tmp_path: Path) -> None:
    example = pages.page("upgrade/api-version-pruned").failing
    for helm, left in ((programs.program(CondaBuild("helm", "kubernetes-helm", "4.0.4")), 0), (helm4, 1)):
        with oracle.Site(control_plane, helm, tmp_path) as site:
            upgrade(site, example)
            scalers = control_plane.get(f"/apis/autoscaling/v2/namespaces/{site.namespace}/horizontalpodautoscalers")
            assert len(scalers["items"]) == left


def deploy(site: oracle.Site, example: Example | None, *more: str) -> None:
    assert example
    attempt = site.deploy(example, *more)
    assert attempt.succeeded, attempt.output


def upgrade(site: oracle.Site, example: Example) -> None:
    deploy(site, example.before)
    deploy(site, example)


def uninstall(site: oracle.Site) -> str:
    attempt = site.helm("uninstall", site.release)
    assert attempt.succeeded, attempt.output
    return attempt.output


def survives_upgrade(site: oracle.Site, example: Example, path: str) -> bool:
    deploy(site, example.before or example)
    uid = live(site, path)["metadata"]["uid"]
    deploy(site, example)
    return bool(live(site, path).get("metadata", {}).get("uid") == uid)


def live(site: oracle.Site, path: str, namespace: str = "") -> dict[str, Any]:
    """Empty if it is gone, or going."""
    try:
        found = site.plane.get(f"/api/v1/namespaces/{namespace or site.namespace}/{path}")
    except ApiError as error:
        assert error.status == 404
        return {}
    return {} if "deletionTimestamp" in found["metadata"] else found
