"""Roles and bindings for tests: written briefly, made into a cluster, or put on the control plane."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from chartlint.engine.levels import settled
from chartlint.helm.manifest import resources_of
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.release import Release
from chartlint.model.rule import Problem, ReleaseRule
from chartlint.model.semver import Version, parse_version
from chartlint.model.target import Target
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.input import BuildResult, InputKind
from tests.support import programs
from tests.support.control_plane import ApiError, ControlPlane

Body = dict[str, Any]
V1 = "rbac.authorization.k8s.io/v1"
MINOR = int(programs.KUBERNETES.split(".")[1])


def rule(groups: str, resources: str, verbs: str, names: str = "") -> Body:
    """Lists are written with spaces, and the core group as `core`."""
    named = {"resourceNames": names.split()} if names else {}
    api_groups = ["" if group == "core" else group for group in groups.split()]
    return {"apiGroups": api_groups, "resources": resources.split(), "verbs": verbs.split(), **named}


def role(name: str, namespace: str, *rules: Body) -> Body:
    """A ClusterRole if there is no namespace."""
    return _head("Role", name, namespace) | {"rules": list(rules)}


def binding(name: str, namespace: str, to: str, *subjects: Body) -> Body:
    """`to` is `Role/name` or `ClusterRole/name`."""
    kind, _, role_name = to.partition("/")
    reference = {"apiGroup": V1.partition("/")[0], "kind": kind, "name": role_name}
    return _head("RoleBinding", name, namespace) | {"roleRef": reference, "subjects": list(subjects)}


def account(namespace: str, name: str) -> Body:
    return {"kind": "ServiceAccount", "name": name, **({"namespace": namespace} if namespace else {})}


def thing(api_version: str, kind: str, name: str, namespace: str = "") -> Body:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def workload(kind: str, name: str, namespace: str = "", account: str = "", **container: Any) -> Body:
    """A Job, or a kind of `apps`."""
    pod: Body = {"containers": [{"name": "main", "image": "registry.example.com/web:1.0"} | container]}
    pod |= {"serviceAccountName": account} if account else {}
    labels = {"app": name}
    if kind == "Job":
        return thing("batch/v1", kind, name, namespace) | {
            "spec": {"template": {"spec": pod | {"restartPolicy": "Never"}}}
        }
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return thing("apps/v1", kind, name, namespace) | {"spec": spec}


def hook(body: Body, events: str, weight: int = 0, policy: str = "") -> Body:
    annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)}
    annotations |= {"helm.sh/hook-delete-policy": policy} if policy else {}
    return body | {"metadata": body["metadata"] | {"annotations": annotations}}


def verdicts(rule: ReleaseRule, release: Release, cluster: Cluster) -> list[str]:
    return [
        f"{settled(result).level}: {settled(result).message}"
        if isinstance(result, Problem)
        else f"unchecked: {result.reason}"
        for result in rule.check(release, cluster)
    ]


def assert_result(rule: Any, release: Release, cluster: Cluster, expected: str) -> None:
    """`expected` has the level and some words of the one result of the rule's module, or is empty."""
    found, (level, _, words) = verdicts(rule.check, release, cluster), expected.partition(": ")
    assert [text.partition(":")[0] for text in found] == ([level] if level else []), found
    assert all(words in text for text in found), found


def release_of(*bodies: Body, **fields: Any) -> Release:
    """As if a chart had rendered them into the namespace `shop`."""
    resources = tuple(
        resource for index, body in enumerate(bodies) for resource in resources_of(body, "all.yaml", index)
    )
    return replace(Release("web", "web", "shop", resources, rendered=True), **fields)


@dataclass(frozen=True)
class _Ready:
    release: Release
    subject: str = ""
    variant: str = ""

    def build(self) -> BuildResult:
        return BuildResult(InputKind.RELEASE, self.release, lambda _pointers: [])

    def may_hold(self, kind: str) -> bool:
        return True


def cluster_of(plain: Iterable[Body] = (), *releases: Release, minor: int = MINOR, helm: str = "") -> FileCluster:
    manifests = _Ready(release_of(*plain, label="plain", name="", rendered=False))
    target = Target(Version(1, minor), helm=parse_version(helm))
    return FileCluster(target, manifests=[manifests], declared_releases=[_Ready(release) for release in releases])


def path_of(plane: ControlPlane, body: Body, namespace: str = "") -> str:
    root = f"/{'apis' if '/' in body['apiVersion'] else 'api'}/{body['apiVersion']}"
    plural, namespaced = _discovered(plane, root, body["kind"])
    scope = f"/namespaces/{body['metadata'].get('namespace') or namespace}" if namespaced else ""
    return f"{root}{scope}/{plural}/{body['metadata']['name']}"


def apply(plane: ControlPlane, bodies: Iterable[Body], namespace: str = "") -> None:
    """Create them, and wait until the authorizer has seen them."""
    for body in bodies:
        plane.request("POST", path_of(plane, body, namespace).rpartition("/")[0], body)
    settle(plane)


def remove(plane: ControlPlane, bodies: Iterable[Body], namespace: str = "") -> None:
    for body in bodies:
        with suppress(ApiError, LookupError):
            plane.request("DELETE", path_of(plane, body, namespace))


def settle(plane: ControlPlane) -> None:
    """The authorizer follows each of the four kinds in order, so once it knows a new one of each it knows the rest."""
    name = f"marker-{secrets.token_hex(6)}"
    markers = [
        role(name, "", rule("core", "pods", "get")),
        binding(name, "", f"ClusterRole/{name}", {"kind": "User", "name": name}),
        role(name, "default", rule("core", "pods", "list")),
        binding(name, "default", f"Role/{name}", {"kind": "User", "name": name}),
    ]
    paths = [path_of(plane, marker) for marker in markers]
    for path, marker in zip(paths, markers, strict=True):
        plane.request("POST", path.rpartition("/")[0], marker)
    asked = [Access(verb, "", "pods", "default") for verb in ("get", "list")]
    plane.wait_for("the authorizer", lambda: all(allows(plane, name, access) for access in asked))
    for path in paths:
        plane.request("DELETE", path)


def allows(plane: ControlPlane, user: str, access: Access) -> bool:
    """Asked as that user, so that the server works out the groups."""
    resource, _, subresource = access.resource.partition("/")
    attributes = {"verb": access.verb, "group": access.group, "namespace": access.namespace, "name": access.name}
    spec = (
        {"nonResourceAttributes": {"verb": access.verb, "path": access.url}}
        if access.url
        else {"resourceAttributes": attributes | {"resource": resource, "subresource": subresource}}
    )
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    return bool(plane.request("POST", path, {"spec": spec}, user=user)["status"]["allowed"])


@cache
def _discovered(plane: ControlPlane, root: str, kind: str) -> tuple[str, bool]:
    served = {resource["kind"]: resource for resource in plane.get(root)["resources"] if "/" not in resource["name"]}
    return served[kind]["name"], served[kind]["namespaced"]


def _head(kind: str, name: str, namespace: str) -> Body:
    return thing(V1, kind if namespace else f"Cluster{kind}", name, namespace)
