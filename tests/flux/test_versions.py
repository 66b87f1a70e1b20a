import pytest

from chartlint.flux import versions
from chartlint.model.semver import Version, parse_version

SOURCE = "source.toolkit.fluxcd.io"


def test_a_version_is_served_kind_by_kind() -> None:
    assert (f"{SOURCE}/v1", "GitRepository") in versions.served(1)
    assert (f"{SOURCE}/v1", "HelmRepository") not in versions.served(1)


def test_a_flux_past_the_table_serves_what_the_newest_does() -> None:
    assert versions.served(99) == versions.served(versions.newest_minor())


def test_each_served_kind_has_one_stored_version_which_is_its_newest() -> None:
    for minor in range(versions.newest_minor() + 1):
        for kind in {kind for _, kind in versions.served(minor)}:
            own = [api for api in versions.apis() if api.kind == kind and api.is_served(minor)]
            assert [api for api in own if minor in api.stored] == own[-1:] == [versions.stored(kind, minor)]


def test_only_flux_2s_own_groups_are_flux_groups() -> None:
    groups = [SOURCE, "helm.fluxcd.io", "fluxcd.controlplane.io", "infra.contrib.fluxcd.io", ""]
    assert list(filter(versions.is_flux_group, groups)) == [SOURCE]


@pytest.mark.parametrize(
    ("flux", "helm"), [("2.0.0-rc.5", "3.12.1"), ("2.7.3", "3.19.0"), ("2.7.5", "3.19.2"), ("2.8", "4.1.1")]
)
def test_helm_inside(flux: str, helm: str) -> None:
    assert str(versions.helm_inside(parse_version(flux))) == helm


@pytest.mark.parametrize(
    ("image", "flux"),
    [
        ("ghcr.io/fluxcd/helm-controller:v1.0.1", Version(2, 3)),
        ("mirror.example.com:5000/fluxcd/helm-controller:v0.37.4@sha256:00", Version(2, 2)),
        ("rancher/helm-controller:v0.36.0", None),
        ("ghcr.io/fluxcd/helm-controller:v9.0.0", None),
        ("ghcr.io/fluxcd/helm-controller", None),
    ],
)
def test_flux_of_controller(image: str, flux: Version | None) -> None:
    assert versions.flux_of_controller(image) == flux


def test_flux_of_chart() -> None:
    charts = [Version(2, 8), Version(2, 11, 1), Version(2, 13), Version(2, 99)]
    assert list(map(versions.flux_of_chart, charts)) == [None, Version(2, 1), Version(2, 3), None]
