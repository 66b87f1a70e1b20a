import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from chartlint import __version__
from chartlint.checks import built_in_rules
from chartlint.cli import check as check_command
from chartlint.cli import main
from chartlint.documents.reader import read_all
from chartlint.engine import rule_set
from chartlint.model.cluster import Cluster
from chartlint.model.resource import Resource
from chartlint.model.rule import ObjectRule, Problem
from tests.support import pages
from tests.support.cli import Run, chart, check, run, write
from tests.support.samples import BUDGET, OLD_BUDGET, config_map, old_apis, rendered_data

CUSTOM = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"


@pytest.fixture
def in_process(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capfd: pytest.CaptureFixture[str]):
    """Runs the command here, which is quick, and lets a test break a part of it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(main.signal, "signal", lambda *_: None)

    def call(*args: str) -> Run:
        monkeypatch.setattr(sys, "argv", ["chartlint", *args])
        with pytest.raises(SystemExit) as leaving:
            main.main()
        return Run(int(leaving.value.code or 0), *capfd.readouterr())

    return call


@pytest.mark.parametrize(
    ("manifest", "options", "code"),
    [
        (BUDGET, "--fail-on note --fail-on-unchecked", 0),
        (OLD_BUDGET, "", 1),
        (OLD_BUDGET, "--format sarif", 1),
        (OLD_BUDGET, "--format json", 1),
        (OLD_BUDGET, "--fail-on never", 0),
        (OLD_BUDGET, "--kube-version 1.24", 0),
        (OLD_BUDGET, "--kube-version 1.24,1.25", 1),
        (OLD_BUDGET, "--kube-version 1.24 --fail-on warning", 1),
        (OLD_BUDGET, "--kube-version 1.22 --fail-on warning", 0),
        (OLD_BUDGET, "--kube-version 1.22 --fail-on note", 1),
        (CUSTOM, "", 0),
        (CUSTOM, "--fail-on never --fail-on-unchecked", 1),
    ],
    ids=lambda value: "manifest" if "\n" in str(value) else value,
)
def test_exit_codes(manifest: str, options: str, code: int, in_process, tmp_path: Path) -> None:
    write(tmp_path, {"a.yaml": manifest})

    result = in_process("check", *options.split())

    assert (result.code, result.stderr) == (code, "")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("check absent", "absent: no such file or directory"),
        ("check --kube-version 1.3", "give a Kubernetes from 1.16 on"),
        ("check --kube-version latest", "give a Kubernetes from 1.16 on"),
        ("check --helm-version 2.17", "give a Helm 3 or later"),
        ("check --release-name Web", "lower-case"),
        ("check --set a", "KEY=VALUE"),
        ("check --set a=b,hunter2", "Helm cannot parse a --set"),
        ("check --values absent.yaml", "does not exist"),
        ("check --values bad.yaml", "bad.yaml:2: mapping values are not allowed"),
        ("check --output Chart.yaml/report", "Chart.yaml"),
        ("check --output a --also json=a", "a is given to both --output and --also"),
        ("check --jobs 0", "--jobs"),
        ("explain removed-api", "did you mean skew/removed-api?"),
        ("explain ../../README", "`chartlint rules` lists them"),
        ("chek", "No such command 'chek'. Did you mean `chartlint check`?"),
        (".", "Did you mean `chartlint check`?"),
    ],
)
def test_wrong_usage_gives_exit_2_and_the_cause(args: str, cause: str, in_process, tmp_path: Path) -> None:
    write(tmp_path, chart({"bad.yaml": "a: 1\nb: hunter2: c"}))

    result = in_process(*args.split())

    assert (result.code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


def test_only_charts_need_helm(tmp_path: Path) -> None:
    write(tmp_path, chart({}, "web") | {"a.yaml": OLD_BUDGET})

    result = run(tmp_path, "check", "web", env={"PATH": ""})

    assert result.code == 2
    assert "helm is not on PATH; run `chartlint tools install`" in result.stderr
    assert old_apis(check(tmp_path, "a.yaml", env={"PATH": ""})) == ["a.yaml:1"]


def crash(*_: object) -> Iterator[Problem]:
    raise KeyError("hunter2")


def crashing_check(_resource: Resource, _cluster: Cluster) -> Iterator[Problem]:
    return crash()


def test_a_rule_that_crashes_costs_that_rule(in_process, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(
        rule_set, "built_in_rules", lambda: (ObjectRule("chart/crash", crashing_check), *built_in_rules())
    )
    write(tmp_path, {"a.yaml": OLD_BUDGET})

    result = in_process("check", "--format", "json", "--fail-on", "never")

    report = json.loads(result.stdout)
    assert result.code == 2
    assert [finding["rule"] for finding in report["findings"]] == ["skew/removed-api"]
    assert [entry["reason"] for entry in report["unchecked"]] == ["the rule chart/crash crashed on it"]
    assert "the rule chart/crash crashed on a.yaml: KeyError at test_commands.py" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


def test_any_other_crash_is_no_verdict(in_process, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(check_command.CheckRun, "report", crash)

    result = in_process("check")

    assert result.code == 2
    assert result.stderr.startswith("error: chartlint crashed: KeyError at test_commands.py:")
    assert "hunter2" not in result.stderr


def test_the_report_can_go_to_a_file(in_process, tmp_path: Path) -> None:
    write(tmp_path, {"a.yaml": OLD_BUDGET})

    result = in_process("check", "--format", "json", "--output", "new/report.json")

    assert result == Run(1, "", "")
    assert (tmp_path / "new/report.json").read_text() == in_process("check", "--format", "json").stdout


def test_rules_explain_and_version(in_process) -> None:
    ids = list(rule_set.BUILT_IN)

    assert [line.split()[0] for line in in_process("rules").stdout.splitlines()] == ["RULE", *ids]
    assert [row["rule"] for row in json.loads(in_process("rules", "--format", "json").stdout)] == ids
    assert in_process("explain", ids[0]).stdout == (pages.CATALOGUE / f"{ids[0]}.md").read_text()
    assert in_process("--version").stdout == f"chartlint {__version__}\n"


def test_every_command_has_help(in_process) -> None:
    commands = re.findall(r"^  (\w+)", in_process("--help").stdout.partition("Commands:")[2], re.M)

    assert {"check", "explain", "render", "rules", "tools"} <= set(commands)
    assert all(in_process(name, "--help").stdout.startswith(f"Usage: chartlint {name}") for name in commands)


def test_render_writes_strings_that_read_back_the_same(tmp_path: Path) -> None:
    texts = [
        "on",
        "0755",
        "1e3",
        "1_000",
        "null",
        "",
        " a",
        "a: b",
        "a\n  b\n",
        " a\nb",
        "\x1b[0m",
        "é😀",
        "<<",
        "a #b",
    ]
    data = {f"k{number}": text for number, text in enumerate(texts)} | {"on": "key"}
    template = config_map(**{json.dumps(key): json.dumps(text, ensure_ascii=False) for key, text in data.items()})

    assert rendered_data(write(tmp_path, chart({"templates/a.yaml": template}))) == {"settings": data}


def test_render_prints_what_it_can_and_says_what_it_cannot(tmp_path: Path) -> None:
    write(
        tmp_path, chart({"templates/a.yaml": '{{ fail "set a" }}'}, "bad") | chart({"templates/a.yaml": BUDGET}, "ok")
    )

    result = run(tmp_path, "render")

    assert result.code == 1
    assert result.stdout.startswith("---\n# Source: ok: templates/a.yaml\n")
    assert [document.value for document in read_all(result.stdout)] == [document.value for document in read_all(BUDGET)]
    assert result.stderr == "bad does not render: it asks for values: templates/a.yaml:1: set a\n"
