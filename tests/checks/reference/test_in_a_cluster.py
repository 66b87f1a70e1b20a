"""Each case is one namespace of one Flux repository, with the findings that it gets."""

import pytest

from tests.support import cli
from tests.support.flux import cluster_set, joined, kustomization, release, source, yaml
from tests.support.rbac import thing, workload

ABSENT, KEY, PORT = "warning reference/missing-object", "error reference/missing-key", "error reference/missing-port"
ELSEWHERE = {"kind": "GitRepository", "name": "other", "namespace": "flux-system"}
AS_CONFIG_MAP = {"manifest": {"apiVersion": "v1", "kind": "ConfigMap"}}


def pod(name="web", **container):
    return workload("Deployment", name, **container)


def reading(secret, name="web", **reference):
    if "key" in reference:
        return pod(name, env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": secret, **reference}}}])
    return pod(name, envFrom=[{"secretRef": {"name": secret, **reference}}])


def mounting(name):
    body = pod(volumeMounts=[{"name": "data", "mountPath": "/data"}])
    body["spec"]["template"]["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
    return body


def calling(address):
    return pod(args=[f"--server={address}"])


def secret(name):
    return thing("v1", "Secret", name) | {"stringData": {"token": "x"}}


def settings(name):
    return thing("v1", "ConfigMap", name) | {"data": {"mode": "a"}}


def reading_settings(name):
    return pod(envFrom=[{"configMapRef": {"name": name}}])


def monitor(secret):
    endpoints = [{"bearerTokenSecret": {"name": secret, "key": "token"}}]
    return thing("monitoring.coreos.com/v1", "ServiceMonitor", "web") | {"spec": {"endpoints": endpoints}}


def claim(name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return thing("v1", "PersistentVolumeClaim", name) | {"spec": spec}


def external(name, **spec):
    return thing("external-secrets.io/v1", "ExternalSecret", name) | {"spec": spec}


def service(**port):
    return thing("v1", "Service", "web") | {"spec": {"selector": {"app": "web"}, "ports": [{"port": 80} | port]}}


def route(port):
    rules = [{"backendRefs": [{"name": "web", "port": port}]}]
    return thing("gateway.networking.k8s.io/v1", "HTTPRoute", "web") | {"spec": {"rules": rules}}


def remote_chart(name):
    return release(name, "", chart={"chart": f"./{name}", "sourceRef": ELSEWHERE})


CASES = {
    "key": ([reading("web", key="password"), secret("web")], KEY),
    "key-there": ([reading("web", key="token"), secret("web")], ""),
    "key-optional": ([reading("web", key="password", optional=True), secret("web")], ""),
    "key-listed": ([reading("web", key="password"), external("web", data=[{"secretKey": "token"}])], KEY),
    "key-extracted": ([reading("web", key="password"), external("web", dataFrom=[{"extract": {"key": "a"}}])], ""),
    "typo": ([reading("shop-secrets"), secret("shop-secret")], ABSENT),
    "typo-in-monitor": ([monitor("shop-secrets"), secret("shop-secret")], ABSENT),
    "config-map-target": ([reading_settings("web"), settings("other"), external("web", target=AS_CONFIG_MAP)], ""),
    "typo-in-target": ([reading("cart"), external("cart", target={"name": "cart-secret"})], ABSENT),
    "sibling-in-use": ([reading("till-db"), secret("till"), reading("till", "worker")], ""),
    "suffix": ([reading("till-secret"), secret("till"), reading("till", "worker")], ABSENT),
    "unlisted": ([reading("licence")], ABSENT),
    "unlisted-other": ([reading("licence")], ""),
    "address": ([calling("shop.address.svc"), release("shop", "")], ABSENT),
    "address-of-remote-chart": ([calling("shop.address-of-remote-chart.svc"), remote_chart("shop")], ""),
    "brought": ([reading("licence"), secret("web")], ""),
    "by-operator": ([reading("db-user"), secret("db"), thing("example.com/v1", "Database", "db")], ""),
    "claim": ([mounting("photos"), claim("music")], ABSENT),
    "claim-of-chart": ([mounting("gallery-data"), claim("music"), remote_chart("gallery")], ""),
    "claim-beside-chart": ([mounting("photos"), claim("music"), remote_chart("gallery")], ABSENT),
    "probe": ([pod(readinessProbe={"tcpSocket": {"port": "http"}})], PORT),
    "probe-by-number": ([pod(readinessProbe={"tcpSocket": {"port": 80}})], ""),
    "target-port": ([pod(), service(targetPort="http")], "warning reference/missing-port"),
    "backend": ([pod(), service(), route(8080)], PORT),
    "backend-there": ([pod(), service(), route(80)], ""),
    "selector": ([pod("shop"), service()], "warning reference/empty-selector"),
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    files = {"apps/other.yaml": source("GitRepository", "other", "https://git.example.com/other")}
    for name, (bodies, _) in CASES.items():
        texts = [body if isinstance(body, str) else yaml(body) for body in (thing("v1", "Namespace", name), *bodies)]
        files[f"cases/{name}/all.yaml"] = joined(*texts)
        files[f"apps/{name}.yaml"] = kustomization(name, f"./cases/{name}", targetNamespace=name)
    for name, body in {"unlisted": external("licence"), "unlisted-other": secret("other")}.items():
        files |= {f"cases/{name}/kustomization.yaml": "resources: [all.yaml]", f"cases/{name}/secret.yaml": yaml(body)}
    # An external Kustomization must not hide what has evidence.
    files["apps/crds.yaml"] = kustomization("crds", "./crds", sourceRef=ELSEWHERE)
    return cli.check(cluster_set(tmp_path_factory.mktemp("references"), files), "--select", "reference")


@pytest.mark.parametrize("name", CASES)
def test_findings(report, name):
    own = [f"{finding.level} {finding.rule}" for finding in report.findings if finding.file.split("/")[1] == name]

    assert own == [CASES[name][1]] * bool(CASES[name][1])
