"""Who installs, what Helm asks for, and how missing permissions are reported."""

from dataclasses import replace
from typing import Any

import pytest

from chartlint.analysis.rbac.installer import Installer, installer_of
from chartlint.analysis.rbac.required_permissions import required_permissions
from chartlint.checks.rbac import escalation, installer_rights
from chartlint.deployers import behaviors_of
from chartlint.deployers.interface import Flags
from chartlint.kube.rbac.rules import GROUP
from chartlint.model.pointer import ChartLine
from chartlint.model.release import Lookup, Release
from chartlint.model.resource import ResourceClass
from chartlint.model.unchecked import Unchecked
from tests.support.flux import yaml
from tests.support.rbac import (
    Body,
    account,
    binding,
    cluster_of,
    hook,
    release_of,
    role,
    rule,
    thing,
    verdicts,
    workload,
)

USER = "system:serviceaccount:shop:deployer"
RECORDS = rule("core", "secrets", "get list create update delete")
LIFE = "get create patch delete"
SETTINGS, WEB, JOB = thing("v1", "ConfigMap", "settings"), workload("Deployment", "web"), workload("Job", "migrate")


def tenant(*rules: Body) -> list[Body]:
    return [
        role("deployer", "shop", RECORDS, *rules),
        binding("deployer", "shop", "Role/deployer", account("", "deployer")),
    ]


def by_flux(*bodies: Body, **spec: Any) -> Release:
    (resource,) = release_of(
        thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "shop") | {"spec": spec}
    ).resources
    return release_of(*bodies, declaration=resource, namespace=spec.get("targetNamespace", "shop"))


def controller(*args: str, name: str = "helm-controller") -> Body:
    return workload("Deployment", name, "flux-system", image="ghcr.io/fluxcd/helm-controller:v1.4.0", args=list(args))


def flux_chart(namespace: str = "flux-system", **values: Any) -> Body:
    spec = {"chart": {"spec": {"chart": "flux2"}}, "values": values}
    return thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux", namespace) | {"spec": spec}


LOCKED = {"enabled": True, "defaultServiceAccount": "deployer"}
INSTANCE = thing("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "flux-system") | {
    "spec": {"cluster": {"multitenant": True, "tenantDefaultServiceAccount": "deployer"}}
}


def asked(release: Release, helm: str, *plain: Body, wait: bool = False, test: bool = False) -> dict[str, str]:
    """Verbs by resource and scope, but for the records. `?` marks those that are not always needed."""
    cluster = cluster_of(plain, helm=helm)
    (behavior,) = behaviors_of(release, cluster, Flags(wait, test))
    verbs: dict[str, set[str]] = {}
    for need in required_permissions(release, cluster, behavior):
        if need.at:
            mark = "?" if need.condition or need.is_optional else ""
            verbs.setdefault(f"{need.access.resource}@{need.access.namespace}", set()).add(need.access.verb + mark)
    return {target: " ".join(sorted(names)) for target, names in verbs.items()}


@pytest.mark.parametrize(
    ("spec", "plain", "expected"),
    [
        ({}, [controller("--watch-all-namespaces")], None),
        ({"serviceAccountName": "deployer", "targetNamespace": "far"}, [], USER),
        ({}, [controller("--default-service-account=deployer")], USER),
        ({}, [controller("--default-service-account", "deployer")], USER),
        ({"serviceAccountName": "deployer"}, [controller("--default-service-account=default")], USER),
        ({}, [controller("--default-service-account=deployer"), controller(name="shard")], Unchecked),
        ({"serviceAccountName": "deployer", "kubeConfig": {"secretRef": {"name": "far"}}}, [], Unchecked),
        (
            {},
            [
                controller("--default-service-account=deployer", "--watch-label-selector=!sharding.fluxcd.io/key"),
                controller("--watch-label-selector=sharding.fluxcd.io/key=a", name="shard"),
            ],
            USER,
        ),
        ({}, [INSTANCE], USER),
        ({}, [flux_chart(multitenancy=LOCKED)], USER),
        (
            {},
            [flux_chart(helmController={"container": {"additionalArgs": ["--default-service-account=deployer"]}})],
            USER,
        ),
        ({}, [flux_chart("shop", multitenancy=LOCKED)], None),
        ({"serviceAccountName": "${TENANT}"}, [], Unchecked),
    ],
)
def test_the_installer_of_a_helm_release(spec: Body, plain: list[Body], expected: object) -> None:
    found = installer_of(by_flux(**spec), cluster_of(plain))

    assert (found.user if isinstance(found, Installer) else found and type(found)) == expected


@pytest.mark.parametrize("spec", [{}, {"serviceAccountName": "deployer"}])
def test_a_cluster_admin_installer_costs_no_render(spec: Body) -> None:
    release = by_flux(thing("boards.example.com/v1", "Dashboard", "sales"), **spec)
    cluster = cluster_of([controller(), binding("all", "", "ClusterRole/cluster-admin", account("shop", "deployer"))])
    cluster.releases = lambda: pytest.fail("it renders the other releases")

    assert [*installer_rights.check.check(release, cluster), *escalation.check.check(release, cluster)] == []


@pytest.mark.parametrize(
    ("annotations", "helm", "verbs"),
    [
        ({}, "3.19", "create delete get list watch?"),
        ({}, "3.13", "create delete list watch?"),
        ({}, "4.2", "create delete list patch watch"),
        ({"helm.sh/hook-delete-policy": "hook-failed"}, "3.19", "create delete? get? list watch?"),
    ],
)
def test_a_hook_job(annotations: Body, helm: str, verbs: str) -> None:
    job = hook(JOB, "pre-install")
    job["metadata"]["annotations"] |= annotations

    assert asked(release_of(job), helm) == {"jobs@shop": verbs}


def test_hooks_count_only_if_their_event_comes() -> None:
    assert asked(release_of(hook(JOB, "test")), "3.19") == {}
    assert asked(release_of(hook(JOB, "test")), "3.19", test=True)
    assert asked(by_flux(hook(JOB, "test"), test={"enable": True}), "3.19")
    assert asked(by_flux(hook(JOB, "pre-install"), install={"disableHooks": True}), "3.19") == {}
    assert asked(by_flux(hook(JOB, "pre-rollback")), "3.19") == {}
    assert asked(by_flux(hook(JOB, "pre-rollback"), upgrade={"remediation": {"retries": 1}}), "3.19")


def test_waits() -> None:
    life, watched = "create delete get patch", "create delete get list patch watch"
    calm = {action: {"disableWait": True} for action in ("install", "upgrade")}

    assert asked(release_of(WEB), "4.2") == asked(by_flux(WEB, **calm), "3.19") == {"deployments@shop": life}
    assert asked(by_flux(WEB), "3.19") == {"deployments@shop": life, "replicasets@shop": "list"}
    assert asked(by_flux(WEB), "4.2") == {"deployments@shop": life, "replicasets@shop": "list?"}
    assert asked(by_flux(WEB), "4.2", controller("--feature-gates=UseHelm3Defaults=true"))["replicasets@shop"] == "list"
    assert asked(release_of(WEB), "4.2", wait=True) == {"deployments@shop": watched, "replicasets@shop": "list"}
    spread = release_of(SETTINGS, thing("v1", "ConfigMap", "far", "other"))
    assert asked(spread, "4.0.4", wait=True)["configmaps@"] == "list watch"
    assert "configmaps@" not in asked(spread, "4.0.5", wait=True)


def test_crds_are_sent_at_an_upgrade_too() -> None:
    def with_crds(**spec: Any) -> Release:
        release = by_flux(thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a.example.com"), **spec)
        return replace(release, resources=(replace(release.resources[0], role=ResourceClass.CRD),))

    assert asked(with_crds(install={"crds": "Skip"}), "3.19") == {"customresourcedefinitions@": "create get?"}
    assert asked(with_crds(), "4.2") == {"customresourcedefinitions@": "create? get? patch"}
    assert asked(with_crds(install={"crds": "Skip"}, upgrade={"crds": "Skip"}), "3.19") == {}


def test_a_namespace_is_created_only_for_a_target() -> None:
    wanted = {"install": {"createNamespace": True}}

    assert asked(by_flux(**wanted), "3.19") == {}
    assert asked(by_flux(**wanted, targetNamespace="far"), "3.19") == {"namespaces@": "create"}
    assert asked(by_flux(**wanted, targetNamespace="far"), "4.2") == {"namespaces@far": "create? patch"}


def test_only_the_first_lookup_is_certain() -> None:
    lookups = (Lookup("v1", "namespaces", "", "kube-system"), Lookup("v1", "nodes"))

    assert asked(release_of(lookups=lookups), "3.19") == {"namespaces@kube-system": "get", "nodes@": "list?"}


def test_a_lookup_is_reported_at_its_call_and_not_at_a_comment() -> None:
    template = '{{/* lookup "v1" "Node" "" "" */}}\n{{ lookup "v1" "Pod" "" "" }}\n{{ lookup "v1" "Node" "" "" }}'
    release = release_of(SETTINGS, lookups=(Lookup("v1", "nodes"),), template=lambda _file: template)
    cluster = cluster_of(helm="3.19")

    needs = required_permissions(release, cluster, behaviors_of(release, cluster)[0])

    assert [need.at for need in needs if need.is_lookup] == [ChartLine("all.yaml", 3)]


def test_records_stay_beside_the_helm_release() -> None:
    def messages(**spec: Any) -> list[str]:
        release = by_flux(serviceAccountName="deployer", targetNamespace="far", **spec)
        return verdicts(installer_rights.check, release, cluster_of(tenant()))

    assert messages() == []
    assert messages(storageNamespace="far") == [
        "error: ServiceAccount shop/deployer has no permission to get, list, create, update or delete secrets "
        "in namespace far, so the install fails"
    ]


def test_an_unknown_helm_makes_a_failure_of_one_version_a_warning() -> None:
    release = release_of(hook(JOB, "pre-install"), installer=USER)
    plain = tenant(rule("batch", "jobs", "get list watch create delete"))
    message = (
        "ServiceAccount shop/deployer has no permission to patch jobs.batch in namespace shop, so the install fails"
    )

    assert verdicts(installer_rights.check, release, cluster_of(plain, helm="3.19")) == []
    assert verdicts(installer_rights.check, release, cluster_of(plain, helm="4.2")) == [f"error: {message}"]
    assert verdicts(installer_rights.check, release, cluster_of(plain)) == [f"warning: {message} (with Helm 4)"]


def test_what_fails_with_either_helm_is_an_error() -> None:
    crd = release_of(thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a.example.com")).resources[0]
    with_crds = replace(release_of(installer=USER), resources=(replace(crd, role=ResourceClass.CRD),))
    cluster = cluster_of(tenant(rule("core", "configmaps", "get create delete")))
    lacks = "error: ServiceAccount shop/deployer has no permission to"

    assert verdicts(installer_rights.check, with_crds, cluster) == [
        f"{lacks} create or patch customresourcedefinitions.apiextensions.k8s.io at cluster scope, so the install fails"
    ]
    assert verdicts(installer_rights.check, release_of(SETTINGS, installer=USER), cluster) == [
        f"{lacks} patch configmaps in namespace shop, "
        "so the install or the upgrade fails, depending on the version of Helm"
    ]


def test_a_wait_fails_the_first_step_that_waits() -> None:
    release = by_flux(WEB, serviceAccountName="deployer", install={"disableWait": True})

    (found,) = verdicts(
        installer_rights.check, release, cluster_of(tenant(rule("apps", "deployments", LIFE)), helm="3.19")
    )
    assert found.endswith("has no permission to list replicasets.apps in namespace shop, so the upgrade fails")


@pytest.mark.parametrize(("kind", "expected"), [("Cluster", []), ("ClusterClass", ["warning"])])
def test_a_guessed_scope_gives_no_error(kind: str, expected: list[str]) -> None:
    release = release_of(thing("db.example.com/v1", kind, "main"), installer=USER)
    found = verdicts(installer_rights.check, release, cluster_of(tenant(rule("*", "*", "*"))))

    assert [verdict.partition(":")[0] for verdict in found] == expected


@pytest.mark.parametrize(
    ("subject", "expected"), [("deployer", "unchecked"), ("<< inputs.a >>", "unchecked"), ("other", "error")]
)
def test_a_binding_that_is_expanded_in_the_cluster_may_grant_the_permission(subject: str, expected: str) -> None:
    wide = binding("all", "", "ClusterRole/cluster-admin", account("shop", subject))
    resource_set = thing("fluxcd.controlplane.io/v1", "ResourceSet", "tenants", "shop")
    clusters = [
        cluster_of([*tenant(), resource_set | {"spec": {"resources": [wide]}}]),
        cluster_of([*tenant(), resource_set | {"spec": {"resourcesTemplate": yaml(wide)}}]),
        cluster_of(tenant(), replace(by_flux(values={"resources": [wide]}), label="raw", rendered=False)),
    ]

    for cluster in clusters:
        (found,) = verdicts(installer_rights.check, release_of(SETTINGS, installer=USER), cluster)
        assert found.partition(":")[0] == expected


def test_fluxs_own_account_is_taken_as_installed_unless_the_files_hold_it() -> None:
    body = thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "flux-system")
    release = release_of(
        declaration=release_of(body | {"spec": {"serviceAccountName": "helm-controller"}}).resources[0]
    )

    assert installer_of(release, cluster_of()) is None
    assert installer_of(release, cluster_of([thing("v1", "ServiceAccount", "helm-controller", "flux-system")]))


def test_many_missing_permissions_are_a_short_list() -> None:
    kinds = ("ConfigMap", "Service", "ServiceAccount", "Pod", "Endpoints", "LimitRange", "PersistentVolume", "Node")
    release = release_of(*(thing("v1", kind, "web") for kind in kinds), installer=USER)
    lacks = "error: ServiceAccount shop/deployer has no permission to get, create, patch or delete"

    assert verdicts(installer_rights.check, release, cluster_of(tenant())) == [
        f"{lacks} configmaps, services, serviceaccounts, pods and 2 more in namespace shop, so the install fails",
        f"{lacks} persistentvolumes or nodes at cluster scope, so the install fails",
    ]


def test_a_guessed_plural_matters_only_if_the_group_is_granted() -> None:
    release = release_of(thing("zoo.example.com/v1", "Goose", "gus"), installer=USER)
    crd = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "geese.zoo.example.com")
    crd["spec"] = {
        "group": "zoo.example.com",
        "names": {"kind": "Goose", "plural": "geese"},
        "versions": [{"name": "v1"}],
    }
    granted = tenant(rule("zoo.example.com", "geese", LIFE))

    def levels(plain: list[Body], *others: Release) -> list[str]:
        return [
            verdict.partition(":")[0]
            for verdict in verdicts(installer_rights.check, release, cluster_of(plain, *others))
        ]

    assert levels(tenant()) == ["error"]
    assert levels(granted) == ["warning"]
    assert levels(granted, release_of(crd, label="zoo")) == []


def test_a_dropped_object_is_left_behind() -> None:
    release = release_of(installer=USER, previous=lambda: release_of(SETTINGS))
    cluster = cluster_of(tenant(rule("core", "configmaps", "get create patch")), helm="3.19")

    assert verdicts(installer_rights.check, release, cluster) == [
        "error: ServiceAccount shop/deployer has no permission to delete configmaps in namespace shop, "
        "so the upgrade leaves ConfigMap settings behind"
    ]


def test_an_account_that_the_files_do_not_know_is_not_checked() -> None:
    assert verdicts(installer_rights.check, release_of(SETTINGS, installer=USER), cluster_of()) == [
        "unchecked: the permissions of ServiceAccount shop/deployer are unknown: "
        "the repository does not show which roles it has"
    ]


def test_only_three_rejected_roles_get_a_finding_of_their_own() -> None:
    release = release_of(*(role(name, "shop", rule("core", "pods", "list")) for name in "abcde"), installer=USER)

    found = verdicts(escalation.check, release, cluster_of(tenant(rule(GROUP, "roles", LIFE))))

    assert [verdict.partition("; ")[2] for verdict in found] == ["", "", "the same applies to Role d and Role e"]


def test_a_rejected_role_is_not_reported_again_for_its_binding() -> None:
    own = [role("app", "shop", rule("core", "pods", "list")), binding("app", "shop", "Role/app", account("", "app"))]
    writes = rule(GROUP, "roles rolebindings", LIFE)

    def rejections(*more: Body) -> list[str]:
        found = verdicts(escalation.check, release_of(*own, installer=USER), cluster_of(tenant(writes, *more)))
        return [verdict.split(" may not apply ")[1] for verdict in found]

    why = "so the install fails: it does not itself have the permission list on pods in namespace shop"
    assert rejections() == [f"Role app, {why}"]
    assert rejections(rule(GROUP, "roles", "escalate")) == [f"RoleBinding app, {why}"]
    assert rejections(rule(GROUP, "roles", "escalate bind")) == rejections(rule("core", "pods", "list")) == []
    assert rejections(rule(GROUP, "roles", "escalate bind", "app")) == [f"Role app, {why} (with Helm 3)"]
