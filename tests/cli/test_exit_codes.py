"""Green means checked. Each test brings about a real failure beside a manifest whose finding must still be reported."""

import json
import os
import resource
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support import cli, flux
from tests.support.chart_servers import Reply, Server, without_user_settings
from tests.support.samples import BUDGET, ENDLESS, OLD_BUDGET, config_map

WEB = cli.chart({"templates/map.yaml": config_map(a="b")}, at="web")
SLOW = cli.chart({"templates/slow.yaml": ENDLESS}, at="slow")
OLD = {"pdb.yaml": OLD_BUDGET}
WARNS = "--kube-version=1.24"  # the old budget is a warning there, so that alone gives exit 0


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch, tmp_path_factory):
    without_user_settings(monkeypatch, tmp_path_factory.mktemp("home"))


def outcome(root, *args, command="check"):
    """The exit code, the rules that found something, and the kind of each gap."""
    result = cli.run(root, command, "--format=json", WARNS, *args)
    return (result.code, *contents(result.stdout))


def contents(text):
    report = json.loads(text)
    gaps = {subject: gap["kind"] for gap in report["unchecked"] for subject in gap["members"] or [gap["subject"]]}
    return [finding["rule"] for finding in report["findings"]], gaps


def wrap(program: Path, directory: Path, monkeypatch, script: str) -> None:
    """Run `script` each time before the real program."""
    cli.write(directory, {program.name: f'#!/bin/sh\n{script}\nexec {shlex.quote(str(program))} "$@"\n'})
    (directory / program.name).chmod(0o755)
    monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)


def needing(url):
    return cli.chart(at="needy", dependencies=[{"name": "db", "version": "1.0.0", "repository": url}])


@pytest.fixture
def down():
    with Server(lambda _call: Reply(200)) as server:
        return server.url


@pytest.mark.parametrize("script", ["kill -9 $$", '[ "$1" = template ] && kill -9 $$'])
def test_a_killed_helm_gives_no_verdict_unless_that_is_allowed(script, helm4, tmp_path, monkeypatch):
    root = cli.write(tmp_path / "work", WEB | OLD)
    wrap(helm4, tmp_path / "bin", monkeypatch, script)
    found = (["skew/removed-api"], {"web": "program"})

    assert outcome(root) == (2, *found)
    assert outcome(root, "--fail-on=never") == (2, *found)
    assert outcome(root, "--allow-unchecked") == (0, *found)
    assert outcome(root, "--allow-unchecked", "--fail-on=warning") == (1, *found)
    assert outcome(root, "--allow-unchecked", "--fail-on-unchecked") == (1, *found)
    assert outcome(cli.write(root, {".chartlint.yaml": "version: 1\nallowUnchecked: true"})) == (0, *found)
    assert outcome(cli.write(root, {".chartlint.yaml": "version: 1\nallowUnchecked: false"})) == (2, *found)


def test_a_helm_that_is_killed_after_its_first_render_gives_no_verdict(helm4, tmp_path, monkeypatch):
    """A rule renders the chart again to learn whether the kept name moves."""
    kept = config_map("a-{{ .Chart.Version }}").replace("data:", "  annotations: {helm.sh/resource-policy: keep}")
    root = cli.write(tmp_path / "work", cli.chart({"templates/kept.yaml": kept}, at="web"))
    once = shlex.quote(str(tmp_path / "rendered"))
    wrap(helm4, tmp_path / "bin", monkeypatch, f'[ "$1" = template ] && ! mkdir {once} 2>/dev/null && kill -9 $$')
    assert outcome(root) == (2, [], {"web": "program"})


def test_a_killed_kustomize_gives_no_verdict(kustomize, tmp_path, monkeypatch):
    root = flux.cluster_set(tmp_path / "work", {"apps/release.yaml": flux.release()})
    wrap(kustomize, tmp_path / "bin", monkeypatch, '[ "$1" = build ] && kill -9 $$')
    code, findings, gaps = outcome(root)
    assert (code, findings, gaps["Kustomization flux-system/flux-system"]) == (2, [], "program")


def test_a_killed_worker_gives_no_verdict(helm4, tmp_path, monkeypatch):
    root = cli.write(tmp_path / "work", WEB | OLD)
    wrap(helm4, tmp_path / "bin", monkeypatch, '[ "$1" = template ] && kill -9 $PPID && exit')
    code, _, gaps = outcome(root, "--jobs=2")
    assert (code, gaps["web"]) == (2, "program")


def test_a_render_that_times_out_gives_no_verdict(tmp_path):
    root = cli.write(tmp_path, SLOW | OLD)
    assert outcome(root, "--timeout=0.5") == (2, ["skew/removed-api"], {"slow": "program"})


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_run_that_reaches_its_time_limit_lists_what_is_left(jobs, tmp_path):
    root = cli.write(tmp_path, SLOW | cli.chart({"templates/slow.yaml": ENDLESS}, at="slower") | OLD)
    result = cli.run(root, "check", "--format=json", "--max-time=1", f"--jobs={jobs}")
    assert (result.code, contents(result.stdout)[1]) == (2, dict.fromkeys(["slow", "slower", "pdb.yaml"], "program"))
    assert "the run reached its time limit of 1 s" in result.stderr


def test_a_temporary_file_that_cannot_be_written_gives_no_verdict(tmp_path):
    """A limit on the size of files fails a write as a full disk does, and needs no root."""
    root = cli.write(tmp_path, WEB | OLD | {"web/large.txt": "x" * 200_000})
    done = subprocess.run(
        [*cli.COMMAND, "check", "--format=json", WARNS],
        cwd=root,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        timeout=cli.TIMEOUT,
    )
    assert (done.returncode, *contents(done.stdout)) == (2, ["skew/removed-api"], {"web": "file"})


def test_a_server_that_is_down_gives_no_verdict_but_offline_is_expected(down, tmp_path):
    root = cli.write(tmp_path, needing(down) | OLD)
    assert outcome(root) == (2, ["skew/removed-api"], {"needy": "network"})
    assert outcome(root, "--offline") == (0, ["skew/removed-api"], {"needy": "offline"})


def test_a_server_that_rejects_the_request_gives_no_verdict(tmp_path):
    with Server(lambda _call: Reply(403)) as server:
        assert outcome(cli.write(tmp_path, needing(server.url))) == (2, [], {"needy": "network"})


@pytest.mark.parametrize(
    ("files", "path"),
    [({}, "."), ({"notes.yaml": "a: b"}, "."), ({"notes.yaml": "a: b"}, "notes.yaml"), ({}, "-")],
)
def test_no_input_gives_no_verdict(files, path, tmp_path):
    code, _, gaps = outcome(cli.write(tmp_path, files), path)
    assert (code, "no-input" in gaps.values()) == (2, True)
    assert outcome(tmp_path, path, "--allow-unchecked")[0] == 0


def test_a_change_that_affects_nothing_passes(tmp_path):
    cli.commit(tmp_path, {"notes.yaml": "a: b"})
    assert outcome(tmp_path, "--changed", "notes.yaml") == (0, [], {})


def test_a_chart_that_asks_for_values_is_an_expected_gap(tmp_path):
    root = cli.write(
        tmp_path, cli.chart({"templates/a.yaml": config_map(a='{{ required "set a" .Values.a }}')}, at="web")
    )
    code, _, gaps = outcome(root)
    assert (code, gaps) == (0, {"web": "needs-values"})


def test_the_hook_passes_when_only_the_network_fails(down, tmp_path):
    cli.commit(tmp_path, needing(down) | SLOW)
    cli.write(tmp_path, OLD)

    result = cli.run(tmp_path, "hook", "needy/Chart.yaml")
    assert result.code == 0
    assert "warning: needy was not checked" in result.stderr
    assert outcome(tmp_path, "needy/Chart.yaml", "pdb.yaml", "--fail-on=warning", command="hook")[0] == 1
    assert outcome(tmp_path, "needy/Chart.yaml", "slow/Chart.yaml", "--timeout=0.5", command="hook")[0] == 2


def test_a_failure_that_the_base_has_too_is_not_a_known_gap(down, tmp_path):
    cli.commit(tmp_path, needing(down) | {"pdb.yaml": BUDGET})
    assert outcome(tmp_path, "--base=HEAD", "--only-new") == (2, [], {"needy": "network"})


def test_the_baseline_accepts_a_failure_only_when_asked_to(down, tmp_path):
    root = cli.write(tmp_path, needing(down) | OLD)

    assert cli.run(root, "baseline", WARNS).code == 2
    assert outcome(root) == (2, [], {"needy": "network"})
    assert cli.run(root, "baseline", WARNS, "--allow-unchecked").code == 0
    assert outcome(root, "--fail-on-unchecked") == (0, [], {})
    assert outcome(cli.write(root, SLOW), "--timeout=0.5") == (2, [], {"slow": "program"})
