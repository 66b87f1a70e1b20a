"""One change to a Flux repository that holds many small scenarios, each with what Flux 2.9 really does with it.

The tests hold chartlint to this table, and benchmarks/flux_controllers/scenarios.py holds the controllers to it.
Each scenario's files, namespace and Flux objects carry its name.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from tests.support.rbac import account, binding, role, rule, thing, workload

Files = dict[str, str]
Body = dict[str, Any]
FLUX = "2.9"
_SOURCE = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
_KUSTOMIZE, _MARK = "kustomize.toolkit.fluxcd.io/v1", "kustomize.toolkit.fluxcd.io/"
_CIPHER = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"
_SOPS = {"sops": {"mac": _CIPHER}}
_HOOK = "  annotations: {helm.sh/hook: pre-upgrade}\n"
_TWICE = "data:\n  a: x\n  'a': z\n"


@dataclass(frozen=True)
class Scenario:
    name: str
    after: Files
    found: str = ""  # the level and the rule of chartlint's finding
    error: str = ""  # words of Flux's error, or "…" where it only keeps waiting
    deletes: str = ""  # the kind of the object with data that Flux deletes
    before: Files = field(default_factory=dict)
    is_a_race: bool = False  # Flux may or may not delete it


def _text(*bodies: Body) -> str:
    return "\n---\n".join(json.dumps(body, indent=1) for body in bodies) + "\n"


def _ks(name: str, *bodies: Body, namespace: str = "flux-system", path: str = "", **spec: Any) -> Files:
    spec = {"interval": "10m", "path": f"./apps/{path or name}", "prune": True, "sourceRef": _SOURCE} | spec
    kustomization = thing(_KUSTOMIZE, "Kustomization", name, namespace) | {"spec": spec}
    filler = thing("v1", "ConfigMap", path or name, "default")
    return {f"cluster/{name}.yaml": _text(kustomization), f"apps/{path or name}/all.yaml": _text(filler, *bodies)}


def _release(name: str, namespace: str = "default", **spec: Any) -> Body:
    chart = {"chart": {"spec": {"chart": f"./charts/{name}", "sourceRef": _SOURCE}}}
    return thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, namespace) | {
        "spec": {"interval": "10m"} | chart | spec
    }


def _chart(name: str, *templates: str) -> Files:
    files = {f"charts/{name}/templates/{number}.yaml": text for number, text in enumerate(templates)}
    return files | {f"charts/{name}/Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n"}


def _installed(name: str, *templates: str, **spec: Any) -> Files:
    return _chart(name, *templates) | {f"cluster/{name}.yaml": _text(_release(name, **spec))}


def _map(more: str = "", name: str = "name: {{ .Release.Name }}") -> str:
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  {name}\n{more}"


def _marked(body: Body, **marks: str) -> Body:
    return body | {"metadata": body["metadata"] | {"annotations": {_MARK + key: marks[key] for key in marks}}}


def _pvc(name: str, namespace: str = "default", **spec: Any) -> Body:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "60Gi"}}} | spec
    return thing("v1", "PersistentVolumeClaim", name, namespace) | {"spec": spec}


def _deployment(name: str, label: str = "a", pvc: str = "", **spec: Any) -> Body:
    body = workload("Deployment", name, "default")
    body["spec"]["selector"]["matchLabels"]["app"] = body["spec"]["template"]["metadata"]["labels"]["app"] = label
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": pvc}}] if pvc else []
    body["spec"]["template"]["spec"]["volumes"] = volumes
    return body | {"spec": body["spec"] | spec}


def _namespace(name: str) -> Body:
    return thing("v1", "Namespace", name)


def _crd(name: str) -> Body:
    schema = {"openAPIV3Schema": {"type": "object"}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    spec = {"group": f"{name}.example.com", "scope": "Namespaced", "versions": [version]}
    crd = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{name}.example.com")
    return crd | {"spec": spec | {"names": {"kind": "Widget", "plural": "widgets"}}}


def _widget(name: str) -> Body:
    return thing(f"{name}.example.com/v1", "Widget", name, "default")


def _service(name: str, port: int) -> Body:
    return thing("v1", "Service", name, "default") | {
        "spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]}
    }


def _after(*names: str) -> Body:
    return {"dependsOn": [{"name": name} for name in names]}


def _tenant(name: str, rules: list[Body], *bodies: Body, **spec: Any) -> Files:
    rules = [rule("core", "configmaps", "get patch create"), *rules]
    access = [thing("v1", "ServiceAccount", name, "default"), role(name, "default", *rules)]
    access.append(binding(name, "default", f"Role/{name}", account("default", name)))
    own = _ks(name, *bodies, namespace="default", serviceAccountName=name, **spec)
    return own | {f"cluster/{name}-access.yaml": _text(*access)}


def _changed(name: str, old: list[Body], new: list[Body], spec: Body | None = None, **result: Any) -> Scenario:
    return Scenario(name, _ks(name, *new, **spec or {}), before=_ks(name, *old, **spec or {}), **result)


def _selector(name: str, spec: Body | None = None, marks: Body | None = None, **result: Any) -> Scenario:
    old, new = (_marked(_deployment(name, label), **marks or {}) for label in "ab")
    return _changed(name, [old], [new], spec, **result)


def _pruned(name: str, marks: Body | None = None, spec: Body | None = None, **result: Any) -> Scenario:
    user = _deployment(name, pvc=name)
    return _changed(name, [user, _marked(_pvc(name), **marks or {})], [user], spec, **result)


def _removed(name: str, spec: Body, **result: Any) -> Scenario:
    return Scenario(name, {}, before=_ks(name, _pvc(name), **spec), **result)


def _moved(name: str, old_spec: Body, new_spec: Body, marks: Body | None = None, **result: Any) -> Scenario:
    pvc, old, new = _marked(_pvc(name), **marks or {}), f"{name}-a", f"{name}-b"
    before = _ks(old, pvc, **old_spec) | _ks(new, **new_spec)
    return Scenario(name, _ks(old, **old_spec) | _ks(new, pvc, **new_spec), before=before, **result)


def _checking(name: str, /, **entry: str) -> Files:
    check = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "namespace": name} | entry
    return _ks(name, _namespace(name), workload("Deployment", name, name), healthChecks=[check])


_PVC, _DELETED, _IMMUTABLE = "PersistentVolumeClaim", "upgrade/data-deleted", "error upgrade/immutable-field"
_MOVED, _RIGHTS, _REGISTERED = "upgrade/object-moved", "rbac/installer-rights", "already registered id"
_WAITS = [rule("apps", "deployments", "get patch create")]
_OWN_ROLE = [
    role("own", "default", rule("core", "configmaps", "get")),
    binding("own", "default", "Role/own", {"kind": "User", "name": "reader"}),
]

_UPGRADES = [
    _selector("selector", found=_IMMUTABLE, error="field is immutable"),
    _selector("forced", {"force": True}),
    _selector("annotated", marks={"force": "Enabled"}),
    _selector("once", marks={"ssa": "IfNotPresent"}),
    _changed(
        "recreated",
        [_pvc("recreated", storageClassName="a")],
        [_pvc("recreated", storageClassName="b")],
        {"force": True},
        found=_IMMUTABLE,
        deletes=_PVC,
    ),
    _changed(
        "strategy",
        [_deployment("strategy")],
        [_deployment("strategy", strategy={"type": "Recreate"})],
        found="error upgrade/recreate-strategy",
        error="spec.strategy.rollingUpdate: Forbidden",
    ),
    _pruned("mounted", found=f"error {_DELETED}", deletes=_PVC),
    _pruned("protected", {"prune": "disabled"}),
    _pruned("unpruned", spec={"prune": False}),
    _changed("unused", [_pvc("unused")], [], found=f"warning {_DELETED}", deletes=_PVC),
    _changed(
        "inhabited",
        [_namespace("inhabited"), thing("v1", "Secret", "a", "inhabited")],
        [thing("v1", "Secret", "a", "inhabited")],
        found=f"error {_DELETED}",
        deletes="Namespace",
    ),
    _changed(
        "defined",
        [_crd("defined"), _widget("defined")],
        [_widget("defined")],
        found=f"error {_DELETED}",
        deletes="CustomResourceDefinition",
    ),
    _removed("removed", {}, found=f"warning {_DELETED}", deletes=_PVC),
    _removed("orphaned", {"deletionPolicy": "Orphan"}),
    _removed("deleted", {"prune": False, "deletionPolicy": "Delete"}, found=f"warning {_DELETED}", deletes=_PVC),
    Scenario(
        "renamed",
        _ks("renamed-b", _pvc("renamed"), path="renamed"),
        f"warning {_MOVED}",
        deletes=_PVC,
        before=_ks("renamed-a", _pvc("renamed"), path="renamed"),
        is_a_race=True,
    ),
    _moved("racing", {}, {}, found=f"warning {_MOVED}", deletes=_PVC, is_a_race=True),
    _moved("late", {}, _after("late-a"), found=f"error {_MOVED}", deletes=_PVC),
    _moved("handed", _after("handed-b"), {}),
    _moved("kept", {}, _after("kept-a"), {"prune": "disabled"}),
]
_OWNERSHIP = [
    Scenario(
        "fight",
        _ks("fight-a", _deployment("fight", replicas=1)) | _ks("fight-b", _deployment("fight", replicas=2)),
        "warning upgrade/two-owners",
    ),
    Scenario("repeated", _ks("repeated-a", _namespace("repeated")) | _ks("repeated-b", _namespace("repeated"))),
    Scenario(
        "port",
        _ks("port-a", _service("port-a", 30001)) | _ks("port-b", _service("port-b", 30001)),
        "error chart/node-port-taken",
        "provided port is already allocated",
    ),
    Scenario(
        "adopted",
        _chart("adopted", _text(_namespace("adopted")))
        | _ks("adopted", _namespace("adopted"), _release("adopted", "adopted", install={"disableTakeOwnership": True})),
        "error upgrade/two-owners",
        "invalid ownership metadata",
    ),
]
_ORDER = [
    Scenario(
        "homeless",
        _ks("homeless", thing("v1", "Secret", "a", "homeless")),
        "warning release/missing-namespace",
        'namespaces "homeless" not found',
    ),
    Scenario(
        "retried",
        _ks("retried-a", thing("v1", "Secret", "a", "retried"), retryInterval="1s")
        | _ks("retried-b", _namespace("retried")),
    ),
    Scenario(
        "stuck",
        _ks("stuck-a", thing("v1", "Secret", "a", "stuck")) | _ks("stuck-b", _namespace("stuck"), **_after("stuck-a")),
        "warning release/missing-namespace",
        'namespaces "stuck" not found',
    ),
    Scenario(
        "crdlate",
        _ks("crdlate-a", _widget("crdlate")) | _ks("crdlate-b", _crd("crdlate"), **_after("crdlate-a")),
        "warning skew/crd-not-ordered",
        'no matches for kind "Widget"',
    ),
    Scenario("crdown", _ks("crdown", _widget("crdown"), _crd("crdown"))),
    Scenario(
        "circle",
        _chart("circle", _map())
        | _ks("circle-a", _release("circle", **_after("circle-two")), wait=True)
        | _chart("circle-two", _map())
        | _ks("circle-b", _release("circle-two"), **_after("circle-a")),
        "warning release/dependency-cycle",
        "is not ready",
    ),
    Scenario("healthy", _checking("healthy")),
    Scenario("misnamed", _checking("misnamed", name="other"), "warning release/dead-health-check", "…"),
    Scenario("nowhere", _checking("nowhere", namespace=""), "warning release/dead-health-check", "health check failed"),
    Scenario(
        "syntax",
        _ks("syntax", dependsOn=[{"name": "flux-system", "readyExpr": "dep.x =="}]),
        "error release/invalid-expression",
        "failed to parse the CEL expression",
    ),
]
_PERMISSIONS = [
    Scenario(
        "allowed",
        _tenant("allowed", [rule("core", "secrets", "patch create")], thing("v1", "Secret", "allowed", "default")),
    ),
    Scenario(
        "forbidden",
        _tenant("forbidden", [], _pvc("forbidden")),
        f"error {_RIGHTS}",
        'cannot patch resource "persistent',
    ),
    Scenario(
        "uncreated",
        _tenant("uncreated", [rule("core", "persistentvolumeclaims", "get patch")], _pvc("uncreated")),
        f"error {_RIGHTS}",
        'cannot create resource "persistent',
    ),
    Scenario("blind", _tenant("blind", _WAITS, _deployment("blind"), wait=True), f"error {_RIGHTS}", "…"),
    Scenario(
        "waiting", _tenant("waiting", [*_WAITS, rule("apps", "replicasets", "list")], _deployment("waiting"), wait=True)
    ),
    Scenario(
        "binder",
        _tenant("binder", [rule("rbac.authorization.k8s.io", "roles rolebindings", "get patch create")], *_OWN_ROLE),
        "warning rbac/escalation",
        '"own" not found',
    ),
]
_RENDERING = [
    Scenario(
        "twice", _installed("twice", _map(_TWICE)), "error chart/duplicate-key", 'mapping key "a" already defined'
    ),
    Scenario("merged", _installed("merged", _map("  labels: &all {a: b}\ndata:\n  <<: *all\n  a: z\n"))),
    Scenario(
        "hooktwice", _installed("hooktwice", _map(_HOOK + _TWICE)), "error chart/duplicate-key", "already defined"
    ),
    Scenario("nohooks", _installed("nohooks", _map(_HOOK + _TWICE), postRenderStrategy="nohooks")),
    Scenario(
        "number", _installed("number", _map("data:\n  80: x\n")), "error chart/unquoted-key", "running post render"
    ),
    Scenario(
        "float", _installed("float", _map("data:\n  1.5: x\n")), "error chart/unquoted-key", "running post render"
    ),
    Scenario(
        "boolean", _installed("boolean", _map("data:\n  true: x\n")), "error chart/unquoted-key", "running post render"
    ),
    Scenario("oldboolean", _installed("oldboolean", _map("data:\n  on: x\n"))),
    Scenario("twin", _installed("twin", _map(), _map(_HOOK)), "error chart/post-rendered-hook", _REGISTERED),
    Scenario("separate", _installed("separate", _map(), _map(_HOOK), postRenderStrategy="separate")),
    Scenario(
        "nameless",
        _installed("nameless", _map(_HOOK, "generateName: a")),
        "error chart/post-rendered-hook",
        "missing metadata.name",
    ),
    Scenario(
        "function",
        _installed("function", _map("{{ if false }}{{ durationDays 1 }}{{ end }}")),
        "error skew/template-function",
        'function "durationDays" not defined',
    ),
    Scenario(
        "version",
        _installed("version", _map('{{ if ne .Capabilities.HelmVersion.Version "v4.2" }}{{ fail "" }}{{ end }}')),
    ),
    Scenario(
        "cipher",
        _ks("cipher", thing("v1", "Secret", "cipher", "default") | {"data": {"a": _CIPHER}} | _SOPS),
        "error release/not-decrypted",
        "configuring decryption is required",
    ),
    Scenario(
        "garbled",
        _ks("garbled", thing("v1", "Secret", "garbled", "default") | {"stringData": {"a": _CIPHER}} | _SOPS),
        "error release/not-decrypted",
    ),
]
SCENARIOS = [*_UPGRADES, *_OWNERSHIP, *_ORDER, *_PERMISSIONS, *_RENDERING]


def revisions() -> tuple[Files, Files]:
    source = {"interval": "1m", "url": "https://git.example.com/fleet.git", "ref": {"branch": "main"}}
    sync = {"interval": "10m", "path": "./cluster", "prune": True, "sourceRef": _SOURCE}
    root = [
        thing("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "flux-system") | {"spec": source},
        thing(_KUSTOMIZE, "Kustomization", "flux-system", "flux-system") | {"spec": sync},
    ]
    before, after = {"cluster/sync.yaml": _text(*root)}, {"cluster/sync.yaml": _text(*root)}
    for scenario in SCENARIOS:
        before |= scenario.before
        after |= scenario.after
    return before, after
