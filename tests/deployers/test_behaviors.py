"""What each deployer does, by its settings and its version."""

from typing import Any

import pytest

from chartlint.deployers import (
    applier_of,
    behaviors_of,
    creates_crds,
    deployer_of,
    deployers_in,
    takes_ownership,
    upgrades_crds,
)
from chartlint.deployers.features import fixing_patch, kubernetes_has
from chartlint.deployers.flux_helmrelease import FluxHelmRelease
from chartlint.deployers.flux_kustomization import FluxKustomization
from chartlint.deployers.flux_v1 import FluxV1
from chartlint.deployers.helm_cli import HelmCli
from chartlint.deployers.interface import DeclaredDeployer, Remediation
from chartlint.deployers.kubectl import Kubectl
from chartlint.model.catalog import read_facts
from chartlint.model.cluster import Answer
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Origin, Resource
from chartlint.model.semver import Version, parse_range, parse_version
from chartlint.model.target import Target
from chartlint.workspace.cluster import FileCluster
from tests.support.rbac import cluster_of, release_of, thing

V1, V2, BETA = "helm.fluxcd.io/v1", "helm.toolkit.fluxcd.io/v2", "helm.toolkit.fluxcd.io/v2beta1"
YES, NO, UNKNOWN = Answer
INSTALL, UPGRADE = Operation.INSTALL, Operation.UPGRADE
Spec = dict[str, Any]


def declared(spec: Spec, api_version: str = V2, name: str = "web") -> Release:
    body = thing(api_version, "HelmRelease", name, "shop") | {"spec": spec}
    return release_of(declaration=Resource(body, Origin("release.yaml")))


def on(flux: str = "", helm: str = "") -> FileCluster:
    return FileCluster(Target(Version(1, 33), helm=parse_version(helm), flux=parse_version(flux)))


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        (release_of(), HelmCli),
        (release_of(name=""), HelmCli),
        (release_of(rendered=False), HelmCli),
        (declared({}), FluxHelmRelease),
        (declared({}, V1), FluxV1),
        (release_of(name="", rendered=False), Kubectl),
    ],
)
def test_the_deployer_of_a_release(release: Release, expected: type) -> None:
    assert type(deployer_of(release)) is expected


def test_each_plain_object_has_its_own_deployer() -> None:
    plain = release_of(thing("v1", "Secret", "applied"), thing("v1", "Secret", "loose"), name="", rendered=False)
    applied, loose = plain.resources
    spec = {"commonMetadata": {"annotations": {"team": "shop"}}}
    kustomization = Resource(
        thing("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps") | {"spec": spec}, Origin("a")
    )
    cluster = FileCluster(Target(Version(1, 33)), applied_by={applied: kustomization})

    by_flux, by_hand = applier_of(applied, plain, cluster), applier_of(loose, plain, cluster)

    assert (type(by_flux), by_flux.is_final, by_flux.may_be_partial(applied)) == (FluxKustomization, True, False)
    assert (type(by_hand), by_hand.is_final, by_hand.may_be_partial(loose)) == (Kubectl, False, True)
    assert (by_flux.rewrites_metadata, by_hand.rewrites_metadata) == (("labels", "annotations"), ())
    assert behaviors_of(plain, cluster) == []


@pytest.mark.parametrize(
    ("api_version", "spec", "flux", "expected"),
    [
        (BETA, {}, "2.1", (YES, NO, NO)),
        (BETA, {}, "2.2", (YES, YES, NO)),
        (BETA, {"install": {"skipCRDs": True}}, "2.1", (NO, NO, NO)),
        (BETA, {"install": {"skipCRDs": True}}, "2.2", (YES, YES, NO)),
        (BETA, {"install": {"skipCRDs": True}}, "", (UNKNOWN, UNKNOWN, NO)),
        (V2, {"install": {"skipCRDs": True}}, "", (YES, YES, UNKNOWN)),
        (V2, {"install": {"crds": "Skip"}, "upgrade": {"crds": "Skip"}}, "2.7", (NO, NO, NO)),
        (V2, {"upgrade": {"crds": "CreateReplace"}}, "2.7", (YES, YES, YES)),
        (V2, {"upgrade": {"serverSideApply": "enabled"}}, "2.8", (YES, YES, YES)),
        (V1, {}, "", (YES, NO, NO)),
        (V1, {"skipCRDs": True}, "", (NO, NO, NO)),
    ],
)
def test_crds_at_an_install_and_an_upgrade(api_version: str, spec: Spec, flux: str, expected: object) -> None:
    release, cluster = declared(spec, api_version), on(flux)

    creates = (creates_crds(release, cluster, operation) for operation in (INSTALL, UPGRADE))

    assert (*creates, upgrades_crds(release, cluster)) == expected


@pytest.mark.parametrize(
    ("release", "cluster", "expected"),
    [
        (release_of(), on(), {"Helm 3": False, "Helm 4": True}),
        (release_of(), on(helm="3.12"), {"Helm 3": False}),
        (declared({}), on("2.7"), {"Helm 3": False}),
        (declared({}), on("2.8"), {"Helm 4": True}),
        (declared({"install": {"serverSideApply": False}}), on("2.8"), {"Helm 4": False}),
        (declared({}, V1), on(), {"Helm 3": False}),
    ],
)
def test_server_side_apply(release: Release, cluster: FileCluster, expected: dict[str, bool]) -> None:
    assert {behavior.label: behavior.server_side for behavior in behaviors_of(release, cluster)} == expected


@pytest.mark.parametrize(
    ("spec", "flux", "expected"),
    [({}, "2.3", NO), ({}, "2.4", YES), ({}, "", UNKNOWN), ({"install": {"disableTakeOwnership": True}}, "", NO)],
)
def test_taking_ownership(spec: Spec, flux: str, expected: Answer) -> None:
    assert takes_ownership(declared(spec), on(flux), INSTALL) is expected


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        (release_of(), None),
        (declared({}, V1), None),
        (declared({}), Remediation(None, retries=False)),
        (declared({"upgrade": {"remediation": {"retries": 2}}}), Remediation(Operation.ROLLBACK, retries=True)),
        (
            declared({"upgrade": {"remediation": {"remediateLastFailure": True, "strategy": "uninstall"}}}),
            Remediation(Operation.UNINSTALL, retries=False),
        ),
        (
            declared({"upgrade": {"remediation": {"retries": 3, "strategy": "${UNSET}"}}}),
            Remediation(None, retries=True),
        ),
        (declared({"upgrade": {"strategy": {"name": "RetryOnFailure"}}}), Remediation(None, retries=True)),
    ],
)
def test_remediation(release: Release, expected: Remediation | None) -> None:
    assert deployer_of(release).remediation == expected


@pytest.mark.parametrize(
    ("api_version", "spec", "expected"),
    [
        (V2, {}, [False, False]),
        (V2, {"upgrade": {"disableOpenAPIValidation": True}}, [False, True]),
        (V2, {"disableOpenAPIValidation": True}, [False, False]),
        (V1, {"disableOpenAPIValidation": True}, [True, True]),
    ],
)
def test_each_flux_has_its_own_switch_for_validation(api_version: str, spec: Spec, expected: list[bool]) -> None:
    deployer = deployer_of(declared(spec, api_version))

    assert [deployer.skips_validation(operation) for operation in (INSTALL, UPGRADE)] == expected


@pytest.mark.parametrize(
    ("api_version", "spec", "flux", "expected"),
    [
        (V2, {"timeout": "9m"}, "", None),
        (V2, {"releaseName": "cart"}, "", ("release name", True)),
        (BETA, {"releaseName": "cart"}, "2.1", ("release name", False)),
        (BETA, {"storageNamespace": "records"}, "2.2", ("storage namespace", True)),
        (V1, {"targetNamespace": "far"}, "", ("target namespace", False)),
    ],
)
def test_retargeting(api_version: str, spec: Spec, flux: str, expected: object) -> None:
    old, new = declared({}, api_version), declared(spec, api_version)

    change = deployer_of(new).retarget(old, new, on(flux))

    assert (change and (change.what, change.uninstalls_first)) == expected


def test_a_dependency_has_a_direction() -> None:
    web, database = deployer_of(declared({"dependsOn": [{"name": "db"}]})), deployer_of(declared({}, name="db"))

    assert web.depends_on(database)
    assert not database.depends_on(web)
    assert not web.depends_on(deployer_of(release_of()))


def test_the_namespaces_that_declarations_provide() -> None:
    specs = [{"targetNamespace": "far"}, {"targetNamespace": "new", "install": {"createNamespace": True}}]
    cluster = cluster_of(thing(V2, "HelmRelease", spec["targetNamespace"], "shop") | {"spec": spec} for spec in specs)

    assert [deployer.namespaces for deployer in deployers_in(cluster)] == [("shop",), ("shop", "new")]


@pytest.mark.parametrize(
    ("flux", "helm", "expected"),
    [("", "4.0", "4.0.5"), ("", "4.0.1", ""), ("2.8", "4.1.1", "Flux 2.8.8"), ("2.8", "3.19", ""), ("", "", "")],
)
def test_a_later_patch_may_have_a_fix(flux: str, helm: str, expected: str) -> None:
    assert fixing_patch("rollback-fails-on-kept-object", on(flux, helm).target) == expected


@pytest.mark.parametrize(("version", "expected"), [(Version(1, 24, 17), False), (Version(1, 25, 0, "eks"), True)])
def test_a_vendor_suffix_hides_no_feature(version: Version, expected: bool) -> None:
    assert kubernetes_has("server-side-field-validation", Target(version)) is expected


def test_each_feature_has_a_range_and_a_source() -> None:
    rows = [row for features in read_facts("deployer-features.json").values() for row in features.values()]

    assert rows
    assert [row for row in rows if not (parse_range(row["versions"]) and row["source"])] == []


def test_a_new_deployer_states_only_how_it_differs_from_helm(monkeypatch: pytest.MonkeyPatch) -> None:
    class WithoutHooks(DeclaredDeployer):
        groups, kind = ("example.com",), "HelmChart"

        def skips_hooks(self, operation: Operation) -> bool:
            return True

    monkeypatch.setattr("chartlint.deployers._DECLARED", (WithoutHooks,))
    ours, fluxs = (
        release_of(declaration=Resource(thing(api_version, "HelmChart", "web", "team"), Origin("chart.yaml")))
        for api_version in ("example.com/v1", "source.toolkit.fluxcd.io/v1")
    )

    assert [(behavior.server_side, behavior.events) for behavior in behaviors_of(ours, on())] == [
        (False, set()),
        (True, set()),
    ]
    assert (deployer_of(ours).storage_namespace, ours.helm_release) == ("team", None)
    assert isinstance(deployer_of(fluxs), HelmCli)
