"""What a Kustomization's annotations, dependencies and earlier revision mean for its objects."""

import re
from dataclasses import dataclass, field

import pytest

from tests.support import cli
from tests.support.flux import OWN, URL, bootstrap, config_map, joined, kustomization, made, release, source

_MARK = "kustomize.toolkit.fluxcd.io/"
_IMMUTABLE, _MOVED, _PORT = "upgrade/immutable-field", "upgrade/object-moved", "chart/node-port-taken"
_CIPHER = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"


@dataclass(frozen=True)
class Case:
    """Its files carry its name."""

    name: str
    after: dict[str, str]
    found: str = ""
    before: dict[str, str] = field(default_factory=dict)


def applying(name, *objects, after=(), **spec):
    spec |= {"dependsOn": [{"name": other} for other in after]}
    return {
        f"clusters/prod/{name}.yaml": kustomization(name, f"./apps/{name}", **spec),
        f"apps/{name}/all.yaml": joined(config_map(f"of-{name}", "default"), *objects),
    }


def marked(text, key, value):
    return text.replace("metadata:\n", f"metadata:\n  annotations: {{{_MARK}{key}: {value}}}\n", 1)


def deployment(name, label, **spec):
    pod = {"metadata": {"labels": {"app": label}}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}}
    spec |= {"selector": {"matchLabels": {"app": label}}, "template": pod}
    return made("apps/v1", "Deployment", name, "default", spec=spec)


def pvc(name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return made("v1", "PersistentVolumeClaim", name, "default", spec=spec)


def service(name, port):
    return made("v1", "Service", name, "default", spec={"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]})


def namespace(name):
    return made("v1", "Namespace", name, "")


def chart(name, template, version="1.0.0"):
    return cli.chart({"templates/all.yaml": template}, at=f"charts/{name}", version=version)


def installed(name, template, version="1.0.0"):
    helm_release = release(name, "default", {"chart": f"./charts/{name}"})
    return chart(name, template, version) | {f"clusters/prod/{name}.yaml": helm_release}


def relabelled(name, found="", mark=None, extra=(), **old_spec):
    old = marked(deployment(name, "a"), *mark) if mark else deployment(name, "a")
    return Case(name, applying(name, deployment(name, "b")), found, applying(name, old, *extra, **old_spec))


def moved(name, found, old, new, was=None, heir=None, beside=None):
    """`old` and `new` are the specs of the two owners, and `was` that of the old one in the base."""
    one, other, beside = f"{name}-a", f"{name}-b", beside or {}
    before = applying(one, pvc(name), **old if was is None else was) | applying(other, **new)
    return Case(name, applying(one, **old) | applying(other, heir or pvc(name), **new) | beside, found, before | beside)


def tenant(name, *objects):
    role = {"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]}
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "flux-system"}],
    }
    access = joined(
        made("v1", "ServiceAccount", name, "flux-system"),
        made("rbac.authorization.k8s.io/v1", "Role", name, "default", **role),
        made("rbac.authorization.k8s.io/v1", "RoleBinding", name, "default", **binding),
    )
    return applying(name, *objects, serviceAccountName=name) | {f"clusters/prod/{name}-access.yaml": access}


def with_source(name, **spec):
    """The files, and the spec of a Kustomization that uses them."""
    files = {f"clusters/prod/{name}-source.yaml": source("GitRepository", name, URL, **spec)}
    return files, {"sourceRef": OWN | {"name": name}}


def checking(name, api_version, kind, namespace):
    return applying(
        name, healthChecks=[{"apiVersion": api_version, "kind": kind, "name": name, "namespace": namespace}]
    )


def skipped(text):
    return marked(text, "ssa", "Ignore")


def encrypted(name, key):
    return skipped(made("v1", "Secret", name, "default", **{key: {"a": _CIPHER}}, sops={"mac": _CIPHER}))


_IGNORE = {"ignore": [{"paths": ["/spec/replicas"], "target": {"kind": "Deployment"}}]}
_OTHER_SOURCE, _ON_OTHER_SOURCE = with_source("apart")
_SPARSE_SOURCE, _ON_SPARSE_SOURCE = with_source("sparse", sparseCheckout=["apps/sparse", "apps/gone"])
_HIDDEN_SOURCE, _ON_HIDDEN_SOURCE = with_source("hidden", sparseCheckout=["apps/hidden", "charts"], ignore="/charts")
_TWICE = config_map("twice", "default", a="b") + "  a: c\n"

CASES = [
    relabelled("plain", f"error {_IMMUTABLE}"),
    relabelled("wasforced", mark=("force", "enabled")),
    relabelled("wasskipped", mark=("reconcile", "disabled")),
    relabelled("wassuspended", f"warning {_IMMUTABLE}", suspend=True),
    relabelled("wasbroken", f"warning {_IMMUTABLE}", extra=[made("v1", "Secret", "a", "")]),
    Case(
        "ignoring",
        applying("ignoring", deployment("ignoring", "b"), **_IGNORE),
        f"error {_IMMUTABLE}",
        applying("ignoring", deployment("ignoring", "a"), **_IGNORE),
    ),
    Case(
        "strategy",
        applying("strategy", deployment("strategy", "a", strategy={"type": "Recreate"})),
        "warning upgrade/recreate-strategy",
        applying("strategy", deployment("strategy", "a"), suspend=True),
    ),
    Case(
        "remote",
        applying("remote", pvc("remote"), kubeConfig={"secretRef": {"name": "remote"}}),
        before=applying("remote", pvc("remote")),
    ),
    # Moves
    moved("chain", "", {"after": ["chain-c"]}, {}, beside=applying("chain-c", after=["chain-b"])),
    moved("justnow", f"warning {_MOVED}", {"after": ["justnow-b"]}, {}, was={}),
    moved("apart", f"warning {_MOVED}", {"after": ["apart-b"]}, _ON_OTHER_SOURCE, beside=_OTHER_SOURCE),
    moved("once", f"error {_MOVED}", {"after": ["once-b"]}, {}, heir=marked(pvc("once"), "ssa", "IfNotPresent")),
    Case(
        "copied",
        applying("copied-a") | applying("copied-b", namespace("copied"), after=["copied-a"]),
        f"warning {_MOVED}",
        applying("copied-a", namespace("copied")) | applying("copied-b", namespace("copied"), after=["copied-a"]),
    ),
    # nodePorts
    Case(
        "renamed",
        applying("renamed", service("renamed-b", 30001)),
        f"error {_PORT}",
        applying("renamed", service("renamed-a", 30001)),
    ),
    Case(
        "inchart",
        installed("inchart", service("inchart-b", 30002), "1.0.1"),
        f"error {_PORT}",
        installed("inchart", service("inchart-a", 30002)),
    ),
    Case(
        "newport",
        applying("newport", service("newport-b", 30004)),
        before=applying("newport", service("newport-a", 30003)),
    ),
    Case(
        "paused",
        applying("paused-a", service("paused-a", 30005), suspend=True)
        | applying("paused-b", service("paused-b", 30005)),
        f"warning {_PORT}",
    ),
    # Objects that Flux skips
    Case("port", applying("port-a", skipped(service("port-a", 30006))) | applying("port-b", service("port-b", 30006))),
    Case("partial", applying("partial", skipped(made("apps/v1", "Deployment", "a", "default", spec={"replicas": 1})))),
    Case("homeless", applying("homeless", *(skipped(config_map("a", name)) for name in ("", "homeless")))),
    Case("allowed", tenant("allowed", skipped(pvc("allowed")))),
    Case("forbidden", tenant("forbidden", pvc("forbidden")), "error rbac/installer-rights"),
    Case("unread", applying("unread", encrypted("unread", "stringData"))),
    Case("noticed", applying("noticed", encrypted("noticed", "data")), "error release/not-decrypted"),
    Case(
        "twice",
        chart("twice", _TWICE) | applying("twice", skipped(release("twice", "default", {"chart": "./charts/twice"}))),
        "warning chart/duplicate-key",
    ),
    # A manifest beside a chart's object
    *(
        Case(
            name,
            installed(name, config_map(name, "default", a="b"))
            | applying(f"{name}-patch", config_map(name, "default", **data)),
            f"{level} upgrade/two-owners",
        )
        for name, data, level in (("adding", {"c": "d"}, "note"), ("overwriting", {"a": "d"}, "warning"))
    ),
    # Health checks and sources
    Case("itself", checking("itself", "kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system")),
    Case(
        "job",
        checking("job", "batch/v1", "Job", "job") | applying("job-namespace", namespace("job")),
        "warning release/dead-health-check",
    ),
    Case("hidden", applying("hidden", **_ON_HIDDEN_SOURCE) | _HIDDEN_SOURCE),
]


def check_change(root, before, after):
    cli.commit(root, bootstrap() | before)
    cli.write(root, dict.fromkeys(before) | after)
    return cli.check(root, "--base", "HEAD", "--flux-version", "2.9", "--kube-version", "1.34", "--ignore", "reference")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    before = {name: text for case in CASES for name, text in case.before.items()}
    after = {name: text for case in CASES for name, text in case.after.items()}
    return check_change(tmp_path_factory.mktemp("cases"), before, after)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(report, case):
    own = [finding for finding in report.findings if re.search(rf"/{case.name}\b", finding.file)]

    assert {f"{finding.level} {finding.rule}" for finding in own} == {case.found} - {""}, own


def test_a_sparse_checkout_of_a_missing_directory_fails_the_source(tmp_path):
    report = check_change(tmp_path, {}, applying("sparse", **_ON_SPARSE_SOURCE) | _SPARSE_SOURCE)

    finding = report.only("release/missing-path")
    assert finding.level == "error"
    assert "sparseCheckout names apps/gone" in finding.message


@pytest.mark.parametrize(("is_new", "level"), [(True, "warning"), (False, "error")])
def test_a_new_declaration_of_another_repository_may_take_a_pruned_object_over(tmp_path, is_new, level):
    theirs = source("GitRepository", "theirs", "https://git.example.com/others/shop")
    other = {
        "clusters/prod/theirs.yaml": joined(theirs, kustomization("theirs", "./", sourceRef=OWN | {"name": "theirs"}))
    }
    before = applying("shop", namespace("shop"), config_map("a", "shop")) | ({} if is_new else other)

    report = check_change(tmp_path, before, applying("shop", config_map("a", "shop")) | other)

    assert report.only("upgrade/data-deleted").level == level


def test_a_multitenant_flux_instance(tmp_path):
    """Its root is cluster-admin, `admin` covers Flux's kinds, and remote bases are off."""
    sync = {"kind": "GitRepository", "url": URL, "path": "clusters/prod"}
    spec = {"distribution": {"version": "2.7.x"}, "cluster": {"multitenant": True}, "sync": sync}
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": "flux-system"}],
    }
    own = joined(
        made("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "flux-system", spec=spec),
        made("rbac.authorization.k8s.io/v1", "RoleBinding", "admin", "flux-system", **binding),
        namespace("shop"),
        kustomization("tenant", "./tenant"),
        kustomization("remote", "./remote"),
    )
    files = {
        "clusters/prod/all.yaml": own,
        "tenant/all.yaml": source("HelmRepository", "charts", "https://charts.example.com"),
        "remote/kustomization.yaml": "resources: [https://git.example.com/others/shop//deploy]\n",
    }
    cli.commit(tmp_path, files)

    assert cli.check(tmp_path).brief == [("release/build-fails", "error", "remote/kustomization.yaml:1")]
