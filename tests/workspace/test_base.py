"""`--base`: reading a revision, pairing its releases with the work tree's, and showing both."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from chartlint.workspace.base.revision import copy_of
from chartlint.workspace.repository import files_below
from tests.support import cli
from tests.support.changes import bootstrap, check_change, claim, deployment, hazards, helm_release

WEB = "templates/web.yaml"
REJECTED = ("upgrade/immutable-field", "error")


def test_the_copy_holds_the_files_as_committed_and_runs_nothing(tmp_path: Path) -> None:
    root = cli.write(tmp_path / "repo", {"kept.yaml": "old\n", "a b/ü.yaml": "text\n"})
    (root / "link").symlink_to("kept.yaml")
    cli.commit(root)
    cli.commit(root, {".gitignore": "kept.yaml\n", ".gitattributes": "* filter=spy export-ignore\n"})
    cli.git(root, "remote", "add", "origin", "https://git.example.com/platform")
    for setting in ("filter.spy.smudge", "core.fsmonitor"):
        cli.git(root, "config", setting, f"touch {tmp_path}/ran")
    cli.write(root, {"kept.yaml": "new\n", "untracked.yaml": ""})
    index = (root / ".git/index").read_bytes()

    copy = copy_of(root, "HEAD")

    names = {file.relative_to(copy).as_posix() for file in files_below(copy)}
    assert names == {".gitattributes", ".gitignore", "a b/ü.yaml", "kept.yaml", "link"}
    assert (copy / "link").is_symlink() and (copy / "link").read_text() == "old\n"
    assert cli.git(copy, "remote", "get-url", "origin") == "https://git.example.com/platform"
    assert (root / ".git/index").read_bytes() == index
    assert not (tmp_path / "ran").exists()


def test_a_submodule_is_read_at_the_commit_that_the_base_names(tmp_path: Path) -> None:
    cli.commit(tmp_path / "inner", {"file": "old"})
    cli.commit(tmp_path)
    cli.commit(tmp_path / "inner", {"file": "new"})

    assert (copy_of(tmp_path, "HEAD") / "inner/file").read_text() == "old"


def test_three_dots_mean_the_merge_base(tmp_path: Path) -> None:
    first = cli.commit(tmp_path, {"file": "shared"})
    cli.commit(tmp_path, {"file": "later on main"})
    cli.git(tmp_path, "checkout", "--quiet", first)

    assert (copy_of(tmp_path, "main...") / "file").read_text() == "shared"
    assert (copy_of(tmp_path, "main") / "file").read_text() == "later on main"


@pytest.mark.parametrize(
    ("clone", "ref", "remedy"),
    [
        ((), "no-such-branch", "git fetch"),
        (("--depth=1",), "HEAD~1", "fetch-depth: 0"),
        (("--filter=blob:none",), "HEAD~1", "without --filter"),
    ],
)
def test_a_missing_base_names_the_remedy(clone: tuple[str, ...], ref: str, remedy: str, tmp_path: Path) -> None:
    for label in ("old", "new"):
        cli.commit(tmp_path / "origin", cli.chart({WEB: deployment(label)}))
    cli.git(tmp_path / "origin", "config", "uploadpack.allowFilter", "true")
    cli.git(tmp_path, "clone", "--quiet", *clone, f"file://{tmp_path}/origin", "clone")

    result = cli.run(tmp_path / "clone", "check", "--offline", "--base", ref)

    assert (result.code, result.stdout) == (2, "")
    assert remedy in result.stderr


def test_outside_a_repository_there_is_no_base(tmp_path: Path) -> None:
    result = cli.run(cli.write(tmp_path, cli.chart()), "check", "--base", "HEAD")

    assert result.code == 2 and "one git repository" in result.stderr


def test_each_format_tells_the_base_from_the_work_tree(tmp_path: Path) -> None:
    root, scratch = tmp_path / "repo", cli.write(tmp_path / "tmp", {})
    finding = check_change(root, cli.chart({WEB: deployment()}), {WEB: deployment("shop")}).only(REJECTED[0])
    text = cli.run(root, "check", "--base", "HEAD", env={"TMPDIR": str(scratch)}).stdout
    sarif = json.loads(cli.run(root, "check", "--base", "HEAD", "--format", "sarif").stdout)

    assert (finding.at, hasattr(finding, "revision")) == (f"{WEB}:9", False)
    assert [(location.revision, location.at, location.label) for location in finding.related] == [
        ("HEAD", f"{WEB}:9", "was web")
    ]
    assert f"--> {WEB}:9" in text and f"::: HEAD:{WEB}:9" in text and "app: web" in text
    assert sarif["runs"][0]["results"][0]["relatedLocations"][0]["message"]["text"] == f"was web (HEAD:{WEB}:9)"
    assert list(scratch.iterdir()) == []


def test_a_run_without_a_base_says_so_once(tmp_path: Path) -> None:
    cli.write(tmp_path, cli.chart({WEB: deployment()}, "a") | cli.chart({WEB: deployment()}, "b"))

    assert cli.run(tmp_path, "check", "--fail-on-unchecked").stdout.count("--base") == 1


def test_a_chart_that_moved_is_paired_by_its_name(tmp_path: Path) -> None:
    before = cli.chart({WEB: deployment()}, "old/shop") | cli.chart({WEB: deployment()}, "stays/blog")
    after = cli.chart({WEB: deployment("b")}, "new/shop") | cli.chart({WEB: deployment("b")}, "copy/blog")

    report = check_change(tmp_path, before, after | dict.fromkeys(["old/shop/Chart.yaml", f"old/shop/{WEB}"]))

    assert hazards(report) == [(*REJECTED, f"new/shop/{WEB}:9")]


def test_a_chart_with_a_new_name_is_the_same_release(tmp_path: Path) -> None:
    files = {"templates/a.yaml": claim("{{ .Release.Name }}-a"), "templates/b.yaml": claim("{{ .Chart.Name }}-b")}

    report = check_change(tmp_path, cli.chart(files, name="old"), cli.chart(name="new"))

    assert "old-b" in report.only("upgrade/data-deleted").message


def test_values_files_are_read_from_the_base_too(tmp_path: Path) -> None:
    before = cli.chart({WEB: deployment("{{ .Values.app }}")}, "chart") | {"prod.yaml": "app: a\n"}

    report = check_change(tmp_path, before, {"prod.yaml": "# Production\napp: b\n"}, "chart", "--values", "prod.yaml")

    assert hazards(report) == [(*REJECTED, "prod.yaml:2")]


def test_a_changed_ci_file_is_no_upgrade(tmp_path: Path) -> None:
    before = cli.chart({WEB: deployment("{{ .Values.app }}"), "values.yaml": "app: a", "ci/b-values.yaml": "app: b"})

    assert hazards(check_change(tmp_path, before, {"ci/b-values.yaml": "app: c"})) == []


def test_fetched_dependencies_serve_the_base(helm4: Path, tmp_path: Path) -> None:
    cli.write(tmp_path, cli.chart(at="library"))
    subprocess.run([helm4, "package", "library", "-d", "repo/charts"], cwd=tmp_path, check=True, capture_output=True)
    dependency = {"name": "library", "version": "1.0.0", "repository": "https://charts.example.com"}
    before = cli.chart({WEB: deployment(), ".gitignore": "charts/\n"}, dependencies=[dependency])

    assert hazards(check_change(tmp_path / "repo", before, {WEB: deployment("b")})) == [(*REJECTED, f"{WEB}:9")]


def test_a_base_that_does_not_render_is_a_gap(tmp_path: Path) -> None:
    report = check_change(tmp_path, cli.chart({WEB: "{{ end }}"}), {WEB: deployment()})

    assert report.findings == []
    assert ["base revision" in entry.reason for entry in report.unchecked] == [True]


def test_an_untouched_release_is_rendered_once(helm4: Path, tmp_path: Path) -> None:
    counter = cli.write(tmp_path / "bin", {"helm": f'#!/bin/sh\necho "$1" >> {tmp_path}/runs\nexec {helm4} "$@"\n'})
    (counter / "helm").chmod(0o755)
    cli.commit(tmp_path / "repo", cli.chart({WEB: deployment()}))
    path = f"{counter}:{Path(str(shutil.which('git'))).parent}"

    cli.check(tmp_path / "repo", "--base", "HEAD", "--no-cache", env={"PATH": path})

    assert (tmp_path / "runs").read_text().split().count("template") == 1


def test_helm_releases_are_paired_within_their_cluster_wherever_their_files_go(tmp_path: Path) -> None:
    before = {
        **bootstrap(),
        **bootstrap("clusters/test"),
        **cli.chart({WEB: deployment("{{ .Values.app }}")}, "charts/app"),
        "clusters/prod/app.yaml": helm_release("app", "values: {app: a}"),
        "clusters/test/app.yaml": helm_release("app", "values: {app: b}"),
    }
    after = {"clusters/prod/app.yaml": None, "clusters/prod/web/app.yaml": helm_release("app", "values: {app: b}")}

    assert hazards(check_change(tmp_path, before, after)) == [(*REJECTED, "clusters/prod/web/app.yaml:8")]
    assert hazards(cli.check(tmp_path, "clusters/prod", "--base", "HEAD"))[0][:2] == REJECTED
    assert hazards(cli.check(tmp_path, "clusters/test", "--base", "HEAD")) == []
