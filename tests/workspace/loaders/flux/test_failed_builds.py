"""A build that did not run, or that lacks a file's content, is reported and proves nothing."""

import json
import os
import shlex
import subprocess

import pytest

from tests.support import cli
from tests.support.flux import OLD_BUDGET, URL, cluster_set, config_map, kustomization, made, reasons, release, yaml

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 120\n"


@pytest.fixture
def kill_build(kustomize, tmp_path, monkeypatch):
    """Kills the real kustomize in each build whose directory holds the text."""

    def kill(text):
        script = f'[ "$1" = build ] && grep -rqF {shlex.quote(text)} "$3" && kill -9 $$'
        cli.write(tmp_path / "bin", {"kustomize": f'#!/bin/sh\n{script}\nexec {shlex.quote(str(kustomize))} "$@"\n'})
        (tmp_path / "bin/kustomize").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    return kill


def kinds(report):
    return {gap.kind for gap in report.unchecked}


def test_a_killed_build_is_reported_whatever_paths_are_checked(tmp_path, kill_build):
    files = {"clusters/prod/data.yaml": kustomization("data", "./data"), "data/map.yaml": config_map("fatal")}
    root = cluster_set(tmp_path / "work", files | {"apps/old.yaml": OLD_BUDGET})
    kill_build("fatal")
    for path in ("data/map.yaml", "."):
        report = cli.check(root, "--no-cache", "--allow-unchecked", path)
        assert kinds(report) == {"program"}
    assert report.brief == [("skew/removed-api", "error", "apps/old.yaml:1")]


def test_the_children_of_a_killed_root_give_no_error(tmp_path, kill_build):
    files = {
        "prod/kustomization.yaml": "resources: [apps.yaml]",
        "prod/apps.yaml": kustomization("fatal", "./${STAGE}"),
        "live/wiki.yaml": kustomization("wiki", "./wiki"),
        "wiki/map.yaml": config_map("plain", namespace=""),
    }
    cli.commit(tmp_path / "work", files)
    kill_build("fatal")
    report = cli.check(tmp_path / "work", "--no-cache", "--allow-unchecked")
    assert ([finding.level for finding in report.findings], kinds(report)) == (["warning"], {"program"})


def test_a_build_that_is_killed_while_the_clusters_are_found_is_reported(tmp_path, kill_build):
    patch = yaml([{"op": "add", "path": "/spec/timeout", "value": "77m"}])
    spec = {
        "sync": {"url": URL, "path": "entry"},
        "kustomize": {"patches": [{"target": {"kind": "Kustomization"}, "patch": patch}]},
    }
    instance = made("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "flux-system", spec=spec)
    cli.commit(tmp_path / "work", {"flux.yaml": instance, "entry/old.yaml": OLD_BUDGET})
    kill_build("77m")
    report = cli.check(tmp_path / "work", "--no-cache", "--allow-unchecked")
    assert report.brief == [("skew/removed-api", "warning", "entry/old.yaml:1")]
    assert "program" in kinds(report)


@pytest.mark.parametrize("file", ["apps/map.yaml", "attic/map.yaml", "values/prod.yaml"])
def test_an_unreadable_file_is_not_taken_for_an_empty_one(tmp_path, file):
    web = release(chart={"valuesFiles": ["values/prod.yaml"]})
    files = {"apps/web.yaml": web, "charts/web/values.yaml": "a: b", "values/prod.yaml": "a: c", file: config_map("a")}
    (cluster_set(tmp_path, files) / file).chmod(0)
    # Root reads any file, unless it gives that up.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*as_user, *cli.COMMAND, "check", "--offline", "--format=json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, report["findings"]) == (2, [])
    assert (file, "file") in [(gap["subject"], gap["kind"]) for gap in report["unchecked"]]
    assert report["summary"]["rendered"] == (file != "values/prod.yaml")


@pytest.mark.parametrize("content", [LFS_POINTER, b"\0GITCRYPT\0\x9c\xff\x01"], ids=["LFS", "git-crypt"])
def test_a_file_behind_a_git_filter_is_unknown(tmp_path, content):
    report = cli.check(cluster_set(tmp_path, {"apps/old.yaml": OLD_BUDGET, "apps/secret.yaml": content}))
    assert report.brief == [("skew/removed-api", "error", "apps/old.yaml:1")]
    assert "apps/secret.yaml: it is " in reasons(report)


@pytest.mark.parametrize(
    ("listing", "kind"),
    [("resources: [https://example.com/base.yaml]", "external"), ("resources: [missing.yaml]", "invalid")],
)
def test_what_does_not_build_has_the_kind_of_its_cause(tmp_path, listing, kind):
    assert kinds(cli.check(cluster_set(tmp_path, {"apps/kustomization.yaml": listing}))) == {kind}
