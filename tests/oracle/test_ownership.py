"""What Flux does to the examples of the rules on HelmReleases, taken step by step with real Helm."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import oracle, pages
from tests.support.control_plane import ControlPlane
from tests.support.pages import Example

TAKE = "--take-ownership"  # as Flux does from 2.4 on


@dataclass
class Steps:
    site: oracle.Site
    chart: Path

    def deploy(self, release: str, *more: str) -> oracle.Attempt:
        return self.site.helm("upgrade", "--install", release, self.chart, *more)

    def must(self, *releases: tuple[str, ...]) -> None:
        for arguments in releases:
            attempt = self.deploy(*arguments)
            assert attempt.succeeded, attempt.output

    def names(self, plural: str) -> list[str]:
        items = self.site.plane.get(f"/api/v1/namespaces/{self.site.namespace}/{plural}")["items"]
        return [each["metadata"]["name"] for each in items if "deletionTimestamp" not in each["metadata"]]


@pytest.fixture
def site(control_plane: ControlPlane, helm: Path, tmp_path: Path) -> Iterator[oracle.Site]:
    with oracle.Site(control_plane, helm, tmp_path) as site:
        yield site


def steps_for(example: Example, site: oracle.Site, directory: Path) -> Steps:
    return Steps(site, next((example.write(directory) / "charts").iterdir()))


def test_two_owners_fail_or_delete_each_others_object(site: oracle.Site, tmp_path: Path) -> None:
    page = pages.page("upgrade/two-owners")
    outcome = Example(page.failing.files).check(tmp_path / "check", "--flux-version", "2.3").only(page.rule).outcome
    steps = steps_for(page.failing, site, tmp_path / "failing")

    steps.must(("public",))
    site.assert_fails(steps.deploy("private"), outcome)
    steps.must(("private", TAKE))
    assert site.helm("uninstall", "private").succeeded
    assert "routes" not in steps.names("configmaps")
    steps_for(page.fixed, site, tmp_path / "mended").must(("public",), ("private",))


def test_the_old_owner_deletes_what_the_new_one_took(site: oracle.Site, tmp_path: Path) -> None:
    steps = steps_for(pages.page("upgrade/object-moved").failing, site, tmp_path / "failing")

    steps.must(
        ("public", "--set=routes=true"), ("private", "--set=routes=true", TAKE), ("public", "--set=routes=false")
    )

    assert "routes" not in steps.names("configmaps")


def test_a_kept_object_refuses_another_release(site: oracle.Site, tmp_path: Path) -> None:
    steps = Steps(site, pages.page("keep/lost-password").fixed.write(tmp_path / "chart"))

    steps.must(("first",))
    assert site.helm("uninstall", "first").succeeded

    site.assert_fails(steps.deploy("second"), "invalid ownership metadata")
    steps.must(("second", TAKE))


def test_replacing_a_release_deletes_its_claim(site: oracle.Site, tmp_path: Path) -> None:
    steps = steps_for(pages.page("upgrade/release-replaced").failing, site, tmp_path / "failing")

    steps.must(("wiki",))
    assert site.helm("uninstall", "wiki").succeeded
    steps.must(("apps-wiki",))

    assert steps.names("persistentvolumeclaims") == ["apps-wiki-data"]
