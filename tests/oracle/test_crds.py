"""What the rules on CRDs predict is what real Helm and a real API server do."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.support import cli, oracle, pages
from tests.support.control_plane import ControlPlane
from tests.support.crds import SPEC, crd, hook, resource
from tests.support.pages import Example

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
GROUP = "crds.example.com"
OWNED = {
    "labels": {"app.kubernetes.io/managed-by": "Helm"},
    "annotations": {"meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "NAMESPACE"},
}
WIDER = SPEC | {"zone": {"type": "string"}}


@pytest.fixture(scope="module", autouse=True)
def _remove_crds(control_plane: ControlPlane) -> Iterator[None]:
    """Helm leaves those of `crds/` behind, and other tests share the cluster."""

    def are_gone() -> bool:
        names = [each["metadata"]["name"] for each in control_plane.get(CRDS)["items"]]
        for name in (left := [name for name in names if name.endswith(GROUP)]):
            control_plane.request("DELETE", f"{CRDS}/{name}")
        return not left

    yield
    control_plane.wait_for("the CRDs to go", are_gone)


@pytest.fixture
def site(control_plane: ControlPlane, helm: Path, tmp_path: Path) -> oracle.Site:
    return oracle.Site(control_plane, helm, tmp_path)


def at(site: oracle.Site, example: Example) -> Example:
    """In an API group of the site's own, since CRDs are slow to delete."""
    files = {
        name: text.replace("example.com", f"{site.namespace}.{GROUP}").replace("NAMESPACE", site.namespace)
        for name, text in example.files.items()
    }
    return Example(files, example.arguments, (), example.before and at(site, example.before))


def deploy(site: oracle.Site, example: Example) -> oracle.Attempt:
    # Only with --wait does Helm 4 wait for crds/.
    if example.before:
        first = site.deploy(at(site, example.before), "--wait")
        assert first.succeeded, first.output
    return site.deploy(at(site, example), "--wait")


def example(files: dict[str, str], before: dict[str, str] | None = None) -> Example:
    return Example(cli.chart(files), ("--base", "HEAD") if before else (), (), before and Example(cli.chart(before)))


@pytest.mark.parametrize(
    "rule", ["custom-resource", "crd-too-late", "crd-twice", "crd-stored-version", "crd-not-upgraded"]
)
def test_the_pages(site: oracle.Site, helm: Path, tmp_path: Path, rule: str) -> None:
    page = pages.page(f"skew/{rule}")
    finding = site.predict(at(site, page.failing)).only(page.rule)
    assert finding.level == "error"
    site.assert_fails(deploy(site, page.failing), finding.outcome)
    attempt = deploy(oracle.Site(site.plane, helm, tmp_path), page.fixed)
    assert attempt.succeeded, attempt.output


def test_a_release_fails_until_the_one_with_its_crd_is_in(site: oracle.Site) -> None:
    page = pages.page("skew/crd-not-ordered")
    cart, scraper = (
        Example({name: text for name, text in page.failing.files.items() if name.startswith(f"charts/{chart}/")})
        for chart in ("cart", "scraper")
    )
    site.assert_fails(deploy(site, cart), site.predict(at(site, page.failing)).only(page.rule).outcome)
    site.release = "scraper"
    assert deploy(site, scraper).succeeded
    site.release = "cart"
    assert deploy(site, cart).succeeded


EDGES = {
    "a version that is not served": example({"crds/a.yaml": crd("v1", "v2!"), "templates/b.yaml": resource("v2")}),
    "an unknown field": example({"crds/a.yaml": crd(), "templates/b.yaml": resource(spec={"zone": "a"})}),
    "a null": example({"crds/a.yaml": crd(), "templates/b.yaml": resource(spec={"size": None})}),
    "a CRD that is a hook": example(
        {"templates/a.yaml": crd(annotations=hook("pre-install")), "templates/b.yaml": resource()}
    ),
    "a hook before its CRD": example(
        {"templates/a.yaml": crd(), "templates/b.yaml": resource(annotations=hook("pre-install"))}
    ),
    "a hook after its CRD": example(
        {"templates/a.yaml": crd(), "templates/b.yaml": resource(annotations=hook("post-install"))}
    ),
    "a second copy as a hook": example(
        {"crds/a.yaml": crd(), "templates/a.yaml": crd(annotations=hook("pre-install"))}
    ),
    "a first copy that is marked as owned": example({"crds/a.yaml": crd(**OWNED), "templates/a.yaml": crd()}),
    "a new CRD at an upgrade": example(
        {"crds/a.yaml": crd(), "templates/b.yaml": resource()}, before={"values.yaml": "{}"}
    ),
    "a new field at an upgrade": example(
        {"crds/a.yaml": crd(spec=WIDER), "templates/b.yaml": resource(spec={"zone": "a"})},
        before={"crds/a.yaml": crd(), "templates/b.yaml": resource()},
    ),
}


WHERE_HELM_4_DIFFERS = ["an unknown field", "a null", "a second copy as a hook", "a new field at an upgrade"]


@pytest.mark.parametrize(
    ("helm", "name"),
    [*(("helm3", name) for name in EDGES), *(("helm4", name) for name in WHERE_HELM_4_DIFFERS)],
    indirect=["helm"],
)
def test_an_error_exactly_where_helm_fails(site: oracle.Site, name: str) -> None:
    edge = EDGES[name]
    errors = [finding for finding in site.predict(at(site, edge)).findings if finding.level == "error"]
    attempt = deploy(site, edge)
    if errors:
        site.assert_fails(attempt, errors[0].outcome)
    else:
        assert attempt.succeeded, attempt.output
