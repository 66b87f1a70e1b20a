"""Writes Flux objects to files, and returns the findings on each of them."""

import json
from pathlib import Path
from typing import Any

from tests.support import cli
from tests.support.flux_examples import CHART

Objects = dict[str, dict[str, Any]]


def files_of(objects: Objects) -> dict[str, str]:
    named = {name: body | {"metadata": body["metadata"] | {"name": name}} for name, body in objects.items()}
    return {f"{name}.yaml": json.dumps(body, indent=1) for name, body in named.items()}


def found(root: Path, objects: Objects, rule: str, *args: str) -> dict[str, cli.Entry]:
    """The one finding of the rule on each object that has any, by the object's name."""
    findings = cli.check(cli.write(root, files_of(objects)), *args).of(rule)
    by_name = {Path(finding.file).stem: finding for finding in findings}
    assert len(by_name) == len(findings), findings
    return by_name


def levels(findings: dict[str, cli.Entry]) -> dict[str, str]:
    return {name: finding.level for name, finding in findings.items()}


def chart_of(**spec: Any) -> dict[str, Any]:
    return {"spec": CHART["spec"] | spec}


def deployment(image: str, *args: str) -> dict[str, Any]:
    pod = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": image, "args": args}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": pod}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "default"}, "spec": spec}
