"""The roles, bindings and accounts that a release brings for its own Pods."""

from typing import Any

import pytest

from chartlint.checks import built_in_rules
from chartlint.checks.rbac import (
    dead_rule,
    helm_operator,
    hook_account,
    missing_account,
    missing_role,
    shared_service,
    stray_subject,
    tiller,
    watch_scope,
)
from chartlint.model.data import leaves
from chartlint.model.release import Release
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

APP = thing("v1", "ServiceAccount", "app")
BOUND = binding("app", "shop", "Role/app", account("", "app"))
JOB = workload("Job", "migrate", account="app")


def kept(body: Body, policy: str = "keep") -> Body:
    return body | {"metadata": body["metadata"] | {"annotations": {"helm.sh/resource-policy": policy}}}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([rule("core", "deployments", "get")], "on deployments: on Kubernetes 1.34 the API group is apps"),
        ([rule("v1", "pods", "get")], "on pods: on Kubernetes 1.34 the API group is the core group"),
        ([rule("networking.k8s.io/v1", "ingresses", "get")], "on ingresses: on Kubernetes 1.34 the API group is"),
        ([rule("extensions", "deployments/scale", "get")], "on deployments: on Kubernetes 1.34 the API group is apps"),
        ([rule("extensions", "deployments", "get"), rule("apps", "*", "get")], ""),
        ([rule("extensions", "*", "get")], ""),
        ([rule("core", "Pod", "get")], "on Pod: a rule must name a resource by its plural"),
        ([rule("core", "nodes", "get")], "on nodes: a Role does not apply to cluster-scoped resources"),
        ([rule("core", "pods", "get LIST")], 'with ["LIST"]: no request has such a verb'),
        ([rule("extensions", "ingresses", "get"), rule("networking.k8s.io", "ingresses", "get")], ""),
        ([rule("core apps", "pods deployments deployments/finalizers", "get")], ""),
        ([rule("metrics.k8s.io", "nodes pod", "peek")], ""),
        ([rule("policy", "podsecuritypolicies", "use"), rule("core", "namespaces", "get")], ""),
        ([rule("rbac.authorization.k8s.io", "clusterroles", "bind")], ""),
        ([rule("core", "secrets", "unsafe-delete-ignore-read-errors")], ""),
        ([rule("authorization.k8s.io", "selfsubjectrulesreviews", "create")], ""),
        ([rule("*", "*", "*")], ""),
    ],
)
def test_dead_rules(rules: list[Body], expected: str) -> None:
    found = verdicts(dead_rule.check, release_of(role("app", "shop", *rules)), cluster_of())

    assert [expected in verdict for verdict in found] == ([True] if expected else []), found


def test_a_security_policy_can_be_used_in_its_old_group() -> None:
    release = release_of(role("app", "shop", rule("extensions", "podsecuritypolicies", "use")))

    assert verdicts(dead_rule.check, release, cluster_of(minor=21)) == []


def test_a_group_is_wrong_only_once_it_stops_serving() -> None:
    release = release_of(role("app", "", rule("extensions", "ingresses", "get")))

    assert [bool(verdicts(dead_rule.check, release, cluster_of(minor=minor))) for minor in (21, 22)] == [False, True]


@pytest.mark.parametrize(
    ("event", "service_account", "expected"),
    [
        ("pre-install", APP, "error"),
        ("post-install", APP, ""),
        ("pre-upgrade", APP, ""),
        ("post-delete", APP, "error"),
        ("post-delete", kept(APP), ""),
        ("post-delete", kept(APP, "Keep"), ""),
        ("pre-rollback", hook(APP, "pre-upgrade"), ""),
        ("pre-install", hook(APP, "pre-install"), ""),
        ("pre-install", hook(APP, "pre-install", weight=1), "error"),
        ("post-install", hook(APP, "pre-install"), ""),
        ("post-install", hook(APP, "pre-install", policy="hook-succeeded"), "error"),
        ("pre-upgrade", hook(APP, "post-upgrade"), "error"),
        ("post-upgrade", hook(APP, "pre-upgrade"), ""),
        ("test", hook(APP, "pre-install", policy="hook-succeeded"), "warning"),
    ],
)
def test_a_hooks_account_in_time(event: str, service_account: Body, expected: str) -> None:
    found = verdicts(hook_account.check, release_of(hook(JOB, event), service_account), cluster_of())

    assert [verdict.partition(":")[0] for verdict in found] == ([expected] if expected else [])


def test_an_account_that_the_change_brings_is_too_late_for_its_upgrade() -> None:
    def after(*old: Body) -> list[str]:
        release = release_of(hook(JOB, "pre-upgrade"), APP, previous=lambda: release_of(*old))
        return verdicts(hook_account.check, release, cluster_of())

    assert after(APP) == []
    assert after() == ["error: the pre-upgrade hook Job migrate runs as ServiceAccount app, which does not exist yet"]


def test_another_release_may_have_left_the_account() -> None:
    release, other = release_of(hook(JOB, "pre-install"), hook(APP, "post-install")), release_of(APP, label="base")

    assert len(verdicts(hook_account.check, release, cluster_of([], release))) == 1
    assert verdicts(hook_account.check, release, cluster_of([], release, other)) == []


def test_an_account_that_the_values_ask_for_is_not_created_elsewhere() -> None:
    release = release_of(JOB, values={"serviceAccount": {"create": True, "name": "app"}})

    assert len(verdicts(missing_account.check, release, cluster_of())) == 1


def test_an_upgrade_runs_the_hooks_of_its_own_render() -> None:
    def rendered(event: str, **fields: Any) -> Release:
        return release_of(hook(JOB, "post-install,post-upgrade"), hook(APP, event, -1, "hook-succeeded"), **fields)

    def found(later: str) -> list[str]:
        return verdicts(hook_account.check, rendered("post-install", variant=lambda _: rendered(later)), cluster_of())

    assert found("post-upgrade") == []
    assert found("post-install") == [
        "error: the post-upgrade hook Job migrate runs as ServiceAccount app, which does not exist"
    ]


@pytest.mark.parametrize(("wanted", "is_missing"), [("web:leader", True), ("eks:addon", False), ("system:a", False)])
def test_a_charts_own_prefix_is_not_a_platforms(wanted: str, is_missing: bool) -> None:
    release = release_of(role("web:lead", "shop"), binding("a", "shop", f"Role/{wanted}", account("", "app")))

    assert len(verdicts(missing_role.check, release, cluster_of())) == is_missing


def test_a_late_binding_matters_unless_it_is_for_another_workload() -> None:
    parts = [hook(JOB, "pre-install"), hook(APP, "pre-install"), role("app", "shop"), BOUND]

    assert verdicts(hook_account.check, release_of(*parts), cluster_of()) == [
        "warning: the pre-install hook Job migrate runs without the permissions of its account: "
        "RoleBinding app does not exist yet (if the hook needs those permissions)"
    ]
    shared = release_of(*parts, workload("Deployment", "web", account="app"))
    assert verdicts(hook_account.check, shared, cluster_of()) == []


@pytest.mark.parametrize(("check", "body"), [(missing_role.check, BOUND), (missing_account.check, JOB)])
def test_what_may_be_elsewhere_is_not_missing(check: Any, body: Body) -> None:
    both = [role("app", "shop"), thing("v1", "ServiceAccount", "app", "shop")]
    values = {"serviceAccount": {"name": "app"}, "rbac": {"existingRole": "app"}}

    assert len(verdicts(check, release_of(body), cluster_of())) == 1
    assert verdicts(check, release_of(body), cluster_of(both)) == []
    assert verdicts(check, release_of(body), cluster_of([], release_of(*both, label="other"))) == []
    assert verdicts(check, release_of(body), cluster_of([], release_of(label="other", rendered=False))) == []
    assert verdicts(check, release_of(body, values=values), cluster_of()) == []
    assert verdicts(check, release_of(body, rendered=False), cluster_of()) == []


def test_stray_subjects() -> None:
    def levels(*subjects: Body) -> list[str]:
        release = release_of(APP, binding("app", "", "ClusterRole/view", *subjects))
        return [verdict.partition(":")[0] for verdict in verdicts(stray_subject.check, release, cluster_of())]

    assert levels(account("far", "app")) == ["warning"]
    assert levels(account("far", "other")) == ["note"]
    assert levels(account("far", "app"), account("shop", "app"), account("far", "default")) == []


@pytest.mark.parametrize(
    ("container", "is_wide"),
    [
        ({"args": ["--watch-all-namespaces"]}, True),
        ({"env": [{"name": "WATCH_NAMESPACE", "value": ""}]}, True),
        ({"args": ["-all-namespaces=1"]}, True),
        ({"command": ["sh", "-c", "exec /manager --all-namespaces run"]}, True),
        ({"args": ["--watch-all-namespaces=false"]}, False),
        ({"args": ["--watch-all-namespaces=false"], "env": [{"name": "WATCH_NAMESPACE"}]}, False),
        ({"env": [{"name": "WATCH_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}]}, False),
    ],
)
def test_watching_all_namespaces(container: Body, is_wide: bool) -> None:
    parts = [
        workload("Deployment", "web", account="app", **container),
        role("app", "shop", rule("core", "pods", "list")),
        BOUND,
    ]
    wide = binding("app", "", "ClusterRole/view", account("shop", "app"))

    assert len(verdicts(watch_scope.check, release_of(*parts), cluster_of())) == is_wide
    assert verdicts(watch_scope.check, release_of(*parts), cluster_of([wide])) == []


@pytest.mark.parametrize(
    ("tag", "versions", "chosen", "scope", "fails"),
    [
        ("1.0.0-rc5", "v3", "", "shop", True),
        ("1.0.0-rc8", "v2,v3", "v3", "shop", True),
        ("1.0.0-rc8", "v2,v3", "", "shop", False),
        ("1.0.0-rc8", "v2 v3", "", "shop", False),
        ("1.0.0-rc8", "v3", "", "", False),
        ("1.0.0-rc9", "v3", "", "shop", False),
    ],
)
def test_the_helm_operator(tag: str, versions: str, chosen: str, scope: str, fails: bool) -> None:
    image, args = f"fluxcd/helm-operator:{tag}", [f"--enabled-helm-versions={version}" for version in versions.split()]
    operator = workload("Deployment", "operator", account="app", image=image, args=args)
    release = release_of(operator, binding("app", scope, "ClusterRole/cluster-admin", account("shop", "app")))
    legacy = thing("helm.fluxcd.io/v1", "HelmRelease", "web") | {"spec": {"helmVersion": chosen}}

    assert len(verdicts(helm_operator.check, release, cluster_of([legacy]))) == fails


def test_a_tiller_with_a_sidecar_is_still_a_twin() -> None:
    first, second = (workload("Deployment", name, account=name, image="helm/tiller:v2") for name in ("app", "other"))
    first["spec"]["template"]["spec"]["containers"].append({"name": "proxy", "image": "proxy:1"})
    second["spec"]["template"]["metadata"] = first["spec"]["template"]["metadata"]
    service = thing("v1", "Service", "tiller") | {"spec": {"selector": {"app": "app"}}}

    (found,) = verdicts(shared_service.check, release_of(first, second, service, BOUND), cluster_of())
    assert found.endswith("which runs as ServiceAccount shop/other and has no binding")


def test_a_lone_tiller_of_another_name_is_a_note() -> None:
    body = workload("Deployment", "tiller", account="app", image="gcr.io/kubernetes-helm/tiller:v2.12.1")
    body["spec"]["template"]["metadata"] = {"labels": {"app": "helm", "name": "tiller"}}

    (found,) = verdicts(tiller.check, release_of(body), cluster_of())
    assert found.startswith("note: the Tiller in Deployment tiller is not named tiller-deploy")


@pytest.mark.parametrize("junk", [None, 7, [None], {"a": []}])
def test_no_field_of_the_wrong_type_crashes_a_rule(junk: object) -> None:
    job = workload("Job", "tidy", account="app", command=["kubectl", "get", "pods"], env=[{"name": "A", "value": "b"}])
    parts = [hook(job, "pre-install"), APP, BOUND, role("app", "shop", rule("core", "nodes", "get", "a"))]
    plain = [binding("deployer", "shop", "ClusterRole/admin", account("shop", "deployer"))]

    def spoilt(value: Any, path: tuple[Any, ...]) -> Any:
        if not path:
            return junk
        copy = value.copy()
        copy[path[0]] = spoilt(value[path[0]], path[1:])
        return copy

    cluster = cluster_of(plain)
    for path in sorted({leaf[:length] for leaf, _ in leaves(parts) for length in range(2, len(leaf) + 1)}, key=str):
        release = release_of(*spoilt(parts, path), installer="system:serviceaccount:shop:deployer")
        for rbac_rule in (known for known in built_in_rules() if known.id.startswith("rbac/")):
            assert all(isinstance(verdict, str) for verdict in verdicts(rbac_rule, release, cluster))
