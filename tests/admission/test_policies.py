"""The cluster's own policies and objects, in the release gate and in an audit."""

import json

import pytest

from tests.support import cli, policies, rbac
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.policies import policy, pvc, web
from tests.support.records import record_of
from tests.support.webhook import Webhook, review_of

CONFIG = "version: 1\nreferences: [{in: Pod, at: imagePullSecrets.*, kind: Secret}]\n"
HELM_WAITS = "fails only if Helm waits for it"


@pytest.fixture(scope="module")
def webhook(plane, tmp_path_factory):
    values = {"mode": "enforce", "rights": {"readReleases": True}, "config": CONFIG}
    with Webhook(plane, tmp_path_factory.mktemp("pod"), **values) as webhook:
        yield webhook


@pytest.fixture
def site(webhook, helm3, tmp_path):
    return Site(webhook.plane, helm3, tmp_path)


def text_of(*objects):
    return "\n---\n".join(map(json.dumps, objects))


def deploy(site, *objects):
    example = Example(cli.chart({"templates/all.yaml": text_of(*objects)}))
    return site.deploy(example, "--disable-openapi-validation")


def response(webhook, site, *objects, user=None):
    """To an install, as one text. It starts with `denied` or `allowed`."""
    record = record_of(text_of(*objects), namespace=site.namespace)
    more = {"userInfo": {"username": user}} if user else {}
    answer = webhook.review(review_of(record, namespace=site.namespace, **more))
    return f"allowed {answer.get('warnings', [])}" if answer["allowed"] else f"denied {answer['status']['message']}"


def once_it_names(rule, webhook, site, *objects):
    """The webhook learns of a policy through a watch."""
    site.plane.wait_for(rule, lambda: f"[{rule}]" in response(webhook, site, *objects))
    return response(webhook, site, *objects)


def in_own_namespace(site, expression, plural="deployments", bound=None, **spec):
    match = {"matchResources": {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": site.namespace}}}}
    return policy(expression, plural, site.namespace, match | (bound or {}), **spec)


def reading(secret):
    body = web()
    body["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": secret}}]
    return body


def test_a_policy_denies_the_install_before_it_starts(webhook, site):
    elsewhere = site.plane.new_namespace()
    params = rbac.thing("v1", "ConfigMap", "limits", elsewhere) | {"data": {"most": "2"}}
    bound = {"paramRef": {"name": "limits", "namespace": elsewhere, "parameterNotFoundAction": "Deny"}}
    kind = {"apiVersion": "v1", "kind": "ConfigMap"}
    expression = "object.spec.replicas <= int(params.data.most)"
    rbac.apply(site.plane, [params, *in_own_namespace(site, expression, bound=bound, paramKind=kind)])
    once_it_names("policy/admission-policy", webhook, site, web(replicas=3))

    attempt = deploy(site, web(replicas=3))

    assert not attempt.succeeded and "error[policy/admission-policy]" in attempt.output
    assert site.plane.get(f"/api/v1/namespaces/{site.namespace}/secrets")["items"] == []
    assert response(webhook, site, web(replicas=2)) == response(webhook, site, web()) == "allowed []"
    assert "policy/" not in response(webhook, site, web(replicas=3), user="may-not-read-the-parameters")


def test_what_only_stops_a_pod_never_denies(webhook, site):
    limits = policies.limit_range(where=site.namespace, max={"cpu": "1"})
    objects = [
        limits,
        policies.quota({"limits.memory": "1Gi"}, site.namespace),
        *in_own_namespace(site, "false", "pods"),
    ]
    rbac.apply(site.plane, objects)
    large = web(pod={"containers": [{"name": "main", "image": "web", "resources": {"limits": {"cpu": "2"}}}]})

    for rule in ("policy/quota", "policy/limit-range", "policy/admission-policy"):
        text = once_it_names(rule, webhook, site, large)
        assert text.startswith("allowed") and HELM_WAITS in text

    hidden = response(webhook, site, large, user="may-not-read-them")
    assert "compute" not in hidden and "LimitRange" not in hidden


def test_a_pvc_that_a_limit_range_rejects_is_denied(webhook, site):
    rbac.apply(site.plane, [policies.limit_range("PersistentVolumeClaim", site.namespace, max={"storage": "1Gi"})])

    assert once_it_names("policy/limit-range", webhook, site, pvc("2Gi")).startswith("denied")
    assert response(webhook, site, pvc("1Gi")) == "allowed []"


def test_a_release_may_change_its_own_limit_range(site):
    def release(size):
        return policies.limit_range("PersistentVolumeClaim", site.namespace, max={"storage": size}), pvc(size)

    assert deploy(site, release("1Gi")[0]).succeeded

    assert "chartlint" not in deploy(site, *release("2Gi")).output


def test_a_missing_object_may_still_arrive(webhook, site):
    rbac.apply(site.plane, [rbac.thing("v1", "Secret", "web-db", site.namespace)])

    assert response(webhook, site, reading("web-db")) == "allowed []"
    for body in (
        reading("web-login"),
        web(pod={"priorityClassName": "urgent"}),
        web(pod={"imagePullSecrets": [{"name": "a"}]}),
    ):
        assert response(webhook, site, body).startswith("allowed ['chartlint: warning[reference/missing-object]")
        assert "reference/" not in response(webhook, site, body, user="may-not-read-it")


def test_the_audit_finds_what_came_after_the_install(site, tmp_path):
    def audit(kubeconfig):
        arguments = ("--kubeconfig", kubeconfig, "--namespace", site.namespace, "--format=json")
        return cli.report_of(cli.run(tmp_path, "cluster", *arguments))

    assert deploy(site, reading("login"), pvc("2Gi")).succeeded
    account = rbac.account(site.namespace, "default")
    limits = policies.limit_range("PersistentVolumeClaim", site.namespace, max={"storage": "1Gi"})
    reader = [rbac.role("reader", site.namespace, rbac.rule("core", "secrets", "get list"))]
    reader.append(rbac.binding("reader", site.namespace, "Role/reader", account))
    quota = policies.quota({"limits.memory": "1Gi"}, site.namespace)
    rbac.apply(site.plane, [limits, quota, *in_own_namespace(site, "false"), *reader])
    of_policies = {"policy/admission-policy", "policy/limit-range", "policy/quota"}

    everything = audit(site.plane.kubeconfig)
    only_secrets = audit(site.plane.kubeconfig_of(site.namespace, "default", tmp_path / "reader"))

    assert of_policies | {"reference/missing-object"} <= {finding.rule for finding in everything.findings}
    assert of_policies.isdisjoint(finding.rule for finding in only_secrets.findings)
    assert of_policies <= {subject for entry in only_secrets.unchecked for subject in entry.members or [entry.subject]}
