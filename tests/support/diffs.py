"""Running `chartlint diff`, and reading its JSON."""

import json
from pathlib import Path
from typing import Any

from tests.support.changes import manifest
from tests.support.cli import run


def diff(root: Path, *args: str) -> dict[str, Any]:
    done = run(root, "diff", "--base", "HEAD", "--offline", "--jobs", "1", "--format", "json", *args)
    assert done.code == 0, done.stderr
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def highlights(change: dict[str, Any]) -> dict[str, list[str]]:
    by_topic: dict[str, list[str]] = {}
    for highlight in change["highlights"]:
        by_topic.setdefault(highlight["topic"], []).append(highlight["text"])
    return {topic: sorted(texts) for topic, texts in by_topic.items()}


def objects(change: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {f"{obj['kind']} {obj['name']}": obj for obj in change["objects"]}


def workload(image: str, name: str = "web", replicas: str = "1", metadata: str = "", pod_metadata: str = "") -> str:
    spec = f"""spec:
  replicas: {replicas}
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}}}
      {pod_metadata}
    spec:
      containers:
        - name: app
          image: {image}"""
    return manifest("Deployment", name, metadata, spec, "apps/v1")
