"""What chartlint says of custom resources and of Flux's API is what a real API server does."""

import re
from functools import cache, partial
from pathlib import Path
from typing import Any

import pytest
from ruamel.yaml import YAML

from chartlint.flux import migration, schemas, versions
from chartlint.kube.structural import validate
from chartlint.model.data import has
from chartlint.model.fix import edited
from chartlint.model.semver import Version
from tests.support import oracle, pages
from tests.support.control_plane import ApiError, ControlPlane
from tests.support.flux_crds import FluxApis, crd_of, message_of
from tests.support.flux_examples import BETA_OBJECTS, BREACHES, flux_object
from tests.support.structural_examples import EXAMPLES, SCHEMA, widget


@pytest.fixture(scope="module")
def flux(control_plane: ControlPlane) -> Any:
    """Gives the API of a Flux minor."""
    return cache(partial(FluxApis, control_plane))


def object_in(example: pages.Example) -> dict[str, Any]:
    (text,) = example.files.values()
    return YAML(typ="safe").load(text)


def test_the_validator_agrees_on_every_construct(control_plane: ControlPlane) -> None:
    server = FluxApis(control_plane, 0)
    crd = crd_of("HelmRelease", 0)
    crd["spec"] |= {"group": "example.com", "names": {"kind": "Widget", "plural": "widgets"}}
    crd["spec"]["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": SCHEMA}}]
    server.install(crd)
    for spec, _ in EXAMPLES:
        rejection = server.rejection_of(widget(spec))
        outcomes = [each.outcome for each in validate(SCHEMA, widget(spec)) if not each.is_pruned]
        assert bool(rejection) == bool(outcomes), (spec, rejection)
        assert all(outcome in rejection for outcome in outcomes), (outcomes, rejection)


def test_each_plain_check_agrees_with_its_cel_rule(flux: Any) -> None:
    for minor, kind, breach, mend in BREACHES:
        broken, fixed = flux_object(kind, **breach), flux_object(kind, **breach | mend)
        (violation,) = schemas.rejections(broken, Version(2, minor))
        assert violation.outcome in flux(minor).rejection_of(broken)
        assert (flux(minor).rejection_of(fixed), schemas.rejections(fixed, Version(2, minor))) == ("", [])


@pytest.mark.parametrize("rule", ["release/invalid-spec", "skew/flux-field"])
def test_the_pages_object_is_refused(rule: str, flux: Any, tmp_path: Path) -> None:
    page = pages.page(rule)
    server = flux(int(page.failing.arguments[-1].removeprefix("2.")))
    assert page.failing.check(tmp_path).only(rule).outcome in server.rejection_of(object_in(page.failing))
    assert server.rejection_of(object_in(page.fixed)) == ""


def test_a_removed_version_has_no_match(flux: Any, control_plane: ControlPlane, helm4: Path, tmp_path: Path) -> None:
    page, server = pages.page("skew/flux-api"), flux(8)
    server.install(crd_of("HelmRepository", 8))

    def as_chart(example: pages.Example) -> pages.Example:
        (text,) = example.files.values()
        text = server.in_own_groups(text).replace("  namespace: default\n", "")
        return pages.Example({"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "templates/a.yaml": text})

    with oracle.Site(control_plane, helm4, tmp_path) as site:
        outcome = site.predict(page.failing).only(page.rule).outcome
        site.assert_fails(site.deploy(as_chart(page.failing)), server.in_own_groups(outcome))
        assert site.deploy(as_chart(page.fixed)).succeeded


def test_a_flux_upgrade_that_drops_a_stored_version_is_refused(control_plane: ControlPlane, tmp_path: Path) -> None:
    page, server = pages.page("skew/flux-stored-version"), FluxApis(control_plane, 2)
    outcome = page.failing.check(tmp_path).only(page.rule).outcome
    server.install(crd_of("Bucket", 2))
    with pytest.raises(ApiError) as rejection:
        server.install(crd_of("Bucket", 8))
    assert re.search(".*".join(map(re.escape, outcome.split("…"))), message_of(rejection.value))
    server.install(crd_of("Bucket", 6))


def test_kubeapps_finds_its_stored_version_only_after_an_older_flux(control_plane: ControlPlane) -> None:
    def stored_after(*minors: int) -> list[str]:
        server = FluxApis(control_plane, minors[0])
        return [server.install(crd_of("HelmRepository", minor)) for minor in minors][-1]["status"]["storedVersions"]

    assert (stored_after(3), stored_after(2, 3)) == (["v1"], ["v1beta2", "v1"])


@pytest.mark.parametrize("body", BETA_OBJECTS, ids=lambda body: body["kind"])
def test_retired_fields_are_lost_in_storage_and_migrated_ones_accepted(body: dict[str, Any], flux: Any) -> None:
    stored = flux(6).apply(body, dry_run=False)
    retired = [path for each, path in migration.retired_in(body, 6) if each.successor]
    assert [path for path in retired if has(stored, path)] == []

    newest = versions.newest_minor()
    assert flux(newest).rejection_of(edited(body, migration.migrate(body, newest))) == ""
