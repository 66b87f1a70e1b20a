from typing import Any

import pytest

from chartlint.flux import schemas, versions
from chartlint.flux.constraints import CONSTRAINTS
from chartlint.model.data import dotted, leaves
from chartlint.model.semver import Version
from chartlint.model.unknown import UNKNOWN
from tests.support.flux_examples import BREACHES, flux_object


def rejected(body: dict[str, Any], flux: Version | None) -> list[str]:
    return [dotted(rejection.path) for rejection in schemas.rejections(body, flux)]


def test_every_served_api_has_a_schema() -> None:
    for minor in range(versions.newest_minor() + 1):
        assert all(schemas.in_force(*pair, Version(2, minor)) for pair in versions.served(minor))


def test_every_cel_rule_has_a_check_and_an_example() -> None:
    rules = [
        (path, text)
        for kind in {api.kind for api in versions.apis()}
        for revision in schemas.revisions(kind)
        for path, text in leaves(revision.schema)
        if path[-3:-2] == ("x-kubernetes-validations",) and path[-1] == "message"
    ]
    assert not any("items" in path for path, _ in rules), "rules are not looked for inside lists"
    broken = [schemas.rejections(flux_object(kind, **spec), Version(2, minor)) for minor, kind, spec, _ in BREACHES]
    assert {text for _, text in rules} == set(CONSTRAINTS) == {violation.outcome for (violation,) in broken}


def test_an_unknown_flux_rejects_only_what_every_flux_rejects() -> None:
    newer = flux_object("HelmRelease", install={"strategy": {"name": "RetryOnFailure"}})
    wrong = flux_object("HelmRelease", install={"strategy": {"name": "Retry"}})
    assert rejected(newer, Version(2, 6)) == ["spec.install.strategy"]
    assert rejected(newer, None) == []
    assert rejected(wrong, None) == ["spec.install.strategy.name"]


def test_a_rule_that_only_a_newer_flux_has_needs_that_flux() -> None:
    body = flux_object("HelmChart", verify={})
    assert [rejected(body, flux) for flux in (None, Version(2, 7), Version(2, 8))] == [[], [], ["spec.verify"]]


def test_a_minor_stands_for_all_its_patch_releases() -> None:
    body = flux_object("HelmRelease", "v2beta1", driftDetection={})  # from 2.2.1
    assert (rejected(body, Version(2, 1, 2)), rejected(body, Version(2, 2))) == (["spec.driftDetection"], [])


@pytest.mark.parametrize(
    "body",
    [
        flux_object("HelmRelease", interval="ENC[AES256_GCM,data:AA==,type:str]") | {"sops": {"version": "3.9.0"}},
        flux_object("GitRepository", provider=UNKNOWN, serviceAccountName="web"),
        flux_object("HelmRelease", values=None) | {"status": {"any": 1}},
    ],
)
def test_what_is_not_an_error(body: dict[str, Any]) -> None:
    assert rejected(body, Version(2, 9)) == []
