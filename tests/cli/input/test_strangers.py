"""A stranger's files get nothing read from outside the repository, and no escape code printed."""

import json
from pathlib import Path

import pytest

from tests.cli.input.archives import packed
from tests.support import cli, flux

CANARY = "canary"
SHOW = {"templates/a.yaml": '{{ fail (print (.Files.Get "x") (.Files.Get "x/config")) }}'}


@pytest.fixture
def root(tmp_path: Path) -> Path:
    """Each file beside it, and its `.git/config`, would bring the canary into a report."""
    outside = {
        "secret.yaml": flux.OLD_BUDGET.replace("old", CANARY),
        "schema.json": json.dumps({"required": [CANARY]}),
        **cli.chart({"templates/a.yaml": f'{{{{ fail "{CANARY}" }}}}'}, "db"),
    }
    cli.commit(cli.write(tmp_path, outside) / "repository")
    cli.git(tmp_path / "repository", "config", "http.extraheader", CANARY)
    return tmp_path / "repository"


def reasons(root: Path, files: cli.Files, links: dict[str, str] | None = None) -> dict[str, str]:
    cli.write(root, files)
    for name, target in (links or {}).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).symlink_to(target)
    report = cli.check(root)
    assert CANARY not in report.stdout + report.stderr
    return {entry.subject: entry.reason for entry in report.unchecked} | {
        finding.file: finding.message for finding in report.findings
    }


def test_links(root: Path) -> None:
    charts = {name: text for at in "abc" for name, text in cli.chart(SHOW, at).items()}
    links = {
        "a/x": "../../secret.yaml",
        "b/x": "../.git/config",
        "c/x": "../.git",
        "d/Chart.yaml": "../../db/Chart.yaml",
        "e.yaml": "../secret.yaml",
    }

    said = reasons(root, charts, links)

    assert [name for name in sorted(said) if "a link that leaves the repository" in said[name]] == [*"abcd", "e.yaml"]


def test_values_files_of_the_config(root: Path) -> None:
    config = "version: 1\noverrides:\n- paths: [a]\n  values: {up: [../../secret.yaml], git: [../.git/config]}\n"
    cli.write(root, cli.chart({}, "a") | {".chartlint.yaml": config})

    assert flux.reasons(cli.check(root, "--allow-unchecked")).count("lies outside the repository") == 2


def test_file_dependencies(root: Path) -> None:
    files = {}
    for at, path in {"a": "../../db", "b": root.parent / "db", "c": "../link", "d": "x" * 300}.items():
        files |= cli.chart({}, at, dependencies=[{"name": "db", "version": "1.0.0", "repository": f"file://{path}"}])

    said = reasons(root, files, {"link": "../db"})

    assert [said[name] for name in "abcd"] == ["it depends on db 1.0.0, which is not available"] * 4


def test_paths_and_links_in_archives(root: Path) -> None:
    files = {
        "a-1.0.0.tgz": packed({"../../../written.yaml": ""}),
        "b-1.0.0.tgz": packed({"x": root.parent / "secret.yaml", **SHOW}),
    }

    said = reasons(root, files)

    assert any("lies outside the archive's chart directory" in text for text in said.values())
    assert "it asks for values" in said["b-1.0.0.tgz"]
    assert not list(root.parent.rglob("written.yaml"))


def test_helm_gets_no_schema_under_any_name(root: Path) -> None:
    schema = json.dumps({"$ref": (root.parent / "schema.json").as_uri()})
    files = {
        **cli.chart({"values.schema.json": schema}, "a"),
        **cli.chart({"x\\values.schema.json": schema}, "b"),
        "c-1.0.0.tgz": packed({"values.schema.json\0": schema}),
        "d-1.0.0.tgz": packed({"x/../values.schema.json": schema}),
    }

    said = reasons(root, files)

    assert all("never fetched" in said[name] for name in ("a", "d-1.0.0.tgz"))
    assert all("has a backslash or a NUL" in said[name] for name in ("b", "c-1.0.0.tgz"))


@pytest.mark.parametrize("output", ["text", "json", "github"])
def test_escape_codes_in_names_and_messages(output: str, tmp_path: Path) -> None:
    codes = "\x1b]0;title\x07\x9b31m"
    files = {
        f"a{codes}.yaml": flux.OLD_BUDGET.replace("old", json.dumps(f"old{codes}")),
        **cli.chart({"templates/a.yaml": f"{{{{ fail {json.dumps(f'sorry{codes}')} }}}}"}, "b"),
    }

    result = cli.run(cli.write(tmp_path, files), "check", "--offline", f"--format={output}")

    assert result.code == 1 and "]0;title" in result.stdout
    assert not set("\x1b\x07\x9b") & set(result.stdout + result.stderr)


def test_a_template_whose_name_is_no_utf_8_is_traced(tmp_path: Path) -> None:
    try:
        cli.write(tmp_path, cli.chart({"templates/\udcff.yaml": flux.OLD_BUDGET}))
    except OSError:
        pytest.skip("this file system has no such names")

    assert cli.check(tmp_path).only("skew/removed-api").line == 1
