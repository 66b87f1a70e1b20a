"""One upgrade changes every object below. chartlint must name exactly those that the API server then refuses."""

import copy
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support import cli, oracle
from tests.support.control_plane import ControlPlane
from tests.support.pages import Example

POD = {"metadata": {"labels": {"app": "a", "tier": "b"}}, "spec": {"containers": [{"name": "a", "image": "a:1"}]}}
WORKLOAD = {"spec": {"selector": {"matchLabels": {"app": "a"}}, "template": POD}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
ROLE_REF = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}
SCHEMA = {"openAPIV3Schema": {"type": "object"}}
FIXED = {"x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "it is set once"}]}
BUCKET = {
    "region": {"type": "string", **FIXED},
    "tier": {"type": "string", "default": "cold", **FIXED},
    "zones": {"type": "array", "maxItems": 9, "items": {"type": "integer"}, "x-kubernetes-list-type": "set", **FIXED},
    "owner": {"type": "string", **FIXED},
    "size": {"type": "integer"},
}

# By kind: its apiVersion and a valid body.
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "Deployment": ("apps/v1", WORKLOAD),
    "DaemonSet": ("apps/v1", WORKLOAD),
    "ReplicaSet": ("apps/v1", WORKLOAD),
    "StatefulSet": (
        "apps/v1",
        {"spec": {**WORKLOAD["spec"], "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": CLAIM}]}},
    ),
    "Job": ("batch/v1", {"spec": {"template": {"spec": {**POD["spec"], "restartPolicy": "Never"}}}}),
    "Pod": ("v1", {"spec": POD["spec"]}),
    "Service": ("v1", {"spec": {"selector": {"app": "a"}, "ports": [{"port": 80}]}}),
    "PersistentVolumeClaim": ("v1", {"spec": CLAIM}),
    "PersistentVolume": (
        "v1",
        {"spec": {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/a"}}},
    ),
    "Secret": ("v1", {"stringData": {"a": "one", "b": "two"}}),
    "ConfigMap": ("v1", {"data": {"a": "one", "b": "two"}}),
    "ResourceQuota": ("v1", {"spec": {"hard": {"pods": "99"}, "scopes": ["Terminating", "BestEffort"]}}),
    "RoleBinding": ("rbac.authorization.k8s.io/v1", {"roleRef": ROLE_REF}),
    "ClusterRoleBinding": ("rbac.authorization.k8s.io/v1", {"roleRef": ROLE_REF}),
    "StorageClass": ("storage.k8s.io/v1", {"provisioner": "example.com/a"}),
    "CSIDriver": ("storage.k8s.io/v1", {"spec": {}}),
    "PriorityClass": ("scheduling.k8s.io/v1", {"value": 1}),
    "IngressClass": ("networking.k8s.io/v1", {"spec": {"controller": "example.com/a"}}),
    "RuntimeClass": ("node.k8s.io/v1", {"handler": "a"}),
    "PodDisruptionBudget": ("policy/v1", {"spec": {"selector": {"matchLabels": {"app": "a"}}}}),
    "CustomResourceDefinition": (
        "apiextensions.k8s.io/v1",
        {
            "spec": {
                "scope": "Namespaced",
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": SCHEMA}],
            }
        },
    ),
    "Bucket": ("fixed.example.com/v1", {"spec": {"region": "north", "zones": [1, 2]}}),
}
OLD_CLASS = {"metadata.annotations": {"volume.beta.kubernetes.io/storage-class": "fast"}}
CONTAINER, TEMPLATE = "spec.template.spec.containers.0", "spec.volumeClaimTemplates.0"


@dataclass(frozen=True)
class Edit:
    """`new` and `old` set fields by their dotted paths, and None takes one away."""

    kind: str
    new: dict[str, Any]
    old: dict[str, Any] | None = None


REJECTED = [
    *(Edit(kind, {"spec.selector.matchLabels.tier": "b"}) for kind in ("Deployment", "DaemonSet", "ReplicaSet")),
    Edit("StatefulSet", {"spec.selector.matchLabels.tier": None}, {"spec.selector.matchLabels.tier": "b"}),
    Edit("StatefulSet", {"spec.serviceName": "other"}),
    Edit("StatefulSet", {"spec.podManagementPolicy": "Parallel"}),
    Edit("StatefulSet", {f"{TEMPLATE}.spec.resources.requests.storage": "1G"}),
    Edit("StatefulSet", {f"{TEMPLATE}.metadata.labels.a": "b"}),
    Edit("StatefulSet", {f"{TEMPLATE}.spec.storageClassName": ""}),
    Edit("StatefulSet", {"spec.volumeClaimTemplates": None}),
    Edit("StatefulSet", {"spec.updateStrategy.type": "OnDelete"}),
    Edit("Job", {f"{CONTAINER}.image": "a:2"}),
    Edit("Job", {f"{CONTAINER}.imagePullPolicy": "Always"}),
    Edit("Job", {f"{CONTAINER}.securityContext.privileged": False}),
    Edit("Job", {"spec.template.metadata.labels.a": "b"}),
    Edit("Job", {"spec.completions": 2}),
    Edit("Job", {"spec.completions": None}, {"spec.completions": 1}),
    Edit("Job", {"spec.template.spec.serviceAccountName": "default"}),
    Edit("Job", {"spec.completionMode": "Indexed"}, {"spec.completions": 2}),
    Edit("Pod", {"spec.containers.0.env": [{"name": "A", "value": "b"}]}),
    Edit("Service", {"spec.clusterIP": "None"}),
    Edit("Service", {"spec.clusterIP": "10.96.0.77"}, {"spec.clusterIP": "None"}),
    Edit("Service", {"spec.clusterIP": None, "spec.type": "LoadBalancer"}, {"spec.clusterIP": "None"}),
    Edit("Service", {"spec.clusterIP": None, "spec.type": "NodePort"}, {"spec.clusterIP": "None"}),
    Edit("Service", {"spec.loadBalancerClass": None}, {"spec.type": "LoadBalancer", "spec.loadBalancerClass": "a.b/c"}),
    Edit("PersistentVolumeClaim", {"spec.accessModes": ["ReadWriteMany"]}),
    Edit("PersistentVolumeClaim", {"spec.volumeMode": "Block"}),
    Edit("PersistentVolumeClaim", {"spec.selector.matchLabels.a": "b"}),
    Edit("PersistentVolumeClaim", {"spec.storageClassName": None}, {"spec.storageClassName": "fast"}),
    Edit("PersistentVolumeClaim", {"spec.storageClassName": None}, {"spec.storageClassName": ""}),
    Edit("PersistentVolumeClaim", {"spec.storageClassName": "fast"}, {"spec.storageClassName": ""}),
    Edit("PersistentVolumeClaim", {"metadata.annotations": None}, OLD_CLASS),
    Edit("PersistentVolumeClaim", OLD_CLASS),
    Edit("PersistentVolumeClaim", {"spec.volumeName": "b"}, {"spec.volumeName": "a"}),
    Edit("PersistentVolumeClaim", {"spec.resources.requests.storage": "500Mi"}),
    Edit("PersistentVolumeClaim", {"spec.resources.requests.storage": "2Gi"}),
    Edit("PersistentVolume", {"spec.hostPath.path": "/b"}),
    Edit("PersistentVolume", {"spec.hostPath": None, "spec.nfs": {"server": "nfs.example.com", "path": "/a"}}),
    Edit("PersistentVolume", {"spec.volumeMode": "Block"}),
    Edit("Secret", {"type": "example.com/a"}),
    Edit("Secret", {"stringData.a": "three"}, {"immutable": True}),
    Edit("ConfigMap", {"data.a": None}, {"immutable": True}),
    Edit("ConfigMap", {"immutable": None}, {"immutable": True}),
    Edit("ResourceQuota", {"spec.scopes": ["Terminating"]}),
    *(Edit(kind, {"roleRef.name": "edit"}) for kind in ("RoleBinding", "ClusterRoleBinding")),
    Edit("StorageClass", {"parameters.a": "b"}),
    Edit("StorageClass", {"provisioner": "example.com/b"}),
    Edit("StorageClass", {"reclaimPolicy": "Retain"}),
    Edit("StorageClass", {"volumeBindingMode": "WaitForFirstConsumer"}),
    Edit("CSIDriver", {"spec.attachRequired": False}),
    Edit("PriorityClass", {"value": 2}),
    Edit("PriorityClass", {"preemptionPolicy": "Never"}),
    Edit("IngressClass", {"spec.controller": "example.com/b"}),
    Edit("RuntimeClass", {"handler": "b"}),
    Edit("CustomResourceDefinition", {"spec.scope": "Cluster"}),
    Edit("Bucket", {"spec.region": "south"}),
    Edit("Bucket", {"spec.tier": "hot"}),
]
ACCEPTED = [
    Edit("Deployment", {"spec.template.metadata.labels.more": "c", "spec.selector.matchExpressions": []}),
    Edit("StatefulSet", {"spec.replicas": 2, "spec.podManagementPolicy": "OrderedReady", f"{CONTAINER}.image": "a:2"}),
    Edit(
        "StatefulSet",
        {f"{TEMPLATE}.spec.resources.requests.storage": "1024Mi", f"{TEMPLATE}.spec.volumeMode": "Filesystem"},
    ),
    Edit("StatefulSet", {f"{TEMPLATE}.apiVersion": "v1", f"{TEMPLATE}.kind": "PersistentVolumeClaim"}),
    Edit("StatefulSet", {f"{TEMPLATE}.metadata.annotations": {}, "spec.minReadySeconds": 1, "spec.serviceName": ""}),
    Edit("StatefulSet", {"spec.updateStrategy.type": "OnDelete"}, {"spec.updateStrategy.type": "RollingUpdate"}),
    Edit("Job", {"spec.backoffLimit": 1, "spec.completions": 1, "spec.activeDeadlineSeconds": 999}),
    Edit(
        "Job", {f"{CONTAINER}.imagePullPolicy": "IfNotPresent", f"{CONTAINER}.resources": {}, f"{CONTAINER}.tty": False}
    ),
    Edit("Job", {"spec.template.spec.dnsPolicy": "ClusterFirst", "spec.template.spec.securityContext": {}}),
    Edit("Job", {f"{CONTAINER}.resources.limits.cpu": "500m"}, {f"{CONTAINER}.resources.limits.cpu": 0.5}),
    Edit("Job", {"spec.template.spec.serviceAccountName": "default"}, {"spec.template.spec.serviceAccount": "default"}),
    Edit("Job", {"spec.template.spec.serviceAccountName": None}, {"spec.template.spec.serviceAccountName": "default"}),
    Edit("Job", {"spec.completions": None, "spec.parallelism": None}, {"spec.completions": 1, "spec.parallelism": 2}),
    Edit("Job", {"spec.parallelism": 2}),
    Edit("Pod", {"spec.containers.0.image": "a:2"}),
    Edit("PersistentVolumeClaim", {"metadata.annotations": None, "spec.storageClassName": "fast"}, OLD_CLASS),
    Edit("Service", {"spec.type": "NodePort", "spec.selector.app": "b", "spec.clusterIP": ""}),
    Edit("Service", {"spec.clusterIP": None}, {"spec.clusterIP": "None"}),
    Edit("PersistentVolumeClaim", {"spec.volumeMode": "Filesystem", "spec.resources.requests.storage": 2**30}),
    Edit("PersistentVolume", {"spec.capacity.storage": "2Gi", "spec.hostPath.type": ""}),
    Edit("Secret", {"type": "Opaque", "immutable": True, "stringData.a": "three"}),
    Edit("Secret", {"stringData.a": None, "data.a": "b25l"}, {"immutable": True}),
    Edit("ConfigMap", {"metadata.labels.a": "b"}, {"immutable": True}),
    Edit("ResourceQuota", {"spec.scopes": ["BestEffort", "Terminating"]}),
    Edit("RoleBinding", {"subjects": [{"kind": "User", "name": "a"}]}),
    Edit("StorageClass", {"reclaimPolicy": "Delete", "allowVolumeExpansion": True, "mountOptions": ["ro"]}),
    Edit("CSIDriver", {"spec.attachRequired": True}),
    Edit("PodDisruptionBudget", {"spec.selector.matchLabels.app": "b"}),
    Edit("Bucket", {"spec.size": 2, "spec.tier": "cold", "spec.owner": "a", "spec.zones": [2, 1]}),
]


def test_refusals_are_predicted(control_plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
    with oracle.Site(control_plane, helm, tmp_path) as site:
        edits = {f"{site.namespace}-{number:02}": edit for number, edit in enumerate(REJECTED + ACCEPTED)}
        before = Example(files({name: body(name, edit.kind, edit.old or {}) for name, edit in edits.items()}))
        bodies = {name: body(name, edit.kind, edit.old or {}, edit.new) for name, edit in edits.items()}
        after = Example(files(bodies), ("--base", "HEAD"), before=before)
        predicted = {
            name: finding.outcome
            for finding in site.predict(after).of("upgrade/immutable-field")
            for name in edits
            if name in finding.message
        }
        installed = site.deploy(before)
        assert installed.succeeded, installed.output
        bind_claims(site, [name for name, edit in edits.items() if "spec.resources.requests.storage" in edit.new])
        parts = re.split(r"cannot patch|server-side apply failed", site.deploy(after).output)[1:]

    errors = {name: part for part in parts for name in edits if name in part}
    assert [edit for name, edit in edits.items() if name in errors] == REJECTED, errors
    assert [edit for name, edit in edits.items() if name in predicted] == REJECTED
    for name, outcome in predicted.items():
        assert re.search(".*".join(map(re.escape, outcome.split("…"))), errors[name], re.S), edits[name]


def body(name: str, kind: str, *changes: dict[str, Any]) -> dict[str, Any]:
    api_version, fields = KINDS[kind]
    result = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **copy.deepcopy(fields)}
    for path, value in (item for change in changes for item in change.items()):
        *parents, key = path.split(".")
        holder = result
        for step in parents:
            holder = holder[int(step)] if step.isdecimal() else holder.setdefault(step, {})
        holder[key] = value
        if value is None:
            del holder[key]
    return named(result, "things", "Thing", f"{name}.example.com") if kind == "CustomResourceDefinition" else result


def named(crd: dict[str, Any], plural: str, kind: str, group: str) -> dict[str, Any]:
    spec = crd["spec"] | {"group": group, "names": {"plural": plural, "kind": kind}}
    return crd | {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}


def files(bodies: dict[str, dict[str, Any]]) -> dict[str, str]:
    schema = {"spec.versions.0.schema.openAPIV3Schema.properties.spec": {"type": "object", "properties": BUCKET}}
    buckets = named(body("", "CustomResourceDefinition", schema), "buckets", "Bucket", "fixed.example.com")
    texts = {f"templates/{name}.yaml": json.dumps(each, indent=1) for name, each in bodies.items()}
    return {name: str(text) for name, text in cli.chart(texts | {"crds/buckets.yaml": json.dumps(buckets)}).items()}


def bind_claims(site: oracle.Site, names: list[str]) -> None:
    """As a provisioner would. The size of an unbound claim cannot change at all."""
    status = {"status": {"phase": "Bound", "capacity": {"storage": "1Gi"}}}
    for name in names:
        site.plane.request("PATCH", f"/api/v1/namespaces/{site.namespace}/persistentvolumeclaims/{name}/status", status)
