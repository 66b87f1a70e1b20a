"""Each row has a release, the plain objects of its cluster, and the level and some words of the one result, if any."""

import pytest

from chartlint.analysis.references.selectors import LabelIndex, Labelled
from chartlint.checks.reference import empty_selector, missing_key, missing_object, missing_port, too_late
from chartlint.kube.objects import selector_terms
from chartlint.kube.references import references_of
from chartlint.model.facts import NO_EXTRA_FACTS
from chartlint.model.pointer import Field
from chartlint.model.resource import Origin, Resource
from chartlint.model.unknown import UNKNOWN
from tests.support.rbac import assert_result, cluster_of, hook, release_of, thing, workload

READS = {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "db-login", "key": "password"}}}]}
READER, MIGRATION = workload("Deployment", "web", **READS), hook(workload("Job", "migrate", **READS), "pre-install")
BY_NAME = {"httpGet": {"port": "http"}}
REFLECTED = {"template": {"metadata": {"annotations": {"reflector.v1.k8s.emberstack.com/reflection-allowed": "true"}}}}


def secret(name="db-login", namespace="shop"):
    return thing("v1", "Secret", name, namespace) | {"stringData": {"token": "x"}}


def external(namespace="shop", key="token", **target):
    spec = {"data": [{"secretKey": key}], "target": target}
    return thing("external-secrets.io/v1", "ExternalSecret", "db-login", namespace) | {"spec": spec}


def service(name="web", app="web", **spec):
    return thing("v1", "Service", name, "shop") | {"spec": {"selector": {"app": app}, "ports": [{"port": 80}]} | spec}


def ingress(**spec):
    metadata = {"name": "web", "annotations": {"nginx.ingress.kubernetes.io/ssl-redirect": "true"}}
    return thing("networking.k8s.io/v1", "Ingress", "web") | {"metadata": metadata, "spec": spec}


def kubectl(arguments):
    return workload("Job", "setup", "shop", "setup", command=["kubectl", *arguments.split()])


def with_sidecar(**probes):
    job = workload("Job", "migrate")
    job["spec"]["template"]["spec"]["initContainers"] = [{"name": "proxy", "restartPolicy": "Always", **probes}]
    return job


@pytest.mark.parametrize(
    ("plain", "expected"),
    [
        ([secret()], "error: has no key password"),
        ([secret(f"{UNKNOWN}-login")], ""),
        ([secret(namespace=UNKNOWN)], ""),
        ([external(**REFLECTED)], "error: which ExternalSecret db-login creates"),
        ([external("other", **REFLECTED)], ""),
        ([external("other", "replication-password")], ""),
        ([external(creationPolicy="Merge")], ""),
        ([secret(), thing("example.com/v1", "User", "a", "shop") | {"spec": {"secret": "db-login"}}], "warning: adds"),
        ([secret(), thing("example.com/v1", "User", "db-login", "shop")], "error: has no key password"),
        ([secret(), kubectl("patch secret db-login --patch-file=/patch")], "warning: unless Job setup adds it"),
        ([secret(), kubectl("patch secret db-login-2 --patch-file=/patch")], "error: has no key password"),
    ],
)
def test_a_key_is_missing_only_from_the_very_object(plain, expected):
    assert_result(missing_key, release_of(READER), cluster_of(plain), expected)


@pytest.mark.parametrize(
    ("creator", "expected"),
    [
        (external(), "error: does not exist yet"),
        (external(creationPolicy="Merge"), ""),
        (ingress(tls=[{"secretName": "db-login"}]), ""),
        (secret(f"{UNKNOWN}-login"), ""),
    ],
)
def test_a_hook_is_too_early_only_for_what_the_release_surely_creates(creator, expected):
    assert_result(too_late, release_of(MIGRATION, creator), cluster_of(), expected)


@pytest.mark.parametrize(("weight", "expected"), [(-1, "warning: an earlier hook creates it"), (1, "error: not exist")])
def test_another_hook_may_create_the_secret(weight, expected):
    binding = thing("rbac.authorization.k8s.io/v1", "RoleBinding", "setup", "shop") | {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "setup", "namespace": "shop"}],
    }
    release = release_of(MIGRATION, external(), hook(kubectl("create secret generic db-login"), "pre-install", weight))

    assert_result(too_late, release, cluster_of([binding]), expected)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (workload("Deployment", "web", startupProbe=BY_NAME), "error: never becomes ready"),
        (workload("Job", "migrate", readinessProbe=BY_NAME, startupProbe=BY_NAME), ""),
        (with_sidecar(readinessProbe=BY_NAME), ""),
        (with_sidecar(startupProbe=BY_NAME), "error: container proxy"),
    ],
)
def test_a_job_completes_without_being_ready(body, expected):
    assert_result(missing_port, release_of(body), cluster_of(), expected)


@pytest.mark.parametrize(
    ("backend", "expected"),
    [
        (service(), "error: has no port 81"),
        (service(UNKNOWN), ""),
        (service(type=UNKNOWN), ""),
        (service(ports=[{"port": 80}, UNKNOWN]), ""),
    ],
)
def test_a_port_is_missing_only_from_the_very_service(backend, expected):
    body = ingress(defaultBackend={"service": {"name": "web", "port": {"number": 81}}})

    assert_result(missing_port, release_of(body), cluster_of([backend]), expected)


@pytest.mark.parametrize(
    ("services", "expected"),
    [
        ([service("blog", "blog")], "warning: selects app=blog"),
        ([service("blog", "blog"), service("db", "mariadb")], ""),
        ([service("headless", "maria-db"), service("db", "mariadb")], "warning: selects app=maria-db"),
    ],
)
def test_a_workload_with_its_own_service_is_another_component(services, expected):
    assert_result(empty_selector, release_of(workload("StatefulSet", "mariadb"), *services), cluster_of(), expected)


@pytest.mark.parametrize(
    ("readme", "expected"),
    [
        (b"kubectl get secret my-login", "warning: nothing creates Secret db-login"),
        (b"kubectl create secret generic ${RELEASE}-login --from-file=password", ""),
    ],
)
def test_a_secret_that_the_readme_asks_for(readme, expected):
    assert_result(missing_object, release_of(READER, name="db", files={"README.md": readme}), cluster_of(), expected)


@pytest.mark.parametrize(("kind", "namespace"), [("AWSPCAClusterIssuer", ""), ("AWSPCAIssuer", "shop")])
def test_the_scope_of_an_external_issuer(kind, namespace):
    body = thing("cert-manager.io/v1", "Certificate", "web") | {"spec": {"issuerRef": {"kind": kind, "name": "ca"}}}
    [reference] = references_of(release_of(body).resources[0], "shop", NO_EXTRA_FACTS)

    assert reference.namespace == namespace


def test_a_selector_is_tried_only_on_the_objects_with_its_label(monkeypatch: pytest.MonkeyPatch) -> None:
    def pod(labels: dict[str, str]) -> Labelled:
        return Labelled(Field(Resource({"labels": labels}, Origin("")), ("labels",)), "")

    pods = [pod({"all": "yes", "app": name}) for name in (UNKNOWN, *map(str, range(100)))]
    tried, fails = [], Labelled.fails
    monkeypatch.setattr(Labelled, "fails", lambda self, terms: tried.append(self) or fails(self, terms))

    found = LabelIndex(pods).matching(selector_terms({"matchLabels": {"all": "yes", "app": "7"}}))

    assert found == tried == [pods[0], pods[8]]
