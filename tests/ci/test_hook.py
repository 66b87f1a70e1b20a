"""The hook under the real pre-commit, which the real `git commit` calls."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from chartlint.documents.reader import read_one
from tests.support.changes import KEEP, claim, deployment
from tests.support.cli import COMMAND, TIMEOUT, Files, Run, chart, commit, git, write
from tests.support.manual import ROOT, blocks, sources
from tests.support.samples import OLD_BUDGET

WEB = chart({"templates/web.yaml": deployment(), "templates/data.yaml": claim()}, at="web")
BROKEN = chart({"templates/pdb.yaml": OLD_BUDGET}, at="broken")
NEW_SELECTOR = {"web/templates/web.yaml": deployment("shop")}
KEPT = {"web/templates/kept.yaml": claim("old", KEEP)}
CONFIG = ".pre-commit-config.yaml"


@pytest.fixture(autouse=True)
def _a_user(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    home = write(tmp_path_factory.mktemp("home"), {"gitconfig": "[user]\nname = test\nemail = test@example.com\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.devnull)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(home / "pre-commit"))
    yield
    shutil.rmtree(home)  # a hook's environment is large


def call(root: Path, *command: str) -> Run:
    """Both streams are in `stdout`, since git sends a hook's output to standard error."""
    done = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=TIMEOUT)
    return Run(done.returncode, done.stdout.decode(), "")


def pre_commit(root: Path, *arguments: str) -> Run:
    return call(root, sys.executable, "-m", "pre_commit", *arguments)


def hooked(root: Path, files: Files | None, config: str = "", *args: str) -> Path:
    """Unless `config` is given, the published hook with this Python in the place of an environment of its own."""
    (hook,) = read_one((ROOT / ".pre-commit-hooks.yaml").read_text()).value
    hook |= {"language": "system", "entry": hook["entry"].replace("chartlint", " ".join(COMMAND))}
    local = {"repos": [{"repo": "local", "hooks": [hook | {"args": ["--offline", *args]}]}]}
    git(write(root, {CONFIG: config or json.dumps(local)}), "init", "--quiet", "--initial-branch=main")
    if files is not None:
        commit(root, files)
    assert pre_commit(root, "install").code == 0
    return root


def try_commit(root: Path, change: Files) -> Run:
    git(write(root, change), "add", "--all")
    return call(root, "git", "commit", "--message", "Change")


def all_but_the_renderers(directory: Path) -> Path:
    directory.mkdir()
    programs = {each.name: each for entry in reversed(os.get_exec_path()) for each in Path(entry).absolute().glob("*")}
    for name in programs.keys() - {"helm", "kustomize", "chartlint"}:
        (directory / name).symlink_to(programs[name])
    return directory


def test_the_manuals_stanza_brings_its_tools_and_stops_a_broken_rollback(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    source = sources(tmp_path / "chartlint")
    stanza = blocks("pre-commit", "yaml")[0].replace("https://github.com/OWNER/chartlint", str(source))
    git(source, "tag", read_one(stanza).value["repos"][0]["rev"])
    monkeypatch.setenv("PATH", str(all_but_the_renderers(tmp_path / "bin")))
    root = hooked(tmp_path / "work", WEB | KEPT, stanza.replace("args: [", "args: [--offline, "))
    offline = try_commit(root, NEW_SELECTOR)
    assert offline.code == 1
    assert "helm is not installed with --offline" in offline.stdout
    assert not list(Path(os.environ["PRE_COMMIT_HOME"]).rglob("bin/helm"))
    git(write(root, {CONFIG: stanza}), "commit", "--no-verify", "--message", "Allow downloads", CONFIG)
    overlay = {"plain/kustomization.yaml": "resources: [pdb.yaml]\n", "plain/pdb.yaml": OLD_BUDGET}

    done = try_commit(root, NEW_SELECTOR | overlay)

    assert done.code == 1
    assert "error[upgrade/immutable-field]" in done.stdout, done.stdout
    assert "--> plain/pdb.yaml:1" in done.stdout
    assert not Path(os.environ["XDG_DATA_HOME"]).exists()
    assert git(root, "rev-list", "--count", "HEAD") == "2"

    git(root, "reset", "--hard")
    renamed = claim("new", KEEP)
    stopped = try_commit(root, dict.fromkeys(KEPT, renamed))
    assert stopped.code == 1
    assert "warning[keep/dropped-object]" in stopped.stdout
    comment = stopped.stdout.rpartition("to accept a finding")[2].split("`")[1].replace("RULE", "keep/dropped-object")
    accepted = try_commit(root, dict.fromkeys(KEPT, f"{comment}\n{renamed}"))
    assert accepted.code == 0, accepted.stdout
    assert "no findings, 1 suppressed" in accepted.stdout


def test_a_first_commit_is_checked(tmp_path: Path) -> None:
    done = try_commit(hooked(tmp_path, None, "", "--only-new"), BROKEN)
    assert done.code == 1
    assert "this is the first commit" in done.stdout
    assert "error[skew/removed-api]" in done.stdout


def test_a_commit_that_passes_shows_its_warnings_and_gaps_and_nothing_of_other_charts(tmp_path: Path) -> None:
    root = hooked(tmp_path, BROKEN, "", "--kube-version=1.24")
    needy = chart(at="needy", dependencies=[{"name": "db", "version": "1", "repository": "https://db.example.com"}])
    done = try_commit(root, chart({"templates/pdb.yaml": OLD_BUDGET}, at="new") | needy | {"--fix": ""})
    assert done.code == 0, done.stdout
    assert "warning[skew/removed-api]" in done.stdout
    assert "not checked: needy" in done.stdout
    assert "broken/" not in done.stdout
    assert git(root, "status", "--porcelain") == ""


def test_a_commit_that_only_deletes_is_checked(tmp_path: Path) -> None:
    root = hooked(tmp_path, WEB)
    write(root, {"web/templates/data.yaml": None})
    done = call(root, "git", "commit", "--all", "--message", "Change")
    assert "[upgrade/data-deleted]" in done.stdout, done.stdout
    assert "HEAD:web/templates/data.yaml" in done.stdout


def test_it_judges_what_is_staged_and_names_what_git_does_not_track(tmp_path: Path) -> None:
    root = hooked(tmp_path, WEB)
    git(write(root, NEW_SELECTOR), "add", "--all")
    write(root, WEB | {"web/templates/more.yaml": claim("more", KEEP)})
    done = call(root, "git", "commit", "--message", "Change")
    assert done.code == 1
    assert "error[upgrade/immutable-field]" in done.stdout
    assert "1 file that git does not track may affect the result: web/templates/more.yaml" in done.stdout


def test_the_manuals_commands_cover_all_files_and_a_range(tmp_path: Path) -> None:
    root = hooked(tmp_path, WEB | BROKEN)
    git(root, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(write(root, NEW_SELECTOR), "commit", "--all", "--no-verify", "--message", "Change")
    everything, branch = (
        pre_commit(root, *line.partition("#")[0].split()[1:]).stdout
        for line in blocks("pre-commit", "sh")[1].splitlines()
    )
    assert ("skew/removed-api" in everything, "upgrade/immutable-field" in everything) == (True, False)
    assert ("skew/removed-api" in branch, "upgrade/immutable-field" in branch) == (False, True)
