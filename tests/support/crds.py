"""CRDs, custom resources and HelmReleases, as text."""

import json
from typing import Any

SPEC = {"size": {"type": "integer"}, "mode": {"type": "string", "enum": ["fast", "safe"]}}


def crd(*versions: str, kind: str = "Topic", spec: Any = SPEC, required: Any = (), **metadata: Any) -> str:
    """The first version is the stored one. One that ends in `!` is not served."""
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": spec, "required": required}}}
    listed = [
        {"name": name.rstrip("!"), "served": "!" not in name, "storage": not at, "schema": {"openAPIV3Schema": schema}}
        for at, name in enumerate(versions or ["v1"])
    ]
    body = {"group": "example.com", "scope": "Namespaced", "names": {"kind": kind, "plural": f"{kind.lower()}s"}}
    name = f"{kind.lower()}s.example.com"
    return text("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, body | {"versions": listed}, **metadata)


def resource(version: str = "v1", spec: Any = None, kind: str = "Topic", name: str = "main", **metadata: Any) -> str:
    return text(f"example.com/{version}", kind, name, spec or {}, **metadata)


def hook(event: str, weight: int = 0) -> dict[str, str]:
    return {"helm.sh/hook": event, "helm.sh/hook-weight": str(weight)}


def helm_release(name: str, api: str = "v2", **spec: Any) -> str:
    chart = {"spec": {"chart": f"./charts/{name}", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}}
    body = {"interval": "5m", "chart": chart, **spec}
    return text(f"helm.toolkit.fluxcd.io/{api}", "HelmRelease", name, body, namespace="flux-system")


def text(api_version: str, kind: str, name: str, spec: Any, **metadata: Any) -> str:
    """Four lines, one for each key."""
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in body.items())
