"""The base is what a checkout of it gives, and what that cannot show is unknown."""

import atexit
import hashlib
import shutil
from pathlib import Path

import pytest

from chartlint.system.parallel import parallel_map
from chartlint.workspace.base.revision import copy_of
from tests.support import cli
from tests.support.changes import check_change, deployment, hazards
from tests.support.samples import ENDLESS

FROZEN = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    immutable: true
    data:
      server.conf: {{ .Files.Get "server.conf" | b64enc }}
    """
TEXT = "# $Id$\nlisten 8080\nworkers 2\n"
CHART = cli.chart({"templates/settings.yaml": FROZEN, "server.conf": TEXT}, "web")
BUMPED = cli.chart(at="web", version="1.0.1")


def lfs_pointer(content: str) -> str:
    oid = hashlib.sha256(content.encode()).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"


@pytest.mark.parametrize(
    ("file", "attributes", "settings"),
    [
        (".gitattributes", "*.conf text eol=crlf", {}),
        (".git/info/attributes", "*.conf text eol=crlf", {}),
        (".gitattributes", "", {"core.autocrlf": "true"}),
        (".gitattributes", "*.conf text", {"core.eol": "crlf"}),
        (".gitattributes", "*.conf ident", {}),
        (".gitattributes", "*.conf working-tree-encoding=UTF-16LE", {}),
    ],
)
def test_the_base_is_converted_as_git_converts_it(file: str, attributes: str, settings: dict, tmp_path: Path) -> None:
    cli.commit(tmp_path, CHART)
    cli.write(tmp_path, {file: attributes, "web/server.conf": None})
    if file == ".gitattributes":
        cli.git(tmp_path, "add", file)
        cli.git(tmp_path, "commit", "--message", "Convert")
    for name, value in settings.items():
        cli.git(tmp_path, "config", name, value)
    cli.git(tmp_path, "checkout", "--", ".")
    converted = (tmp_path / "web/server.conf").read_bytes()
    assert converted != TEXT.encode()

    report = cli.check(cli.write(tmp_path, BUMPED), "--base", "HEAD")
    assert (report.findings, report.unchecked) == ([], [])

    cli.write(tmp_path, {"web/server.conf": None})
    assert (copy_of(tmp_path, "HEAD") / "web/server.conf").read_bytes() == converted


@pytest.mark.parametrize(("text", "rules"), [(TEXT, []), ("listen 80\n", ["upgrade/immutable-field"])])
def test_line_ends_that_git_ignores_are_no_change(text: str, rules: list[str], tmp_path: Path) -> None:
    before = CHART | {".gitattributes": "*.conf text eol=crlf"}

    report = check_change(tmp_path, before, BUMPED | {"web/server.conf": text})

    assert [finding.rule for finding in report.findings] == rules


def test_a_filtered_file_is_unknown_and_no_filter_runs(tmp_path: Path) -> None:
    root, home = tmp_path / "repo", tmp_path / "home"
    other = cli.chart({"templates/a.yaml": deployment()}, "other")
    cli.commit(root, CHART | other | {".gitattributes": "*.conf filter=crypt", "web/server.conf": b"\0GITCRYPT\0abc"})
    driver = "".join(f"\t{step} = touch {tmp_path}/ran\n" for step in ("smudge", "clean", "process"))
    cli.write(home, {".gitconfig": f'[filter "crypt"]\n{driver}\trequired = true\n'})
    cli.git(root, "config", "include.path", home / ".gitconfig")
    cli.write(root, {"web/server.conf": TEXT, "other/templates/a.yaml": deployment("shop")})

    report = cli.check(root, "--base", "HEAD", env={"HOME": str(home)})

    assert hazards(report) == [("upgrade/immutable-field", "error", "other/templates/a.yaml:9")]
    assert [(gap.subject, "git filter crypt" in gap.reason) for gap in report.unchecked] == [("web", True)]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("content", "is_known"), [(TEXT, True), ("listen 80\n", False)])
def test_an_lfs_file_is_known_if_the_work_tree_has_it(content: str, is_known: bool, tmp_path: Path) -> None:
    before = CHART | {".gitattributes": "*.conf filter=lfs -text", "web/server.conf": lfs_pointer(TEXT)}

    report = check_change(tmp_path, before, BUMPED | {"web/server.conf": content})

    assert (report.findings, not report.unchecked) == ([], is_known)


@pytest.mark.parametrize("submodule", ["web", "web/charts/db"])
def test_a_missing_submodule_commit_is_unknown(submodule: str, tmp_path: Path) -> None:
    cli.commit(tmp_path / submodule, cli.chart({"templates/a.yaml": deployment()}, name="db"))
    cli.commit(tmp_path, cli.chart(at="web") if submodule != "web" else {})
    shutil.rmtree(tmp_path / submodule)
    cli.commit(tmp_path / submodule, cli.chart({"templates/a.yaml": deployment("shop")}, name="db"))

    report = cli.check(tmp_path, "--base", "HEAD")

    assert (report.code, report.findings) == (0, [])
    assert [f"commit of the submodule {submodule}" in gap.reason for gap in report.unchecked] == [True]


def test_a_base_that_helm_fails_to_render_leaves_no_verdict(tmp_path: Path) -> None:
    cli.commit(tmp_path, cli.chart({"templates/a.yaml": ENDLESS}))
    cli.check(cli.write(tmp_path, {"templates/a.yaml": deployment()}))  # so that only the base needs helm

    result = cli.run(tmp_path, "check", "--offline", "--base", "HEAD", "--timeout", "0.5")

    assert result.code == 2
    assert "base revision" in result.stdout and "did not finish" in result.stdout


def _drop_the_exit_handlers(_item):
    """As a forked worker does by itself from Python 3.13."""
    atexit._clear()


def test_a_worker_does_not_remove_the_copy(tmp_path):
    copy = copy_of(tmp_path, cli.commit(tmp_path, {"a.yaml": "a: 1"}))

    list(parallel_map(_drop_the_exit_handlers, range(2), jobs=2))

    assert (copy / "a.yaml").is_file()
