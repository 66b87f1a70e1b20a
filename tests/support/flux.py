"""Small Flux repositories. Objects are written as block YAML, so that each field has a line of its own."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from chartlint.documents.reader import read_all
from tests.support import cli

URL = "https://git.example.com/acme/fleet"
OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
# Shows all that a release was given.
ECHO = """apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
data:
  version: {{ quote .Chart.Version }}
  values: {{ toJson .Values | quote }}
"""
OLD_BUDGET = """apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata:
  name: old
  namespace: apps
spec:
  maxUnavailable: 1
"""


def yaml(*documents: Any) -> str:
    writer, text = YAML(), io.StringIO()
    writer.width, writer.representer.ignore_aliases = 1000, lambda _data: True
    writer.dump_all(documents, text)
    return text.getvalue()


def made(api_version: str, kind: str, name: str, namespace: str, **fields: Any) -> str:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return yaml({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})


def joined(*texts: str) -> str:
    return "---\n".join(texts)


def source(kind: str, name: str, url: str, namespace: str = "flux-system", **spec: Any) -> str:
    return made("source.toolkit.fluxcd.io/v1", kind, name, namespace, spec={"interval": "1h", "url": url, **spec})


def kustomization(name: str, path: str, namespace: str = "flux-system", **spec: Any) -> str:
    spec = {"interval": "10m", "path": path, "prune": True, "sourceRef": OWN} | spec
    return made("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, namespace, spec=spec)


def release(name: str = "web", namespace: str = "apps", chart: dict[str, Any] | None = None, **spec: Any) -> str:
    """Of the chart in `charts/web`, unless `chart` or `chartRef` says otherwise."""
    template = {"chart": {"spec": {"chart": "./charts/web", "sourceRef": OWN} | (chart or {})}}
    spec = {"interval": "10m"} | ({} if "chartRef" in spec else template) | spec
    return made("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, namespace, spec=spec)


def config_map(name: str, namespace: str = "apps", **data: str) -> str:
    return made("v1", "ConfigMap", name, namespace, data=data)


def bootstrap(directory: str = "clusters/prod", **spec: Any) -> dict[str, str]:
    root = kustomization("flux-system", f"./{directory}", **spec)
    return {f"{directory}/flux-system/gotk-sync.yaml": joined(source("GitRepository", "flux-system", URL), root)}


def cluster_set(root: Path, files: cli.Files, **spec: Any) -> Path:
    """One cluster that applies `apps/` by a Kustomization with `spec`, and the chart `charts/web`."""
    apps = {"clusters/prod/apps.yaml": kustomization("apps", "./apps", **spec)}
    cli.commit(root, bootstrap() | apps | cli.chart({"templates/echo.yaml": ECHO}, at="charts/web") | dict(files))
    return root


def rendered(root: Path, *args: str) -> list[Any]:
    result = cli.run(root, "render", "--offline", "--charts-only", *args)
    assert result.code == 0, result.stderr
    return [document.value for document in read_all(result.stdout)]


def lines(root: Path, report: cli.Report, rule: str) -> list[tuple[str, str, str]]:
    """Each finding's level, its file and the text of its line."""
    return [
        (each.level, each.file, (root / each.file).read_text().splitlines()[each.line - 1].strip())
        for each in report.of(rule)
    ]


def reasons(report: cli.Report) -> str:
    return "\n".join(f"{each.subject}: {each.reason}" for each in report.unchecked)
