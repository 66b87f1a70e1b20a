"""Small repositories, checked against a snapshot."""

from chartlint.snapshot.snapshot import StoredRelease
from tests.support import cli, flux, policies
from tests.support.rbac import thing, workload
from tests.support.snapshots import of_kustomization, snapshot

RBAC = "rbac.authorization.k8s.io/v1"
SHOP = policies.namespace()
WEB = StoredRelease("shop", "web", 1, "deployed", "web", "1.0.0")
NAMED = ("--namespace", "shop", "--release-name", "web")
OPERATOR = thing(RBAC, "ClusterRole", "operator") | {
    "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
}


def secret(name="database", namespace="shop", key="password"):
    return thing("v1", "Secret", name, namespace) | {"data": {key: "eA=="}}


def reader(name="database", key="password"):
    return workload("Deployment", "web", env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}])


def chart(*objects, at="charts/web", **metadata):
    texts = (body if isinstance(body, str) else flux.yaml(body) for body in objects)
    return cli.chart({"templates/all.yaml": flux.joined(*texts)}, at=at, **metadata)


def check(root, files, taken, *arguments):
    cli.write(root, files | {"snapshot.json": taken})
    return cli.check(root, "--snapshot", "snapshot.json", "--jobs", "1", *arguments)


def found(report):
    return [(finding.rule, finding.level) for finding in report.findings if finding.level != "note"]


def fleet(root, files, **spec):
    """A cluster with the namespace shop, and the HelmRelease web in it."""
    apps = {"apps/shop.yaml": flux.yaml(SHOP), "apps/web.yaml": flux.release(namespace="shop", **spec)}
    return flux.cluster_set(root, {"charts/web/templates/echo.yaml": None} | apps | files)


def in_fleet(*objects, **more):
    return snapshot(of_kustomization(SHOP), *objects, flux="2.7.0", **more)
