"""Small Applications, and objects with Argo CD's annotations."""

import json
from typing import Any

from tests.support.changes import manifest

PRUNES = {"automated": {"prune": True}}


def application(
    name: str = "web", *options: str, paths: str = "", finalizer: bool = False, **spec: Any
) -> dict[str, str]:
    """It deploys the directory of its name, or those in `paths`, and prunes by itself unless `syncPolicy` is given."""
    sources = [{"repoURL": "https://git.example.com/shop.git", "path": path} for path in (paths or name).split()]
    body = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {
            "name": name,
            "namespace": "argocd",
            "finalizers": ["resources-finalizer.argocd.argoproj.io"] * finalizer,
        },
        "spec": {
            "project": "default",
            "sources": sources,
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
            "syncPolicy": PRUNES | {"syncOptions": options},
        }
        | spec,
    }
    return {f"apps/{name}.yaml": json.dumps(body, indent=1)}


def marks(**annotations: str) -> str:
    """`sync_wave="1"` stands for `argocd.argoproj.io/sync-wave: "1"`."""
    named = {f"argocd.argoproj.io/{key.replace('_', '-')}": value for key, value in annotations.items()}
    return f"annotations: {json.dumps(named)}"


def runner(kind: str, metadata: str = "", image: str = "a", spec: str = "", container: str = "") -> str:
    """A Job or a Deployment named after its kind. `spec` and `container` are more fields of its Pods."""
    policy = "restartPolicy: Never, " * (kind == "Job")
    own = f"{policy}containers: [{{name: a, image: {image}, {container}}}], {spec}"
    pod = f"{{metadata: {{labels: {{a: b}}}}, spec: {{{own}}}}}"
    if kind == "Job":
        return manifest(kind, "job", metadata, f"spec: {{template: {pod}}}", "batch/v1")
    rest = f"spec:\n  replicas: 2\n  selector: {{matchLabels: {{a: b}}}}\n  template: {pod}"
    return manifest(kind, "deployment", metadata, rest, "apps/v1")
