"""Several targets in one run."""

import json
import os
import shutil
from pathlib import Path

from tests.support.cli import chart, check, commit, run, write
from tests.support.fleet import cluster, release

BUDGET = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: web}\nspec: {minAvailable: 1}\n"
KUBERNETES = ("--kube-version", "v1.29.5-eks-49c6de4", "--kube-version", "1.24", "--kube-version", "1.25")


def test_a_finding_is_reported_once_with_its_targets(tmp_path: Path) -> None:
    write(tmp_path, chart({"templates/pdb.yaml": BUDGET}))
    report = check(tmp_path, *KUBERNETES)
    finding = report.only("skew/removed-api")
    assert (finding.level, report.summary.releases, report.summary.rendered) == ("error", 1, 1)
    assert [(target.kube_version, target.level) for target in finding.targets] == [
        ("1.24", "warning"),
        ("1.25", "error"),
        ("1.29.5-eks-49c6de4", "error"),
    ]

    holds = "Kubernetes 1.25 and 1.29.5-eks-49c6de4; as a warning on Kubernetes 1.24"
    text = run(tmp_path, "check", "--offline", *KUBERNETES).stdout
    assert f"= holds on: {holds}\n" in text
    assert "1 release checked against Kubernetes 1.24, 1.25 and 1.29.5-eks-49c6de4" in text
    (result,) = json.loads(run(tmp_path, "check", "--offline", "--format=sarif", *KUBERNETES).stdout)["runs"][0][
        "results"
    ]
    assert f"It holds on {holds}." in result["message"]["text"]
    assert len(result["properties"]["targets"]) == 3


def test_all_combinations_share_their_builds(tmp_path: Path) -> None:
    root, log = tmp_path / "repository", tmp_path / "log"
    write(root, {"kustomization.yaml": "resources: [web.yaml]\n", "web.yaml": release("web")})
    write(tmp_path, {"bin/kustomize": f'#!/bin/sh\necho "$1" >> {log}\nexec {shutil.which("kustomize")} "$@"\n'})
    (tmp_path / "bin/kustomize").chmod(0o755)
    targets = ("--kube-version=1.33", "--kube-version=1.34", "--flux-version=2.6", "--flux-version=2.7")
    environment = {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    text = run(root, "check", "--offline", "--no-cache", *targets, env=environment).stdout
    assert text.count("[skew/flux-api]") == 1
    assert "= holds on: Flux 2.7; as a note on Flux 2.6\n" in text
    assert "against Kubernetes 1.33 and 1.34 with Flux 2.6 and 2.7; 1 release not checked" in text
    assert log.read_text().split().count("build") == 1


def test_the_summary_names_the_flux_of_each_cluster(tmp_path: Path) -> None:
    files = cluster("new", "2.8.1") | cluster("other", "") | {"apps/kustomization.yaml": "resources: []\n"}
    commit(tmp_path, files)
    assert run(tmp_path, "check", "--offline").stdout.splitlines()[-2:] == [
        "Flux 2.8.1 in clusters/new",
        "Flux version unknown in clusters/other; set --flux-version",
    ]


def test_targets_past_the_tables_are_said_once(tmp_path: Path) -> None:
    report = check(write(tmp_path, {"web.yaml": release("web")}), "--kube-version=1.99", "--flux-version=2.99")
    subjects = [entry.subject for entry in report.unchecked if "tables end" in entry.reason or "2.99" in entry.subject]
    assert subjects == ["Flux 2.99", "Kubernetes 1.99"]


def test_render_takes_one_target(tmp_path: Path) -> None:
    result = run(write(tmp_path, chart()), "render", *KUBERNETES)
    assert (result.code, "takes one --kube-version" in result.stderr) == (2, True)
