"""The chart repositories that benchmarks run on, each checked out as CORPUS/OWNER+NAME."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

KUBERNETES = "1.34.3"
HELM = "3.19.0"
RELEASE = "demo"
CHART_REPOSITORIES = {
    "helm+charts": "390ee6614b",
    "bitnami+charts": "5165628ae0",
    "prometheus-community+helm-charts": "cf408a290a",
    "grafana+helm-charts": "7a0ab96896",
    "argoproj+argo-helm": "af0a9310ba",
}


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder that holds the repositories, each as OWNER+NAME")
    return parser


def checkout(corpus: Path, name: str) -> Path:
    if not (corpus / name).is_dir():
        wanted = f"{name.replace('+', '/')} at {CHART_REPOSITORIES.get(name, 'the measured commit')}"
        sys.exit(f"error: {corpus / name} is missing; check out {wanted} there")
    return (corpus / name).resolve()


def clone(source: Path, target: Path) -> Path:
    """With the same remote, by which a Flux source is known to be this repository."""
    url = subprocess.check_output(["git", "remote", "get-url", "origin"], cwd=source, text=True).strip()
    subprocess.run(["git", "-c", "advice.detachedHead=false", "clone", "-q", "--shared", source, target], check=True)
    subprocess.run(["git", "remote", "set-url", "origin", url], cwd=target, check=True)
    return target


def check(repository: Path, arguments: Sequence[str]) -> dict[str, Any]:
    """The report for the versions and the release name that the charts were installed with."""
    options = ["--kube-version", KUBERNETES, "--helm-version", HELM, "--release-name", RELEASE]
    return report(repository, [*options, *arguments])


def report(repository: Path, arguments: Sequence[str]) -> dict[str, Any]:
    """The JSON report. A run that dies before it writes one gives a report with that failure alone."""
    command = [sys.executable, "-m", "chartlint", "check", "--offline", "--format", "json", *arguments]
    run = subprocess.run(command, cwd=repository, capture_output=True, text=True)
    try:
        return dict(json.loads(run.stdout))
    except ValueError:
        return {"findings": [], "unchecked": [], "failures": [f"exit {run.returncode}: {run.stderr.strip()}"]}
