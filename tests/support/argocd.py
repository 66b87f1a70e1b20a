"""Argo CD's objects, and a chart that shows its values."""

import io
import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from chartlint.argocd.application import FINALIZER
from chartlint.documents.reader import read_all
from tests.support import cli
from tests.support.changes import manifest

URL = "https://git.example.com/acme/deploy.git"
HERE = {"server": "https://kubernetes.default.svc", "namespace": "shop"}
SHOW_VALUES = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  values: {{ toJson .Values | quote }}
  count: "{{ .Values.count }}"
"""
PRUNES = {"automated": {"prune": True}}
BAD_PORT = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports:\n    - port: 99999\n"


def dumped(*documents: Any) -> str:
    text = io.StringIO()
    YAML().dump_all(json.loads(json.dumps(documents)), text)
    return text.getvalue()


def made(kind: str, name: str, spec: dict[str, Any]) -> str:
    metadata = {"name": name, "namespace": "argocd"}
    return dumped({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})


def source(path: str, **fields: Any) -> dict[str, Any]:
    return {"repoURL": URL, "path": path, **fields}


def application(name: str, *sources: dict[str, Any], **spec: Any) -> str:
    given = {"sources": list(sources)} if sources[1:] else {"source": sources[0]}
    return made("Application", name, {"project": "default", "destination": HERE, **given, **spec})


def application_set(generators: list[Any], name: str, given: dict[str, Any], **spec: Any) -> str:
    destination = spec.pop("destination", HERE)
    template = {"metadata": {"name": name}, "spec": {"project": "default", "source": given, "destination": destination}}
    return made("ApplicationSet", "apps", {"generators": generators, "template": template, **spec})


def web_chart(at: str = "web", values: str = "{}") -> cli.Files:
    return cli.chart({"templates/values.yaml": SHOW_VALUES, "values.yaml": values}, at)


def repository(root: Path, files: cli.Files) -> Path:
    cli.commit(root, files)
    cli.git(root, "remote", "add", "origin", URL)
    return root


def rendered(root: Path, *args: str, kind: str = "ConfigMap") -> dict[str, Any]:
    done = cli.run(root, "render", "--offline", *args)
    objects = (document.value for document in read_all(done.stdout))
    return {obj["metadata"]["name"]: obj for obj in objects if obj and obj["kind"] == kind}


def values_of(root: Path, *args: str) -> dict[str, Any]:
    """Of each release of `web_chart`, by its name."""
    return {name: json.loads(obj["data"]["values"]) for name, obj in rendered(root, *args).items()}


def line_of(root: Path, finding: cli.Entry) -> str:
    return (root / finding.file).read_text().splitlines()[finding.line - 1].strip()


def syncing(name: str = "web", *options: str, paths: str = "", finalizer: bool = False, **spec: Any) -> dict[str, str]:
    """The file of an Application of the directory of its name, or of those in `paths`. By default it prunes."""
    sources = list(map(source, (paths or name).split()))
    text = application(name, *sources, **{"syncPolicy": PRUNES | {"syncOptions": options}} | spec)
    return {f"apps/{name}.yaml": text.replace("metadata:", f"metadata:\n  finalizers: [{FINALIZER * finalizer}]", 1)}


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
