"""chart/broken-dependency. What it says of the helm command is compared with the real one."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from chartlint.helm.chart import load_archive
from tests.support import flux
from tests.support.chart_servers import Server, files_of, without_user_settings
from tests.support.chart_servers import run as run_program
from tests.support.cli import chart, check, commit, git, write
from tests.support.samples import OLD_BUDGET, config_map, package, rendered_data

RULE = "chart/broken-dependency"
HELPER = {"templates/_mode.tpl": '{{ define "lib.mode" }}plain{{ end }}'}
USES_HELPER = {"templates/a.yaml": config_map("{{ .Chart.Name }}", mode='{{ include "lib.mode" . }}')}
SHOWS_VERSION = {"templates/a.yaml": config_map("{{ .Chart.Name }}", version="v{{ .Chart.Version }}")}
PARTS = chart(HELPER, "charts/lib", version="1.1.0", type="library") | chart(
    SHOWS_VERSION, "charts/db", version="1.1.0"
)


def needs(name="db", version="1.x", repository=None, **more):
    entry = {"name": name, "version": version, "repository": f"file://../{name}" if repository is None else repository}
    return {key: value for key, value in (entry | more).items() if value}


def depending(name, *dependencies, lock=None, files=None):
    texts = {
        "Chart.yaml": flux.yaml(
            {"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": list(dependencies)}
        )
    }
    if lock is not None:
        texts["Chart.lock"] = flux.yaml({"dependencies": lock, "digest": "sha256:0"})
    return chart(texts | (files or {}), f"charts/{name}")


def found(root, report):
    """By chart: the level, the file and the text of the line."""
    return {
        Path(file).parent.name: (level, Path(file).name, text) for level, file, text in flux.lines(root, report, RULE)
    }


def helm_error(helm, directory, command="build"):
    """What stops `helm dependency COMMAND` or the render after it."""
    for arguments in (["dependency", command], ["template"]):
        environment = os.environ | {"KUBECONFIG": os.devnull}
        done = subprocess.run([helm, *arguments, directory], capture_output=True, text=True, env=environment)
        if done.returncode:
            return done.stderr
    return ""


def has_outcome(error, finding):
    return all(piece in error for piece in finding.outcome.split("…"))


@pytest.fixture
def repository(tmp_path_factory, monkeypatch):
    without_user_settings(monkeypatch, tmp_path_factory.mktemp("home"))
    archives = {
        f"cache-{version}.tgz": package(chart(SHOWS_VERSION, "cache", version=version))
        for version in ("1.0.0", "1.2.0")
    }
    directory = write(tmp_path_factory.mktemp("served"), archives)
    run_program("helm", "repo", "index", directory)
    with Server(files_of(directory)) as server:
        server.directory = directory
        yield server


def under_flux(root, files):
    """Each chart with dependencies but `worker` gets a HelmRelease."""
    names = [
        Path(file).parent.name
        for file, text in files.items()
        if file.count("/") == 2 and file.endswith("Chart.yaml") and "dependencies" in text
    ]
    releases = {
        f"apps/{name}.yaml": flux.release(name, chart={"chart": f"./charts/{name}"})
        for name in names
        if name != "worker"
    }
    return flux.cluster_set(root, PARTS | files | releases)


def test_an_error_is_what_every_helm_command_fails_on(helm, repository, tmp_path):
    cases = {
        "outgrown": (needs(version="1.0.0", alias="store"), "version: 1.0.0"),
        "misplaced": (needs(repository="file://../../db"), "repository: file://../../db"),
        "no-chart": (needs(repository="file://.."), "repository: file://.."),
        "misnamed": (needs("store", repository="file://../db"), "- name: store"),
        "no-repository": (needs(repository=""), "- name: db"),
        "no-url": (needs(repository="../db"), "repository: ../db"),
        "no-version": (needs(version=""), "- name: db"),
        "unpublished": (needs("cache", "9.x", repository.url), "version: 9.x"),
        "unknown": (needs("queue", "1.x", repository.url), "- name: queue"),
    }
    commit(
        tmp_path,
        PARTS | {file: text for name, (entry, _) in cases.items() for file, text in depending(name, entry).items()},
    )

    report = check(tmp_path, offline=False)

    assert found(tmp_path, report) == {name: ("error", "Chart.yaml", line) for name, (_, line) in cases.items()}
    assert len(report.findings) == len(cases)
    for finding in report.findings:
        assert has_outcome(error := helm_error(helm, (tmp_path / finding.file).parent, "update"), finding), error


def test_what_an_update_or_a_build_in_order_fixes_is_a_warning(helm, repository, tmp_path):
    run_program(helm, "repo", "add", "ours", repository.url)
    write(tmp_path, PARTS | depending("gone", needs("cache", repository=repository.url)))
    write(tmp_path, depending("bumped", needs()) | depending("added", needs("lib")))
    for name in ("gone", "bumped", "added"):
        assert helm_error(helm, tmp_path / "charts" / name) == ""
        shutil.rmtree(tmp_path / "charts" / name / "charts")
    (repository.directory / "cache-1.2.0.tgz").unlink()
    run_program(helm, "repo", "index", repository.directory)
    files = chart(SHOWS_VERSION, "charts/db", version="1.2.0") | depending("added", needs("lib"), needs())
    commit(
        tmp_path, files | depending("nested", needs("worker")) | depending("worker", needs("lib"), files=USES_HELPER)
    )

    report = check(tmp_path, offline=False)

    assert found(tmp_path, report) == {
        "added": ("warning", "Chart.yaml", "- name: db"),
        "bumped": ("warning", "Chart.lock", "version: 1.1.0"),
        "gone": ("warning", "Chart.lock", "version: 1.2.0"),
        "nested": ("warning", "Chart.yaml", "- name: worker"),
    }
    assert (len(report.findings), report.unchecked) == (4, [])
    for finding in report.findings:
        error = helm_error(helm, (tmp_path / finding.file).parent)
        assert error
        assert has_outcome(error, finding), error
    for name in ("added", "bumped", "gone", "worker", "nested"):
        assert helm_error(helm, tmp_path / "charts" / name, "update") == ""


def test_what_may_work_is_no_error(tmp_path):
    vendored = {"charts/db-1.0.0.tgz": package(chart(SHOWS_VERSION, "db"))}
    commit(
        tmp_path,
        PARTS
        | depending("vendored", needs(repository="file://../nowhere"), lock=[], files=vendored)
        | depending("stamped", needs(version="0.0.0-dev"))
        | depending("templated", needs(version="${VERSION}"))
        | depending("aliased", needs(repository="@ours"))
        | depending("plugin", needs(repository="s3://charts"))
        | depending("submodule", needs("queue", repository="file://../../vendor/queue"))
        | depending("generated", needs("queue", repository="file://../../build/queue"))
        | depending(
            "off", needs("worker", condition="worker.enabled"), files={"values.yaml": "worker: {enabled: false}"}
        )
        | depending("worker", needs("lib"))
        | {".gitmodules": '[submodule "vendor"]\n  path = vendor\n', ".gitignore": "/build\n"},
    )

    report = check(tmp_path)

    assert report.brief == [(RULE, "warning", "charts/generated/Chart.yaml:7")]
    assert [(entry.subject, entry.kind) for entry in report.unchecked] == [
        ("charts/generated", "external"),
        ("charts/submodule", "external"),
    ]


def test_a_broken_dependency_hides_no_other_finding(tmp_path):
    old = {"templates/pdb.yaml": OLD_BUDGET} | USES_HELPER
    files = depending("outgrown", needs("lib", "1.0.0"), files=old)
    commit(tmp_path, PARTS | files | depending("misplaced", needs("lib", repository="file://lib"), files=old))

    report = check(tmp_path)

    assert sorted(finding.rule for finding in report.findings) == [RULE] * 2 + ["skew/removed-api"] * 2
    assert "write `repository: file://../lib`" in [finding.help for finding in report.findings]


def test_a_namesake_stands_in_only_if_it_may_be_the_published_chart(repository, tmp_path):
    files = chart(SHOWS_VERSION, "charts/cache", version="1.9.0")
    files |= depending("own", needs("db", repository="https://acme.github.io/charts"))
    files |= depending("foreign", needs("db", repository="https://charts.bitnami.com/bitnami"))
    commit(tmp_path, PARTS | files | depending("served", needs("cache", repository=repository.url)))
    git(tmp_path, "remote", "add", "origin", "git@github.com:acme/charts.git")

    assert [entry.subject for entry in check(tmp_path).unchecked] == ["charts/foreign"]
    registry = "oci://registry.cloud.io/team"  # it names no owner of the repository, but has only its charts
    write(tmp_path, depending("collection", needs("db", repository=registry), needs("lib", repository=registry)))
    assert check(tmp_path, "charts/collection").unchecked == []
    write(tmp_path, {"charts/cache/templates/pdb.yaml": OLD_BUDGET})
    assert check(tmp_path, "charts/served", offline=False).findings == []
    write(tmp_path, depending("served", needs("cache", "1.9.0", repository.url)))
    assert "unless charts/cache is published" in check(tmp_path, "charts/served", offline=False).only(RULE).message


def test_flux_fails_where_helm_may_not(repository, tmp_path):
    remote = needs("cache", repository=repository.url)
    under_flux(
        tmp_path,
        depending("outgrown", needs(version="1.0.0"))
        | depending("misplaced", needs(repository="file://../../db"))
        | depending("no-repository", needs(repository=""))
        | depending("aliased", needs(repository="@ours"))
        | depending("plugin", needs(repository="s3://charts"))
        | depending("bumped", needs(), lock=[needs(version="1.0.0")])
        | depending("gone", remote, lock=[remote | {"version": "1.1.0"}])
        | depending("stale", remote | {"version": "1.2.0"}, lock=[remote | {"version": "1.0.0"}])
        | depending("unlocked", needs("lib"), needs(), lock=[needs("lib", "1.1.0")])
        | depending("unlocked-library", needs("lib"), lock=[], files=USES_HELPER)
        | depending("undecided", needs(tags=["extras"]), lock=[])
        | depending("nested", needs("worker"))
        | depending("worker", needs("lib"), files=USES_HELPER),
    )

    report = check(tmp_path, offline=False)

    assert found(tmp_path, report) == {
        "outgrown": ("error", "Chart.yaml", "version: 1.0.0"),
        "misplaced": ("error", "Chart.yaml", "repository: file://../../db"),
        "no-repository": ("error", "Chart.yaml", "- name: db"),
        "aliased": ("error", "Chart.yaml", "repository: '@ours'"),
        "plugin": ("error", "Chart.yaml", "repository: s3://charts"),
        "bumped": ("error", "Chart.lock", "version: 1.0.0"),
        "gone": ("error", "Chart.lock", "version: 1.1.0"),
        "stale": ("warning", "Chart.yaml", "version: 1.2.0"),
        "unlocked": ("error", "Chart.yaml", "- name: db"),
        "unlocked-library": ("error", "Chart.yaml", "- name: lib"),
        "undecided": ("warning", "Chart.yaml", "- name: db"),
        "worker": ("error", "Chart.yaml", "- name: lib"),
    }
    assert report.of("chart/") == report.of(RULE)
    assert all('no template "lib.mode"' in finding.outcome for finding in report.of(RULE) if finding.related)
    assert [entry.subject for entry in report.unchecked] == [
        "HelmRelease apps/nested",
        "HelmRelease apps/unlocked-library",
    ]
    assert rendered_data(tmp_path, "apps/stale.yaml")["cache"] == {"version": "v1.0.0"}


def test_what_works_with_flux(repository, tmp_path):
    locked = needs("cache", "1.0.0", repository.url)
    under_flux(
        tmp_path,
        depending("alias-in-lock", needs("cache", repository="@ours"), lock=[locked])
        | depending("no-version", needs("cache", "", repository.url))
        | depending("misnamed", needs("store", repository="file://../db"))
        | depending("twice", needs(alias="first"), needs(alias="second"))
        | depending("packaged", needs(repository="file://../../dist/db.tgz"))
        | depending("unused-library", needs("lib"), lock=[])
        | depending("off", needs(condition="db.enabled"), lock=[], files={"values.yaml": "db: {enabled: false}"})
        | depending("flattened", needs("worker"), needs("lib"))
        | depending("worker", needs("lib"), files=USES_HELPER)
        | {"dist/db.tgz": package(chart(SHOWS_VERSION, "db"))},
    )

    report = check(tmp_path, offline=False)

    assert (report.of(RULE), report.of("chart/template-error"), report.unchecked) == ([], [], [])
    assert {"first", "second"} <= rendered_data(tmp_path, "apps/twice.yaml").keys()


def test_an_ignored_archive_stands_only_for_a_download_of_the_helm_command(tmp_path):
    left = {"charts/db-1.1.0.tgz": package(chart({"templates/a.yaml": config_map("left")}, "db", version="1.1.0"))}
    remote = needs(repository="https://charts.bitnami.com/bitnami")
    files = depending("local", needs(), files=left) | depending("remote", remote, files=left) | {".gitignore": "*.tgz"}
    commit(tmp_path / "helm", PARTS | files)
    under_flux(tmp_path / "flux", files)
    git(tmp_path / "flux", "remote", "add", "origin", flux.URL)

    assert list(rendered_data(tmp_path / "helm", "charts/local")) == ["db"]
    assert list(rendered_data(tmp_path / "helm", "charts/remote")) == ["left"]
    assert "db" in rendered_data(tmp_path / "flux", "apps/local.yaml")
    assert [entry.subject for entry in check(tmp_path / "flux").unchecked] == ["HelmRelease apps/remote"]


def test_a_version_with_an_anchor_is_changed_alone():
    text = "apiVersion: v2\nname: web\nversion: &version 1.0.0\nappVersion: *version\n"
    web = load_archive(package({"web/Chart.yaml": text}), "web.tgz").with_field("Chart.yaml", ("version",), "1.0.0+1")
    assert (web.version, web.metadata["appVersion"]) == ("1.0.0+1", "1.0.0")
