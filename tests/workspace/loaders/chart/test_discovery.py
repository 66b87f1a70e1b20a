import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import chart, check, commit, git, write
from tests.support.samples import BUDGET, OLD_BUDGET, old_apis, package

OLD = {"templates/pdb.yaml": OLD_BUDGET}


def test_finds_each_form_of_chart_once(helm: Path, tmp_path: Path) -> None:
    requirements = "dependencies: [{name: on, version: 1.0.0}, {name: cache, version: 1.0.0, condition: cache.enabled}]"
    write(
        tmp_path,
        chart(OLD, "deep/plain")
        | chart({}, "parent")
        | chart(OLD, "parent/charts/sub")
        | chart({"requirements.yaml": requirements.replace(": on", ": db")}, "legacy", apiVersion="v1")
        | {"legacy/values.yaml": "cache: {enabled: false}"}
        | chart(OLD, "legacy/charts/db", apiVersion="v1")
        | chart(OLD, "legacy/charts/cache", apiVersion="v1")
        | chart({"templates/_names.tpl": '{{ define "a" }}{{ .Values.a.b }}{{ end }}'}, "library", type="library")
        | chart(OLD, "packed")
        | {"backup.tgz": package({"backup/notes.txt": "no chart"})},
    )
    subprocess.run([helm, "package", "packed"], cwd=tmp_path, check=True, capture_output=True)

    report = check(tmp_path)

    assert [(finding.file, getattr(finding, "member", "")) for finding in report.of("skew/removed-api")] == [
        ("deep/plain/templates/pdb.yaml", ""),
        ("legacy/charts/db/templates/pdb.yaml", ""),
        ("packed-1.0.0.tgz", "templates/pdb.yaml"),
        ("packed/templates/pdb.yaml", ""),
        ("parent/charts/sub/templates/pdb.yaml", ""),
    ]
    assert (report.summary.releases, report.summary.rendered, report.summary.libraries) == (5, 5, 1)
    assert report.unchecked == []


@pytest.mark.parametrize("in_git", [True, False])
def test_honours_gitignore_unless_the_path_is_named(in_git: bool, tmp_path: Path) -> None:
    ignores = {".gitignore": "/build/\n*.gen.yaml\n", "apps/.gitignore": "!kept.gen.yaml\n"}
    files = dict.fromkeys(["build/a.yaml", "apps/build/a.yaml", "apps/a.gen.yaml", "apps/kept.gen.yaml"], OLD_BUDGET)
    if in_git:
        commit(tmp_path)
    write(tmp_path, ignores | files | chart(OLD, "build/web"))

    assert old_apis(check(tmp_path)) == ["apps/build/a.yaml:1", "apps/kept.gen.yaml:1"]
    assert old_apis(check(tmp_path, "build")) == ["build/a.yaml:1", "build/web/templates/pdb.yaml:1"]


def test_follows_git_on_tracked_and_deleted_files(tmp_path: Path) -> None:
    commit(tmp_path, {"tracked.yaml": OLD_BUDGET, "deleted.yaml": OLD_BUDGET})
    write(tmp_path, {".gitignore": "*.yaml", "deleted.yaml": None})

    report = check(tmp_path)

    assert (old_apis(report), report.unchecked) == (["tracked.yaml:1"], [])


def test_runs_no_program_that_the_repository_supplies(tmp_path: Path) -> None:
    commit(tmp_path, chart(OLD, "web"))
    for name in ("git", "helm", "monitor"):
        write(tmp_path, {name: f"#!/bin/sh\ntouch {tmp_path}/ran\n"}).joinpath(name).chmod(0o755)
    git(tmp_path, "config", "core.fsmonitor", tmp_path / "monitor")

    report = check(tmp_path, env={"PATH": f".{os.pathsep}{os.environ['PATH']}"})

    assert old_apis(report) == ["web/templates/pdb.yaml:1"]
    assert not (tmp_path / "ran").exists()


def test_a_file_stands_for_its_outermost_chart_and_is_named_from_the_root(tmp_path: Path) -> None:
    commit(tmp_path, chart(OLD, "a") | chart({"values.yaml": ""}, "a/charts/sub") | chart(OLD, "b"))

    assert old_apis(check(tmp_path / "a/charts", "sub/values.yaml")) == ["a/templates/pdb.yaml:1"]


def test_reads_manifests_and_passes_over_other_yaml(tmp_path: Path) -> None:
    item = {"apiVersion": "policy/v1beta1", "kind": "PodDisruptionBudget", "metadata": {"name": "a"}}
    files = {
        "two.yml": f"{BUDGET}---\n# nothing\n---\n{OLD_BUDGET}",
        "list.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": [item]}, indent=2),
        "compact.json": json.dumps(item),
        "flow.yaml": json.dumps(item).replace('"', ""),
        "old-mac.yaml": OLD_BUDGET.replace("\n", "\r"),
        "kubeconfig.yaml": "apiVersion: v1\nkind: Config\nclusters: []\n",
        "skaffold.yaml": "apiVersion: skaffold/v4beta1\nkind: Config\nmetadata: {name: a}\n",
        "workflow.yaml": "on: [push\n",
        "notes.txt": OLD_BUDGET,
    }

    report = check(write(tmp_path, files))

    assert [finding.at for finding in report.findings] == [
        "compact.json:1",
        "flow.yaml:1",
        "list.json:6",
        "old-mac.yaml:1",
        "two.yml:10",
    ]
    assert (report.summary.manifests, report.unchecked) == (5, [])


def test_says_what_it_could_not_read(tmp_path: Path) -> None:
    root = write(tmp_path / "repository", {"jinja.yaml": f"{{% if a %}}\n{OLD_BUDGET}", **chart({}, "web")})
    commit(root)
    write(tmp_path, {"outside.yaml": OLD_BUDGET})
    (root / "link.yaml").symlink_to(tmp_path / "outside.yaml")
    (root / "web/values.yaml").symlink_to(tmp_path / "outside.yaml")

    report = check(root)

    assert report.findings == []
    assert [(entry.subject, entry.reason) for entry in report.unchecked] == [
        ("jinja.yaml", "it is a template of some other tool"),
        ("link.yaml", "it cannot be read: it is a link that leaves the repository"),
        ("web", "values.yaml is a link that leaves the repository"),
    ]


def test_reads_what_helm_prints_from_standard_input(helm: Path, tmp_path: Path) -> None:
    rendered = subprocess.check_output([helm, "template", write(tmp_path, chart(OLD))])

    report = check(tmp_path, "-", stdin=rendered)

    assert old_apis(report) == ["<stdin>:3"]
    assert any("keep/moving-name" in entry.reason for entry in report.unchecked)


def test_nothing_to_check_is_not_a_silent_pass(tmp_path: Path) -> None:
    empty, piped = (check(tmp_path, path, "--allow-unchecked") for path in (".", "-"))

    assert [entry.reason for entry in empty.unchecked] == ["they hold no chart and no manifest"]
    assert [entry.reason for entry in piped.unchecked] == ["it holds no Kubernetes object"]


def test_helmignore_hides_what_it_hides_from_helm(helm: Path, tmp_path: Path) -> None:
    names = ["a.yaml", "a.bak", ".hidden.yaml", "drafts/a.yaml", "old/a.yaml", "old/deep/a.yaml", "x1.yaml", "xy.yaml"]
    ignore = "# a comment\n*.bak\ndrafts/\n/templates/old/*.yaml\nx[^a-z].yaml\r\n"
    write(tmp_path, chart({f"templates/{name}": OLD_BUDGET for name in names} | {".helmignore": ignore}))
    printed = subprocess.check_output([helm, "template", tmp_path], text=True).splitlines()

    theirs = sorted(f"{line.partition('/')[2]}:1" for line in printed if line.startswith("# Source:"))
    assert old_apis(check(tmp_path)) == theirs
    assert len(theirs) == 3


@pytest.mark.parametrize("beside", [{}, {"app/kustomization.yaml": "resources: []"}], ids=["plain", "with kustomize"])
def test_a_sample_gets_an_error_only_where_it_is_named(beside: dict[str, str], tmp_path: Path) -> None:
    commit(tmp_path, beside | {"test/pdb.yaml": OLD_BUDGET, "src/testdata/old/pdb.yaml": OLD_BUDGET})

    def levels(*paths: str) -> dict[str, str]:
        return {finding.file: finding.level for finding in check(tmp_path, *paths).findings}

    assert levels() == {"test/pdb.yaml": "error", "src/testdata/old/pdb.yaml": "warning"}
    assert levels("src/testdata/old") == {"src/testdata/old/pdb.yaml": "error"}
