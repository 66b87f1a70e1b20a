"""Each row has a release, the plain objects of its cluster, and the level and some words of the one result, if any."""

import pytest

from chartlint.checks.policy import admission_policy, limit_range, pod_security, quota
from chartlint.kube import cel
from chartlint.model.unknown import UNKNOWN
from tests.support import policies
from tests.support.policies import mutating_webhook, namespace, policy, pvc, web
from tests.support.rbac import assert_result, cluster_of, hook, release_of, thing

LEVEL = "pod-security.kubernetes.io/enforce"
BASELINE, ON_HOST = namespace(**{LEVEL: "baseline"}), web(pod={"hostNetwork": True})
MEMORY, STORAGE = policies.quota({"limits.memory": "2Gi"}), policies.quota({"requests.storage": "10Gi"})
DEFAULTS = policies.limit_range(default={"memory": "1Gi"})
SMALL_PVCS = policies.limit_range("PersistentVolumeClaim", max={"storage": "1Gi"})
DATABASE = web("StatefulSet", replicas=3, volumeClaimTemplates=[pvc("4Gi")])
ON_PARAMS = policy(
    "object.metadata.name != params.data.name",
    paramKind={"apiVersion": "v1", "kind": "ConfigMap"},
    bound={"paramRef": {"name": "banned"}},
)
PARAMS = thing("v1", "ConfigMap", "banned", "shop") | {"data": {"name": "web"}}
IN_PRODUCTION = policy("false", bound={"matchResources": {"namespaceSelector": {"matchLabels": {"stage": "prod"}}}})
NOT_IN_A_CLASS = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "NotIn", "values": [UNKNOWN]}]}
LABELLED_PODS = web("Job", template=web()["spec"]["template"])
UNDECIDED = "unchecked: only the cluster knows"


@pytest.mark.parametrize(
    ("own", "plain", "expected"),
    [
        ([ON_HOST], [BASELINE], "error: sets hostNetwork"),
        ([BASELINE, ON_HOST], [], "error: sets hostNetwork"),
        ([web()], [BASELINE], ""),
        ([ON_HOST], [namespace("other", **{LEVEL: "baseline"})], ""),
        ([ON_HOST], [namespace(**{"pod-security.kubernetes.io/warn": "baseline"})], ""),
        ([ON_HOST], [BASELINE, namespace()], ""),
        ([web(pod={"hostNetwork": UNKNOWN})], [BASELINE], ""),
        ([hook(web("Job"), "pre-install")], [namespace(**{LEVEL: "restricted"})], "error: may run as root"),
        ([hook(ON_HOST, "test")], [BASELINE], "warning: the test hook"),
        ([web(pod={"hostPID": True}, replicas=0)], [BASELINE], "warning: once it has replicas"),
        ([ON_HOST], [BASELINE, mutating_webhook()], "warning: unless the mutating webhook inject"),
        ([ON_HOST], [BASELINE, mutating_webhook("services")], "error: sets hostNetwork"),
        ([ON_HOST], [BASELINE, mutating_webhook(objectSelector={"matchLabels": {"mesh": "on"}})], "error: baseline"),
    ],
)
def test_pod_security(own, plain, expected):
    assert_result(pod_security, release_of(*own), cluster_of(plain), expected)


@pytest.mark.parametrize(
    ("own", "plain", "expected"),
    [
        ([web()], [MEMORY], "error: requires limits.memory of container main"),
        ([web()], [MEMORY, DEFAULTS], ""),
        ([web()], [MEMORY, policies.limit_range(UNKNOWN, default={"memory": "1Gi"})], ""),
        ([web()], [MEMORY, policies.limit_range(default=UNKNOWN)], ""),
        ([web()], [MEMORY, policies.limit_range(where=UNKNOWN, default={"memory": "1Gi"})], ""),
        ([web(pod={"priorityClassName": "low"})], [policies.quota({"pods": 0}, scopeSelector=NOT_IN_A_CLASS)], ""),
        ([web(memory="2Gi"), web(name="api", memory="1Gi", replicas=UNKNOWN)], [MEMORY], ""),
        ([web()], [policies.quota({"limits.memory": "2Gi"}, "other")], ""),
        ([web()], [policies.quota({"limits.memory": "2Gi"}, scopes=["Terminating"])], ""),
        ([MEMORY, hook(web("Job"), "pre-install")], [], ""),
        ([web(memory="1Gi", replicas=2)], [MEMORY], ""),
        ([web(memory=UNKNOWN, replicas=3)], [MEMORY], ""),
        ([web(replicas=3)], [MEMORY, DEFAULTS], "error: it needs 3Gi of limits.memory"),
        ([web(memory="2Gi"), web(name="api", memory="1Gi")], [MEMORY], "error: with 1 more of the same release"),
        ([web(memory="2Gi"), hook(web("Job", memory="1Gi"), "pre-install")], [MEMORY], ""),
        ([web(memory="2Gi"), hook(web("Job", memory="1Gi"), "pre-upgrade")], [MEMORY], "warning: other Pods run"),
        ([hook(web("Job", memory="3Gi"), "pre-upgrade")], [MEMORY], "error: it needs 3Gi"),
        ([pvc("11Gi")], [STORAGE], "warning: unless the objects exist already"),
        ([DATABASE], [STORAGE], "warning: does not get all its PVCs: it needs 12Gi"),
    ],
)
def test_quota(own, plain, expected):
    assert_result(quota, release_of(*own), cluster_of(plain), expected)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (web(memory="512Mi", replicas=2), web(memory="1Gi", replicas=2), "warning: in this rolling update"),
        (web(memory="1Gi", replicas=1), web(memory="1Gi", replicas=2), ""),
        (web(memory="512Mi", replicas=0), web(memory="1Gi", replicas=2), ""),
        (web(memory="512Mi"), web(memory="1Gi"), ""),
        (web(memory="256Mi", replicas=4), web(memory="512Mi", replicas=4), ""),
        (web(memory="1Gi"), web(memory="2Gi", strategy={"type": "Recreate"}), ""),
        (web(memory="1Gi"), web(memory="2Gi", strategy={"rollingUpdate": {"maxUnavailable": 1}}), ""),
        (web(memory="1Gi"), pvc("11Gi"), "error: PersistentVolumeClaim data cannot be installed"),
    ],
)
def test_quota_across_a_change(old, new, expected):
    before = release_of(old)

    assert_result(quota, release_of(new, previous=lambda: before), cluster_of([MEMORY, STORAGE]), expected)


@pytest.mark.parametrize(
    ("own", "plain", "expected"),
    [
        ([web(memory="2Gi")], [policies.limit_range(max={"memory": "1Gi"})], "error: over the maximum of 1Gi"),
        ([web()], [policies.limit_range(max={"memory": "1Gi"})], ""),
        ([web()], [policies.limit_range("Pod", max={"memory": "1Gi"})], "error: the Pod has no memory limit"),
        ([web(memory="1Gi")], [policies.limit_range("Pod", min={"memory": "2Gi"})], "error: under the minimum"),
        ([web()], [DEFAULTS, policies.limit_range(max={"memory": "512Mi"})], ""),
        ([pvc("2Gi")], [SMALL_PVCS], "error: cannot be installed"),
        ([pvc("2Gi")], [SMALL_PVCS, mutating_webhook("persistentvolumeclaims")], "warning: mutating webhook"),
        ([DATABASE], [SMALL_PVCS], "warning: unless its PVCs exist already"),
    ],
)
def test_limit_range(own, plain, expected):
    assert_result(limit_range, release_of(*own), cluster_of(plain), expected)


@pytest.mark.parametrize(
    ("own", "plain", "expected"),
    [
        ([web()], policy("false"), "error: cannot be installed"),
        ([web()], policy("true"), ""),
        ([web()], policy("false", "pods"), "error: gets no Pods"),
        ([web()], policy("false", "services"), ""),
        ([web()], policy("false")[:1], ""),
        ([web(), *policy("false")], [], ""),
        ([web()], policy("false", bound={"validationActions": ["Warn"]}), ""),
        ([web()], [*IN_PRODUCTION, namespace(stage="prod")], "error: denies it: no"),
        ([web()], [*IN_PRODUCTION, namespace(stage="test")], ""),
        ([web()], IN_PRODUCTION, UNDECIDED),
        ([web()], [*ON_PARAMS, PARAMS], "error: denies it"),
        ([web(name="api")], [*ON_PARAMS, PARAMS], ""),
        ([web(), PARAMS], [*ON_PARAMS, PARAMS], UNDECIDED),
        ([web()], ON_PARAMS, UNDECIDED),
        ([web()], policy("false", matchConditions=[{"expression": "request.name == 'api'"}]), ""),
        ([web()], policy("false", matchConditions=[{"expression": "request.userInfo.username != 'a'"}]), UNDECIDED),
        ([web()], policy("authorizer.path('/').check('get').allowed()"), "unchecked: cannot be evaluated"),
        ([web()], policy("object.metadata.labels.team != ''"), "error: it reads team, which is not set"),
        ([web()], policy("object.metadata.labels.team != ''", failurePolicy="Ignore"), UNDECIDED),
        ([web()], policy("request.requestKind.kind != ''"), UNDECIDED),
        ([web()], policy("object.spec.replicas > 0"), UNDECIDED),
        ([web()], policy("'app.kubernetes.io/managed-by' in object.metadata.labels"), UNDECIDED),
        ([hook(web(), "pre-install")], policy("!has(object.metadata.labels)"), UNDECIDED),
        ([hook(LABELLED_PODS, "pre-install")], policy("'app' in object.metadata.labels", "jobs"), UNDECIDED),
        ([web("Job")], policy("'app' in object.metadata.labels", "jobs"), "error: denies it"),
        ([web("Job")], policy("has(object.spec.selector)", "jobs"), UNDECIDED),
        ([namespace()], policy("object.metadata.labels['kubernetes.io/metadata.name'] == 'shop'", "namespaces"), ""),
        ([web()], policy("request.operation == 'UPDATE'"), "warning: unless it exists already"),
        ([web()], [*policy("false"), mutating_webhook("deployments")], "warning: mutating webhook"),
        ([thing("example.com/v1", "Widget", "a")], policy("false", "widgets"), UNDECIDED),
    ],
)
def test_admission_policy(own, plain, expected):
    assert_result(admission_policy, release_of(*own), cluster_of(plain), expected)


def test_a_policy_is_not_checked_without_the_library(monkeypatch):
    monkeypatch.setattr(cel, "is_installed", lambda: False)

    assert_result(admission_policy, release_of(web()), cluster_of(policy("false")), "unchecked: need a library")


@pytest.mark.parametrize(
    ("spec", "level"), [({}, "error"), ({"suspend": True}, ""), ({"kubeConfig": {"secretRef": {"name": "far"}}}, "")]
)
@pytest.mark.parametrize(
    ("rule", "objects"), [(pod_security, [BASELINE]), (quota, [MEMORY]), (admission_policy, policy("false"))]
)
def test_policies_that_another_helm_release_renders(rule, objects, spec, level):
    def declared(name, *bodies, **spec):
        [declaration] = release_of(
            thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "shop") | {"spec": spec}
        ).resources
        return release_of(*bodies, label=name, name=name, declaration=declaration)

    release = declared("web", ON_HOST)

    assert_result(rule, release, cluster_of([], release, declared("tenant", *objects, **spec)), level)
