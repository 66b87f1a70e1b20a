"""What a response reveals to callers and requesters."""

import json

import pytest

from tests.support import rbac
from tests.support.changes import claim, manifest
from tests.support.control_plane import ApiError
from tests.support.flux_examples import flux_object
from tests.support.records import record_of
from tests.support.webhook import CONFIGURATION, Webhook, review_of

INVALID = flux_object("HelmRelease", dependsOn=[{"name": "web"}])
FORBIDDEN = 'chartlint_bad_requests_total{code="403"}'


@pytest.fixture(scope="module")
def webhook(plane, tmp_path_factory):
    with Webhook(plane, tmp_path_factory.mktemp("pod"), mode="enforce", rights={"readReleases": True}) as webhook:
        yield webhook


class Tenant:
    """An account that administers one namespace."""

    def __init__(self, plane, role="ClusterRole/cluster-admin"):
        self.plane, self.namespace = plane, plane.new_namespace()
        self.user = f"system:serviceaccount:{self.namespace}:tenant"
        self.let_into(self.namespace, role)

    def let_into(self, namespace, role="ClusterRole/cluster-admin"):
        rbac.apply(self.plane, [rbac.binding(self.namespace, namespace, role, rbac.account(self.namespace, "tenant"))])

    def dry_run(self, body):
        """The warnings and the denial, as kubectl prints them."""
        flags = ("--dry-run=server", f"--as={self.user}", "--filename=-")
        return self.plane.kubectl("create", *flags, stdin=json.dumps(body)).stderr


@pytest.fixture(scope="module")
def tenant(webhook):
    return Tenant(webhook.plane)


@pytest.fixture(scope="module")
def other(webhook):
    """Another tenant's namespace."""
    plane, namespace = webhook.plane, webhook.plane.new_namespace()
    for body in (
        named("HelmRepository", namespace, "payroll"),
        named("HelmRelease", namespace, "merger", releaseName="shared", dependsOn=[{"name": "plans"}]),
        rbac.thing("v1", "ServiceAccount", "auditor", namespace),
        rbac.thing("v1", "Secret", "pin", namespace) | {"immutable": True, "stringData": {"pin": "1234"}},
    ):
        plane.apply(rbac.path_of(plane, body), body)
    return namespace


def named(kind, namespace, name="web", **spec):
    return flux_object(kind, **spec) | {"metadata": {"name": name, "namespace": namespace}}


def using(tenant, **source):
    chart = {"spec": {"chart": "web", "sourceRef": {"kind": "HelmRepository"} | source}}
    return named("HelmRelease", tenant.namespace, chart=chart)


@pytest.mark.parametrize("path", ["/validate", "/validate/guess"])
def test_a_caller_without_the_secret_path_learns_nothing(webhook, path):
    before = webhook.metric(FORBIDDEN)

    status, text = webhook.call(path, json.dumps(review_of(INVALID)).encode())

    assert status == 403 and "release/" not in text
    assert webhook.metric(FORBIDDEN) == before + 1
    assert not webhook.review(review_of(INVALID))["allowed"]
    assert webhook.path.removeprefix("/validate/") not in webhook.log + webhook.call("/metrics")[1]


def test_a_new_path_takes_effect_without_a_restart(plane, webhook):
    """As when a tool that deploys by `helm template` renders the chart again."""
    old, webhook.path = webhook.path, "/validate/" + "n" * 48
    configuration = json.dumps(plane.get(CONFIGURATION)).replace(old, webhook.path)
    before = webhook.metric(FORBIDDEN)

    plane.request("PUT", CONFIGURATION, json.loads(configuration))

    with pytest.raises(ApiError, match="release/dependency-cycle"):
        plane.apply(rbac.path_of(plane, INVALID), INVALID, dry_run=True)
    assert webhook.metric(FORBIDDEN) == before
    plane.wait_for("the old path to expire", lambda: webhook.call(old, b"{}")[0] == 403)


def test_an_object_of_that_name_in_another_namespace_is_named_only_to_a_user_who_may_read_it(plane, tenant, other):
    output = tenant.dry_run(using(tenant, name="payroll"))
    assert "warning[release/missing-source]" in output and other not in output

    reader = Tenant(plane)
    reader.let_into(other)
    assert f"only HelmRepository {other}/payroll" in reader.dry_run(using(reader, name="payroll"))


def test_a_reference_into_another_namespace_reveals_nothing_about_what_is_there(tenant, other):
    output = [tenant.dry_run(using(tenant, name=name, namespace=other)) for name in ("payroll", "payrol", "nothing")]

    assert output == ["", "", ""]


def test_a_dependency_is_not_followed_into_another_namespace(tenant, other):
    body = using(tenant, name="payroll", namespace=other)
    body["spec"]["dependsOn"] = [{"name": name, "namespace": other} for name in ("merger", "mergers")]

    assert tenant.dry_run(body) == ""


def test_taking_another_tenants_release_is_denied_without_naming_its_helm_release(plane, tenant, other):
    body = named("HelmRelease", tenant.namespace, releaseName="shared", storageNamespace=other)

    output = tenant.dry_run(body)

    assert "denied" in output and "error[release/duplicate-release]" in output and "merger" not in output
    with pytest.raises(ApiError, match=f"HelmRelease {other}/merger"):
        plane.apply(rbac.path_of(plane, body), body, dry_run=True)


def test_the_keys_of_a_secret_are_named_only_to_a_user_who_may_read_it(plane, tenant):
    author = Tenant(plane, "Role/author")
    rbac.apply(plane, [rbac.role("author", author.namespace, rbac.rule("helm.toolkit.fluxcd.io", "*", "create"))])

    def output(user):
        rbac.apply(plane, [rbac.thing("v1", "Secret", "values", user.namespace) | {"stringData": {"vault-key": "a"}}])
        return user.dry_run(named("HelmRelease", user.namespace, valuesFrom=[{"kind": "Secret", "name": "values"}]))

    assert "vault-key" in output(tenant)
    to_author = output(author)
    assert "release/missing-values" in to_author and "vault-key" not in to_author


def test_a_record_that_is_written_by_hand_reveals_nothing_about_another_namespace(plane, tenant, other):
    def output(pin, account):
        secret = manifest("Secret", "pin", f"namespace: {other}", f"immutable: true\nstringData: {{pin: '{pin}'}}")
        pod = json.dumps(rbac.workload("Deployment", "web", other, account))
        return tenant.dry_run(record_of(f"{secret}---\n{pod}\n", tenant.namespace, revision=2))

    old = manifest("Secret", "pin", f"namespace: {other}", "immutable: true\nstringData: {pin: '0000'}")
    rbac.apply(plane, [record_of(old, tenant.namespace, status="deployed")])

    correct_guess = output("1234", "auditor")

    assert "chartlint" in correct_guess and correct_guess == output("9999", "nobody")


def test_the_last_revision_is_not_quoted_to_a_user_who_may_not_read_it(plane):
    writer = Tenant(plane, "Role/writer")
    role = rbac.role("writer", writer.namespace, rbac.rule("core", "secrets", "create"))
    rbac.apply(plane, [role, record_of(claim("salaries"), writer.namespace, status="deployed")])

    assert "salaries" not in writer.dry_run(record_of("", writer.namespace, revision=2))
