"""Small Flux objects that are valid, to change one field at a time."""

from typing import Any

from chartlint.flux import versions

REF = {"name": "web"}
CHART = {"spec": {"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "web"}}}
_FROM_GIT = {"interval": "5m", "sourceRef": {"kind": "GitRepository", "name": "web"}}
_SPECS: dict[str, dict[str, Any]] = {
    "Alert": {"providerRef": REF},
    "ArtifactGenerator": {"sources": [{"alias": "web", "kind": "GitRepository", "name": "web"}]},
    "Bucket": {"interval": "5m", "bucketName": "web", "endpoint": "example.com"},
    "GitRepository": {"interval": "5m", "url": "https://example.com/web"},
    "HelmChart": _FROM_GIT | {"chart": "web"},
    "HelmRelease": {"interval": "5m", "chart": CHART},
    "HelmRepository": {"interval": "5m", "url": "https://example.com"},
    "ImagePolicy": {"imageRepositoryRef": REF, "policy": {}},
    "Kustomization": _FROM_GIT | {"prune": True},
    "OCIRepository": {"interval": "5m", "url": "oci://example.com/web"},
    "Provider": {"type": "slack"},
    "Receiver": {"type": "generic", "secretRef": REF, "resources": []},
}


def flux_object(kind: str, version: str = "", /, **spec: Any) -> dict[str, Any]:
    """At the newest version by default. A field given as `...` is left out."""
    group, _, newest = [api for api in versions.apis() if api.kind == kind][-1].api_version.partition("/")
    return {
        "apiVersion": f"{group}/{version or newest}",
        "kind": kind,
        "metadata": {"name": "web", "namespace": "default"},
        "spec": {key: value for key, value in (_SPECS[kind] | spec).items() if value is not ...},
    }


_AWS, _LDAP = ({"provider": name, "endpoint": "https://example.com"} for name in ("aws", "ldap"))
_RETRY = {"strategy": {"name": "RemediateOnFailure", "retryInterval": "1m"}}
_OIDC = [{"issuerURL": "https://example.com", "audience": "web", "validations": [{"expression": "1", "message": "a"}]}]
_COPY = [{"from": "@web/**", "to": "@artifact/"}]

# For each CEL rule: a Flux minor, a kind, fields that break the rule, and a change to them that mends it.
BREACHES: list[tuple[int, str, dict[str, Any], dict[str, Any]]] = [
    (9, "ArtifactGenerator", {"artifacts": [{"name": "{a}", "copy": _COPY}]}, {"pathPattern": "@web/{a}"}),
    (9, "Bucket", {"provider": "gcp", "sts": _AWS}, {"provider": "aws"}),
    (9, "Bucket", {"provider": "aws", "sts": _LDAP}, {"provider": "generic"}),
    (9, "Bucket", {"sts": _AWS}, {"sts": _LDAP}),
    (9, "Bucket", {"provider": "aws", "sts": _AWS | {"secretRef": REF}}, {"sts": _AWS}),
    (9, "Bucket", {"provider": "aws", "sts": _AWS | {"certSecretRef": REF}}, {"sts": _AWS}),
    (9, "Bucket", {"serviceAccountName": "web"}, {"provider": "gcp"}),
    (9, "Bucket", {"provider": "gcp", "serviceAccountName": "web", "secretRef": REF}, {"secretRef": ...}),
    (8, "GitRepository", {"provider": "github", "serviceAccountName": "web"}, {"provider": "azure"}),
    (9, "GitRepository", {"serviceAccountName": "web"}, {"provider": "aws"}),
    (9, "HelmChart", {"verify": {}}, CHART["spec"]),
    (9, "HelmRelease", {"chart": ...}, {"chart": CHART}),
    (9, "HelmRelease", {"chartRef": REF | {"kind": "OCIRepository"}}, {"chart": ...}),
    (9, "HelmRelease", {"kubeConfig": {}}, {"kubeConfig": {"configMapRef": REF}}),
    (9, "HelmRelease", {"kubeConfig": {"secretRef": REF, "configMapRef": REF}}, {"kubeConfig": {"secretRef": REF}}),
    (9, "HelmRelease", {"install": _RETRY}, {"install": {"strategy": {"name": "RemediateOnFailure"}}}),
    (9, "HelmRelease", {"upgrade": _RETRY}, {"upgrade": {"strategy": _RETRY["strategy"] | {"name": "RetryOnFailure"}}}),
    (9, "ImagePolicy", {"interval": "5m"}, {"digestReflectionPolicy": "Always"}),
    (9, "ImagePolicy", {"digestReflectionPolicy": "Always"}, {"interval": "5m"}),
    (9, "Provider", {"commitStatusExpr": "a"}, {"type": "gitea"}),
    (9, "Receiver", {"type": "generic-oidc", "secretRef": ...}, {"oidcProviders": _OIDC}),
    (9, "Receiver", {"oidcProviders": _OIDC}, {"oidcProviders": []}),
    (9, "Receiver", {"type": "generic-oidc", "oidcProviders": _OIDC}, {"secretRef": ...}),
    (9, "Receiver", {"secretRef": ...}, {"secretRef": REF}),
]

MERGE_PATCH = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}, "data": {"a": "on", "b": "1"}}
JSON_PATCH = {"target": {"kind": "ConfigMap"}, "patch": [{"op": "add", "path": "/data/c", "value": "no"}]}
OLD_PATCHES = {"patchesStrategicMerge": [MERGE_PATCH], "patchesJson6902": [JSON_PATCH]}

# Between them they use every field that a stable version lacks.
BETA_OBJECTS = [
    flux_object("Bucket", "v1beta2", accessFrom={"namespaceSelectors": []}),
    flux_object("GitRepository", "v1beta2", gitImplementation="libgit2", accessFrom={"namespaceSelectors": []}),
    flux_object("HelmChart", "v1beta1", valuesFile="a.yaml", accessFrom={"namespaceSelectors": []}),
    flux_object(
        "HelmRelease",
        "v2beta1",
        chart={"spec": CHART["spec"] | {"valuesFile": "a.yaml", "valuesFiles": ["b.yaml"]}},
        postRenderers=[{"kustomize": OLD_PATCHES}],
    ),
    flux_object("Kustomization", "v1beta2", validation="client", **OLD_PATCHES),
]
