"""What is past a limit is listed as not checked, within a cap on memory and time, and the rest of the run goes on."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

from chartlint.config.patterns import Patterns
from chartlint.flux.substitution import SubstitutionError, substitute
from tests.cli.input.archives import packed
from tests.support import cli, flux

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: apps}\n"
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


def capped_check(root: Path, *arguments: str) -> cli.Report:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [*cli.COMMAND, "check", "--offline", "--format=json", *arguments]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, preexec_fn=cap, timeout=cli.TIMEOUT)
    return cli.report_of(cli.Run(done.returncode, done.stdout, done.stderr))


def nested(depth: int) -> str:
    return f"a: {'[' * depth}{']' * depth}\n"


def test_charts_and_manifests(tmp_path: Path) -> None:
    aliases = [{"name": "db", "version": "1.0.0", "alias": f"a{n}"} for n in range(20)]
    files = {
        "dense.yaml": f"{HEAD}a: [{'[],' * 1_000_000}]",
        "documents.yaml": HEAD + "---\n" * 100_001,
        "large-1.0.0.tgz": packed({"a": " " * 6 * 2**20}),
        **cli.chart({"values.yaml": BOMB}, "bomb"),
        **cli.chart({"values.yaml": nested(200)}, "deep"),
        **cli.chart({"values.yaml": nested(5000)}, "deeper"),
        **cli.chart({".helmignore": ""}, "ignore"),
        **cli.chart({"templates/a.yaml": "{{if 1}}" * 30_000 + flux.OLD_BUDGET + "{{end}}" * 30_000}, "sound"),
    }
    for depth in range(8):
        files |= cli.chart({}, "aliases" + "/charts/db" * depth, dependencies=aliases if depth < 7 else [])
    os.truncate(cli.write(tmp_path, files) / "ignore/.helmignore", 2**33)  # sparse: it takes no room

    report = capped_check(tmp_path)

    assert {entry.subject: entry.reason for entry in report.unchecked} == {
        "aliases": "it has more than 2,000 subcharts, counting each use of one",
        "bomb": "bomb/values.yaml:7: aliases make the text grow too much",
        "deep": "its values are nested more than 128 deep",
        "deeper": "its values are nested more than 128 deep",
        "dense.yaml": "line 1: the text has more than 2,000,000 colons, dashes, commas and brackets",
        "documents.yaml": "line 1: the text has more than 100,000 documents",
        "ignore": ".helmignore is larger than Helm's limit of 5 MiB a file",
        "large-1.0.0.tgz": "db/a is larger than Helm's limit of 5 MiB a file",
    }
    assert report.only("skew/removed-api").file == "sound/templates/a.yaml"


def test_a_flux_repository(tmp_path: Path) -> None:
    name = "a" * 60
    files = {
        "apps/kustomization.yaml": f"""
            resources: [bomb.yaml, deep.yaml, huge.yaml, {name}.yaml]
            patches:
            - target: {{name: "(a+)+b"}}
              patch: '[{{"op": "add", "path": "/a", "value": 1}}]'
            """,
        "apps/bomb.yaml": HEAD + BOMB,
        "apps/deep.yaml": HEAD + nested(200),
        "apps/huge.yaml": HEAD,
        f"apps/{name}.yaml": flux.OLD_BUDGET.replace("old", name),
        ".sourceignore": "*a" * 30 + "*b\n",
    }
    os.truncate(flux.cluster_set(tmp_path, files) / "apps/huge.yaml", 2**33)

    report = capped_check(tmp_path, "apps")

    assert sorted(entry.reason for entry in report.unchecked) == [
        "an object of its build cannot be read: nested more than 128 deep",
        "bomb.yaml is left out: aliases make the text grow too much",
        "huge.yaml is left out: the text is longer than 64,000,000 characters",
    ]
    assert report.only("skew/removed-api").file == f"apps/{name}.yaml"


def test_one_long_variable_used_many_times() -> None:
    with pytest.raises(SubstitutionError, match="larger than any Kubernetes object"):
        substitute("${A}" * 100, {"A": "a" * 10**6}.get)


def test_only_patterns_far_past_real_use_are_rejected() -> None:
    assert Patterns(("**/*.test.*/**/*-values*.y*ml",)).is_valid()
    assert not Patterns(("**/a/" * 9,)).is_valid()
